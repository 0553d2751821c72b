"""Finding which column of a file holds each field."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from helpkin.adapters.spreadsheets.amounts import currencies_for
from helpkin.adapters.spreadsheets.text import Cell, word


@dataclass(frozen=True)
class Vendor:
    """A vendor's own export, recognised by any of the columns in `marks`."""

    marks: str
    names: Mapping[str, str] = field(default_factory=dict)
    """Column names that override the layout's for this vendor."""


@dataclass(frozen=True)
class Layout:
    """The columns that one kind of file may have."""

    names: Mapping[str, str]
    """For each field, the names that its column goes by, best first, in the form that `word` gives them."""
    amounts: tuple[str, ...]
    dates: tuple[str, ...]
    """The fields that hold amounts, and dates. Each kind is read the same way throughout a file."""
    needs: Mapping[str, tuple[str, ...]]
    """For each column that must be there, the fields that will do for it."""
    vendors: tuple[Vendor, ...]
    negative_hint: str = ""
    """What to tell the operator about a negative amount."""

    def vendor(self, header: Sequence[Cell]) -> Vendor | None:
        words = set(map(word, header))
        return next((vendor for vendor in self.vendors if words & set(vendor.marks.split())), None)

    def match(self, header: Sequence[Cell]) -> dict[str, list[int]]:
        """Return, for each field, the indexes of the columns that have its best name."""
        places: dict[str, list[int]] = {}
        for place, title in enumerate(header):
            places.setdefault(word(split_title(title)[0]), []).append(place)
        vendor = self.vendor(header)
        found = {}
        for name, titles in {**self.names, **(vendor.names if vendor else {})}.items():
            if best := next((known for known in titles.split() if known in places), None):
                found[name] = places[best]
        return found

    def missing(self, found: Mapping[str, object]) -> list[str]:
        return [title for title, fields in self.needs.items() if found.keys().isdisjoint(fields)]


def split_title(title: Cell) -> tuple[str, str]:
    """Split a title like `Amount (EUR)` into the column's name and its currency, which may be empty."""
    text = str(title).strip()[:200]
    if found := re.fullmatch(r"(.+?)(?:[ _]in)?[ _(\[]+([^\s_()\[\]]{1,3})[)\]]?", text):
        if found[2].upper() == "UTC":
            return found[1], ""
        if currencies_for(found[2]):
            return found[1], found[2]
    return re.sub(r" ?#$", " number", text), ""
