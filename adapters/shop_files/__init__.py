"""The shop's customers, orders and invoices in spreadsheets, for `helpkin import` and `helpkin export`."""

from typing import Literal

from helpkin import Customer, Extension, ImportedFile, RecordTable
from helpkin.adapters.shop_files.rows import record_rows
from helpkin.core.extensions.reporting import ImportJob
from helpkin.shop import Invoice, Order

_PAYMENT = "customer_id status amount currency refunded disputed"


def _table(
    name: Literal["customers", "orders", "invoices"], kind: type[Customer | Order | Invoice], columns: str
) -> RecordTable:
    def read(job: ImportJob) -> ImportedFile:
        # Every desk loads this module, and few import a file.
        from helpkin.adapters.shop_files.reading import read_import

        return read_import(name, job)

    return RecordTable(
        columns.split(), lambda records: (row for one in records.stream(kind) for row in record_rows(one)), read
    )


extension = Extension(
    tables={
        "customers": _table("customers", Customer, "customer_id name email tier"),
        "invoices": _table("invoices", Invoice, f"invoice_id {_PAYMENT} date description"),
        "orders": _table(
            "orders",
            Order,
            f"order_id {_PAYMENT} placed_on expected_on delivered_on carrier tracking sku item quantity price",
        ),
    }
)
