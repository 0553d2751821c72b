"""What the kinds of action on an invoice or an order have in common."""

from pydantic import TypeAdapter

from core.ports.actions import ActionKind
from core.shop.records import Invoice, Order, Shop
from core.shop.rules import Policy
from core.state.action import Action
from core.state.matter import Priority
from core.state.people import Customer

Paid = Invoice | Order


async def own_payment(shop: Shop, customer: Customer, reference: str) -> Paid | None:
    """Someone else's is not found, whatever the back end gives."""
    payment = await shop.payment(customer.id, reference.strip())
    return payment if payment and customer.owns(payment.customer_id) else None


async def own_invoices(shop: Shop, customer: Customer, limit: int) -> list[Invoice]:
    return [invoice for invoice in await shop.invoices(customer.id, limit) if customer.owns(invoice.customer_id)]


async def own_orders(shop: Shop, customer: Customer, limit: int) -> list[Order]:
    return [order for order in await shop.orders(customer.id, limit) if customer.owns(order.customer_id)]


def priority_of(payment: Paid, policy: Policy) -> Priority:
    total = payment.total
    large = isinstance(payment, Order) and total.currency == policy.currency and total.amount > policy.shop.large_order
    return "high" if large else "medium"


class PaymentKind(ActionKind[Paid]):
    def __init__(self, shop: Shop, policy: Policy) -> None:
        self.shop, self.policy, self.performer = shop, policy, shop
        self._records = TypeAdapter[Paid](Paid)

    async def read(self, customer: Customer, reference: str) -> Paid | None:
        return await own_payment(self.shop, customer, reference)

    def basis(self, record: Paid) -> object:
        still_paid = record.status not in ("open", "failed", "void", "unpaid", "refunded")
        return record.total, record.refunded, record.disputed, still_paid

    def priority(self, record: Paid) -> Priority:
        return priority_of(record, self.policy)

    def record_of(self, action: Action) -> Paid:
        return self._records.validate_python(action.record)
