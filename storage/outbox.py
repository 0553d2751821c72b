"""Effects, waiting to leave in order within their lanes."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import bindparam, case, delete, func, insert, null, or_, select, union_all, update

from helpkin.core.ports.store import Delivery
from helpkin.core.state.changes import Changes, lane_of
from helpkin.core.state.effects import Edit, OpenThread, Post, SendMail
from helpkin.core.state.events import Event
from helpkin.core.state.people import Address
from helpkin.storage import entities, inbox
from helpkin.storage.database import Database
from helpkin.storage.tables import bindings, conversations, outbox
from helpkin.storage.transaction import Tx
from helpkin.storage.unions import effect_from

c = outbox.c
_THIS = c.id == bindparam("which")
_QUEUED = c.lane.is_not(None)
# A parked effect that still has a lane has been set aside, and is tried again.
_PARKED = c.parked_at.is_not(None)
_IS_HEAD = c.number.in_(select(func.min(c.number)).where(_QUEUED).group_by(c.lane).correlate(None))
_NOW = bindparam("now", type_=c.made_at.type)

_ADD = insert(outbox).inline()
_WITHDRAW = delete(outbox).where(c.conversation == bindparam("of"), c.by_agent, _QUEUED)
_DUE = select(c.lane).where(_IS_HEAD, or_(c.due_at.is_(None), c.due_at <= _NOW)).order_by(c.number)
_HEAD = (
    select(c.conversation, c.data, c.made_at, c.failures, c.started_at, c.due_at, c.parked_at)
    .where(c.lane == bindparam("lane"))
    .order_by(c.number)
    .limit(1)
)
# An address if it arrived, a lane if it was set aside, neither if it is on its first attempt, and otherwise no row.
_FATE = union_all(
    select(bindings.c.data, null()).where(bindings.c.id == bindparam("which")),
    select(null(), case((_PARKED, c.lane))).where(_THIS, _QUEUED, or_(c.failures == 0, _PARKED)),
)
_WAITING_LANES = select(c.lane).where(c.conversation == bindparam("of"), _QUEUED, _PARKED)
_MARK_STARTED = update(outbox).where(c.started_at.is_(None)).values(started_at=_NOW)
_DOUBT = _MARK_STARTED.where(_QUEUED, or_(*(c.type == name for name in ("open", "post", "upload"))))
_START = _MARK_STARTED.where(_THIS)
_CHANGE = update(outbox).where(_THIS, _QUEUED)
_FAIL = _CHANGE.values(failures=c.failures + 1)
_MOVE = _CHANGE.values(parked_at=func.coalesce(c.parked_at, _NOW))
_SET_ASIDE = _MOVE.values(failures=c.failures + 1)
_MAKE_DUE = update(outbox).where(c.lane == bindparam("within")).values(due_at=null())
_BEHIND = "It waits behind an earlier post."
_REMOVE = delete(outbox).where(_THIS)
_EXISTS = select(conversations.c.id).where(conversations.c.id == bindparam("which"))


def enqueue(tx: Tx, changes: Changes) -> None:
    if changes.withdraws_replies:
        tx.run(_WITHDRAW, of=changes.conversation)
    shared = {"conversation": changes.conversation, "made_at": changes.at, "failures": 0}
    lanes = [lane_of(changes.conversation, effect) for effect in changes.effects]
    rows = [
        {
            **shared,
            "id": effect.id,
            "lane": lane,
            "type": effect.type,
            "by_agent": isinstance(effect, Post) and effect.by_agent,
            "due_at": effect.not_before if isinstance(effect, Post) else None,
            "data": effect.model_dump_json(),
        }
        for effect, lane in zip(changes.effects, lanes, strict=True)
    ]
    tx.each(_ADD, rows)
    tx.announce("effect", lanes)


def due_lanes(tx: Tx, now: datetime) -> list[str]:
    return tx.column(_DUE, now=now)


class SqlOutbox:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def due(self, now: datetime) -> Sequence[str]:
        return await self._db.read(lambda tx: due_lanes(tx, now))

    async def next(self, lane: str, now: datetime) -> Delivery | None:
        return await self._db.read(lambda tx: _next(tx, lane, now))

    async def doubt_posts(self, now: datetime) -> None:
        await self._db.write(lambda tx: tx.run(_DOUBT, now=now))

    async def start(self, effect: str, now: datetime) -> None:
        """The first start is the one that stays, since an idempotency key ages from then."""
        await self._db.write(lambda tx: tx.run(_START, which=effect, now=now))

    async def postpone(self, effect: str, until: datetime, *, error: str | None = None) -> None:
        statement, values = (_CHANGE, {}) if error is None else (_FAIL, {"error": error})
        await self._db.write(lambda tx: tx.run(statement, which=effect, due_at=until, **values))

    async def finish(
        self, delivery: Delivery, now: datetime, *, address: Address | None = None, event: Event | None = None
    ) -> None:
        effect, conversation = delivery.effect, delivery.conversation

        def work(tx: Tx) -> None:
            # A reply that was withdrawn on its way has still arrived. A forgotten person's leaves no trace.
            if not tx.run(_REMOVE, which=effect.id) and not tx.rows(_EXISTS, which=conversation):
                return
            if address:
                row = {"id": effect.id, "conversation": conversation, "at": now}
                tx.put(bindings, [{**row, "data": address.model_dump_json()}])
            if address and isinstance(effect, OpenThread):
                entities.bind_thread(tx, conversation, address)
            _report(tx, delivery, event, now)

        # If the power fails now, a post is looked for before it is made again, and an edit may be made twice.
        await (self._db.jot if isinstance(effect, Post | Edit) and not event else self._db.write)(work)

    async def park(self, delivery: Delivery, now: datetime, *, error: str, event: Event | None) -> None:
        effect = delivery.effect
        # A mail may hold a code.
        data = (effect.model_copy(update={"body": ""}) if isinstance(effect, SendMail) else effect).model_dump_json()

        def work(tx: Tx) -> None:
            if tx.run(_CHANGE, which=effect.id, lane=None, parked_at=now, error=error, data=data):
                _report(tx, delivery, event, now)

        await self._db.write(work)

    async def set_aside(
        self, delivery: Delivery, lane: str, now: datetime, *, until: datetime, error: str, event: Event | None
    ) -> None:
        effect = delivery.effect.id

        def work(tx: Tx) -> None:
            if tx.run(_SET_ASIDE, which=effect, lane=lane, now=now, due_at=until, error=error) and event:
                inbox.add(tx, f"waiting:{effect}", delivery.conversation, event, now)

        await self._db.write(work)

    async def queue_behind(self, delivery: Delivery, lane: str, now: datetime) -> None:
        def work(tx: Tx) -> None:
            tx.run(_MOVE, which=delivery.effect.id, lane=lane, now=now, error=_BEHIND)
            tx.run(_MAKE_DUE, within=lane)

        await self._db.write(work)


def _next(tx: Tx, lane: str, now: datetime) -> Delivery | None:
    head = next(iter(tx.rows(_HEAD, lane=lane)), None)
    if head is None or (head.due_at and head.due_at > now):
        return None
    effect = effect_from(head.data)
    fates = [(ref, data, waits_in) for ref in effect.refers_to for data, waits_in in tx.rows(_FATE, which=ref)]
    return Delivery(
        conversation=head.conversation,
        effect=effect,
        made_at=head.made_at,
        failures=head.failures,
        started_at=head.started_at,
        addresses={ref: Address.model_validate_json(data) for ref, data, _ in fates if data},
        early=any(not data and not waits_in for _, data, waits_in in fates),
        lane=lane,
        waiting=head.parked_at is not None,
        waiting_refs={ref: waits_in for ref, _, waits_in in fates if waits_in},
        waiting_lanes=frozenset(tx.column(_WAITING_LANES, of=head.conversation)),
    )


def _report(tx: Tx, delivery: Delivery, event: Event | None, now: datetime) -> None:
    if event:
        inbox.add(tx, f"effect:{delivery.effect.id}", delivery.conversation, event, now)
