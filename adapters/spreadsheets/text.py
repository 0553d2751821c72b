"""Text on its way into and out of a cell."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

Cell = str | Decimal
"""A Decimal is a workbook's own number, whose meaning depends on no separator."""


class BadCellError(ValueError):
    """A cell cannot be read. The message completes a sentence that begins with the cell's value."""


_CONTROLS = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
_SIGNS = "=+@＝＋－＠'-"
_FORMULA = re.compile(rf"[\t\r\n]|\s*[{_SIGNS}]")
# Shopify also puts an apostrophe before long numbers.
_GUARDED = re.compile(rf"'[\d{_SIGNS}]")


def guarded(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    text = _CONTROLS.sub("", text)
    return f"'{text}" if _FORMULA.match(text) else text


def text_of(cell: Cell) -> str:
    """Return a cell as clean text, without the apostrophe that guards a formula."""
    if isinstance(cell, Decimal):
        # Past 15 digits a workbook has lost the rest, and the exponent shows it.
        return f"{cell:f}" if abs(cell.adjusted()) < 15 else f"{cell:E}"
    text = cell if cell.isprintable() else _CONTROLS.sub("", cell).replace("\xa0", " ")
    text = unicodedata.normalize("NFC", text).strip()
    return text[1:] if text.startswith("'") and _GUARDED.match(text) else text


@lru_cache(maxsize=4096)
def word(cell: Cell) -> str:
    """Normalise a column's name or a keyword: no case, spaces or harmless punctuation."""
    text = unicodedata.normalize("NFKC", _CONTROLS.sub("", str(cell)))
    return re.sub(r"[\s_./:()*\"\ufeff-]", "", text.casefold())
