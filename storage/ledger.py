"""Limits that span conversations."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from sqlalchemy import bindparam, delete, func, select, update

from core.ports.store import ConflictError
from core.state.changes import Claim
from storage.inbox import AT_ONCE
from storage.tables import ledger
from storage.transaction import Tx

c = ledger.c
_COUNTING = (c.key == bindparam("key"), c.at >= bindparam("since"))
_AMOUNTS = select(c.owner, c.amount).where(*_COUNTING)
_TOTAL = select(func.sum(c.amount)).where(*_COUNTING)
_RELEASE = delete(ledger).where(c.owner == bindparam("of"))
_SETTLE = update(ledger).where(c.owner == bindparam("of"))


def amounts(tx: Tx, key: str, since: datetime | None) -> dict[str, int]:
    return dict(tx.rows(_AMOUNTS, key=tx.hashed(key), since=since or AT_ONCE))


def take(tx: Tx, claims: Sequence[Claim], now: datetime, releasing: Iterable[str] = ()) -> list[int]:
    """Returns each key's total. Raises `ConflictError` if one has no room."""
    keys = [tx.hashed(claim.key) for claim in claims]
    tx.lock(keys)
    tx.each(_RELEASE, [{"of": owner} for owner in releasing])
    totals = []
    for claim, key in zip(claims, keys, strict=True):
        tx.put(ledger, [{"key": key, "owner": claim.owner, "amount": claim.amount, "at": now}])
        totals.append(int(tx.value(_TOTAL, key=key, since=claim.since or AT_ONCE) or 0))
        if claim.most is not None and totals[-1] > claim.most:
            raise ConflictError("a limit has no room")
    return totals


def settle(tx: Tx, owner: str, amount: int) -> None:
    tx.run(_SETTLE, of=owner, amount=amount)
