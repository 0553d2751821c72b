"""The queue of effects, which leave in order within each lane."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Update, bindparam
from sqlmodel import col, delete, func, insert, literal, select, update

from helpkin.core.ports.store import Delivery
from helpkin.core.state.changes import Changes, lane_of
from helpkin.core.state.conversation import Conversation
from helpkin.core.state.effects import Edit, OpenThread, Post, SendMail
from helpkin.core.state.events import Event
from helpkin.core.state.people import Address
from helpkin.storage import entities, inbox
from helpkin.storage.columns import UtcDateTime
from helpkin.storage.database import Database
from helpkin.storage.tables import BindingRow, OutboxRow
from helpkin.storage.transaction import Transaction
from helpkin.storage.unions import parse_effect

_QUEUED = col(OutboxRow.lane).is_not(None)
# A parked effect that still has a lane has been set aside, and is tried again.
_SET_ASIDE = _QUEUED & col(OutboxRow.parked_at).is_not(None)
_WAITING_LANES = select(col(OutboxRow.lane)).where(OutboxRow.conversation == bindparam("conversation"), _SET_ASIDE)
_FIRST_TWO = select(OutboxRow).where(OutboxRow.lane == bindparam("lane")).order_by(col(OutboxRow.number)).limit(2)
_ADDRESS = select(BindingRow.data).where(BindingRow.id == bindparam("effect"))
_INSERT = insert(OutboxRow)
_DELETE = delete(OutboxRow).where(col(OutboxRow.id) == bindparam("effect"))


def enqueue(tx: Transaction, changes: Changes) -> None:
    if changes.withdraws_replies:
        replies = col(OutboxRow.conversation) == changes.conversation, col(OutboxRow.by_agent)
        tx.run(delete(OutboxRow).where(*replies, _QUEUED))
    for effect in changes.effects:
        tx.run(
            _INSERT,
            id=effect.id,
            conversation=changes.conversation,
            lane=lane_of(changes.conversation, effect),
            type=effect.type,
            by_agent=isinstance(effect, Post) and effect.by_agent,
            made_at=changes.at,
            due_at=effect.not_before if isinstance(effect, Post) else None,
            failures=0,
            data=effect.model_dump_json(),
        )
    tx.notify("effect", (lane_of(changes.conversation, effect) for effect in changes.effects))


def due_lanes(tx: Transaction, now: datetime) -> list[str]:
    number, due_at = col(OutboxRow.number), col(OutboxRow.due_at)
    heads = select(func.min(number)).where(_QUEUED).group_by(OutboxRow.lane)
    query = select(col(OutboxRow.lane)).where(number.in_(heads), due_at.is_(None) | (due_at <= now)).order_by(number)
    return [lane for lane in tx.exec(query) if lane is not None]


class SqlOutbox:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def due(self, now: datetime) -> Sequence[str]:
        return await self._db.read(lambda tx: due_lanes(tx, now))

    async def next(self, lane: str, now: datetime) -> Delivery | None:
        # In a snapshot, an effect that this one refers to is either queued or delivered, never both or neither.
        return await self._db.call(lambda tx: _next(tx, lane, now), "snapshot")

    async def mark_posts_in_doubt(self, now: datetime) -> None:
        posts = update(OutboxRow).where(_QUEUED, col(OutboxRow.type).in_(("open", "post", "upload")))
        await self._db.write(lambda tx: tx.run(posts.where(col(OutboxRow.started_at).is_(None)), started_at=now))

    async def start(self, effect: str, now: datetime) -> None:
        """Record the first start only, since an idempotency key ages from then."""
        unstarted = update(OutboxRow).where(col(OutboxRow.id) == effect, col(OutboxRow.started_at).is_(None))
        await self._db.write(lambda tx: tx.run(unstarted, started_at=now))

    async def postpone(self, effect: str, until: datetime, *, error: str | None = None) -> None:
        change = _update_queued(effect).values(due_at=until)
        if error is not None:
            change = change.values(failures=OutboxRow.failures + 1, error=error)
        await self._db.write(lambda tx: tx.run(change))

    async def finish(
        self, delivery: Delivery, now: datetime, *, address: Address | None = None, event: Event | None = None
    ) -> None:
        effect, conversation = delivery.effect, delivery.conversation

        def work(tx: Transaction) -> None:
            removed = tx.run(_DELETE, effect=effect.id)
            # A reply that was withdrawn on its way has still arrived. A forgotten person's leaves no trace.
            if not removed and not entities.load(tx, Conversation, conversation):
                return
            if address:
                row = {"id": effect.id, "conversation": conversation, "at": now, "data": address.model_dump_json()}
                tx.upsert(BindingRow, row)
            if address and isinstance(effect, OpenThread):
                entities.bind_thread(tx, conversation, address)
            if event:
                inbox.add(tx, f"effect:{effect.id}", conversation, event, now)

        # If the power fails now, a post is looked for before it is made again, and an edit may be made twice.
        await (self._db.write_without_fsync if isinstance(effect, Post | Edit) and not event else self._db.write)(work)

    async def park(self, delivery: Delivery, now: datetime, *, error: str, event: Event | None) -> None:
        effect = delivery.effect
        # A mail may hold a code.
        data = (effect.model_copy(update={"body": ""}) if isinstance(effect, SendMail) else effect).model_dump_json()

        def work(tx: Transaction) -> None:
            if tx.run(_update_queued(effect.id), lane=None, parked_at=now, error=error, data=data) and event:
                inbox.add(tx, f"effect:{effect.id}", delivery.conversation, event, now)

        await self._db.write(work)

    async def set_aside(
        self, delivery: Delivery, lane: str, now: datetime, *, until: datetime, error: str, event: Event | None
    ) -> None:
        def work(tx: Transaction) -> None:
            move = _set_aside(delivery.effect.id, lane, now).values(failures=OutboxRow.failures + 1)
            if tx.run(move, due_at=until, error=error) and event:
                inbox.add(tx, f"waiting:{delivery.effect.id}", delivery.conversation, event, now)

        await self._db.write(work)

    async def queue_behind(self, delivery: Delivery, lane: str, now: datetime) -> None:
        def work(tx: Transaction) -> None:
            tx.run(_set_aside(delivery.effect.id, lane, now), error="It waits behind an earlier post.")
            tx.run(update(OutboxRow).where(col(OutboxRow.lane) == lane), due_at=None)

        await self._db.write(work)


def _update_queued(effect: str) -> Update:
    return update(OutboxRow).where(col(OutboxRow.id) == effect, _QUEUED)


def _set_aside(effect: str, lane: str, now: datetime) -> Update:
    first_parked = func.coalesce(OutboxRow.parked_at, literal(now, UtcDateTime))
    return _update_queued(effect).values(lane=lane, parked_at=first_parked)


def _next(tx: Transaction, lane: str, now: datetime) -> Delivery | None:
    front = tx.exec(_FIRST_TWO, lane=lane).all()
    head = next(iter(front), None)
    if head is None or (head.due_at and head.due_at > now):
        return None
    effect = parse_effect(head.data)
    addresses, queued = {}, list[OutboxRow]()
    for ref in effect.refers_to:
        if address := tx.exec(_ADDRESS, effect=ref).first():
            addresses[ref] = Address.model_validate_json(address)
        else:
            queued += tx.exec(select(OutboxRow).where(OutboxRow.id == ref, _QUEUED))
    waiting_lanes = tx.exec(_WAITING_LANES, conversation=head.conversation)
    return Delivery(
        conversation=head.conversation,
        effect=effect,
        made_at=head.made_at,
        failures=head.failures,
        started_at=head.started_at,
        addresses=addresses,
        blocked=any(not row.failures and not row.parked_at for row in queued),
        lane=lane,
        is_last=len(front) == 1,
        waiting=head.parked_at is not None,
        waiting_refs={row.id: row.lane for row in queued if row.lane and row.parked_at},
        waiting_lanes=frozenset(filter(None, waiting_lanes)),
    )
