"""Saves a file as a person would, and reads it."""

from pathlib import Path

import pytest
import xlsxwriter

from helpkin.adapters.shop_files.reading import read_records
from helpkin.core.ports.errors import BadFileError
from helpkin.core.state.money import Money
from helpkin.core.state.people import Customer

JANE = Customer(id="K-1", name="Jane Doe", email="Jane@Example.com")
HEADER = "invoice_id,customer_id,amount,date,status"


def usd(amount):
    return Money.parse(amount, "USD")


def invoices(**columns):
    """A file of paid invoices, with these values in these columns."""
    count = len(next(iter(columns.values())))
    usual = {"customer_id": "K-1", "amount": "5.00", "date": "2026-03-14", "status": "paid"}
    table = {"invoice_id": [f"R-{n}" for n in range(count)]} | {k: [v] * count for k, v in usual.items()} | columns
    return "\n".join(";".join(row) for row in [table, *zip(*table.values(), strict=True)])


def save_workbook(path, sheets, **options):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy", **options}) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


class Reader:
    def __init__(self, folder):
        self.folder = folder

    def whole(self, content, kind="invoices", **options):
        file = content
        if not isinstance(content, Path):
            file = self.folder / "records.csv"
            file.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_records(kind, file, **{"currency": "USD", "customers": [JANE], **options})

    def __call__(self, content, kind="invoices", **options):
        return self.whole(content, kind, **options).records

    def refusal(self, content, kind="invoices", **options):
        with pytest.raises(BadFileError) as caught:
            self(content, kind, **options)
        return str(caught.value)

    def workbook(self, *rows, **options):
        return save_workbook(self.folder / "records.XLSX", {"Data": rows}, **options)
