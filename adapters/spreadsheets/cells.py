"""A table's cells as values, read by the conventions that the whole file shows."""

import re
from collections.abc import Mapping
from datetime import date
from functools import cache

from helpkin.adapters.spreadsheets.amounts import Amount, currencies_for, infer_decimal_mark
from helpkin.adapters.spreadsheets.columns import split_title
from helpkin.adapters.spreadsheets.dates import DateOrder, infer_date_order, read_date
from helpkin.adapters.spreadsheets.table import Row, Table
from helpkin.adapters.spreadsheets.text import BadCellError, Cell, text_of, word
from helpkin.core.state.money import Money
from helpkin.core.step.views import clip

_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+\d+")
_SHEET_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"}
_NO_DATE = {"", "na", "null", "none"}


class BadRowError(Exception):
    """A row cannot be imported. The message names the row and the column."""


class Cells:
    """Reads a table's cells as text, dates and money. Each reader raises `BadRowError`."""

    def __init__(self, table: Table, home_currency: str, dates: DateOrder | None) -> None:
        self.table = table
        self._home = home_currency
        self._amounts = {cell: Amount(cell) for cell in table.values(table.layout.amounts)}
        point = infer_decimal_mark(self._amounts.values())
        order = dates or infer_date_order(table.values(table.layout.dates))
        # Dates and prices repeat, so each is read once.
        self._date = cache(lambda cell: read_date(cell, order))
        self._money = cache(lambda cell, code: self._amounts[cell].money(code, point, table.layout.negative_hint))
        self._title_signs = {field: split_title(title)[1] for field, title in table.titles.items()}
        signs = {amount.sign for amount in self._amounts.values()} | set(self._title_signs.values())
        self._signs = {sign for sign in signs if currencies_for(sign)}
        self._has_currencies = bool(table.values(["currency"]))
        self.assumed_currency = not self._signs and not self._has_currencies

    def problem(self, row: Row, field: str, complaint: str) -> BadRowError:
        value = repr(clip(text_of(row.cells[field]), 60)) if field in row.cells else "The cell"
        return BadRowError(f"Row {row.number}, column {self.table.titles[field]!r}: {value} {complaint}")

    def required(self, row: Row, field: str) -> Cell:
        if field not in row.cells:
            raise self.problem(row, field, "is empty.")
        return row.cells[field]

    def text(self, row: Row, field: str) -> str:
        if field not in row.cells:
            return ""
        text = text_of(row.cells[field])
        if text in _SHEET_ERRORS:
            raise self.problem(row, field, "is the error of a formula.")
        return text

    def code(self, row: Row, field: str) -> str:
        """Return an id or similar text, refusing one that a spreadsheet has rounded."""
        text = self.text(row, field)
        if _ROUNDED.fullmatch(text):
            raise self.problem(row, field, "was rounded by a spreadsheet. Export again, with this column as text.")
        return text

    def id(self, row: Row) -> str:
        text = self.code(row, "id")
        if not text or len(text) > 200 or not text.isprintable():
            raise self.problem(row, "id", "is not an id: one line of up to 200 characters." if text else "is empty.")
        return text

    def choice[T](self, row: Row, field: str, meanings: Mapping[str, T]) -> T:
        key = word(self.required(row, field))
        if key not in meanings:
            usual = ", ".join(dict.fromkeys(str(meaning).lower() for meaning in meanings.values()))
            raise self.problem(row, field, f"is not understood. Use one of: {usual}.")
        return meanings[key]

    def day(self, row: Row, field: str) -> date | None:
        cell = row.cells.get(field)
        try:
            return None if cell is None else self._date(cell)
        except BadCellError as error:
            if word(row.cells[field]) in _NO_DATE:
                return None
            raise self.problem(row, field, str(error)) from error

    def money(self, row: Row, field: str, currency: str) -> Money:
        if (sign := self._title_signs[field]) and currency not in currencies_for(sign):
            raise self.problem(row, field, f"is not in {currency}, as the rest of its row is.")
        try:
            return self._money(self.required(row, field), currency)
        except BadCellError as error:
            raise self.problem(row, field, str(error)) from error

    def currency(self, row: Row) -> str:
        """Return the currency from its column, else from the total, else from the rest of the file, else the desk's."""
        if "currency" in row.cells:
            return self._one_currency(row, "currency", self.text(row, "currency"))
        sign = self._amounts[self.required(row, "total")].sign or self._title_signs["total"]
        if sign in self._signs:
            return self._one_currency(row, "total", sign)
        if self._has_currencies:
            raise self.problem(row, "currency", "is empty.")
        if len(self._signs) > 1:
            raise self.problem(row, "total", "names no currency, and the file has several. Add a currency column.")
        return self._one_currency(row, "total", min(self._signs, default=self._home))

    def _one_currency(self, row: Row, field: str, sign: str) -> str:
        meant = currencies_for(sign)
        if self._home in meant:
            return self._home
        if len(meant) != 1:
            raise self.problem(row, field, "does not name one currency. Give a code such as USD in a currency column.")
        return meant[0]
