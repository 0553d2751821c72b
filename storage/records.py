"""An extension's records as rows: the samples, or what the operator imported. The two never mix."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, cast

from sqlmodel import select

from helpkin.core.ports.errors import SetupError
from helpkin.core.ports.records import Record
from helpkin.core.state.people import Customer
from helpkin.storage.columns import normalized
from helpkin.storage.database import Database
from helpkin.storage.tables import FactRow, RecordRow
from helpkin.storage.transaction import Transaction


class SqlRecords:
    def __init__(self, db: Database, *, sample: bool) -> None:
        self._db, self._sample = db, sample

    async def customer(self, customer_id: str) -> Customer | None:
        return await self.get(Customer, customer_id)

    async def with_email(self, email: str) -> Sequence[Customer]:
        return await self._find(Customer, RecordRow.email == normalized(email))

    async def get[R: Record | Customer](self, kind: type[R], record_id: str) -> R | None:
        return next(iter(await self._find(kind, RecordRow.key == normalized(record_id))), None)

    async def owned_by[R: Record | Customer](self, kind: type[R], customer_id: str) -> list[R]:
        return await self._find(kind, RecordRow.customer == normalized(customer_id))

    async def save(self, *records: Record | Customer) -> None:
        await self._db.write(lambda tx: tx.upsert(RecordRow, *map(self._row, records), keeping=("id",)))

    async def save_once(self, *samples: Record | Customer) -> None:
        """Save these on the first call for a database only, so that a restart undoes no action."""

        def work(tx: Transaction) -> None:
            if samples and tx.add(FactRow, name="sample_loaded", value="yes"):
                tx.upsert(RecordRow, *map(self._row, samples))

        await self._db.write(work)

    def save_blocking(self, records: Iterable[Record | Customer]) -> None:
        # All are read first, so that a running desk waits only for the writing.
        rows = [self._row(record) for record in records]
        with self._db.transaction() as tx:
            tx.upsert(RecordRow, *rows, keeping=("id",))

    def stream[R: Record | Customer](self, kind: type[R]) -> Iterator[R]:
        return (_record(kind, *row) for row in self._db.stream(self._select(kind).order_by(RecordRow.key)))

    async def _find[R: Record | Customer](self, kind: type[R], condition: Any) -> list[R]:
        # Sorted here, since SQLite would rather scan in the key's order than use the index for the condition.
        rows = await self._db.read(lambda tx: tx.exec(self._select(kind).where(condition)).all())
        return [_record(kind, *row) for row in sorted(rows)]

    def _select[R: Record | Customer](self, kind: type[R]) -> Any:
        return select(RecordRow.id, RecordRow.data).where(
            RecordRow.sample == self._sample, RecordRow.kind == _tag(kind)
        )

    def _row(self, record: Record | Customer) -> dict[str, Any]:
        return {
            "sample": self._sample,
            "kind": _tag(type(record)),
            "key": normalized(record.id),
            "id": record.id,
            "customer": normalized(record.id if isinstance(record, Customer) else record.customer_id),
            "email": (normalized(record.email) or None) if isinstance(record, Customer) else None,
            "data": record.model_dump_json(),
        }


def _tag(kind: Any) -> str:
    if not hasattr(kind, "tag"):
        raise SetupError(f'Give the record `{kind.__name__}` a line such as `tag = "{kind.__name__.lower()}"`.')
    return str(kind.tag)


def _record[R: Record | Customer](kind: type[R], first_id: str, data: str) -> R:
    """Spell its id as it first was, since actions refer to that."""
    return cast(R, kind.model_validate_json(data).model_copy(update={"id": first_id}))
