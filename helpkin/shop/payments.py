"""What the kinds of action on an invoice or an order have in common."""

import re

from pydantic import TypeAdapter

from helpkin import Customer, Environment, Priority
from helpkin.policies import Action, ActionKind, Refuse, Situation
from helpkin.shop.balance import refunded_so_far
from helpkin.shop.records import NOT_PAID, Invoice, Order, Paid, Shop
from helpkin.shop.settings import ShopSettings

_TYPED = re.compile(r"(?:(invoice|order)\s+)?(.*)", re.IGNORECASE | re.DOTALL)
_ALL_ORDERS = 100_000
DISPUTED = Refuse("disputed", escalates="always")


async def own_payments(shop: Shop, customer: Customer, reference: str) -> list[Paid]:
    """Return the customer's invoice and order with this number. `invoice 1001` or `order 1001` names only one.

    Someone else's is not found, whatever the back end gives.
    """
    typed = _TYPED.fullmatch(reference.strip())
    assert typed is not None
    wanted, number = (typed[1] or "").lower(), typed[2]
    # Some shops' numbers do begin with that word.
    first = await shop.payment(customer.id, number) or (await shop.payment(customer.id, typed[0]) if wanted else None)
    found = [first] if first and customer.owns(first.customer_id) else []
    if isinstance(first, Invoice) and wanted != "invoice" and "orders" in shop.serves:
        orders = await own_orders(shop, customer, _ALL_ORDERS)
        found += [order for order in orders if order.id.lstrip("#").casefold() == number.lstrip("#").casefold()]
    return [payment for payment in found if payment.type == wanted] or found


async def own_invoices(shop: Shop, customer: Customer, limit: int) -> list[Invoice]:
    return [invoice for invoice in await shop.invoices(customer.id, limit) if customer.owns(invoice.customer_id)]


async def own_orders(shop: Shop, customer: Customer, limit: int) -> list[Order]:
    return [order for order in await shop.orders(customer.id, limit) if customer.owns(order.customer_id)]


def priority_of(payment: Paid, env: Environment) -> Priority:
    total, large = payment.total, env.settings(ShopSettings).shop.large_order
    is_large = isinstance(payment, Order) and total.currency == env.desk.currency and total.amount > large
    return "high" if is_large else "medium"


class PaymentKind(ActionKind[Paid]):
    """A kind of action on an invoice or an order."""

    kept_when_forgotten = ("items", "percent", "record.type", "record.refunded")

    def __init__(self, env: Environment) -> None:
        super().__init__(env)
        self.shop: Shop = env.backend
        self.settings, self.performer = env.settings(ShopSettings), self.shop
        self._records = TypeAdapter[Paid](Paid)

    async def find(self, customer: Customer, reference: str) -> Paid | Refuse:
        found = await own_payments(self.shop, customer, reference)
        if len(found) > 1:
            return Refuse("invoice_or_order", {"id": found[0].id})
        return found[0] if found else Refuse("not_found")

    async def read(self, action: Action) -> Paid | None:
        wanted = self.record_of(action).type
        found = await own_payments(self.shop, action.customer, f"{wanted} {action.reference}")
        return next((payment for payment in found if payment.type == wanted), None)

    def explains(self, action: Action, record: Paid, situation: Situation) -> bool:
        """Return whether the only change to the record is that another of the desk's refunds has gone through."""
        before = self.record_of(action)
        ours = refunded_so_far(before, situation.on_record)
        return self.basis(record) == self.basis(before.model_copy(update={"refunded": before.total.of(ours)}))

    def basis(self, record: Paid) -> object:
        still_paid = record.status not in (*NOT_PAID, "refunded")
        return record.total, record.refunded, record.disputed, still_paid

    def priority(self, record: Paid) -> Priority:
        return priority_of(record, self.env)

    def record_of(self, action: Action) -> Paid:
        return self._records.validate_python(action.record)
