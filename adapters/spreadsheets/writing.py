"""Rows as CSV or JSON lines, and records as rows that can be imported again."""

import csv
import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import TextIO

from helpkin.adapters.spreadsheets.text import UNKNOWN, guarded
from helpkin.core.shop.records import Invoice, Order
from helpkin.core.state.people import Customer

Field = str | int | bool | Decimal | date | None
Fields = Mapping[str, Field]

_PAYMENT = "customer_id status amount currency refunded disputed"
RECORD_COLUMNS = {
    "customers": "customer_id name email tier",
    "invoices": f"invoice_id {_PAYMENT} date description",
    "orders": f"order_id {_PAYMENT} placed_on expected_on delivered_on carrier tracking sku item quantity price",
}


class Writer:
    def __init__(self, out: TextIO, form: str, columns: Sequence[str]) -> None:
        self._out, self._columns = out, columns
        # With all text in quotes, a spreadsheet that also splits at semicolons finds no new cell inside one.
        self._csv = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC) if form == "csv" else None
        if self._csv:
            csv.writer(out).writerow(columns)

    def write(self, fields: Fields) -> None:
        values = [_plain(fields.get(column)) for column in self._columns]
        if self._csv:
            self._csv.writerow(guarded(value) if isinstance(value, str) else value for value in values)
        else:
            self._out.write(json.dumps(dict(zip(self._columns, values, strict=True))) + "\n")


def _plain(value: Field) -> str | int | None:
    if isinstance(value, Decimal):
        return f"{value:f}"
    return value.isoformat() if isinstance(value, date) else value


def record_rows(record: Customer | Invoice | Order) -> Iterator[Fields]:
    """An order has a row for each item."""
    if isinstance(record, Customer):
        yield {"customer_id": record.id, "name": record.name, "email": record.email, "tier": record.tier}
        return
    payment: Fields = {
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
