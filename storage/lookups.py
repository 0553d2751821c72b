"""Finding a record's owner and a ticket's conversation, for callers that are in no conversation."""

from sqlalchemy import bindparam, select

from helpkin.storage.columns import folded
from helpkin.storage.database import Database
from helpkin.storage.tables import matters, records

m, r = matters.c, records.c
_OWNER = (
    select(r.customer)
    .where(r.sample == bindparam("sample"), r.key == bindparam("key"))
    .where((r.kind == "order") | (r.kind == "invoice"))
    .order_by(r.kind.desc())
)
_TALKED_ABOUT_IN = (
    select(m.conversation)
    .where(m.ticket == bindparam("ticket"), m.ending.is_(None))
    .order_by(m.with_staff_since.is_(None), m.opened_at.desc())
)


async def owner_of(db: Database, sample: bool, reference: str) -> str | None:
    owner: str | None = await db.read(lambda tx: tx.value(_OWNER, sample=sample, key=folded(reference)))
    return owner


async def talked_about_in(db: Database, ticket: str) -> str | None:
    conversation: str | None = await db.read(lambda tx: tx.value(_TALKED_ABOUT_IN, ticket=ticket))
    return conversation
