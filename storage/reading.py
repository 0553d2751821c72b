"""Synchronous readers for exports, `show` and `doctor`. They stream, and hold up no running desk."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, TypeVar

from sqlalchemy import func, select

from helpkin.core.state.action import Action
from helpkin.core.state.base import Entity
from helpkin.core.state.conversation import DESK, Conversation
from helpkin.core.state.journal import Entry
from helpkin.core.state.matter import Matter, Ticket
from helpkin.storage import entities, tables
from helpkin.storage.database import Database
from helpkin.storage.store import journal_of
from helpkin.storage.unions import event_from

E = TypeVar("E", bound=Entity)


@dataclass(frozen=True)
class Parked:
    """Something that was given up on, or that waits for the operator. It holds none of a message's words."""

    what: Literal["event", "effect"]
    type: str
    conversation: str
    at: datetime
    error: str = ""
    waiting: bool = False
    """It is sent once the bot has access to its channel."""


@dataclass(frozen=True)
class Workload:
    backlog_events: int
    """Due, and not yet handled."""
    backlog_effects: int
    """In the outbox, and not given up on."""
    backlog_seconds: float
    """The longest that any of those has waited."""
    parked_events: int
    parked_effects: int
    escalations: int
    actions_with_staff: int


def workload(db: Database) -> Workload:
    """Cheap enough to ask often: the history is not read."""
    i, o, now = tables.inbox.c, tables.outbox.c, datetime.now(UTC)
    with db.transaction("snapshot") as tx:
        (events, first_event), (effects, first_effect) = (
            tx.rows(select(func.count(), func.min(at)).where(waiting))[0]
            for at, waiting in ((i.at, i.due_at <= now), (o.made_at, o.lane.is_not(None)))
        )
        marks = (i.parked_at, o.parked_at, tables.matters.c.with_staff_since, tables.actions.c.with_staff_since)
        counts = [tx.value(select(func.count(mark)).where(mark.is_not(None))) for mark in marks]
    oldest = min(first_event or now, first_effect or now, now)
    return Workload(events, effects, (now - oldest).total_seconds(), *counts)


def turns_since(db: Database, since: datetime) -> int:
    c, j = tables.conversations.c, tables.journal.c
    active = j.conversation.in_(select(c.id).where(c.active_at >= since))
    with db.transaction("read") as tx:
        return int(tx.value(select(func.count()).where(active, j.type == "turn", j.at >= since)))


def all_actions(db: Database) -> Iterator[Action]:
    return _every(db, Action)


def all_tickets(db: Database) -> Iterator[Ticket]:
    return _every(db, Ticket)


def all_conversations(db: Database) -> Iterator[tuple[Conversation, list[Entry]]]:
    """Each with its whole journal."""
    with db.transaction("snapshot") as tx:
        for (data,) in tx.stream(entities.every(Conversation)):
            if (conversation := Conversation.model_validate_json(data)).id != DESK:
                yield conversation, journal_of(tx, conversation.id)


def find(db: Database, kind: type[E], entity_id: str) -> E | None:
    with db.transaction("read") as tx:
        return entities.load(tx, kind, entity_id)


def journal(db: Database, conversation: str) -> list[Entry]:
    with db.transaction("read") as tx:
        return journal_of(tx, conversation)


def matters_of(db: Database, conversation: str) -> list[Matter]:
    """Ended ones too, oldest first."""
    m = tables.matters.c
    rows = db.stream(select(m.data).where(m.conversation == conversation).order_by(m.number))
    return [Matter.model_validate_json(data) for (data,) in rows]


def actions_in(db: Database, conversation: str) -> list[Action]:
    a = tables.actions.c
    rows = db.stream(select(a.data).where(a.conversation == conversation).order_by(a.number))
    return [Action.model_validate_json(data) for (data,) in rows]


def parked(db: Database) -> list[Parked]:
    """Oldest first."""
    i, o = tables.inbox.c, tables.outbox.c
    events = db.stream(select(i.data, i.conversation, i.parked_at).where(i.parked_at.is_not(None)))
    found = [Parked("event", event_from(data).type, *rest) for data, *rest in events]
    columns = select(o.type, o.conversation, o.parked_at, o.error, o.lane.is_not(None))
    effects = db.stream(columns.where(o.parked_at.is_not(None)).order_by(o.number))
    return sorted([*found, *(Parked("effect", *row) for row in effects)], key=lambda item: item.at)


def _every(db: Database, kind: type[E]) -> Iterator[E]:
    return (kind.model_validate_json(data) for (data,) in db.stream(entities.every(kind)))
