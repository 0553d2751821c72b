"""The two back ends whose records are in the desk's own database: imported ones, and the samples."""

import asyncio
from collections.abc import Iterable, Sequence
from datetime import date

from helpkin import Customer, Money, Record, Records, Rejected
from helpkin.policies import Action, Done, new_id
from helpkin.shop.records import NOT_PAID, Invoice, Order, Paid, Service, Subscription


class ImportedShop:
    """A back end over imported records. It performs nothing, so every action is a task for staff."""

    idempotent = True
    serves: frozenset[Service] = frozenset({"invoices", "orders"})

    def __init__(self, records: Records) -> None:
        self.records = records

    async def customer(self, customer_id: str) -> Customer | None:
        return await self.records.customer(customer_id)

    async def with_email(self, email: str) -> Sequence[Customer]:
        return await self.records.with_email(email)

    async def invoices(self, customer_id: str, limit: int) -> Sequence[Invoice]:
        found = await self._all_own(Invoice, customer_id)
        return sorted(found, key=lambda invoice: (invoice.dated or date.min, invoice.id), reverse=True)[:limit]

    async def orders(self, customer_id: str, limit: int) -> Sequence[Order]:
        found = await self._all_own(Order, customer_id)
        return sorted(found, key=lambda order: (order.placed_on or date.min, order.id), reverse=True)[:limit]

    async def payment(self, customer_id: str, reference: str) -> Invoice | Order | None:
        # Shopify numbers an order #1001, and people type it either way.
        other_spelling = reference[1:] if reference.startswith("#") else f"#{reference}"
        return (
            await self._own(Invoice, customer_id, reference)
            or await self._own(Order, customer_id, reference)
            or await self._own(Order, customer_id, other_spelling)
        )

    async def subscriptions(self, customer_id: str) -> Sequence[Subscription]:
        return await self._all_own(Subscription, customer_id)

    async def portal_link(self, customer_id: str) -> str | None:
        return None

    def performs(self, kind: str) -> bool:
        return False

    async def perform(self, action: Action) -> Done | Rejected:
        return Rejected(reason=f"These records cannot carry out a {action.kind}.")

    async def look_up(self, action: Action) -> Done | Rejected | None:
        return None

    async def _own[R: Record](self, kind: type[R], customer_id: str, reference: str) -> R | None:
        return next(iter(_owned([await self.records.get(kind, reference)], customer_id)), None)

    async def _all_own[R: Record](self, kind: type[R], customer_id: str) -> list[R]:
        return _owned(await self.records.owned_by(kind, customer_id), customer_id)


def _owned[R: Record](records: Iterable[R | None], customer_id: str) -> list[R]:
    """Return the customer's records, with their id spelled one way, since two files may differ in letter case."""
    theirs = (record for record in records if record and record.customer_id.lower() == customer_id.lower())
    return [record.model_copy(update={"customer_id": customer_id}) for record in theirs]


class _Performed(Record):
    """The sample shop's outcome for the action with this id."""

    tag = "performed"

    outcome: Done | Rejected


class SampleShop(ImportedShop):
    """The demo's back end, which performs actions on its own records."""

    serves = ImportedShop.serves | {"subscription"}

    def __init__(self, records: Records) -> None:
        super().__init__(records)
        # Only one process performs actions, so this keeps two refunds from reading the same balance.
        self._one_at_a_time = asyncio.Lock()

    def performs(self, kind: str) -> bool:
        return kind in ("refund", "return", "discount", "cancellation")

    async def perform(self, action: Action) -> Done | Rejected:
        async with self._one_at_a_time:
            if earlier := await self.look_up(action):
                return earlier
            outcome, changed = await self._carry_out(action)
            await self.records.save(_Performed(id=action.id, customer_id="", outcome=outcome), *changed)
            return outcome

    async def look_up(self, action: Action) -> Done | Rejected | None:
        performed = await self.records.get(_Performed, action.id)
        return performed.outcome if performed else None

    async def _carry_out(self, action: Action) -> tuple[Done | Rejected, list[Record]]:
        """Return the outcome, and the records as it leaves them."""
        customer_id, reference = action.customer.id, action.reference
        match action.kind:
            case "refund":
                on_order = isinstance(action.record, dict) and action.record.get("type") == "order"
                invoice = None if on_order else await self._own(Invoice, customer_id, reference)
                return _refund(invoice or await self._own(Order, customer_id, reference), action.amount)
            case "return" if (order := await self._own(Order, customer_id, reference)) and order.delivered_on:
                number = new_id("RMA", 8)
                instructions = f"Write {number} on the parcel and hand it to any carrier."
                return Done(receipt={"id": number, "instructions": instructions}), []
            case "discount":
                return Done(receipt={"code": new_id("SAVE", 8)}), []
            case "cancellation" if subscription := await self._own(Subscription, customer_id, reference):
                return Done(), [subscription.model_copy(update={"ending": True})]
        return Rejected(reason=f"This customer's records allow no such {action.kind}."), []


def _refund(payment: Paid | None, amount: Money | None) -> tuple[Done | Rejected, list[Record]]:
    if payment is None or payment.status in NOT_PAID:
        return Rejected(reason="This customer made no such payment."), []
    if amount is None or amount.minor <= 0 or amount.currency != payment.total.currency:
        return Rejected(reason=f"A refund must be a positive amount in {payment.total.currency}."), []
    refunded = amount.of(amount.minor + (payment.refunded.minor if payment.refunded else 0))
    if refunded.minor > payment.total.minor:
        return Rejected(reason="That is more than is left to refund."), []
    status = "refunded" if refunded == payment.total else payment.status
    return Done(receipt={"id": new_id("RF", 8)}), [payment.model_copy(update={"refunded": refunded, "status": status})]
