"""A shop whose records are rows: the samples, or what the operator imported. The two never mix."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import Self, TypeVar

from pydantic import TypeAdapter
from sqlalchemy import bindparam, select

from helpkin.core.shop.records import Invoice, Order, Service, Subscription
from helpkin.core.state.action import Action, Done, Rejected
from helpkin.core.state.base import new_id
from helpkin.core.state.people import Customer
from helpkin.storage.columns import normalized as normalized
from helpkin.storage.database import Database
from helpkin.storage.tables import PerformedRow, RecordRow, table_of
from helpkin.storage.transaction import Transaction

Record = Customer | Invoice | Order | Subscription
R = TypeVar("R", Customer, Invoice, Order, Subscription)
_BATCH = 5000

c = table_of(RecordRow).c
_ALL = select(c.id, c.data).where(c.sample == bindparam("sample"), c.kind == bindparam("kind"))
_BY = {name: _ALL.where(c[name] == bindparam("value")) for name in ("key", "customer", "email")}
_OUTCOME = select(table_of(PerformedRow).c.data).where(table_of(PerformedRow).c.id == bindparam("which"))


class StoredShop:
    idempotent = True

    def __init__(self, db: Database, *, sample: bool) -> None:
        self._db, self._sample = db, sample

    @classmethod
    async def open(cls, db: Database, *, sample: bool) -> Self:
        return cls(db, sample=sample)

    @property
    def serves(self) -> frozenset[Service]:
        return frozenset(("invoices", "orders", "subscription") if self._sample else ("invoices", "orders"))

    async def customer(self, customer_id: str) -> Customer | None:
        found = await self._db.read(lambda tx: _find(tx, self._sample, Customer, "key", customer_id))
        return found[0] if found else None

    async def with_email(self, email: str) -> Sequence[Customer]:
        found = await self._db.read(lambda tx: _find(tx, self._sample, Customer, "email", email))
        return sorted(found, key=lambda customer: customer.id)

    async def invoices(self, customer_id: str, limit: int) -> Sequence[Invoice]:
        found = await self._db.read(lambda tx: _owned(tx, self._sample, Invoice, customer_id))
        return sorted(found, key=lambda invoice: (invoice.dated or date.min, invoice.id), reverse=True)[:limit]

    async def orders(self, customer_id: str, limit: int) -> Sequence[Order]:
        found = await self._db.read(lambda tx: _owned(tx, self._sample, Order, customer_id))
        return sorted(found, key=lambda order: (order.placed_on or date.min, order.id), reverse=True)[:limit]

    async def payment(self, customer_id: str, reference: str) -> Invoice | Order | None:
        return await self._db.read(lambda tx: _payment(tx, self._sample, customer_id, reference))

    async def subscriptions(self, customer_id: str) -> Sequence[Subscription]:
        return await self._db.read(lambda tx: _owned(tx, self._sample, Subscription, customer_id))

    async def portal_link(self, customer_id: str) -> str | None:
        return None

    def performs(self, kind: str) -> bool:
        return self._sample and kind in _PERFORMERS

    async def perform(self, action: Action) -> Done | Rejected:
        if not self.performs(action.kind):
            return Rejected(reason=f"These records cannot carry out a {action.kind}.")

        def work(tx: Transaction) -> Done | Rejected:
            tx.lock(["sample"])
            outcome = _outcome(tx, action) or _PERFORMERS[action.kind](tx, action)
            tx.add(PerformedRow(id=action.id, data=outcome.model_dump_json()))
            return outcome

        return await self._db.write(work)

    async def look_up(self, action: Action) -> Done | Rejected | None:
        return await self._db.read(lambda tx: _outcome(tx, action)) if self._sample else None


def replace_records(db: Database, records: Iterable[Customer | Invoice | Order]) -> int:
    """Add or replace imported records by id, all or none. Returns how many were given."""
    # Reading the operator's file comes first, so that a running desk waits only for the writing.
    rows = [_row(record, sample=False) for record in records]
    with db.transaction() as tx:
        _put(tx, rows)
    return len(rows)


def all_records(db: Database, kind: type[R], *, sample: bool = False) -> Iterator[R]:
    for row in db.stream(_ALL.order_by(c.key).params(sample=sample, kind=kind.__name__.lower())):
        yield _record(kind, *row)


def save_samples(tx: Transaction, *samples: Record) -> None:
    _put(tx, [_row(record, sample=True) for record in samples])


def _put(tx: Transaction, rows: Sequence[RecordRow]) -> None:
    for start in range(0, len(rows), _BATCH):
        tx.upsert(rows[start : start + _BATCH], keeping=("id",))


def _row(record: Record, *, sample: bool) -> RecordRow:
    return RecordRow(
        sample=sample,
        kind=type(record).__name__.lower(),
        key=normalized(record.id),
        id=record.id,
        customer=normalized(record.id if isinstance(record, Customer) else record.customer_id),
        email=(normalized(record.email) or None) if isinstance(record, Customer) else None,
        data=record.model_dump_json(),
    )


def _record(kind: type[R], first_id: str, data: str) -> R:
    record = kind.model_validate_json(data)
    return record if record.id == first_id else record.model_copy(update={"id": first_id})


def _find(tx: Transaction, sample: bool, kind: type[R], by: str, value: str) -> list[R]:
    return [
        _record(kind, *row)
        for row in tx.exec(_BY[by].params(sample=sample, kind=kind.__name__.lower(), value=normalized(value)))
    ]


def _owned(tx: Transaction, sample: bool, kind: type[R], customer_id: str, reference: str | None = None) -> list[R]:
    """With the owner spelled as they were asked for, since the desk compares the two."""
    by, value = ("customer", customer_id) if reference is None else ("key", reference)
    return [
        record.model_copy(update={"customer_id": customer_id})
        for record in _find(tx, sample, kind, by, value)
        if normalized(getattr(record, "customer_id", "")) == normalized(customer_id)
    ]


def _payment(tx: Transaction, sample: bool, customer_id: str, reference: str) -> Invoice | Order | None:
    if invoices := _owned(tx, sample, Invoice, customer_id, reference):
        return invoices[0]
    # Shopify numbers an order #1001, and people type it either way.
    spellings = (reference, reference[1:] if reference.startswith("#") else f"#{reference}")
    return next((order for name in spellings for order in _owned(tx, sample, Order, customer_id, name)), None)


def _outcome(tx: Transaction, action: Action) -> Done | Rejected | None:
    data = tx.connection.scalar(_OUTCOME, {"which": action.id})
    return TypeAdapter[Done | Rejected](Done | Rejected).validate_json(data) if data else None


def _refund(tx: Transaction, action: Action) -> Done | Rejected:
    on_order = isinstance(action.record, dict) and action.record.get("type") == "order"
    orders = _owned(tx, True, Order, action.customer.id, action.reference) if on_order else []
    payment, amount = orders[0] if orders else _payment(tx, True, action.customer.id, action.reference), action.amount
    if payment is None or payment.status in ("open", "failed", "void", "unpaid"):
        return Rejected(reason="This customer made no such payment.")
    if amount is None or amount.minor <= 0 or amount.currency != payment.total.currency:
        return Rejected(reason=f"A refund must be a positive amount in {payment.total.currency}.")
    refunded = amount.of(amount.minor + (payment.refunded.minor if payment.refunded else 0))
    if refunded.minor > payment.total.minor:
        return Rejected(reason="That is more than is left to refund.")
    status = "refunded" if refunded == payment.total else payment.status
    save_samples(tx, payment.model_copy(update={"refunded": refunded, "status": status}))
    return Done(receipt={"id": new_id("RF", 8)})


def _return(tx: Transaction, action: Action) -> Done | Rejected:
    if not any(order.delivered_on for order in _owned(tx, True, Order, action.customer.id, action.reference)):
        return Rejected(reason="No such order was delivered to this customer.")
    number = new_id("RMA", 8)
    return Done(receipt={"id": number, "instructions": f"Write {number} on the parcel and hand it to any carrier."})


def _discount(_: Transaction, action: Action) -> Done | Rejected:
    return Done(receipt={"code": new_id("SAVE", 8)})


def _cancellation(tx: Transaction, action: Action) -> Done | Rejected:
    for subscription in _owned(tx, True, Subscription, action.customer.id, action.reference):
        save_samples(tx, subscription.model_copy(update={"ending": True}))
        return Done()
    return Rejected(reason="This customer has no such subscription.")


_PERFORMERS = {"refund": _refund, "return": _return, "discount": _discount, "cancellation": _cancellation}
