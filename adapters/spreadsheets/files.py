"""A file as grids of cells."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from pathlib import Path

import chardet
from python_calamine import CalamineError, CellError

from helpkin.adapters.spreadsheets.text import Cell
from helpkin.adapters.spreadsheets.trial import loads_within, visible_sheets
from helpkin.core.ports.errors import BadFileError

MOST_BYTES = 100_000_000
MOST_UNPACKED_BYTES = 500_000_000
HEADER_WITHIN = 50
# What loading a workbook may take: an allowance for any file, and more for each of its bytes, up to a ceiling.
_BASE_MEMORY, _MEMORY_PER_BYTE, _MOST_MEMORY = 150_000_000, 500, 4_000_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SEPARATORS = "\t;|,"


@dataclass(frozen=True)
class Grid:
    rows: Iterator[Sequence[Cell]]
    sheet: str = ""
    encoding: str = "utf-8"
    first_row: int = 1


def grids(file: Path, likeness: Callable[[Sequence[Cell]], int]) -> Iterable[Grid]:
    """Return a grid for each visible sheet. `likeness` scores how much a row looks like the header."""
    try:
        with file.open("rb") as stream:
            data = stream.read(MOST_BYTES + 1)
    except OSError as error:
        raise BadFileError(f"The file cannot be read: {error.strerror}.") from error
    if len(data) > MOST_BYTES:
        raise BadFileError(f"The file is over {MOST_BYTES // 10**6} MB. Export fewer columns or a shorter period.")
    if not data.strip():
        raise BadFileError("The file is empty.")
    if file.suffix.lower() in WORKBOOKS:
        return _sheets(data)
    text, encoding = _decoded(data)
    if text.startswith("{"):
        return [Grid(_json_rows(text), first_row=0)]
    return [Grid(_csv_rows(text, _separator(text, likeness)), encoding=encoding)]


def _decoded(data: bytes) -> tuple[str, str]:
    encoding = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data))["encoding"]
    try:
        return data.decode(encoding or "utf-8"), encoding or "utf-8"
    except UnicodeDecodeError as error:
        raise BadFileError("The file is not readable text. Save it as CSV UTF-8, or as a workbook in .xlsx.") from error


def _separator(text: str, likeness: Callable[[Sequence[Cell]], int]) -> str:
    # Sniff only the header, since titles and decimal commas would mislead.
    lines = islice(io.StringIO(text[:200_000], newline=""), HEADER_WITHIN)
    header = max(lines, key=lambda line: likeness(re.split(f"[{SEPARATORS}]", line)), default="")
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    try:
        return sniffer.sniff(header[:5000].replace('"', ""), SEPARATORS).delimiter
    except csv.Error as error:
        raise BadFileError("No row names the columns, with commas, semicolons or tabs between them.") from error


def _csv_rows(text: str, separator: str) -> Iterator[Sequence[Cell]]:
    read = 0
    try:
        for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True):
            read += 1
            yield row
    except csv.Error as error:
        raise BadFileError(f"Row {read + 1}: a quotation mark is misplaced or never closed ({error}).") from error


def _json_rows(text: str) -> Iterator[Sequence[Cell]]:
    names: list[str] = []
    for number, line in enumerate(io.StringIO(text), 1):
        try:
            fields = dict(json.loads(line.strip() or "{}", parse_float=Decimal))
        except (ValueError, TypeError, RecursionError) as error:
            raise BadFileError(f"Row {number}: this is not one JSON object on one line.") from error
        if number == 1:
            yield (names := list(fields))
        if extra := fields.keys() - names:
            raise BadFileError(f"Row {number}: the field {min(extra)!r} is not in the first row.")
        yield [_cell(fields.get(name)) for name in names]


def _sheets(data: bytes) -> Iterator[Grid]:
    try:
        if zipfile.is_zipfile(io.BytesIO(data)):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if sum(part.file_size for part in archive.infolist()) > MOST_UNPACKED_BYTES:
                    raise BadFileError(f"The workbook unpacks to over {MOST_UNPACKED_BYTES // 10**6} MB.")
        memory = min(_BASE_MEMORY + _MEMORY_PER_BYTE * len(data), _MOST_MEMORY)
        if not loads_within(data, memory):
            raise BadFileError(
                f"The workbook cannot be opened within {memory // 10**6:,} MB of memory. A stray cell far from the "
                "table does that: Ctrl+End finds it on each sheet. Delete it, or save the table as CSV."
            )
        for sheet in visible_sheets(data):
            if sheet.start is not None:
                rows = ([_cell(value) for value in row] for row in sheet.iter_rows(preserve_errors=True))
                yield Grid(rows, sheet=sheet.name)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise BadFileError(f"The workbook cannot be read ({error}). Save it again, without a password.") from error


def _cell(value: object) -> Cell:
    match value:
        case str() | Decimal():
            return value
        case float():
            # A workbook stores binary fractions. Its own 15 digits are what was typed and what it shows.
            return Decimal(f"{value:.15g}")
        case CellError():
            return value.value
        case _:
            return "" if value is None else str(value)
