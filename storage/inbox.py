"""The queue of events. A timer is a row with a due time."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import bindparam, null, select, update

from helpkin.core.ports.store import ConflictError
from helpkin.core.state.changes import Changes, Interruption
from helpkin.core.state.events import Event, TimerDue
from helpkin.storage.tables import inbox
from helpkin.storage.transaction import Tx, Values

AT_ONCE = datetime(1970, 1, 1, tzinfo=UTC)
"""When anything but a timer is due, so that clocks that differ or step back delay nothing."""

c = inbox.c
_IS_PENDING = c.urgency.is_not(None)
_OF_CONVERSATION = (c.conversation == bindparam("of"), _IS_PENDING)
_THIS = (c.number == bindparam("which"), _IS_PENDING)

_QUEUE = select(c.number, c.urgency, c.at, c.due_at).where(*_OF_CONVERSATION, c.due_at <= bindparam("now"))
_READ = select(c.data, c.attempts).where(*_THIS)
_ATTEMPT = update(inbox).where(*_THIS).values(attempts=c.attempts + 1).returning(c.data, c.attempts)
_PARK = update(inbox).where(*_THIS).values(due_at=null(), urgency=null())
_CONSUME = _PARK.values(data=null())
_URGENT = select(c.number).where(*_OF_CONVERSATION, c.urgency >= bindparam("urgency")).limit(1)
_DUE = select(c.conversation).where(c.due_at <= bindparam("now")).order_by(c.due_at, c.number)


class Taken(NamedTuple):
    number: int
    data: str
    attempts: int
    more_waiting: bool


def _row(key: str, conversation: str, event: Event, at: datetime, due_at: datetime, urgency: int) -> Values:
    row = {"key": key, "conversation": conversation, "at": at, "due_at": due_at, "urgency": int(urgency)}
    return {**row, "attempts": 0, "parked_at": None, "data": event.model_dump_json()}


def add(
    tx: Tx, key: str, conversation: str, event: Event, now: datetime, urgency: Interruption = Interruption.NONE
) -> bool:
    """False for a repeat."""
    added = tx.add(inbox, _row(key, conversation, event, now, AT_ONCE, urgency))
    if added:
        tx.announce("event", [conversation])
    return added


def set_timers(tx: Tx, timers: Sequence[tuple[str, TimerDue]], now: datetime) -> None:
    """A replaced timer gets a new number, so a step that is handling the old one cannot consume it."""
    latest = {json.dumps([conversation, due.name, due.ref]): (conversation, due) for conversation, due in timers}
    rows = [_row(f"timer:{key}", to, due, due.when, due.when, Interruption.NONE) for key, (to, due) in latest.items()]
    tx.put(inbox, rows, unique=("key",))
    tx.announce("event", (conversation for conversation, due in latest.values() if due.when <= now))


def due(tx: Tx, now: datetime) -> list[str]:
    return list(dict.fromkeys(tx.column(_DUE, now=now)))


def has_due(tx: Tx, conversation: str, now: datetime) -> bool:
    return bool(tx.rows(_QUEUE, of=conversation, now=now))


def take(tx: Tx, conversation: str, now: datetime, *, counts: bool) -> Taken | None:
    """The oldest due event. Among those that are not timers, the order of arrival decides, whatever the clock said."""
    while queue := sorted(tx.rows(_QUEUE, of=conversation, now=now), key=lambda row: (row.due_at, row.number)):
        timer = next((row for row in queue if row.due_at != AT_ONCE), queue[0])
        first = min(queue[0], timer, key=lambda row: (row.at, row.number))
        # On PostgreSQL, another process may have consumed it since.
        for data, attempts in tx.rows(_ATTEMPT if counts else _READ, which=first.number):
            return Taken(first.number, data, attempts, any(row.urgency for row in queue if row is not first))
    return None


def drop(tx: Tx, number: int) -> bool:
    return tx.run(_CONSUME, which=number) == 1


def consume(tx: Tx, changes: Changes) -> None:
    parked = changes.parked
    if not (tx.run(_PARK, which=changes.number, parked_at=changes.at) if parked else drop(tx, changes.number)):
        raise ConflictError("the event was consumed already")
    if changes.yields_to is not None and tx.rows(_URGENT, of=changes.conversation, urgency=int(changes.yields_to)):
        raise ConflictError("a more urgent event arrived")
