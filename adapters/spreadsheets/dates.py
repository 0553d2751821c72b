"""Dates as people and spreadsheets write them. Day and month are never guessed."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from typing import Literal

from helpkin.adapters.spreadsheets.text import BadCellError, Cell, text_of

DateOrder = Literal["dmy", "mdy"]

_TIME = r"(?:(?:T|,? +|,? at )\d{1,2}:\d\d[\d:.,]* ?(?:[ap]m)? ?(?:[a-z]{1,4})? ?(?:[+-][\d:]{1,5})?)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_YEAR_FIRST = re.compile(rf"(\d{{4}})[-/.](\d\d?)[-/.](\d\d?){_TIME}", re.I)
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)")
_YEAR_LAST = re.compile(rf"(\d\d?)[-/.] ?(\d\d?)[-/.] ?{_YEAR}{_TIME}", re.I)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_MONTH = r"(?P<month>[a-z]{3,9})\.?"
_NAMED = [re.compile(rf"{_WEEKDAY}{a}[ /-]{b},?[ /-]{_YEAR}{_TIME}", re.I) for a, b in [(_DAY, _MONTH), (_MONTH, _DAY)]]
_MONTHS = "january february march april may june july august september october november december"
_SERIAL = re.compile(r"([2-7]\d{4})(?:[.,]\d+)?")
_SERIAL_ZERO = date(1899, 12, 30)
_UNIX_TIME = re.compile(r"[12]\d{9}")


def infer_date_order(cells: Iterable[Cell]) -> DateOrder | None:
    """Return the order of day and month that these dates prove, or None if they prove neither or both."""
    orders: set[DateOrder] = set()
    for cell in cells:
        if found := _YEAR_LAST.fullmatch(_plain(cell)):
            first, second = int(found[1]), int(found[2])
            # 26/03/14 proves nothing: its year may come first.
            if second <= 12 < first <= 31 and len(found["year"]) == 4:
                orders.add("dmy")
            elif first <= 12 < second <= 31:
                orders.add("mdy")
    return orders.pop() if len(orders) == 1 else None


def read_date(cell: Cell, order: DateOrder | None) -> date:
    """Return the day as written, ignoring any time zone."""
    text = _plain(cell)
    if found := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text):
        return _date(found[1], int(found[2]), int(found[3]))
    if found := _YEAR_LAST.fullmatch(text):
        return _year_last(int(found[1]), int(found[2]), found["year"], order)
    if found := _NAMED[0].fullmatch(text) or _NAMED[1].fullmatch(text):
        for month, name in enumerate(_MONTHS.split(), 1):
            if name.startswith(found["month"].lower()):
                return _date(found["year"], month, int(found["day"]))
    if found := _SERIAL.fullmatch(text):
        return _SERIAL_ZERO + timedelta(days=int(found[1]))
    if _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(text), UTC).date()
    raise BadCellError("is not a date. Write it like 2026-03-14.")


def _year_last(first: int, second: int, year: str, order: DateOrder | None) -> date:
    if order is None and (first != second or len(year) == 2):
        raise BadCellError(
            "can be read in more than one order, and the file does not settle which. Add --dates dmy or --dates mdy."
        )
    day, month = (first, second) if order == "dmy" else (second, first)
    if month > 12:
        raise BadCellError(f"is not a date with the {'day' if order == 'dmy' else 'month'} first.")
    return _date(year, month, day)


def _date(year: str, month: int, day: int) -> date:
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    try:
        return date(century + int(year), month, day)
    except ValueError as error:
        raise BadCellError("is not a day in the calendar.") from error


def _plain(cell: Cell) -> str:
    return unicodedata.normalize("NFKC", text_of(cell))
