"""The queue of events. A timer is a row with a due time."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import bindparam
from sqlmodel import col, select, update

from helpkin.core.ports.store import ConflictError
from helpkin.core.state.changes import Changes, Interruption
from helpkin.core.state.events import Event, TimerDue
from helpkin.storage.tables import InboxRow
from helpkin.storage.transaction import Transaction

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
"""The due time of every event but a timer, so that clocks that differ or step back delay nothing."""
_PENDING = col(InboxRow.urgency).is_not(None)
_QUEUE = select(InboxRow.at, InboxRow.number).where(InboxRow.conversation == bindparam("conversation"), _PENDING)
_DUE = _QUEUE.where(col(InboxRow.due_at) <= bindparam("now")).order_by(col(InboxRow.due_at), col(InboxRow.number))
_FIRST_TWO_DUE = _DUE.limit(2)
_ANY_AS_URGENT = _QUEUE.where(col(InboxRow.urgency) >= bindparam("urgency")).limit(1)
_UPDATE = update(InboxRow).where(col(InboxRow.number) == bindparam("event"), _PENDING)
_ATTEMPT = _UPDATE.values(attempts=InboxRow.attempts + bindparam("more")).returning(
    col(InboxRow.data), col(InboxRow.attempts)
)


class NextEvent(NamedTuple):
    number: int
    data: str
    attempts: int
    more_waiting: bool
    is_last: bool


def _row(key: str, conversation: str, event: Event, at: datetime, due_at: datetime) -> dict[str, Any]:
    data = event.model_dump_json()
    return {"key": key, "conversation": conversation, "at": at, "due_at": due_at, "attempts": 0, "data": data}


def add(tx: Transaction, key: str, conversation: str, event: Event, now: datetime, urgency: int = 0) -> bool:
    """Queue an event. Return False if its key has been seen before."""
    if added := tx.add(InboxRow, **_row(key, conversation, event, now, EPOCH), urgency=int(urgency)):
        tx.notify("event", [conversation])
    return added


def set_timers(tx: Transaction, timers: Sequence[tuple[str, TimerDue]], now: datetime) -> None:
    """Add or replace timers. A replaced one gets a new number, so a step on the old one cannot consume it."""
    latest = {json.dumps([conversation, due.name, due.ref]): (conversation, due) for conversation, due in timers}
    rows = [_row(f"timer:{key}", conversation, due, due.when, due.when) for key, (conversation, due) in latest.items()]
    tx.upsert(InboxRow, *(row | {"urgency": 0} for row in rows), unique=("key",))
    tx.notify("event", (conversation for conversation, due in latest.values() if due.when <= now))


def due(tx: Transaction, now: datetime) -> list[str]:
    """List the conversations that have an event to handle."""
    query = select(col(InboxRow.conversation)).where(col(InboxRow.due_at) <= now)
    return list(dict.fromkeys(filter(None, tx.exec(query.order_by(col(InboxRow.due_at), col(InboxRow.number))))))


def take(tx: Transaction, conversation: str, now: datetime, *, counts: bool) -> NextEvent | None:
    """Return the oldest due event. With `counts`, add one to its attempts."""
    while front := tx.exec(_FIRST_TWO_DUE, conversation=conversation, now=now).all():
        number, more_waiting = front[0].number, False
        if len(front) > 1:
            queue = _DUE.params(conversation=conversation, now=now).limit(1)
            # Events that are not timers come first, in order of arrival whatever the clock said. A timer may be older.
            timer = tx.exec(queue.where(col(InboxRow.due_at) != EPOCH)).first()
            _, number = min(front[0], timer or front[0])
            urgent = queue.where(InboxRow.number != number, InboxRow.urgency != Interruption.NONE.value)
            more_waiting = tx.exec(urgent).first() is not None
        # On PostgreSQL, another process may have consumed it since.
        if row := tx.exec(_ATTEMPT, event=number, more=int(counts)).first():
            return NextEvent(number, row.data, row.attempts, more_waiting, is_last=len(front) == 1)
    return None


def remove(tx: Transaction, number: int, *, parked_at: datetime | None = None) -> bool:
    """Take an event out of the queue, and return whether it was there. Only a parked event keeps its data."""
    outcome = {"parked_at": parked_at} if parked_at else {"data": None}
    return tx.run(_UPDATE, event=number, due_at=None, urgency=None, **outcome) == 1


def consume(tx: Transaction, changes: Changes) -> None:
    """Remove a step's event. Raise `ConflictError` if it is gone, or if the step must yield to a later one."""
    if not remove(tx, changes.number, parked_at=changes.at if changes.parked else None):
        raise ConflictError("the event was consumed already")
    urgency = changes.interruptible_at
    if urgency is not None and tx.exec(_ANY_AS_URGENT, conversation=changes.conversation, urgency=int(urgency)).first():
        raise ConflictError("a more urgent event arrived")
