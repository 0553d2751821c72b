"""Limits that span conversations. Each key has a running total, since a day's model calls share one."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

from sqlalchemy import BigInteger, bindparam, delete, func, select, text, update

from helpkin.core.ports.store import ConflictError
from helpkin.core.state.changes import Reservation
from helpkin.storage.inbox import AT_ONCE
from helpkin.storage.tables import ledger, totals
from helpkin.storage.transaction import Tx

c, t = ledger.c, totals.c
_OWNED = c.owner == bindparam("of")
_NEW = bindparam("new", type_=BigInteger)
_IN_TOTAL = (_OWNED, c.key == t.key, c.at >= t.since)
_COUNTING = (c.key == bindparam("key"), c.at >= bindparam("since"))

_AMOUNTS = select(c.owner, c.amount).where(*_COUNTING)
_SUM = select(func.sum(c.amount)).where(*_COUNTING)
_KEYS = select(c.key).where(_OWNED)
_ADD_TO_TOTAL = (
    update(totals)
    .where(t.key == bindparam("which"), t.since == bindparam("counting_from"))
    .values(amount=t.amount + _NEW - func.coalesce(select(c.amount).where(*_IN_TOTAL).scalar_subquery(), 0))
    .returning(t.amount)
)
_CORRECT_TOTALS = update(totals).where(*_IN_TOTAL).values(amount=t.amount + _NEW - c.amount)
_RELEASE = delete(ledger).where(_OWNED)
_SETTLE = update(ledger).where(_OWNED)


def amounts(tx: Tx, key: str, since: datetime | None) -> dict[str, int]:
    return dict(tx.rows(_AMOUNTS, key=tx.hashed(key), since=since or AT_ONCE))


def take(tx: Tx, reservations: Sequence[Reservation], now: datetime, releasing: Collection[str] = ()) -> list[int]:
    """Returns each key's total. Raises `ConflictError` if one has no room."""
    keys = [tx.hashed(reservation.key) for reservation in reservations]
    _lock(tx, keys, releasing)
    for owner in releasing:
        tx.run(_CORRECT_TOTALS, of=owner, new=0)
        tx.run(_RELEASE, of=owner)
    return [_claim(tx, key, reservation, now) for key, reservation in zip(keys, reservations, strict=True)]


def settle(tx: Tx, owner: str, amount: int) -> None:
    _lock(tx, [], [owner])
    tx.run(_CORRECT_TOTALS, of=owner, new=amount)
    tx.run(_SETTLE, of=owner, amount=amount)


def owners_for(tx: Tx, action_ids: Iterable[str]) -> set[str]:
    """The owner of an action's claim has the action's id in its name."""
    return {owner for one in action_ids for owner in tx.column(select(c.owner).where(c.owner.contains(one)))}


def prune(tx: Tx, before: datetime) -> int:
    if tx.postgres:
        tx.run(text("LOCK TABLE ledger"))
    tx.run(delete(totals))
    return tx.run(delete(ledger).where(c.at < before, ~c.lasting))


def _lock(tx: Tx, keys: Sequence[str], owners: Iterable[str]) -> None:
    if tx.postgres:
        tx.lock([*keys, *(key for owner in owners for key in tx.column(_KEYS, of=owner))])


def _claim(tx: Tx, key: str, reservation: Reservation, now: datetime) -> int:
    since = reservation.since or AT_ONCE
    counted = reservation.amount if now >= since else 0
    total: int | None = tx.value(_ADD_TO_TOTAL, which=key, counting_from=since, of=reservation.owner, new=counted)
    tx.put(
        ledger,
        [
            {
                "key": key,
                "owner": reservation.owner,
                "amount": reservation.amount,
                "at": now,
                "lasting": not reservation.since,
            }
        ],
    )
    if total is None:
        total = int(tx.value(_SUM, key=key, since=since) or 0)
        tx.put(totals, [{"key": key, "since": since, "amount": total}])
    if reservation.most is not None and total > reservation.most:
        raise ConflictError("a limit has no room")
    return total
