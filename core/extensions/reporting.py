"""What an extension adds to `helpkin report`, `export` and `import`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Literal, Protocol

from helpkin.core.ports.records import Record, Records
from helpkin.core.state.money import Money
from helpkin.core.state.people import Customer

Cells = Mapping[str, str | int | bool | Decimal | date | None]
"""A row of an export, by column."""


@dataclass(frozen=True)
class ActionTotal:
    """Actions of one kind that were decided alike and stand alike."""

    automatic: bool
    decider: str | None
    status: str
    """As in an export, or `denied`."""
    count: int
    total: Money | None


@dataclass(frozen=True)
class ActionLine:
    id: str
    asked_at: datetime
    reference: str
    amount: Money | None
    status: str


class ReportData(Protocol):
    """The actions that were asked for in the report's period."""

    def totals(self, kind: str) -> Sequence[ActionTotal]:
        """Return a total for each status, decider and currency."""

    def automatic(self, kind: str) -> Sequence[ActionLine]:
        """Those that needed no staff, latest first, with times in the desk's zone. A terminal gets only the latest."""


@dataclass(frozen=True)
class ReportSection:
    """A table. It is left out when it has no rows."""

    title: str
    heads: tuple[str, ...]
    rows: Sequence[tuple[str, ...]]
    text_columns: int = 1
    """How many columns hold words. The rest hold figures."""
    length: int = 0
    """For a list of actions, how many there are in all."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "rows", [tuple(map(str, row)) for row in self.rows])


@dataclass(frozen=True)
class ImportedFile:
    records: Sequence[Record | Customer]
    notes: Sequence[str] = ()
    """What the operator should know about how the file was read."""


@dataclass(frozen=True)
class ImportJob:
    file: Path
    currency: str
    """The desk's, for a file that names none."""
    dates: Literal["dmy", "mdy"] | None
    stored: Records
    progress: Callable[[int, int], None]
    """Takes how many rows are done, and of how many."""


@dataclass(frozen=True)
class RecordTable:
    """Records that `helpkin export NAME` writes, and `helpkin import NAME FILE` reads."""

    columns: Sequence[str]
    rows: Callable[[Records], Iterable[Cells]]
    read: Callable[[ImportJob], ImportedFile] | None = None
    """Raises `BadFileError`, and then nothing is saved."""
