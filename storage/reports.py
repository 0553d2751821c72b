"""The figures of `helpkin report`. The database adds up, and only the unanswered questions are read from JSON."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from itertools import pairwise
from math import ceil
from statistics import median
from typing import Any

from sqlalchemy import ColumnElement, Float, bindparam, case, cast, extract, func, select

from helpkin.core.extensions.reporting import ActionLine, ActionTotal
from helpkin.core.state.money import Money
from helpkin.storage import tables
from helpkin.storage.columns import Moment
from helpkin.storage.database import Database
from helpkin.storage.transaction import Tx

MOST_QUESTIONS = 1000
"""Grouping more would take seconds, so only the latest are read."""

a, m = tables.actions.c, tables.matters.c
_SINCE, _UNTIL = bindparam("since", type_=Moment), bindparam("until", type_=Moment)
_MATTERS = (m.opened_at >= _SINCE, m.opened_at < _UNTIL)
_ACTIONS = (a.asked_at >= _SINCE, a.asked_at < _UNTIL)
_ALIKE = (m.ending, m.with_staff_since.is_not(None), m.escalated_for, m.intent, m.handoffs, m.rating, m.unanswered)
_SUMS = (func.count(), *map(func.sum, (m.cost, m.drafts_sent, m.drafts_edited, m.drafts_discarded)))
_TALLY = select(*_ALIKE, *_SUMS).where(*_MATTERS).group_by(*_ALIKE)


@dataclass(frozen=True)
class Wait:
    """In seconds. The 95th percentile is by nearest rank, so it is a wait that someone had."""

    count: int
    median: float
    p95: float


@dataclass
class Figures:
    """Of the matters opened in a period, and the actions asked for in it, as they stand now."""

    conversations: int = 0
    volume: list[Counter[str]] = field(default_factory=list)
    """Each part of the period, by outcome: an `Ending`, `with_staff` or `open`."""
    unaided: int = 0
    """Solved, and never escalated."""
    intents: Counter[str | None] = field(default_factory=Counter)
    paths: Counter[str] = field(default_factory=Counter)
    causes: Counter[str] = field(default_factory=Counter)
    ratings: Counter[int] = field(default_factory=Counter)
    drafts: Counter[str] = field(default_factory=Counter)
    cost: Decimal = Decimal(0)
    waits: dict[str, Wait | None] = field(default_factory=dict)
    still_waiting: dict[str, int] = field(default_factory=dict)
    unanswered: int = 0
    questions: list[tuple[str, str]] = field(default_factory=list)
    """Each with the name of whoever asked, latest first."""

    @property
    def outcomes(self) -> Counter[str]:
        return sum(self.volume, Counter())


def figures(db: Database, edges: Sequence[datetime]) -> Figures:
    """The period runs from the first edge up to the last, and the others divide it."""
    found, period = Figures(), {"since": edges[0], "until": edges[-1]}
    with db.transaction("snapshot") as tx:
        for since, until in pairwise(edges):
            _tally(found, tx.rows(_TALLY, since=since, until=until))
        _waits(found, tx, period)
        latest = select(m.data).where(*_MATTERS, m.unanswered).order_by(m.opened_at.desc()).limit(MOST_QUESTIONS)
        asked = map(json.loads, tx.column(latest, **period))
        found.questions = [(matter["gap"], matter["person"]["name"]) for matter in asked]
    return found


def _tally(found: Figures, rows: Sequence[Any]) -> None:
    outcomes = Counter[str]()
    for ending, with_staff, cause, intent, handoffs, rating, unanswered, count, cost, sent, edited, discarded in rows:
        outcomes[ending or ("with_staff" if with_staff else "open")] += count
        found.unaided += count if ending == "solved" and not cause else 0
        found.unanswered += count if unanswered else 0
        found.cost += cost
        found.intents[intent] += count
        found.paths[handoffs] += count
        if cause:
            found.causes[cause] += count
        if rating:
            found.ratings[rating] += count
        if sent or edited or discarded:
            found.drafts.update(sent=sent, edited=edited, discarded=discarded)
    found.volume.append(outcomes)


def _waits(found: Figures, tx: Tx, period: dict[str, datetime]) -> None:
    """In one pass over the matters, which also counts their conversations."""
    owed = case((m.with_staff_since.is_not(None) & m.staff_replied_at.is_(None), 1), else_=0)
    times = _seconds(tx, m.opened_at, m.replied_at), _seconds(tx, m.escalated_at, m.staff_replied_at)
    rows = tx.rows(select(m.conversation, *times, owed).where(*_MATTERS), **period)
    conversations, replies, answers, waiting = zip(*rows, strict=True) if rows else ((), (), (), ())
    decided = select(_seconds(tx, a.asked_at, a.decided_at)).where(*_ACTIONS, a.decider.is_not(None))
    undecided = select(func.count()).where(*_ACTIONS, a.with_staff_since.is_not(None), a.decided_at.is_(None))
    found.conversations = len(set(conversations))
    found.waits = {"reply": _wait(replies), "staff": _wait(answers), "approval": _wait(tx.column(decided, **period))}
    found.still_waiting = {"staff": sum(waiting), "approval": tx.value(undecided, **period)}


def _wait(lengths: Iterable[float | None]) -> Wait | None:
    seconds = sorted(length for length in lengths if length is not None)
    p95 = ceil(len(seconds) * 95 / 100) - 1
    return Wait(len(seconds), round(median(seconds), 2), round(seconds[p95], 2)) if seconds else None


def _seconds(tx: Tx, start: ColumnElement[Any], end: ColumnElement[Any]) -> ColumnElement[Any]:
    if tx.postgres:
        return cast(extract("epoch", end - start), Float)
    return (func.julianday(end) - func.julianday(start)) * 86400


@dataclass(frozen=True)
class SqlReportData:
    """What an extension's sections are given."""

    db: Database
    since: datetime
    until: datetime
    most_listed: int | None

    def totals(self, kind: str) -> list[ActionTotal]:
        status = case((a.denied, "denied"), else_=a.status).label("shown")
        alike = (a.automatic, a.decider, status, a.currency)
        sums = select(*alike, func.count(), func.sum(a.amount)).where(*self._of(kind)).group_by(*alike)
        return [
            ActionTotal(automatic, decider, status, count, _money(minor, currency))
            for automatic, decider, status, currency, count, minor in self.db.stream(sums.order_by(a.currency))
        ]

    def automatic(self, kind: str) -> list[ActionLine]:
        each = select(a.id, a.asked_at, a.reference, a.amount, a.currency, a.status).where(*self._of(kind), a.automatic)
        rows = self.db.stream(each.order_by(a.asked_at.desc()).limit(self.most_listed))
        return [
            ActionLine(action, at.astimezone(self.since.tzinfo), reference, _money(minor, currency), status)
            for action, at, reference, minor, currency, status in rows
        ]

    def _of(self, kind: str) -> tuple[ColumnElement[bool], ...]:
        return a.kind == kind, a.asked_at >= self.since, a.asked_at < self.until


def _money(minor: int | None, currency: str | None) -> Money | None:
    return Money(minor=int(minor), currency=currency) if minor is not None and currency else None
