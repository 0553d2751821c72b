"""Finding which column of a file holds each field."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from helpkin.adapters.spreadsheets.amounts import currencies_meant
from helpkin.adapters.spreadsheets.text import Cell, word


@dataclass(frozen=True)
class Vendor:
    """A vendor's own export, known by any of the columns in `marks`."""

    marks: str
    names: Mapping[str, str] = field(default_factory=dict)
    """Where it uses a name otherwise than other files do."""


@dataclass(frozen=True)
class Layout:
    names: Mapping[str, str]
    """For each field, the names that its column goes by, best first, in the form that `word` gives them."""
    amounts: tuple[str, ...]
    dates: tuple[str, ...]
    """The fields that hold amounts, and dates. Each kind is read the same way throughout a file."""
    needs: Mapping[str, tuple[str, ...]]
    """For each column that must be there, the fields that will do for it."""
    vendors: tuple[Vendor, ...]

    def vendor(self, header: Sequence[Cell]) -> Vendor | None:
        words = set(map(word, header))
        return next((vendor for vendor in self.vendors if words & set(vendor.marks.split())), None)

    def match(self, header: Sequence[Cell]) -> dict[str, list[int]]:
        """For each field, the columns that have its best name."""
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
    """A column's name, and its currency if it is like `Amount (EUR)`."""
    text = str(title).strip()[:200]
    if found := re.fullmatch(r"(.+?)(?:[ _]in)?[ _(\[]+([^\s_()\[\]]{1,3})[)\]]?", text):
        if found[2].upper() == "UTC":
            return found[1], ""
        if currencies_meant(found[2]):
            return found[1], found[2]
    return re.sub(r" ?#$", " number", text), ""
