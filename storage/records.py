"""An extension's records as rows: the samples, or what the operator imported. The two never mix."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar, cast

from sqlalchemy import select

from helpkin.core.ports.records import Record
from helpkin.core.state.people import Customer
from helpkin.storage.columns import folded
from helpkin.storage.database import Database
from helpkin.storage.tables import facts, records

R = TypeVar("R", bound=Record | Customer)
_BATCH = 5000
c = records.c


class SqlRecords:
    def __init__(self, db: Database, *, sample: bool) -> None:
        self._db, self._sample = db, sample

    async def customer(self, customer_id: str) -> Customer | None:
        return await self.get(Customer, customer_id)

    async def with_email(self, email: str) -> Sequence[Customer]:
        return await self._find(Customer, c.email == folded(email))

    async def get(self, kind: type[R], record_id: str) -> R | None:
        return next(iter(await self._find(kind, c.key == folded(record_id))), None)

    async def owned_by(self, kind: type[R], customer_id: str) -> list[R]:
        return await self._find(kind, c.customer == folded(customer_id))

    async def save(self, *records: Record | Customer) -> None:
        await asyncio.to_thread(self.save_blocking, records)

    async def save_once(self, *samples: Record | Customer) -> None:
        """Only the first call on a database saves anything, so that a restart undoes no action."""
        with self._db.transaction() as tx:
            if samples and tx.add(facts, {"name": "sample_loaded", "value": "yes"}):
                tx.put(records, [self._row(record) for record in samples])

    def save_blocking(self, given: Iterable[Record | Customer]) -> None:
        # All are read first, so that a running desk waits only for the writing.
        rows = [self._row(record) for record in given]
        with self._db.transaction() as tx:
            for start in range(0, len(rows), _BATCH):
                tx.put(records, rows[start : start + _BATCH], keeping=("id",))

    def stream(self, kind: type[R]) -> Iterator[R]:
        return (_record(kind, *row) for row in self._db.stream(self._select(kind)))

    async def _find(self, kind: type[R], where: Any) -> list[R]:
        return await asyncio.to_thread(
            lambda: [_record(kind, *row) for row in self._db.stream(self._select(kind).where(where))]
        )

    def _select(self, kind: type[R]) -> Any:
        return select(c.id, c.data).where(c.sample == self._sample, c.kind == kind.tag).order_by(c.key)

    def _row(self, record: Record | Customer) -> dict[str, Any]:
        return {
            "sample": self._sample,
            "kind": record.tag,
            "key": folded(record.id),
            "id": record.id,
            "customer": folded(record.id if isinstance(record, Customer) else record.customer_id),
            "email": (folded(record.email) or None) if isinstance(record, Customer) else None,
            "data": record.model_dump_json(),
        }


def _record(kind: type[R], first_id: str, data: str) -> R:
    """Its id is spelled as it first was, since actions refer to that."""
    return cast(R, kind.model_validate_json(data).model_copy(update={"id": first_id}))
