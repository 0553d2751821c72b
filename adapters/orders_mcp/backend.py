"""A shop whose records are on the `orders` MCP server."""

from collections.abc import Sequence
from datetime import date, datetime, tzinfo
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, StrictBool

from helpkin.adapters.mcp.results import RefusedError, Result, read, write
from helpkin.adapters.mcp.servers import Servers, check_server
from helpkin.core.ports.checks import Finding
from helpkin.core.ports.errors import NotSentError, UnavailableError
from helpkin.core.state.action import Action, Done, Rejected
from helpkin.core.state.money import BadAmountError, Money
from helpkin.core.state.people import Customer
from helpkin.shop import Invoice, Item, Order, Service, Subscription

_TOOLS = ("lookup_customer", "get_order", "order_history", "refund")
_PENDING = ("waiting", "pending", "processing", "running", "submitted")
_SETTLED = ("done", "succeeded", "success", "completed", "processed", "issued", "approved", "refunded", "ok")

_Id = Annotated[str, Field(min_length=1)]
_Amount = Annotated[Decimal, Field(gt=-(10**12), lt=10**12)]
# Without this, pydantic reads a number as a Unix time, and 20260131 as a day in 1970.
_Moment = Annotated[datetime | None, BeforeValidator(lambda text: datetime.fromisoformat(str(text)) if text else None)]
_Status = Annotated[
    Literal["unpaid", "processing", "shipped", "delivered", "cancelled", "refunded"],
    BeforeValidator(lambda text: str(text).lower().replace("canceled", "cancelled")),
]


class _Customer(Result):
    customer_id: _Id
    name: str | None = None
    email: str | None = None
    tier: str | None = None


class _Item(Result):
    sku: str | None = None
    name: str
    qty: int = 1
    price: _Amount | None = None


class _Order(Result):
    order_id: _Id
    customer_id: _Id
    status: _Status
    total: _Amount
    currency: str | None = None
    refunded: StrictBool | _Amount | None = None
    disputed: bool | None = None
    refund_eligible: bool | None = None
    placed_at: _Moment = None
    expected_at: _Moment = None
    delivered_at: _Moment = None
    items: list[_Item] | None = None
    shipping_carrier: str | None = None
    tracking_number: str | None = None


class _Refund(Result):
    refund_id: _Id
    order_id: str | None = None
    amount: _Amount | None = None
    status: str | None = None


class _OneCustomer(Result):
    customer: _Customer | None


class _OneOrder(Result):
    order: _Order | None


class _History(Result):
    orders: list[_Order]


class _Refunded(Result):
    refund: _Refund
    status: str | None = None


