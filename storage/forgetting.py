"""Erasing one person."""

from collections import Counter
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Table, delete, null, select, update

from helpkin.core.state.action import Action
from helpkin.core.state.conversation import DESK
from helpkin.core.state.journal import StaffNote
from helpkin.core.state.people import Link, Person
from helpkin.storage import entities, ledger, tables
from helpkin.storage.columns import folded
from helpkin.storage.erasing import anonymous
from helpkin.storage.identities import Identity, identify
from helpkin.storage.saved_articles import erase_saved_from
from helpkin.storage.transaction import Tx
from helpkin.storage.unions import event_from

_BATCH = 500
_BY_CONVERSATION = (
    *(tables.journal, tables.files, tables.matters, tables.tickets, tables.entities),
    *(tables.outbox, tables.bindings, tables.threads),
)


class UnsettledError(Exception):
    """An action of theirs may be moving money, so nothing was erased. The message gives the way on."""


def erase_person(tx: Tx, name: str, now: datetime) -> Counter[str]:
    who = identify(tx, name)
    _hold(tx, who)
    counts = Counter({"actions": _anonymise_actions(tx, who, now), "inbox": _erase_events(tx, who)})
    counts.update(_erase_mentions(tx, who, now))
    counts["articles"] = erase_saved_from(tx, who.conversations)
    for table in _BY_CONVERSATION:
        counts[table.name] += _delete(tx, table, "conversation", who.conversations)
    counts["conversations"] = _delete(tx, tables.conversations, "id", who.conversations)
    counts["tickets"] += _delete(tx, tables.tickets, "customer_id", who.accounts)
    counts["links"] = _delete(tx, tables.entities, "id", who.links, tables.entities.c.kind == Link.tag)
    imported = ~tables.records.c.sample
    counts["records"] = _delete(tx, tables.records, "customer", set(map(folded, who.accounts)), imported)
    return counts


def _among(column: ColumnElement[Any], values: Collection[str]) -> Iterator[ColumnElement[bool]]:
    """In batches, since a statement takes only so many values."""
    listed = sorted(values)
    return (column.in_(listed[start : start + _BATCH]) for start in range(0, len(listed), _BATCH))


def _delete(tx: Tx, table: Table, column: str, values: Collection[str], *where: ColumnElement[bool]) -> int:
    return sum(tx.run(delete(table).where(batch, *where)) for batch in _among(table.c[column], values))


def _hold(tx: Tx, who: Identity) -> None:
    """In the order in which a commit takes them: one under way ends first, and a later one finds nothing."""
    for column in (tables.inbox.c.conversation, tables.conversations.c.id):
        for batch in _among(column, who.conversations) if tx.postgres else ():
            tx.rows(select(column).where(batch).with_for_update())


def _anonymise_actions(tx: Tx, who: Identity, now: datetime) -> int:
    a = tables.actions.c
    batches = [*_among(a.conversation, who.conversations), *_among(a.customer, set(map(tx.hashed, who.accounts)))]
    rows = {
        tuple(row) for where in batches for row in tx.rows(select(a.data, a.customer).where(where).with_for_update())
    }
    found = [(Action.model_validate_json(data), customer) for data, customer in rows]
    found = [(action, customer) for action, customer in found if not action.customer.id.startswith(entities.FORGOTTEN)]
    # What has been agreed is owed to them, and so is the refund for goods that they are sending back.
    if unsettled := [action for action, _ in found if action.is_open and (action.follows or not action.undecided)]:
        listed = ", ".join(sorted(f"{action.kind} {action.id} is {action.status}" for action in unsettled))
        raise UnsettledError(
            f"Nothing was erased, because the outcome of an action is still open: {listed}. "
            "Wait until it ends, or have staff settle it from its card, then try again."
        )
    for action, customer in found:
        entities.save(tx, anonymous(action, customer, now))
    ledger.take(tx, [], now, ledger.owners_for(tx, (action.id for action, _ in found if action.is_open)))
    return len(found)


def _erase_events(tx: Tx, who: Identity) -> int:
    """Keys stay, or the next catch-up would read the same messages in again. They name messages, not people."""
    i = tables.inbox.c
    erase = update(tables.inbox).values(
        dict.fromkeys(("conversation", "data", "due_at", "urgency", "parked_at"), null())
    )
    count = sum(tx.run(erase.where(batch)) for batch in _among(i.conversation, who.conversations))
    # What they wrote elsewhere, such as a command to the desk, and that is still waiting or parked.
    for number, data in tx.rows(select(i.number, i.data).where(i.data.is_not(None))):
        author = getattr(event_from(data), "by", None)
        if isinstance(author, Person) and author.key in who.people:
            count += tx.run(erase.where(i.number == number))
    return count


def _erase_mentions(tx: Tx, who: Identity, now: datetime) -> Counter[str]:
    """The desk's own posts and notes that are about their conversations, such as a digest that quotes a subject."""
    t, o, j = tables.tickets.c, tables.outbox.c, tables.journal.c
    tickets = (
        one for batch in _among(t.conversation, who.conversations) for one in tx.column(select(t.id).where(batch))
    )
    marks = {*who.conversations, *tickets}
    counts = Counter[str]()
    for effect, data in tx.rows(select(o.id, o.data).where(o.conversation == DESK)):
        if any(mark in data for mark in marks):
            counts["outbox"] += tx.run(delete(tables.outbox).where(o.id == effect))
    blank = StaffNote(at=now, text="")
    for number, data in tx.rows(select(j.number, j.data).where(j.conversation == DESK)):
        if any(mark in data for mark in marks):
            rewrite = update(tables.journal).where(j.conversation == DESK, j.number == number)
            counts["journal"] += tx.run(rewrite, type=blank.type, data=blank.model_dump_json())
    return counts
