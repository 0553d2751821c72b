"""Storing incoming events, and finding the conversation that each belongs to."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from sqlmodel import col, desc, exists, func, or_, select, union_all
from sqlmodel.sql.expression import SelectOfScalar

from helpkin.core.ports.store import ConflictError
from helpkin.core.state.changes import InboxItem
from helpkin.core.state.conversation import Conversation
from helpkin.core.state.people import Address
from helpkin.storage import entities, inbox
from helpkin.storage.database import Database
from helpkin.storage.tables import ConversationRow, InboxRow, ThreadRow
from helpkin.storage.transaction import Transaction

_CLOSED_DM_AGE = timedelta(days=7)
_MOST_CLOSED_DMS = 200


class SqlInbox:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def admit(self, arrival: InboxItem, now: datetime) -> bool:
        def work(tx: Transaction) -> bool:
            added = inbox.add(tx, arrival.key, arrival.conversation, arrival.event, now, arrival.urgency)
            if added and arrival.opens:
                # If another event opened it first, this one joins it.
                with suppress(ConflictError):
                    entities.save(tx, arrival.opens)
            return added

        return await self._db.write(work)

    async def in_thread(self, thread: Address) -> Conversation | None:
        bound = ThreadRow.key == thread.key, ThreadRow.conversation == ConversationRow.id
        return await self._first(select(ConversationRow.data).where(*bound))

    async def latest_open(self, person: str, channel: Address) -> Conversation | None:
        key = channel.channel_key
        has_thread = exists().where(col(ThreadRow.conversation) == ConversationRow.id, col(ThreadRow.channel) == key)
        return await self._first(
            select(ConversationRow.data)
            .where(ConversationRow.person == person, ConversationRow.home != "")
            .where(col(ConversationRow.open_on).is_not(None))
            .where(or_(ConversationRow.origin_channel == key, ConversationRow.home_channel == key, has_thread))
            .order_by(desc(ConversationRow.active_at), desc(ConversationRow.opened_at))
            .limit(1)
        )

    async def conversation_of(self, key: str) -> str | None:
        query = select(col(InboxRow.conversation)).where(InboxRow.key == key)
        return await self._db.read(lambda tx: tx.exec(query).first())

    async def due(self, now: datetime) -> Sequence[str]:
        return await self._db.read(lambda tx: inbox.due(tx, now))

    async def open_threads(self, platform: str) -> Sequence[Address]:
        """List the latest first. DMs of recently closed conversations follow, since Discord lists no DMs."""
        active_at, open_on = col(ConversationRow.active_at), col(ConversationRow.open_on)
        threads = select(ThreadRow.data, active_at).join(
            ConversationRow, col(ThreadRow.conversation) == ConversationRow.id
        )
        dms = select(ConversationRow.direct, active_at).where(col(ConversationRow.direct).is_not(None))
        still_open = threads.where(open_on == platform, ThreadRow.platform == platform), dms.where(open_on == platform)
        closed = dms.where(open_on.is_(None), col(ConversationRow.person).startswith(f"{platform}:"))

        def work(tx: Transaction) -> list[Any]:
            found = list(tx.connection.scalars(union_all(*still_open).order_by(desc("active_at"))))
            if cursor := _cursor(tx, platform):
                recent = closed.where(active_at > cursor - _CLOSED_DM_AGE).order_by(active_at.desc())
                found += tx.connection.scalars(recent.limit(_MOST_CLOSED_DMS))
            return found

        found = await self._db.read(work)
        return list({place.key: place for place in map(Address.model_validate_json, found)}.values())

    async def cursor(self, platform: str) -> datetime | None:
        return await self._db.read(lambda tx: _cursor(tx, platform))

    async def set_cursor(self, platform: str, to: datetime) -> None:
        await self._db.write(lambda tx: tx.set_fact(f"cursor:{platform}", to.isoformat()))

    async def last_arrival(self, platform: str, before: datetime) -> datetime | None:
        arrived = col(InboxRow.key).startswith(f"{platform}:"), InboxRow.at <= before
        return await self._db.read(lambda tx: tx.exec(select(func.max(InboxRow.at)).where(*arrived)).first())

    async def _first(self, query: SelectOfScalar[str]) -> Conversation | None:
        data = await self._db.read(lambda tx: tx.exec(query).first())
        return Conversation.model_validate_json(data) if data else None


def _cursor(tx: Transaction, platform: str) -> datetime | None:
    stored = tx.fact(f"cursor:{platform}")
    return datetime.fromisoformat(stored) if stored else None
