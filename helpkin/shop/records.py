"""A shop's records, and the back end that holds them."""

from collections.abc import Sequence
from datetime import date
from typing import Literal, Protocol

from helpkin import Customers, Money, Record
from helpkin.policies import Performer, Value

Service = Literal["invoices", "orders", "subscription", "portal"]


class Payment(Record):
    total: Money
    refunded: Money | None = None
    """Completed and pending refunds. None where the back end cannot show those made elsewhere."""
    disputed: bool = False
    ineligible: bool = False
    """The back end marks it as not to be refunded, so only staff may decide otherwise."""


class Invoice(Payment):
    tag = "invoice"

    type: Literal["invoice"] = "invoice"
    status: Literal["paid", "open", "failed", "void", "refunded"]
    dated: date | None = None
    """When it was paid, or else issued."""
    description: str = ""


class Item(Value):
    sku: str
    name: str
    quantity: int = 1
    price: Money | None = None


class Order(Payment):
    tag = "order"

    type: Literal["order"] = "order"
    status: Literal["unpaid", "processing", "shipped", "delivered", "cancelled", "refunded"]
    placed_on: date | None = None
    expected_on: date | None = None
    delivered_on: date | None = None
    items: tuple[Item, ...] = ()
    carrier: str = ""
    tracking: str = ""


Paid = Invoice | Order
NOT_PAID = ("open", "failed", "void", "unpaid")
"""The statuses of an invoice or order for which no money was taken."""


class Subscription(Record):
    tag = "subscription"

    plan: str
    price: Money | None = None
    status: str
    period_ends: date | None = None
    ending: bool = False
    """It is cancelled, and stops when the period ends."""


class Shop(Customers, Performer, Protocol):
    """Lists are newest first. Reading raises `UnavailableError`, and the desk checks ownership again itself.

    The kinds of action that a back end may perform, and the receipt that each gives:

    - `refund` of `action.amount` on the invoice or order `action.reference`: `id`.
    - `return` of `action.details["items"]`, each an `Item`, from that order: `id`, and `url` or `instructions`.
    - `discount`, one use of `action.details["percent"]` off: `code`.
    - `cancellation` of the subscription `action.reference` when its period ends: nothing.
    """

    @property
    def serves(self) -> frozenset[Service]: ...

    async def invoices(self, customer_id: str, limit: int) -> Sequence[Invoice]: ...

    async def orders(self, customer_id: str, limit: int) -> Sequence[Order]: ...

    async def payment(self, customer_id: str, reference: str) -> Invoice | Order | None:
        """Fetch one payment, uncached. Its `id` is canonical, whichever name or letter case was asked for.

        Where an invoice and an order share the number, this is the invoice.
        """

    async def subscriptions(self, customer_id: str) -> Sequence[Subscription]:
        """Return the subscriptions that have not ended."""

    async def portal_link(self, customer_id: str) -> str | None:
        """Return the link where the customer changes their own plan and card."""
