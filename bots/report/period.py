"""The report's period: whole days in the desk's time zone, divided into the chart's columns."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from math import ceil

from helpkin.core.ports.errors import SetupError

_DEFAULT_DAYS = 30
_MAX_COLUMNS = 62
_YEARS = range(2000, 3000)


@dataclass(frozen=True)
class Period:
    first: date
    last: date
    zone: tzinfo

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    @property
    def step(self) -> int:
        """The days in one column of the chart: one, or whole weeks."""
        return 1 if self.days <= _MAX_COLUMNS else 7 * ceil(self.days / 7 / _MAX_COLUMNS)

    @property
    def starts(self) -> list[date]:
        return [self.first + timedelta(days) for days in range(0, self.days, self.step)]

    @property
    def edges(self) -> list[datetime]:
        return [datetime.combine(day, time(), self.zone) for day in (*self.starts, self.last + timedelta(1))]

    def __str__(self) -> str:
        return f"{self.first} to {self.last} ({self.zone})"


def parse_period(since: str | None, days: int | None, until: str | None, now: datetime, zone: tzinfo) -> Period:
    """Return the period that the command's options give. It includes both its first and its last day."""
    if since and days:
        raise SetupError("Give --since or --days, not both.")
    last = _parse_day("--until", until) if until else now.astimezone(zone).date()
    first = _parse_day("--since", since) if since else last - timedelta((days or _DEFAULT_DAYS) - 1)
    if first > last:
        raise SetupError(f"The period would begin on {first}, after it ends on {last}. Give an earlier --since.")
    return Period(first, last, zone)


def _parse_day(option: str, text: str) -> date:
    try:
        if (day := date.fromisoformat(text.strip())).year in _YEARS:
            return day
    except ValueError:
        pass
    raise SetupError(f"{option} takes a date as year-month-day, such as 2026-03-31, not {text!r}.")
