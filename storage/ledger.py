"""Limits that span conversations. Each key has a running total, since a day's model calls share one."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

from sqlmodel import col, delete, func, select, text, update

from helpkin.core.ports.store import ConflictError
from helpkin.core.state.changes import Reservation
from helpkin.storage.inbox import EPOCH
from helpkin.storage.tables import ReservationRow, TotalRow
from helpkin.storage.transaction import Transaction


def amounts(tx: Transaction, key: str, since: datetime | None) -> dict[str, int]:
    """Return what each owner has reserved under a key."""
    counting = ReservationRow.key == tx.hashed(key), ReservationRow.at >= (since or EPOCH)
    return dict(tx.exec(select(ReservationRow.owner, ReservationRow.amount).where(*counting)).all())


def reserve(
    tx: Transaction, reservations: Sequence[Reservation], now: datetime, releasing: Collection[str] = ()
) -> list[int]:
    """Release some owners, then reserve. Return each key's total, or raise `ConflictError` if one has no room."""
    keys = [tx.hashed(reservation.key) for reservation in reservations]
    _lock(tx, keys, releasing)
    for owner in releasing:
        _correct_totals(tx, owner, 0)
        tx.run(delete(ReservationRow).where(col(ReservationRow.owner) == owner))
    return [_reserve_one(tx, key, reservation, now) for key, reservation in zip(keys, reservations, strict=True)]


def settle(tx: Transaction, owner: str, amount: int) -> None:
    """Change the amount of each of an owner's reservations."""
    _lock(tx, [], [owner])
    _correct_totals(tx, owner, amount)
    tx.run(update(ReservationRow).where(col(ReservationRow.owner) == owner), amount=amount)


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


def _correct_totals(tx: Transaction, owner: str, amount: int) -> None:
    """Count `amount` in place of each of the owner's reservations."""
    counted = (col(ReservationRow.key) == TotalRow.key) & (col(ReservationRow.at) >= TotalRow.since)
    totals = update(TotalRow).where(col(ReservationRow.owner) == owner, counted)
    tx.run(totals.values(amount=TotalRow.amount + amount - ReservationRow.amount))


def _reserve_one(tx: Transaction, key: str, reservation: Reservation, now: datetime) -> int:
    owner, amount, since = reservation.owner, reservation.amount, reservation.since or EPOCH
    row = ReservationRow(key=key, owner=owner, amount=amount, at=now, lasting=not reservation.since)
    running = update(TotalRow).where(col(TotalRow.key) == key, col(TotalRow.since) == since)
    increase = running.values(amount=TotalRow.amount + (amount if now >= since else 0)).returning(col(TotalRow.amount))
    total = tx.connection.scalar(increase) if tx.add(row) else None
    if total is None:
        # The window has moved, or this replaces an earlier reservation, so the total is added up again.
        tx.upsert([row])
        counting = ReservationRow.key == key, ReservationRow.at >= since
        total = int(tx.exec(select(func.sum(ReservationRow.amount)).where(*counting)).one() or 0)
        tx.upsert([TotalRow(key=key, since=since, amount=total)])
    if reservation.most is not None and total > reservation.most:
        raise ConflictError("a limit has no room")
    return total
