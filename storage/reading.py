"""Synchronous readers for exports, `show` and `doctor`. They stream, and hold up no running desk."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from sqlmodel import col, func, select

from helpkin.core.state.action import Action
from helpkin.core.state.base import Entity
from helpkin.core.state.conversation import DESK, Conversation
from helpkin.core.state.journal import Entry
from helpkin.core.state.matter import Matter, Ticket
from helpkin.storage import entities
from helpkin.storage.database import Database
from helpkin.storage.store import journal_of
from helpkin.storage.tables import ActionRow, ConversationRow, EntryRow, InboxRow, MatterRow, OutboxRow
from helpkin.storage.unions import parse_event


@dataclass(frozen=True)
class Parked:
    """An event or effect that was given up on, or that waits for the operator. It holds no message text."""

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
    """Events that are due and not yet handled."""
    backlog_effects: int
    """Effects that are still to be sent."""
    backlog_seconds: float
    """The longest that any of those has waited."""
    parked_events: int
    parked_effects: int
    escalations: int
    actions_with_staff: int


def workload(db: Database) -> Workload:
    """Count what is waiting. This reads no history, so it is cheap to call often."""
    now = datetime.now(UTC)
    due = select(func.count(), func.min(InboxRow.at)).where(col(InboxRow.due_at) <= now)
    queued = select(func.count(), func.min(OutboxRow.made_at)).where(col(OutboxRow.lane).is_not(None))
    marks = (InboxRow.parked_at, OutboxRow.parked_at, MatterRow.with_staff_since, ActionRow.with_staff_since)
    with db.transaction("snapshot") as tx:
        (events, first_event), (effects, first_effect) = tx.exec(due).one(), tx.exec(queued).one()
        counts = [tx.exec(select(func.count()).where(col(mark).is_not(None))).one() for mark in marks]
    oldest = min(first_event or now, first_effect or now, now)
    return Workload(events, effects, (now - oldest).total_seconds(), *counts)


def turns_since(db: Database, since: datetime) -> int:
    active = col(EntryRow.conversation).in_(select(ConversationRow.id).where(ConversationRow.active_at >= since))
    with db.transaction("read") as tx:
        return tx.exec(select(func.count()).where(active, EntryRow.type == "turn", EntryRow.at >= since)).one()


def all_actions(db: Database) -> Iterator[Action]:
    return map(Action.model_validate_json, db.stream(entities.select_all(Action)))


def all_tickets(db: Database) -> Iterator[Ticket]:
    return map(Ticket.model_validate_json, db.stream(entities.select_all(Ticket)))


def all_conversations(db: Database) -> Iterator[tuple[Conversation, list[Entry]]]:
    """Yield each conversation with its whole journal."""
    with db.transaction("snapshot") as tx:
        for data in tx.stream(entities.select_all(Conversation)):
            if (conversation := Conversation.model_validate_json(data)).id != DESK:
                yield conversation, journal_of(tx, conversation.id)


def find[E: Entity](db: Database, kind: type[E], entity_id: str) -> E | None:
    with db.transaction("read") as tx:
        return entities.load(tx, kind, entity_id)


def journal(db: Database, conversation: str) -> list[Entry]:
    with db.transaction("read") as tx:
        return journal_of(tx, conversation)


def matters_of(db: Database, conversation: str) -> list[Matter]:
    """List a conversation's matters, including ended ones, oldest first."""
    with db.transaction("read") as tx:
        return entities.load_where(tx, Matter, conversation=conversation)


def actions_in(db: Database, conversation: str) -> list[Action]:
    with db.transaction("read") as tx:
        return entities.load_where(tx, Action, conversation=conversation)


def parked(db: Database) -> list[Parked]:
    """List the parked events and effects, oldest first."""
    events = db.stream(select(InboxRow).where(col(InboxRow.parked_at).is_not(None)))
    found = [Parked("event", parse_event(row.data).type, row.conversation, row.parked_at) for row in events]
    for row in db.stream(
        select(OutboxRow).where(col(OutboxRow.parked_at).is_not(None)).order_by(col(OutboxRow.number))
    ):
        found.append(Parked("effect", row.type, row.conversation, row.parked_at, row.error, row.lane is not None))
    return sorted(found, key=lambda item: item.at)
