"""Whole days in the desk's time zone, and the parts that the chart divides them into."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from math import ceil

from helpkin.core.ports.errors import SetupError

USUAL_DAYS = 30
_MOST_PARTS = 62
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
        """Days in a part: one, or whole weeks."""
        return 1 if self.days <= _MOST_PARTS else 7 * ceil(self.days / 7 / _MOST_PARTS)

    @property
    def starts(self) -> list[date]:
        return [self.first + timedelta(days) for days in range(0, self.days, self.step)]

    @property
    def edges(self) -> list[datetime]:
        return [datetime.combine(day, time(), self.zone) for day in (*self.starts, self.last + timedelta(1))]

    def __str__(self) -> str:
        return f"{self.first} to {self.last} ({self.zone})"


def period_of(since: str | None, days: int | None, until: str | None, now: datetime, zone: tzinfo) -> Period:
    """Both ends count."""
    if since and days:
        raise SetupError("Give --since or --days, not both.")
    last = _day("--until", until) if until else now.astimezone(zone).date()
    first = _day("--since", since) if since else last - timedelta((days or USUAL_DAYS) - 1)
    if first > last:
        raise SetupError(f"The period would begin on {first}, after it ends on {last}. Give an earlier --since.")
    return Period(first, last, zone)


def _day(option: str, text: str) -> date:
    try:
        if (day := date.fromisoformat(text.strip())).year in _YEARS:
            return day
    except ValueError:
        pass
    raise SetupError(f"{option} takes a date as year-month-day, such as 2026-03-31, not {text!r}.")