class McpShop:
    """A `Shop` on the `orders` server. The server may check nothing, so each record is compared with the request."""

    idempotent = False
    serves: frozenset[Service] = frozenset({"orders"})

    def __init__(self, servers: Servers, currency: str, zone: tzinfo) -> None:
        self._server, self._currency, self._zone = servers["orders"], currency, zone

    async def customer(self, customer_id: str) -> Customer | None:
        found = await self._look_up_customer(customer_id=customer_id)
        return found if found and found.id == customer_id else None

    async def with_email(self, email: str) -> Sequence[Customer]:
        found = {}
        # The server may match letter case exactly, and most keep addresses in lower case.
        for spelling in dict.fromkeys([email, email.lower()]):
            customer = await self._look_up_customer(email=spelling)
            if customer and customer.email and customer.email.lower() == email.lower():
                found[customer.id] = customer
        return list(found.values())

    async def orders(self, customer_id: str, limit: int) -> Sequence[Order]:
        return [self._order(order) for order in (await self._history(customer_id))[:limit]]

    async def payment(self, customer_id: str, reference: str) -> Order | None:
        wanted = reference.casefold()
        try:
            order = (await read(self._server, "get_order", _OneOrder, order_id=reference)).order
        except RefusedError:
            order = None
        if order is None or order.customer_id != customer_id or order.order_id.casefold() != wanted:
            history = await self._history(customer_id)
            order = next((other for other in history if other.order_id.casefold() == wanted), None)
        return self._order(order) if order else None

    async def invoices(self, customer_id: str, limit: int) -> Sequence[Invoice]:
        return ()

    async def subscriptions(self, customer_id: str) -> Sequence[Subscription]:
        return ()

    async def portal_link(self, customer_id: str) -> str | None:
        return None

    def performs(self, kind: str) -> bool:
        return kind == "refund"

    async def perform(self, action: Action) -> Done | Rejected:
        amount = action.amount
        if not self.performs(action.kind) or amount is None or amount.minor <= 0:
            return Rejected(reason="The orders server only refunds a positive amount.")
        try:
            order = await self.payment(action.customer.id, action.reference)
        except UnavailableError as error:
            return Rejected(reason=f"{error} The refund was not sent.")
        if order is None or order.total.currency != amount.currency:
            return Rejected(reason=f"This customer has no order {action.reference} in {amount.currency}.")
        # The SDK writes a JSON number only from a float. Its shortest form is checked to be the same digits.
        number = float(amount.amount)
        if Decimal(repr(number)) != amount.amount:
            return Rejected(reason=f"{amount} has too many digits to send exactly.")
        try:
            made = await write(
                self._server, "refund", _Refunded, order_id=order.id, amount=number, reason=action.reason
            )
        except (RefusedError, NotSentError) as error:
            return Rejected(reason=str(error))
        return _outcome(made, order.id, amount)

    async def look_up(self, action: Action) -> None:
        """Find nothing, since the server is never given the action's id."""

    async def check(self) -> list[Finding]:
        return [await check_server(self._server, _TOOLS)]

    async def close(self) -> None:
        await self._server.close()

    async def _look_up_customer(self, **by: str) -> Customer | None:
        try:
            found = (await read(self._server, "lookup_customer", _OneCustomer, **by)).customer
        except RefusedError:
            return None
        if found is None:
            return None
        tier = (found.tier or "standard").lower()
        return Customer(id=found.customer_id, name=found.name or "", email=found.email or "", tier=tier)

    async def _history(self, customer_id: str) -> list[_Order]:
        try:
            history = await read(self._server, "order_history", _History, customer_id=customer_id)
        except RefusedError as error:
            # For a customer who exists, this is a failure and not an empty list.
            if await self.customer(customer_id):
                raise UnavailableError(str(error)) from None
            return []
        return [order for order in history.orders if order.customer_id == customer_id]

    def _order(self, order: _Order) -> Order:
        currency = (order.currency or self._currency).upper()
        refunded = order.total if order.refunded is True else order.refunded
        return Order(
            id=order.order_id,
            customer_id=order.customer_id,
            status=order.status,
            total=_money(order.total, currency),
            refunded=_money(refunded, currency) if isinstance(refunded, Decimal) else None,
            disputed=bool(order.disputed),
            ineligible=order.refund_eligible is False,
            placed_on=self._day(order.placed_at),
            expected_on=self._day(order.expected_at),
            delivered_on=self._day(order.delivered_at),
            items=tuple(_item(item, currency) for item in order.items or ()),
            carrier=order.shipping_carrier or "",
            tracking=order.tracking_number or "",
        )

    def _day(self, moment: datetime | None) -> date | None:
        if moment is None:
            return None
        return (moment.astimezone(self._zone) if moment.tzinfo else moment).date()


def _item(item: _Item, currency: str) -> Item:
    price = None if item.price is None else _money(item.price, currency)
    return Item(sku=item.sku or item.name, name=item.name, quantity=item.qty, price=price)


def _money(amount: Decimal, currency: str) -> Money:
    try:
        # A server that adds floats sends 59.970000000000006. Any coarser excess is still refused.
        return Money.parse(round(amount, 7), currency)
    except BadAmountError as error:
        raise UnavailableError(f"The MCP server `orders` gave a bad amount. {error}") from None


def _outcome(made: _Refunded, order_id: str, amount: Money) -> Done:
    refund = made.refund
    status = (refund.status or made.status or "done").lower()
    same_amount = refund.amount is None or _money(refund.amount, amount.currency) == amount
    if not same_amount or refund.order_id not in (None, order_id):
        raise UnavailableError(f"The orders server made {refund.refund_id} for another order or amount.")
    if status not in _PENDING + _SETTLED:
        raise UnavailableError(f'The orders server took {refund.refund_id}, with the status "{status[:40]}".')
    return Done(receipt={"id": refund.refund_id}, pending=status in _PENDING)
