"""Loading a step, and committing it."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime

from sqlalchemy import bindparam
from sqlalchemy.exc import DBAPIError
from sqlmodel import col, delete, select
from sqlmodel.sql.expression import SelectOfScalar

from helpkin.core.ports.knowledge import Article
from helpkin.core.ports.store import ConflictError
from helpkin.core.state.action import Action
from helpkin.core.state.base import Entity
from helpkin.core.state.changes import Changes, Reservation, Snapshot
from helpkin.core.state.conversation import Conversation
from helpkin.core.state.desk_state import DESK_STATE_ID, DeskState
from helpkin.core.state.files import File
from helpkin.core.state.journal import Entry
from helpkin.core.state.matter import Matter, Ticket
from helpkin.core.state.people import Link
from helpkin.storage import entities, inbox, ledger, outbox
from helpkin.storage.columns import normalized
from helpkin.storage.database import Database
from helpkin.storage.saved_articles import saved_article
from helpkin.storage.tables import ActionRow, BindingRow, EntryRow, FileRow, MatterRow, TicketRow
from helpkin.storage.transaction import Transaction
from helpkin.storage.unions import parse_entry, parse_event

RECENT_WAITS = 20
_DEADLOCK = "40P01"
_OPEN_MATTERS = entities.select_all(Matter).filter_by(conversation=bindparam("conversation"), ending=None)
_JOURNAL = (
    select(EntryRow.data)
    .where(EntryRow.conversation == bindparam("conversation"), EntryRow.number >= bindparam("start"))
    .order_by(col(EntryRow.number))
)


class SqlStore:
    def __init__(self, db: Database) -> None:
        self.db = db

    async def begin(self, conversation: str, now: datetime, *, counts: bool) -> Snapshot | None:
        return await self.db.write_without_fsync(lambda tx: _begin(tx, conversation, now, counts))

    async def commit(self, changes: Changes) -> None:
        try:
            await self.db.write(lambda tx: _commit(tx, changes))
        except DBAPIError as error:
            if getattr(error.orig, "sqlstate", None) == _DEADLOCK:
                raise ConflictError("another step wanted the same rows") from error
            raise

    async def get[E: Entity](self, kind: type[E], entity_id: str) -> E | None:
        return await self.db.read(lambda tx: entities.load(tx, kind, entity_id))

    async def every[E: Entity](self, kind: type[E]) -> Sequence[E]:
        return await self.db.read(lambda tx: entities.load_where(tx, kind))

    async def file(self, file_id: str) -> File | None:
        row = await self.db.read(lambda tx: tx.exec(select(FileRow).where(FileRow.id == file_id)).first())
        return File(**json.loads(row.data), data=row.content) if row else None

    async def saved_article(self, matter_id: str) -> Article | None:
        return await self.db.read(lambda tx: saved_article(tx, matter_id))

    async def journal(self, conversation: str) -> Sequence[Entry]:
        return await self.db.read(lambda tx: journal_of(tx, conversation))

    async def actions_of(self, customer_id: str) -> Sequence[Action]:
        found = await self.db.read(lambda tx: entities.load_where(tx, Action, customer=tx.hashed(customer_id)))
        return sorted(found, key=lambda action: action.asked_at)

    async def actions_on(self, reference: str) -> Sequence[Action]:
        query = select(ActionRow.data).where(ActionRow.record == normalized(reference))
        return await self._load(Action, query.order_by(col(ActionRow.asked_at), col(ActionRow.number)))

    async def delivered_at(self, post: str) -> datetime | None:
        query = select(col(BindingRow.at)).where(BindingRow.id == post)
        return await self.db.read(lambda tx: tx.exec(query).first())

    async def tickets_of(self, person: str, customer_id: str | None, ended_after: datetime) -> Sequence[Ticket]:
        theirs, ended_at = col(TicketRow.person) == person, col(TicketRow.ended_at)
        if customer_id is not None:
            theirs |= col(TicketRow.customer_id) == customer_id
        query = select(TicketRow.data).where(theirs, ended_at.is_(None) | (ended_at > ended_after))
        return await self._load(Ticket, query.order_by(col(TicketRow.opened_at).desc(), col(TicketRow.number).desc()))

    async def reserved(self, key: str, since: datetime | None) -> Mapping[str, int]:
        return await self.db.read(lambda tx: ledger.amounts(tx, key, since))

    async def reserve(self, reservations: Sequence[Reservation], now: datetime) -> Sequence[int] | None:
        try:
            return await self.db.write(lambda tx: ledger.reserve(tx, reservations, now))
        except ConflictError:
            return None

    async def settle(self, owner: str, amount: int) -> None:
        # If a power cut loses this, the larger amount that was reserved stands.
        await self.db.write_without_fsync(lambda tx: ledger.settle(tx, owner, amount))

    async def waiting_for_staff(self) -> tuple[Sequence[Matter], Sequence[Action]]:
        def waiting(table: type[MatterRow | ActionRow]) -> SelectOfScalar[str]:
            since = col(table.with_staff_since)
            return select(table.data).where(since.is_not(None)).order_by(since, col(table.number))

        return await self._load(Matter, waiting(MatterRow)), await self._load(Action, waiting(ActionRow))

    async def recent_waits(self) -> Sequence[tuple[datetime, datetime]]:
        asked, answered = col(MatterRow.escalated_at), col(MatterRow.staff_replied_at)
        query = select(asked, answered).where(answered.is_not(None), asked.is_not(None)).order_by(answered.desc())
        rows = await self.db.read(lambda tx: tx.exec(query.limit(RECENT_WAITS)).all())
        return [(start, end) for start, end in rows if start and end]

    async def _load[E: Entity](self, kind: type[E], query: SelectOfScalar[str]) -> list[E]:
        return await self.db.read(lambda tx: [kind.model_validate_json(data) for data in tx.exec(query)])


def journal_of(tx: Transaction, conversation: str, start: int = 0) -> list[Entry]:
    return [parse_entry(data) for data in tx.exec(_JOURNAL, conversation=conversation, start=start).all()]


def _begin(tx: Transaction, conversation_id: str, now: datetime, counts: bool) -> Snapshot | None:
    while event := inbox.take(tx, conversation_id, now, counts=counts):
        if conversation := entities.load(tx, Conversation, conversation_id):
            return _snapshot(tx, event, conversation)
        # The conversation was forgotten while this event was on its way.
        inbox.remove(tx, event.number)
    return None


def _snapshot(tx: Transaction, event: inbox.NextEvent, conversation: Conversation) -> Snapshot:
    # Whatever moves after the conversation was read moves its version too, so the commit will notice.
    matters = [Matter.model_validate_json(data) for data in tx.exec(_OPEN_MATTERS, conversation=conversation.id)]
    shared: list[tuple[type[Entity], str]] = [(DeskState, DESK_STATE_ID), (Link, conversation.person.key)]
    return Snapshot(
        number=event.number,
        event=parse_event(event.data),
        attempts=event.attempts,
        more_waiting=event.more_waiting,
        is_last=event.is_last,
        conversation=conversation,
        journal=journal_of(tx, conversation.id, conversation.window),
        matters=matters,
        tickets=[ticket for one in matters if one.ticket for ticket in entities.load_where(tx, Ticket, id=one.ticket)],
        actions=entities.load_where(tx, Action, conversation=conversation.id),
        shared={key: entities.load(tx, *key) for key in shared},
    )


def _commit(tx: Transaction, changes: Changes) -> None:
    conversation = changes.conversation
    inbox.consume(tx, changes)
    for entity in changes.entities:
        entities.save(tx, entity)
    for number, entry in changes.entries.items():
        row = {"conversation": conversation, "number": number, "type": entry.type, "at": entry.at}
        tx.upsert(EntryRow, row | {"data": entry.model_dump_json()})
    for file in changes.files:
        about = file.model_dump_json(exclude={"data"})
        tx.upsert(FileRow, {"id": file.id, "conversation": conversation, "data": about, "content": file.data})
    for file_id in changes.erased_files:
        tx.run(delete(FileRow).where(col(FileRow.id) == file_id))
    outbox.enqueue(tx, changes)
    inbox.set_timers(tx, changes.timers, changes.at)
    ledger.reserve(tx, changes.reservations, changes.at, changes.releases)
