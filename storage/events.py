"""Taking events in, and finding whose they are."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from sqlalchemy import bindparam, desc, exists, func, or_, select, union_all

from helpkin.core.ports.store import ConflictError
from helpkin.core.state.changes import InboxItem
from helpkin.core.state.conversation import Conversation
from helpkin.core.state.people import Address
from helpkin.storage import entities, inbox, tables
from helpkin.storage.database import Database
from helpkin.storage.transaction import Tx

c, t = tables.conversations.c, tables.threads.c
_CHANNEL, _PLATFORM = bindparam("channel", type_=t.channel.type), bindparam("platform", type_=t.platform.type)

_IN_THREAD = select(c.data).where(t.key == bindparam("key"), c.id == t.conversation)
_LATEST_OPEN = (
    select(c.data)
    .where(c.person == bindparam("person"), c.open_on.is_not(None), c.home != "")
    .where(
        or_(
            c.origin_channel == _CHANNEL,
            c.home_channel == _CHANNEL,
            exists().where(t.conversation == c.id, t.channel == _CHANNEL),
        )
    )
    .order_by(c.active_at.desc(), c.opened_at.desc())
    .limit(1)
)
_OPEN_PLACES = union_all(
    select(t.data, c.active_at).where(c.open_on == _PLATFORM, t.conversation == c.id, t.platform == _PLATFORM),
    select(c.direct, c.active_at).where(c.open_on == _PLATFORM, c.direct.is_not(None)),
).order_by(desc("active_at"))
_CLOSED_DMS = (
    select(c.direct)
    .where(c.open_on.is_(None), c.direct.is_not(None), c.person.startswith(_PLATFORM), c.active_at > bindparam("after"))
    .order_by(c.active_at.desc())
    .limit(200)
)
_DMS_LAST = timedelta(days=7)
_LAST_ARRIVAL = select(func.max(tables.inbox.c.at)).where(
    tables.inbox.c.key.startswith(_PLATFORM), tables.inbox.c.at <= bindparam("before")
)
_CONVERSATION_OF = select(tables.inbox.c.conversation).where(tables.inbox.c.key == bindparam("key"))


class SqlEvents:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def admit(self, arrival: InboxItem, now: datetime) -> bool:
        def work(tx: Tx) -> bool:
            added = inbox.add(tx, arrival.key, arrival.conversation, arrival.event, now, arrival.urgency)
            if added and arrival.opens:
                # If another event opened it first, this one joins it.
                with suppress(ConflictError):
                    entities.save(tx, arrival.opens)
            return added

        return await self._db.write(work)

    async def in_thread(self, thread: Address) -> Conversation | None:
        data = await self._db.read(lambda tx: tx.value(_IN_THREAD, key=thread.key))
        return Conversation.model_validate_json(data) if data else None

    async def latest_open(self, person: str, channel: Address) -> Conversation | None:
        data = await self._db.read(lambda tx: tx.value(_LATEST_OPEN, person=person, channel=channel.channel_key))
        return Conversation.model_validate_json(data) if data else None

    async def conversation_of(self, key: str) -> str | None:
        conversation: str | None = await self._db.read(lambda tx: tx.value(_CONVERSATION_OF, key=key))
        return conversation

    async def due(self, now: datetime) -> Sequence[str]:
        return await self._db.read(lambda tx: inbox.due(tx, now))

    async def open_threads(self, platform: str) -> Sequence[Address]:
        """The latest first. Then the DMs of conversations that closed lately, since Discord lists no DMs."""

        def work(tx: Tx) -> list[str]:
            cursor = _cursor(tx, platform)
            closed = tx.column(_CLOSED_DMS, platform=f"{platform}:", after=cursor - _DMS_LAST) if cursor else []
            return tx.column(_OPEN_PLACES, platform=platform) + closed

        found = await self._db.call(work, "read")
        return list({place.key: place for place in map(Address.model_validate_json, found)}.values())

    async def cursor(self, platform: str) -> datetime | None:
        return await self._db.read(lambda tx: _cursor(tx, platform))

    async def set_cursor(self, platform: str, to: datetime) -> None:
        await self._db.write(lambda tx: tx.set_fact(f"cursor:{platform}", to.isoformat()))

    async def last_arrival(self, platform: str, before: datetime) -> datetime | None:
        at: datetime | None = await self._db.call(
            lambda tx: tx.value(_LAST_ARRIVAL, platform=f"{platform}:", before=before), "read"
        )
        return at


def _cursor(tx: Tx, platform: str) -> datetime | None:
    stored = tx.fact(f"cursor:{platform}")
    return datetime.fromisoformat(stored) if stored else None
