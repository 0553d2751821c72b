"""Records that the desk keeps in its own database for an extension: samples, or what the operator imported."""

from collections.abc import Iterator
from typing import ClassVar, Protocol

from helpkin.core.ports.services import Customers
from helpkin.core.state.base import Value
from helpkin.core.state.people import Customer


class Record(Value):
    """Something that belongs to a customer. `helpkin forget` erases it with them."""

    tag: ClassVar[str]
    """Names this kind of record in the database, so it must never change."""

    id: str
    customer_id: str


class Records(Customers, Protocol):
    """Stores records. Ids match in any letter case. A desk sees either samples or real records, never both."""

    async def get[R: Record | Customer](self, kind: type[R], record_id: str) -> R | None: ...

    async def owned_by[R: Record | Customer](self, kind: type[R], customer_id: str) -> list[R]: ...

    async def save(self, *records: Record | Customer) -> None:
        """Add or replace these by id, all or none."""

    def stream[R: Record | Customer](self, kind: type[R]) -> Iterator[R]:
        """Yield all of one kind. It blocks, so it is for commands and not for tools."""
