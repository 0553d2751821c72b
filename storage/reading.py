"""Synchronous readers for exports, `show` and `doctor`. They stream, and hold up no running desk."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeVar

from sqlalchemy import select

from core.state.action import Action
from core.state.base import Entity
from core.state.conversation import DESK, Conversation
from core.state.journal import Entry
from core.state.matter import Matter, Ticket
from storage import entities, tables
from storage.database import Database
from storage.store import journal_of
from storage.unions import event_from

E = TypeVar("E", bound=Entity)


@dataclass(frozen=True)
class Parked:
    """Something that was given up on. It holds none of a message's words."""

    what: Literal["event", "effect"]
    type: str
    conversation: str
    at: datetime
    error: str = ""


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


def parked(db: Database) -> list[Parked]:
    """Oldest first."""
    i, o = tables.inbox.c, tables.outbox.c
    events = db.stream(select(i.data, i.conversation, i.parked_at).where(i.parked_at.is_not(None)))
    found = [Parked("event", event_from(data).type, *rest) for data, *rest in events]
    effects = db.stream(select(o.type, o.conversation, o.parked_at, o.error).where(o.parked_at.is_not(None)))
    return sorted([*found, *(Parked("effect", *row) for row in effects)], key=lambda item: item.at)


def _every(db: Database, kind: type[E]) -> Iterator[E]:
    return (kind.model_validate_json(data) for (data,) in db.stream(entities.every(kind)))
