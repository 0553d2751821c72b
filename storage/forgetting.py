"""Erasing one person."""

from collections import Counter
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

from sqlmodel import col, delete, select, update

from helpkin.core.state.action import Action
from helpkin.core.state.conversation import DESK
from helpkin.core.state.journal import StaffNote
from helpkin.core.state.people import Link, Person
from helpkin.storage import entities, ledger, tables
from helpkin.storage.columns import in_batches, normalized
from helpkin.storage.erasing import anonymised
from helpkin.storage.identities import Identity, identify
from helpkin.storage.saved_articles import erase_saved_from
from helpkin.storage.tables import ActionRow, ConversationRow, EntityRow, EntryRow, InboxRow, OutboxRow, TicketRow
from helpkin.storage.transaction import Transaction
from helpkin.storage.unions import parse_event

_BY_CONVERSATION = (
    EntryRow,
    tables.FileRow,
    tables.MatterRow,
    TicketRow,
    EntityRow,
    OutboxRow,
    tables.BindingRow,
    tables.ThreadRow,
)

KeptDetails = Mapping[str, Collection[str]]
"""By kind of action, its `kept_when_forgotten`."""


class UnsettledError(Exception):
    """One of the person's actions may be moving money, so nothing was erased. The message says what to do."""


def erase_person(tx: Transaction, name: str, now: datetime, kept: KeptDetails) -> Counter[str]:
    who = identify(tx, name)
    _lock_conversations(tx, who)
    counts = Counter({"actions": _anonymise_actions(tx, who, now, kept), "inbox": _erase_events(tx, who)})
    counts.update(_erase_mentions(tx, who, now))
    counts["articles"] = erase_saved_from(tx, who.conversations)
    for table in _BY_CONVERSATION:
        counts[str(table.__tablename__)] += _delete(tx, table.conversation, who.conversations)
    counts["conversations"] = _delete(tx, ConversationRow.id, who.conversations)
    counts["tickets"] += _delete(tx, TicketRow.customer_id, who.accounts)
    counts["links"] = _delete(tx, EntityRow.id, who.links, EntityRow.kind == Link.tag)
    imported = ~col(tables.RecordRow.sample)
    counts["records"] = _delete(tx, tables.RecordRow.customer, set(map(normalized, who.accounts)), imported)
    return counts


def _delete(tx: Transaction, column: Any, values: Collection[str], *where: Any) -> int:
    """Delete the rows that have one of these values in the column."""
    return sum(tx.run(delete(column.class_).where(batch, *where)) for batch in in_batches(column, values))


def _lock_conversations(tx: Transaction, who: Identity) -> None:
    """Lock rows in the order that a commit does, so one under way ends first and a later one finds nothing."""
    for column in (InboxRow.conversation, ConversationRow.id) if tx.postgres else ():
        for batch in in_batches(column, who.conversations):
            tx.run(select(column).where(batch).with_for_update())


def _anonymise_actions(tx: Transaction, who: Identity, now: datetime, kept: KeptDetails) -> int:
    hashes = map(tx.hashed, who.accounts)
    batches = [*in_batches(ActionRow.conversation, who.conversations), *in_batches(ActionRow.customer, hashes)]
    query = select(ActionRow.data, ActionRow.customer).with_for_update()
    rows = {tuple(row) for batch in batches for row in tx.exec(query.where(batch))}
    found = [(Action.model_validate_json(data), customer) for data, customer in rows]
    found = [(action, customer) for action, customer in found if not action.customer.id.startswith(entities.FORGOTTEN)]
    # What has been agreed is owed to them, and so is what follows from an action that is done.
    if unsettled := [action for action, _ in found if action.is_open and (action.follows or not action.undecided)]:
        listed = ", ".join(sorted(f"{action.kind} {action.id} is {action.status}" for action in unsettled))
        raise UnsettledError(
            f"Nothing was erased, because the outcome of an action is still open: {listed}. "
            "Wait until it ends, or have staff settle it from its card, then try again."
        )
    for action, customer in found:
        entities.save(tx, anonymised(action, customer, now, kept.get(action.kind, ())))
    ledger.reserve(tx, [], now, ledger.owners_for(tx, (action.id for action, _ in found if action.is_open)))
    return len(found)


def _erase_events(tx: Transaction, who: Identity) -> int:
    """Erase their events but not the keys, or the next catch-up would read the same messages in again."""
    erase = update(InboxRow).values(conversation=None, data=None, due_at=None, urgency=None, parked_at=None)
    count = sum(tx.run(erase.where(batch)) for batch in in_batches(InboxRow.conversation, who.conversations))
    # What they wrote elsewhere, such as a command to the desk, and that is still waiting or parked.
    for number, data in tx.exec(select(InboxRow.number, InboxRow.data).where(col(InboxRow.data).is_not(None))).all():
        author = data and getattr(parse_event(data), "by", None)
        if isinstance(author, Person) and author.key in who.people:
            count += tx.run(erase.where(col(InboxRow.number) == number))
    return count


def _erase_mentions(tx: Transaction, who: Identity, now: datetime) -> Counter[str]:
    """Erase the desk's own posts and notes about their conversations, such as a digest that quotes a subject."""
    ids, counts, blank = set(who.conversations), Counter[str](), StaffNote(at=now, text="")
    for batch in in_batches(TicketRow.conversation, who.conversations):
        ids.update(tx.exec(select(TicketRow.id).where(batch)))
    effects = tx.exec(select(OutboxRow.id, OutboxRow.data).where(OutboxRow.conversation == DESK))
    counts["outbox"] = _delete(
        tx, OutboxRow.id, [effect for effect, data in effects if any(one in data for one in ids)]
    )
    with tx.session() as session:
        for entry in session.exec(select(EntryRow).where(EntryRow.conversation == DESK)).all():
            if any(one in entry.data for one in ids):
                entry.type, entry.data = blank.type, blank.model_dump_json()
                counts["journal"] += 1
    return counts
