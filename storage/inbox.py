"""The queue of events. A timer is a row with a due time."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from sqlmodel import col, func, select, update

from helpkin.core.ports.store import ConflictError
from helpkin.core.state.changes import Changes, Interruption
from helpkin.core.state.events import Event, TimerDue
from helpkin.storage.tables import InboxRow
from helpkin.storage.transaction import Transaction

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
"""The due time of every event but a timer, so that clocks that differ or step back delay nothing."""
_PENDING = col(InboxRow.urgency).is_not(None)


class NextEvent(NamedTuple):
    number: int
    data: str
    attempts: int
    more_waiting: bool


def _row(key: str, conversation: str, event: Event, at: datetime, due_at: datetime, urgency: int = 0) -> InboxRow:
    data = event.model_dump_json()
    return InboxRow(key=key, conversation=conversation, at=at, due_at=due_at, urgency=urgency, attempts=0, data=data)


def add(tx: Transaction, key: str, conversation: str, event: Event, now: datetime, urgency: int = 0) -> bool:
    """Queue an event. Return False if its key has been seen before."""
    if added := tx.insert_new(_row(key, conversation, event, now, EPOCH, int(urgency))):
        tx.notify("event", [conversation])
    return added


def set_timers(tx: Transaction, timers: Sequence[tuple[str, TimerDue]], now: datetime) -> None:
    """Add or replace timers. A replaced one gets a new number, so a step on the old one cannot consume it."""
    latest = {json.dumps([conversation, due.name, due.ref]): (conversation, due) for conversation, due in timers}
    rows = [_row(f"timer:{key}", conversation, due, due.when, due.when) for key, (conversation, due) in latest.items()]
    tx.upsert(rows, unique=("key",))
    tx.notify("event", (conversation for conversation, due in latest.values() if due.when <= now))


def due(tx: Transaction, now: datetime) -> list[str]:
    """List the conversations that have an event to handle."""
    query = select(InboxRow.conversation).where(col(InboxRow.due_at) <= now)
    return list(dict.fromkeys(filter(None, tx.exec(query.order_by(col(InboxRow.due_at), col(InboxRow.number))))))


def take(tx: Transaction, conversation: str, now: datetime, *, counts: bool) -> NextEvent | None:
    """Return the oldest due event. With `counts`, add one to its attempts."""
    number, due_at = col(InboxRow.number), col(InboxRow.due_at)
    queue = (col(InboxRow.conversation) == conversation, _PENDING, due_at <= now)
    # Events that are not timers share one due time, and go in order of arrival whatever the clock said.
    # So the candidates are the first of those and the earliest timer.
    candidates = select(func.min(number)).where(*queue).group_by(due_at).order_by(due_at).limit(2)
    oldest = select(number).where(number.in_(candidates)).order_by(col(InboxRow.at), number).limit(1)
    while first := tx.exec(oldest).first():
        attempt = update(InboxRow).where(number == first, _PENDING).values(attempts=InboxRow.attempts + int(counts))
        # On PostgreSQL, another process may have consumed it since.
        if row := tx.connection().execute(attempt.returning(col(InboxRow.data), col(InboxRow.attempts))).first():
            urgent = select(number).where(*queue, number != first, col(InboxRow.urgency) > Interruption.NONE.value)
            return NextEvent(first, row.data, row.attempts, tx.exec(urgent.limit(1)).first() is not None)
    return None


def remove(tx: Transaction, number: int, *, parked_at: datetime | None = None) -> bool:
    """Take an event out of the queue, and return whether it was there. Only a parked event keeps its data."""
    pending = update(InboxRow).where(col(InboxRow.number) == number, _PENDING)
    outcome = {"parked_at": parked_at} if parked_at else {"data": None}
    return tx.run(pending, due_at=None, urgency=None, **outcome) == 1


def consume(tx: Transaction, changes: Changes) -> None:
    """Remove a step's event. Raise `ConflictError` if it is gone, or if the step must yield to a later one."""
    if not remove(tx, changes.number, parked_at=changes.at if changes.parked else None):
        raise ConflictError("the event was consumed already")
    if changes.yields_to is not None:
        queue = select(InboxRow.number).where(InboxRow.conversation == changes.conversation, _PENDING)
        if tx.exec(queue.where(col(InboxRow.urgency) >= int(changes.yields_to)).limit(1)).first():
            raise ConflictError("a more urgent event arrived")
