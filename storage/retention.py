"""Erasing one person on request, and old conversations by age. Both are synchronous, and work beside a running desk."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from sqlmodel import col, delete, exists, or_, select, update
from sqlmodel.sql.expression import SelectOfScalar

from helpkin.core.ports.store import ConflictError
from helpkin.core.state.action import OPEN, Action
from helpkin.core.state.conversation import DESK, Conversation
from helpkin.core.state.matter import Matter, Ticket
from helpkin.storage import entities, ledger
from helpkin.storage.columns import in_batches
from helpkin.storage.database import Database
from helpkin.storage.erasing import StillReadingError, redact_text, scrub_file
from helpkin.storage.forgetting import KeptDetails, UnsettledError, erase_person
from helpkin.storage.tables import (
    ActionRow,
    ConversationRow,
    EntryRow,
    FileRow,
    InboxRow,
    MatterRow,
    OutboxRow,
    TicketRow,
)
from helpkin.storage.transaction import Transaction

__all__ = ["StillReadingError", "UnsettledError", "expire", "forget"]

LONGEST_WINDOW = timedelta(days=400)
"""A reservation that counts within a window is kept for this long."""
_KEYS_KEPT_FOR = timedelta(days=30)
_BATCH = 50


def forget(db: Database, person: str, now: datetime | None = None, *, kept: KeptDetails) -> dict[str, int]:
    """Erase whoever has this chat handle, customer id or email. Return how many rows were erased, by kind."""
    with db.transaction() as tx:
        counts = erase_person(tx, person, now or datetime.now(UTC), kept)
    scrub_file(db)
    return dict(+counts)


def expire(db: Database, before: datetime, now: datetime | None = None) -> dict[str, int]:
    """Erase the text of conversations and tickets that ended before `before`. The figures for reports stay."""
    now = now or datetime.now(UTC)
    conversation = col(ConversationRow.id)
    idle = select(conversation).where(
        col(ConversationRow.open_on).is_(None),
        ConversationRow.active_at < before,
        ~exists().where(conversation == ActionRow.conversation, col(ActionRow.status).in_(OPEN)),
        ~exists().where(conversation == MatterRow.conversation, col(MatterRow.with_staff_since).is_not(None)),
    )
    ended = select(TicketRow.id).where(col(TicketRow.ended_at) < before)
    counts = _erase_each(db, ConversationRow, idle, _erase_conversation, now)
    counts += _erase_each(db, TicketRow, ended, _erase_ticket, now)
    with db.transaction() as tx:
        counts["parked"] = tx.run(update(InboxRow).where(col(InboxRow.parked_at) < before), data=None, parked_at=None)
        counts["parked"] += tx.run(delete(OutboxRow).where(col(OutboxRow.parked_at) < before))
    counts["inbox"] += _prune_keys(db, min(before, now - _KEYS_KEPT_FOR))
    with db.transaction() as tx:
        counts["ledger"] = ledger.prune(tx, now - LONGEST_WINDOW)
    return dict(+counts)


def _erase_each(
    db: Database,
    table: type[ConversationRow | TicketRow],
    expired: SelectOfScalar[str],
    erase: Callable[[Transaction, str], Counter[str]],
    now: datetime,
) -> Counter[str]:
    """Erase a few in each transaction, so that the desk never waits long. Rows that a step holds wait for next time."""
    counts, due = Counter[str](), expired.where(col(table.erased_at).is_(None))
    for batch in in_batches(table.id, db.stream(due), _BATCH):
        with suppress(ConflictError), db.transaction("write_without_fsync") as tx:
            for one in tx.exec(due.where(batch).with_for_update(skip_locked=True)).all():
                counts += erase(tx, one)
                tx.run(update(table).where(col(table.id) == one), erased_at=now)
    return counts


def _erase_conversation(tx: Transaction, conversation_id: str) -> Counter[str]:
    [conversation] = entities.load_where(tx, Conversation, id=conversation_id)
    entities.save(tx, redact_text(conversation).model_copy(update={"length": 0, "window": 0}))
    entries = tx.run(delete(EntryRow).where(col(EntryRow.conversation) == conversation_id))
    files = tx.run(delete(FileRow).where(col(FileRow.conversation) == conversation_id))
    for matter in entities.load_where(tx, Matter, conversation=conversation_id):
        entities.save(tx, redact_text(matter))
    for action in entities.load_where(tx, Action, conversation=conversation_id):
        entities.save(tx, action.model_copy(update={"reason": "", "remark": ""}))
    return Counter(conversations=1, journal=entries, files=files)


def _erase_ticket(tx: Transaction, ticket_id: str) -> Counter[str]:
    [ticket] = entities.load_where(tx, Ticket, id=ticket_id)
    entities.save(tx, redact_text(ticket).model_copy(update={"notes_mirrored": 0}))
    return Counter(tickets=1)


def _prune_keys(db: Database, before: datetime) -> int:
    """Delete old inbox keys, unless their conversation has text: a deleted message finds our copy by its key."""
    has_text = exists().where(
        col(ConversationRow.id) == InboxRow.conversation, col(ConversationRow.erased_at).is_(None)
    )
    old = (col(InboxRow.data).is_(None), col(InboxRow.at) < before, or_(InboxRow.conversation == DESK, ~has_text))
    count = 0
    for batch in in_batches(InboxRow.number, db.stream(select(InboxRow.number).where(*old))):
        with db.transaction("write_without_fsync") as tx:
            count += tx.run(delete(InboxRow).where(batch, *old))
    return count
