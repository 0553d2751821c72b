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

from sqlalchemy import ColumnElement, Float
from sqlmodel import case, cast, col, extract, func, select
from sqlmodel.sql.expression import Select

from helpkin.core.extensions.reporting import ActionLine, ActionTotal
from helpkin.core.state.money import Money
from helpkin.storage.database import Database
from helpkin.storage.tables import ActionRow, MatterRow, table_of
from helpkin.storage.transaction import Transaction

MOST_QUESTIONS = 1000
"""Grouping more would take seconds, so only the latest are read."""
Period = tuple[datetime, datetime]


@dataclass(frozen=True)
class Wait:
    """Waiting times in seconds. The 95th percentile is by nearest rank, so it is a wait that someone had."""

    count: int
    median: float
    p95: float


@dataclass
class Figures:
    """Figures for the matters opened in a period, and the actions asked for in it, as they stand now."""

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
    """Compute a report. Its period runs from the first edge up to the last, and the others divide it."""
    found, period = Figures(), (edges[0], edges[-1])
    with db.transaction("snapshot") as tx:
        for part in pairwise(edges):
            _tally(found, tx, part)
        _waits(found, tx, period)
        unanswered = select(MatterRow.data).where(_within(MatterRow.opened_at, period), MatterRow.unanswered)
        asked = map(json.loads, tx.exec(unanswered.order_by(col(MatterRow.opened_at).desc()).limit(MOST_QUESTIONS)))
        found.questions = [(matter["gap"], matter["person"]["name"]) for matter in asked]
    return found


def _within(column: datetime, period: Period) -> ColumnElement[bool]:
    return (col(column) >= period[0]) & (col(column) < period[1])


def _tally(found: Figures, tx: Transaction, period: Period) -> None:
    groups: list[Any] = [MatterRow.ending, col(MatterRow.with_staff_since).is_not(None), MatterRow.escalated_for]
    groups += [MatterRow.intent, MatterRow.handoffs, MatterRow.rating, MatterRow.unanswered]
    sums = map(func.sum, (MatterRow.cost, MatterRow.drafts_sent, MatterRow.drafts_edited, MatterRow.drafts_discarded))
    query: Any = Select(*groups, func.count(), *sums).where(_within(MatterRow.opened_at, period))
    rows = tx.exec(query.group_by(*groups))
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


def _waits(found: Figures, tx: Transaction, period: Period) -> None:
    """Add the waiting times. The same pass over the matters counts their conversations."""
    owed = case((col(MatterRow.with_staff_since).is_not(None) & col(MatterRow.staff_replied_at).is_(None), 1), else_=0)
    reply = _seconds(tx, MatterRow.opened_at, MatterRow.replied_at)
    answer = _seconds(tx, MatterRow.escalated_at, MatterRow.staff_replied_at)
    opened = _within(MatterRow.opened_at, period)
    rows = tx.exec(select(MatterRow.conversation, reply, answer, owed).where(opened)).all()
    conversations, replies, answers, waiting = zip(*rows, strict=True) if rows else ((), (), (), ())
    asked, decided_at = _within(ActionRow.asked_at, period), col(ActionRow.decided_at)
    decided = select(_seconds(tx, ActionRow.asked_at, decided_at)).where(asked, col(ActionRow.decider).is_not(None))
    undecided = select(func.count()).where(asked, col(ActionRow.with_staff_since).is_not(None), decided_at.is_(None))
    found.conversations = len(set(conversations))
    found.waits = {"reply": _wait(replies), "staff": _wait(answers), "approval": _wait(tx.exec(decided))}
    found.still_waiting = {"staff": sum(waiting), "approval": tx.exec(undecided).one()}


def _wait(lengths: Iterable[float | None]) -> Wait | None:
    seconds = sorted(length for length in lengths if length is not None)
    p95 = ceil(len(seconds) * 95 / 100) - 1
    return Wait(len(seconds), round(median(seconds), 2), round(seconds[p95], 2)) if seconds else None


def _seconds(tx: Transaction, start: Any, end: Any) -> ColumnElement[Any]:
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
        status = case((col(ActionRow.denied), "denied"), else_=ActionRow.status).label("shown")
        alike = (col(ActionRow.automatic), col(ActionRow.decider), status, col(ActionRow.currency))
        sums: Any = Select(*alike, func.count(), func.sum(ActionRow.amount)).where(self._of(kind)).group_by(*alike)
        return [
            ActionTotal(automatic, decider, status, count, _money(minor, currency))
            for automatic, decider, status, currency, count, minor in self.db.stream(sums.order_by(ActionRow.currency))
        ]

    def automatic(self, kind: str) -> list[ActionLine]:
        columns = table_of(ActionRow).c["id", "asked_at", "reference", "amount", "currency", "status"]
        query: Any = Select(*columns).where(self._of(kind), col(ActionRow.automatic))
        rows = self.db.stream(query.order_by(col(ActionRow.asked_at).desc()).limit(self.most_listed))
        return [
            ActionLine(action, at.astimezone(self.since.tzinfo), reference, _money(minor, currency), status)
            for action, at, reference, minor, currency, status in rows
        ]

    def _of(self, kind: str) -> ColumnElement[bool]:
        return (col(ActionRow.kind) == kind) & _within(ActionRow.asked_at, (self.since, self.until))


def _money(minor: int | None, currency: str | None) -> Money | None:
    return Money(minor=int(minor), currency=currency) if minor is not None and currency else None
