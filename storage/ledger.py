"""Limits that span conversations. Each key has a running total, since a day's model calls share one."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import bindparam
from sqlmodel import col, delete, func, select, text, update

from helpkin.core.ports.store import ConflictError
from helpkin.core.state.changes import Reservation
from helpkin.storage.inbox import EPOCH
from helpkin.storage.tables import ReservationRow, TotalRow
from helpkin.storage.transaction import Transaction

_OWNED = col(ReservationRow.owner) == bindparam("owned_by")
_AMOUNTS = select(ReservationRow.owner, ReservationRow.amount).where(
    ReservationRow.key == bindparam("key"), ReservationRow.at >= bindparam("since")
)
_SET_AMOUNT = update(ReservationRow).where(_OWNED)
_CORRECT_TOTALS = (
    update(TotalRow)
    .where(_OWNED, col(ReservationRow.key) == TotalRow.key, col(ReservationRow.at) >= TotalRow.since)
    .values(amount=TotalRow.amount + bindparam("instead") - ReservationRow.amount)
)
"""Counts the amount `instead` in place of each of an owner's reservations."""
_ADD_TO_TOTAL = (
    update(TotalRow)
    .where(col(TotalRow.key) == bindparam("of"), col(TotalRow.since) == bindparam("start"))
    .values(amount=TotalRow.amount + bindparam("more"))
    .returning(col(TotalRow.amount))
)


def amounts(tx: Transaction, key: str, since: datetime | None) -> dict[str, int]:
    """Return what each owner has reserved under a key."""
    return dict(tx.exec(_AMOUNTS, key=tx.hashed(key), since=since or EPOCH).all())


def reserve(
    tx: Transaction, reservations: Sequence[Reservation], now: datetime, releasing: Collection[str] = ()
) -> list[int]:
    """Release some owners, then reserve. Return each key's total, or raise `ConflictError` if one has no room."""
    keys = [tx.hashed(reservation.key) for reservation in reservations]
    _lock(tx, keys, releasing)
    for owner in releasing:
        tx.run(_CORRECT_TOTALS, owned_by=owner, instead=0)
        tx.run(delete(ReservationRow).where(_OWNED), owned_by=owner)
    return [_reserve_one(tx, key, reservation, now) for key, reservation in zip(keys, reservations, strict=True)]


def settle(tx: Transaction, owner: str, amount: int) -> None:
    """Change the amount of each of an owner's reservations."""
    _lock(tx, [], [owner])
    tx.run(_CORRECT_TOTALS, owned_by=owner, instead=amount)
    tx.run(_SET_AMOUNT, owned_by=owner, amount=amount)


def owners_for(tx: Transaction, action_ids: Iterable[str]) -> set[str]:
    """Find the owners of these actions' reservations. Such an owner has the action's id in its name."""
    owner = col(ReservationRow.owner)
    return {found for action in action_ids for found in tx.exec(select(owner).where(owner.contains(action)))}


def prune(tx: Transaction, before: datetime) -> int:
    if tx.postgres:
        tx.run(text("LOCK TABLE ledger"))
    tx.run(delete(TotalRow))
    return tx.run(delete(ReservationRow).where(col(ReservationRow.at) < before, ~col(ReservationRow.lasting)))


def _lock(tx: Transaction, keys: Sequence[str], owners: Collection[str]) -> None:
    if tx.postgres:
        owned = tx.exec(select(ReservationRow.key).where(col(ReservationRow.owner).in_(owners))) if owners else ()
        tx.lock([*keys, *owned])


def _reserve_one(tx: Transaction, key: str, reservation: Reservation, now: datetime) -> int:
    owner, amount, since = reservation.owner, reservation.amount, reservation.since or EPOCH
    row = {"key": key, "owner": owner, "amount": amount, "at": now, "lasting": not reservation.since}
    more = amount if now >= since else 0
    total: Any = (
        tx.exec(_ADD_TO_TOTAL, of=key, start=since, more=more).first() if tx.add(ReservationRow, **row) else None
    )
    if total is None:
        # The window has moved, or this replaces an earlier reservation, so the total is added up again.
        tx.upsert(ReservationRow, row)
        counting = ReservationRow.key == key, ReservationRow.at >= since
        total = int(tx.exec(select(func.sum(ReservationRow.amount)).where(*counting)).one() or 0)
        tx.upsert(TotalRow, {"key": key, "since": since, "amount": total})
    if reservation.most is not None and total > reservation.most:
        raise ConflictError("a limit has no room")
    return int(total)
