"""Rows as CSV or JSON lines."""

import csv
import json
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import TextIO

from helpkin.adapters.spreadsheets.text import guarded
from helpkin.core.extensions.reporting import Cells


class Writer:
    """Writes rows as CSV if `form` is "csv", and otherwise as JSON lines."""

    def __init__(self, out: TextIO, form: str, columns: Sequence[str]) -> None:
        self._out, self._columns = out, columns
        # With all text in quotes, a spreadsheet that also splits at semicolons finds no new cell inside one.
        self._csv = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC) if form == "csv" else None
        if self._csv:
            csv.writer(out).writerow(columns)

    def write(self, fields: Cells) -> None:
        values = [_plain(fields.get(column)) for column in self._columns]
        if self._csv:
            self._csv.writerow(guarded(value) if isinstance(value, str) else value for value in values)
        else:
            self._out.write(json.dumps(dict(zip(self._columns, values, strict=True))) + "\n")


def _plain(value: str | int | Decimal | date | None) -> str | int | None:
    if isinstance(value, Decimal):
        return f"{value:f}"
    return value.isoformat() if isinstance(value, date) else value
