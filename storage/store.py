"""Loading a step, and committing it."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, TypeVar

from sqlalchemy import Table, bindparam, delete, literal_column, or_, select, union_all
from sqlalchemy.exc import DBAPIError

from helpkin.core.ports.knowledge import Article
from helpkin.core.ports.store import ConflictError
from helpkin.core.state.action import Action
from helpkin.core.state.base import Entity
from helpkin.core.state.changes import Changes, Reservation, Snapshot
from helpkin.core.state.conversation import Conversation
from helpkin.core.state.files import File
from helpkin.core.state.journal import Entry
from helpkin.core.state.matter import Matter, Ticket
from helpkin.storage import entities, inbox, ledger, outbox
from helpkin.storage.columns import folded
from helpkin.storage.database import Database
from helpkin.storage.saved_articles import saved_article
from helpkin.storage.tables import actions, bindings, files, journal, matters, tickets
from helpkin.storage.transaction import Tx
from helpkin.storage.unions import entry_from, event_from

E = TypeVar("E", bound=Entity)
RECENT_WAITS = 20
_DEADLOCK = "40P01"

a, j, m, t = actions.c, journal.c, matters.c, tickets.c
_OF = bindparam("of", type_=m.conversation.type)
_UNDER_WAY = (m.conversation == _OF, m.ending.is_(None))


def _part(table: Table, *where: Any) -> Any:
    return select(literal_column(f"'{table.name}'"), table.c.number, table.c.data).where(*where)


_PARTS = union_all(
    _part(journal, j.conversation == _OF, j.number >= bindparam("window")),
    _part(matters, *_UNDER_WAY),
    _part(tickets, t.id.in_(select(m.ticket).where(*_UNDER_WAY))),
    _part(actions, a.conversation == _OF),
)
_JOURNAL = select(j.data).where(j.conversation == _OF).order_by(j.number)
_FILE = select(files.c.data, files.c.content).where(files.c.id == bindparam("which"))
_ERASE_FILE = delete(files).where(files.c.id == bindparam("which"))
_ACTIONS_OF = select(a.data).where(a.customer == bindparam("customer")).order_by(a.asked_at, a.number)
_ACTIONS_ON = select(a.data).where(a.record == bindparam("record")).order_by(a.asked_at, a.number)
_ARRIVAL = select(bindings.c.at).where(bindings.c.id == bindparam("which"))
_TICKETS_OF = (
    select(t.data)
    .where(or_(t.person == bindparam("person"), t.customer_id == bindparam("customer")))
    .where(or_(t.ended_at.is_(None), t.ended_at > bindparam("after")))
    .order_by(t.opened_at.desc(), t.number.desc())
)
_ESCALATED = select(m.data).where(m.with_staff_since.is_not(None)).order_by(m.with_staff_since, m.number)
_NEEDING_STAFF = select(a.data).where(a.with_staff_since.is_not(None)).order_by(a.with_staff_since, a.number)
_WAITS = (
    select(m.escalated_at, m.staff_replied_at)
    .where(m.staff_replied_at.is_not(None), m.escalated_at.is_not(None))
    .order_by(m.staff_replied_at.desc())
    .limit(RECENT_WAITS)
)


class SqlStore:
    def __init__(self, db: Database) -> None:
        self.db = db

    async def begin(self, conversation: str, now: datetime, *, counts: bool) -> Snapshot | None:
        if not await self.db.read(lambda tx: inbox.has_due(tx, conversation, now)):
            return None
        return await self.db.jot(lambda tx: _begin(tx, conversation, now, counts))

    async def commit(self, changes: Changes) -> None:
        try:
            await self.db.write(lambda tx: _commit(tx, changes))
        except DBAPIError as error:
            if getattr(error.orig, "sqlstate", None) == _DEADLOCK:
                raise ConflictError("another step wanted the same rows") from error
            raise

    async def get(self, kind: type[E], entity_id: str) -> E | None:
        return await self.db.read(lambda tx: entities.load(tx, kind, entity_id))

    async def every(self, kind: type[E]) -> Sequence[E]:
        return await self._all(kind, entities.every(kind))

    async def file(self, file_id: str) -> File | None:
        rows = await self.db.call(lambda tx: tx.rows(_FILE, which=file_id), "read")
        return next((File(**json.loads(data), data=content) for data, content in rows), None)

    async def saved_article(self, matter_id: str) -> Article | None:
        return await self.db.read(lambda tx: saved_article(tx, matter_id))

    async def journal(self, conversation: str) -> Sequence[Entry]:
        return await self.db.read(lambda tx: journal_of(tx, conversation))

    async def actions_of(self, customer_id: str) -> Sequence[Action]:
        found = await self.db.read(lambda tx: tx.column(_ACTIONS_OF, customer=tx.hashed(customer_id)))
        return [Action.model_validate_json(data) for data in found]

    async def actions_on(self, reference: str) -> Sequence[Action]:
        return await self._all(Action, _ACTIONS_ON, record=folded(reference))

    async def arrival_of(self, post: str) -> datetime | None:
        at: datetime | None = await self.db.read(lambda tx: tx.value(_ARRIVAL, which=post))
        return at

    async def tickets_of(self, person: str, customer_id: str | None, ended_after: datetime) -> Sequence[Ticket]:
        return await self._all(Ticket, _TICKETS_OF, person=person, customer=customer_id, after=ended_after)

    async def reserved(self, key: str, since: datetime | None) -> Mapping[str, int]:
        return await self.db.read(lambda tx: ledger.amounts(tx, key, since))

    async def reserve(self, reservations: Sequence[Reservation], now: datetime) -> Sequence[int] | None:
        try:
            return await self.db.write(lambda tx: ledger.take(tx, reservations, now))
        except ConflictError:
            return None

    async def settle(self, owner: str, amount: int) -> None:
        """If this is lost, the larger amount that was reserved stands."""
        await self.db.jot(lambda tx: ledger.settle(tx, owner, amount))

    async def waiting_for_staff(self) -> tuple[Sequence[Matter], Sequence[Action]]:
        escalated, waiting = await self.db.call(lambda tx: (tx.column(_ESCALATED), tx.column(_NEEDING_STAFF)), "read")
        return list(map(Matter.model_validate_json, escalated)), list(map(Action.model_validate_json, waiting))

    async def recent_waits(self) -> Sequence[tuple[datetime, datetime]]:
        return [(made, answered) for made, answered in await self.db.read(lambda tx: tx.rows(_WAITS))]

    async def _all(self, kind: type[E], statement: Any, **values: object) -> list[E]:
        return list(map(kind.model_validate_json, await self.db.read(lambda tx: tx.column(statement, **values))))


def journal_of(tx: Tx, conversation: str) -> list[Entry]:
    return [entry_from(data) for data in tx.column(_JOURNAL, of=conversation)]


def _begin(tx: Tx, conversation_id: str, now: datetime, counts: bool) -> Snapshot | None:
    while taken := inbox.take(tx, conversation_id, now, counts=counts):
        if conversation := entities.load(tx, Conversation, conversation_id):
            return _snapshot(tx, taken, conversation)
        # It was forgotten while this event was on its way.
        inbox.drop(tx, taken.number)
    return None


def _snapshot(tx: Tx, taken: inbox.Taken, conversation: Conversation) -> Snapshot:
    # Whatever moves after the conversation was read moves its version too, so the commit will notice.
    parts: dict[str, list[str]] = {"journal": [], "matters": [], "tickets": [], "actions": []}
    for table, _, data in sorted(map(tuple, tx.rows(_PARTS, of=conversation.id, window=conversation.window))):
        parts[table].append(data)
    return Snapshot(
        number=taken.number,
        event=event_from(taken.data),
        attempts=taken.attempts,
        more_waiting=taken.more_waiting,
        conversation=conversation,
        journal=[entry_from(data) for data in parts["journal"]],
        matters=[Matter.model_validate_json(data) for data in parts["matters"]],
        tickets=[Ticket.model_validate_json(data) for data in parts["tickets"]],
        actions=[Action.model_validate_json(data) for data in parts["actions"]],
    )


def _commit(tx: Tx, changes: Changes) -> None:
    inbox.consume(tx, changes)
    for entity in changes.entities:
        entities.save(tx, entity)
    of = {"conversation": changes.conversation}
    entries = [
        {**of, "number": number, "type": entry.type, "at": entry.at, "data": entry.model_dump_json()}
        for number, entry in changes.entries.items()
    ]
    tx.put(journal, entries)
    kept = [{**of, "id": f.id, "data": f.model_dump_json(exclude={"data"}), "content": f.data} for f in changes.files]
    tx.put(files, kept)
    tx.each(_ERASE_FILE, [{"which": file_id} for file_id in changes.erased_files])
    outbox.enqueue(tx, changes)
    inbox.set_timers(tx, changes.timers, changes.at)
    ledger.take(tx, changes.reservations, changes.at, changes.releases)
