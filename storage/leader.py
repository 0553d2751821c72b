"""Only one process listens to the platforms and sends."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from filelock import FileLock, Timeout

from core.ports.errors import SetupError
from storage.database import Database


@asynccontextmanager
async def leadership(db: Database) -> AsyncIterator[None]:
    lock = FileLock(f"{db.path}.lock", timeout=0, mode=0o600, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise SetupError(
            f"Another `helpkin run` is using {db}. Stop it first, or move to PostgreSQL to keep a standby."
        ) from None
    try:
        yield
    finally:
        lock.release()
