"""Records as rows that can be imported again."""

from collections.abc import Iterator

from helpkin.adapters.shop_files.statuses import UNKNOWN
from helpkin.core.extensions.reporting import Cells
from helpkin.core.state.people import Customer
from helpkin.shop.records import Invoice, Order


def record_rows(record: Customer | Invoice | Order) -> Iterator[Cells]:
    """Yield a record's rows: one, or for an order one for each item."""
    if isinstance(record, Customer):
        yield {"customer_id": record.id, "name": record.name, "email": record.email, "tier": record.tier}
        return
    payment: Cells = {
        f"{record.type}_id": record.id,
        "customer_id": record.customer_id,
        "status": record.status,
        "amount": record.total.amount,
        "currency": record.total.currency,
        "refunded": record.refunded.amount if record.refunded else UNKNOWN,
        "disputed": record.disputed,
    }
    if isinstance(record, Invoice):
        yield {**payment, "date": record.dated, "description": record.description}
        return
    order = {
        **payment,
        **record.model_dump(include={"placed_on", "expected_on", "delivered_on", "carrier", "tracking"}),
    }
    if not record.items:
        yield order
    for item in record.items:
        price = item.price.amount if item.price else None
        yield {**order, "sku": item.sku, "item": item.name, "quantity": item.quantity, "price": price}
