"""The table in a file: its header, and the rows that hold records."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from helpkin.adapters.spreadsheets.columns import Layout
from helpkin.adapters.spreadsheets.files import HEADER_WITHIN, Grid, grids
from helpkin.adapters.spreadsheets.text import Cell, text_of, word
from helpkin.core.ports.errors import BadFileError

MOST_ROWS = 500_000
_TOTALS = {"total", "totals", "grandtotal", "subtotal", "sum", "summe", "gesamt", "totaal", "totale"}
_ONLY_IN_RECORDS = ("status", "payment", "email")


@dataclass(frozen=True, slots=True)
class Row:
    number: int
    """The row's number, as a spreadsheet shows it."""
    cells: dict[str, Cell]
    """The cells that are not empty, by field."""


@dataclass(frozen=True)
class Table:
    titles: dict[str, str]
    """Each field's column, as the file names it."""
    rows: list[Row]
    skipped: list[int]
    """Rows of totals, units or footnotes."""
    from_vendor: bool
    encoding: str
    layout: Layout

    def values(self, fields: Sequence[str]) -> set[Cell]:
        present = [field for field in fields if field in self.titles]
        return {row.cells[field] for field in present for row in self.rows if field in row.cells}


def read_table(file: Path, layout: Layout) -> Table:
    """Find the one table in a file whose header fits the layout, or raise `BadFileError`."""
    tables: dict[str, Table] = {}
    nearest: Sequence[Cell] = ()
    for grid in grids(file, lambda row: len(layout.match(row))):
        for number, row in enumerate(islice(grid.rows, HEADER_WITHIN), grid.first_row):
            if not layout.missing(layout.match(row)):
                tables[grid.sheet] = _table(grid, row, number, layout)
                break
            nearest = max(nearest, row, key=lambda row: (len(layout.match(row)), bool(row)))
    if not tables:
        missing = ", ".join(layout.missing(layout.match(nearest)))
        seen = ", ".join(repr(text_of(cell)[:40]) for cell in nearest[:12] if cell != "")
        raise BadFileError(f"These columns are missing: {missing}. The likeliest header has: {seen or 'nothing'}.")
    filled = {sheet: table for sheet, table in tables.items() if table.rows}
    if not filled:
        raise BadFileError("There are no rows below the header.")
    if len(filled) > 1:
        raise BadFileError(f"The sheets {', '.join(map(repr, filled))} all fit. Join them, or hide all but one.")
    return filled.popitem()[1]


def _table(grid: Grid, header: Sequence[Cell], number: int, layout: Layout) -> Table:
    places = {}
    for field, (place, *others) in layout.match(header).items():
        if others:
            raise BadFileError(f"Row {number}: two columns are named {text_of(header[place])!r}. Remove one.")
        places[field] = place
    titles = {field: text_of(header[place]) for field, place in places.items()}
    rows, skipped = [], []
    for row, is_total in _rows(grid, header, number, places):
        if is_total or (row.number == number + 1 and _is_units(row, layout)):
            skipped.append(row.number)
        else:
            rows.append(row)
    while rows and _is_footer(rows[-1], layout):
        skipped.append(rows.pop().number)
    return Table(titles, rows, sorted(skipped), layout.vendor(header) is not None, grid.encoding, layout)


def _rows(grid: Grid, header: Sequence[Cell], header_number: int, places: dict[str, int]) -> Iterator[tuple[Row, bool]]:
    width = len(header)
    for number, row in enumerate(grid.rows, header_number + 1):
        if number - header_number > MOST_ROWS:
            raise BadFileError(
                f"The file has over {MOST_ROWS:,} rows. Export a shorter period, or delete what lies below the table."
            )
        if any(map(text_of, row[width:])):
            raise BadFileError(
                f"Row {number} has {len(row)} cells and the header has {width}. "
                "Put quotation marks around a value that holds the separator."
            )
        whole = row if len(row) >= width else [*row, *[""] * (width - len(row))]
        cells = {
            field: cell
            for field, place in places.items()
            if (value := whole[place]) != "" and (cell := value.strip() if isinstance(value, str) else value) != ""
        }
        if cells and row != header:
            yield Row(number, cells), _is_total(row, cells)


def _is_total(row: Sequence[Cell], cells: dict[str, Cell]) -> bool:
    for field in _ONLY_IN_RECORDS:
        if field in cells and word(cells[field]) not in _TOTALS:
            return False
    if "id" in cells and word(cells["id"]) not in _TOTALS and not str(cells["id"]).isdigit():
        return False
    return word(next(filter(None, map(text_of, row)), "")) in _TOTALS


def _is_units(row: Row, layout: Layout) -> bool:
    return row.cells.keys() <= set(layout.amounts)


def _is_footer(row: Row, layout: Layout) -> bool:
    """Return whether this is unlabelled totals or a remark. A lone id is neither: the file was cut off there."""
    remark = len(row.cells) == 1 and re.search(r" |^\W+$", str(*row.cells.values())) is not None
    return remark or row.cells.keys() <= {*layout.amounts, "quantity", "currency"}
