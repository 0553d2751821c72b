"""Forgetting one person now, and everyone's words in time. Both are synchronous, and work beside a running desk."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Select, Table, delete, exists, null, or_, select, update

from helpkin.core.ports.store import ConflictError
from helpkin.core.state.action import OPEN, Action
from helpkin.core.state.conversation import DESK, Conversation
from helpkin.core.state.matter import Matter, Ticket
from helpkin.storage import entities, ledger, tables
from helpkin.storage.database import Database
from helpkin.storage.erasing import StillReadingError, scrub_file, wordless
from helpkin.storage.forgetting import UnsettledError, erase_person
from helpkin.storage.transaction import Tx

__all__ = ["StillReadingError", "UnsettledError", "expire", "forget"]

LONGEST_WINDOW = timedelta(days=400)
"""A claim that counts within a window is kept for this long."""
_KEYS_LAST = timedelta(days=30)
_BATCH = 50

a, c, i, m, o, t = (
    table.c
    for table in (tables.actions, tables.conversations, tables.inbox, tables.matters, tables.outbox, tables.tickets)
)


def forget(db: Database, person: str, now: datetime | None = None) -> dict[str, int]:
    """Erase whoever has this chat handle, customer id or email. Returns what went, by kind: nothing for a stranger."""
    with db.transaction() as tx:
        counts = erase_person(tx, person, now or datetime.now(UTC))
    scrub_file(db)
    return dict(+counts)


def expire(db: Database, before: datetime, now: datetime | None = None) -> dict[str, int]:
    """Erase the words of what has been over since `before`. What reports count stays."""
    now = now or datetime.now(UTC)
    idle = select(c.id).where(
        c.open_on.is_(None),
        c.active_at < before,
        c.erased_at.is_(None),
        ~exists().where(a.conversation == c.id, a.status.in_(OPEN)),
        ~exists().where(m.conversation == c.id, m.with_staff_since.is_not(None)),
    )
    ended = select(t.id).where(t.ended_at < before, t.erased_at.is_(None))
    counts = _erase_each(db, tables.conversations, idle, _erase_conversation, now)
    counts += _erase_each(db, tables.tickets, ended, _erase_ticket, now)
    counts += _erase_leftovers(db, before)
    counts["inbox"] += _prune_keys(db, min(before, now - _KEYS_LAST))
    with db.transaction() as tx:
        counts["ledger"] = ledger.prune(tx, now - LONGEST_WINDOW)
    return dict(+counts)


def _erase_each(
    db: Database, table: Table, due: Select[Any], erase: Callable[[Tx, str], Counter[str]], now: datetime
) -> Counter[str]:
    """A few to a transaction, so that the desk never waits long. What a step holds is left for next time."""
    counts = Counter[str]()
    for batch in _batches(db, due):
        with suppress(ConflictError), db.transaction("jot") as tx:
            for one in tx.column(due.where(table.c.id.in_(batch)).with_for_update(skip_locked=True)):
                counts += erase(tx, one)
                tx.run(update(table).where(table.c.id == one), erased_at=now)
    return counts


def _batches(db: Database, statement: Select[Any], size: int = _BATCH) -> list[Sequence[Any]]:
    found = [row[0] for row in db.stream(statement)]
    return [found[start : start + size] for start in range(0, len(found), size)]


def _erase_conversation(tx: Tx, conversation_id: str) -> Counter[str]:
    conversation = entities.load(tx, Conversation, conversation_id)
    assert conversation is not None
    entities.save(tx, wordless(conversation).model_copy(update={"length": 0, "window": 0}))
    counts = Counter(conversations=1)
    for table in (tables.journal, tables.files):
        counts[table.name] = tx.run(delete(table).where(table.c.conversation == conversation_id))
    for data in tx.column(select(m.data).where(m.conversation == conversation_id)):
        entities.save(tx, wordless(Matter.model_validate_json(data)))
    for data in tx.column(select(a.data).where(a.conversation == conversation_id)):
        entities.save(tx, Action.model_validate_json(data).model_copy(update={"reason": "", "remark": ""}))
    return counts


def _erase_ticket(tx: Tx, ticket_id: str) -> Counter[str]:
    ticket = entities.load(tx, Ticket, ticket_id)
    assert ticket is not None
    entities.save(tx, wordless(ticket).model_copy(update={"notes_mirrored": 0}))
    return Counter(tickets=1)


def _erase_leftovers(db: Database, before: datetime) -> Counter[str]:
    """Parked events and effects."""
    with db.transaction() as tx:
        events = tx.run(update(tables.inbox).where(i.parked_at < before).values(data=null(), parked_at=null()))
        return Counter(parked=events + tx.run(delete(tables.outbox).where(o.parked_at < before)))


def _prune_keys(db: Database, before: datetime) -> int:
    """A key stays while its conversation has words, since it is how a deleted message finds our copy."""
    has_words = exists().where(c.id == i.conversation, c.erased_at.is_(None))
    old = (i.data.is_(None), i.at < before, or_(i.conversation == DESK, ~has_words))
    count = 0
    for batch in _batches(db, select(i.number).where(*old), 1000):
        with db.transaction("jot") as tx:
            count += tx.run(delete(tables.inbox).where(i.number.in_(batch), *old))
    return count
