"""Finding a ticket's conversation, for callers that are in no conversation."""

from sqlalchemy import bindparam, select

from helpkin.storage.database import Database
from helpkin.storage.tables import matters

m = matters.c
_TALKED_ABOUT_IN = (
    select(m.conversation)
    .where(m.ticket == bindparam("ticket"), m.ending.is_(None))
    .order_by(m.with_staff_since.is_(None), m.opened_at.desc())
)


async def talked_about_in(db: Database, ticket: str) -> str | None:
    conversation: str | None = await db.read(lambda tx: tx.value(_TALKED_ABOUT_IN, ticket=ticket))
    return conversation
