"""The other processes on the same database."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext

from helpkin.core.ports.store import Peers
from helpkin.storage.database import Database


class NoPeers:
    """On SQLite, one process takes every step."""

    def hold(self, conversation: str) -> AbstractAsyncContextManager[bool]:
        return nullcontext(True)

    async def listen(self, wake_conversation: Callable[[str], None], wake_lane: Callable[[str], None]) -> None:
        await asyncio.Event().wait()


def peers(db: Database) -> Peers:
    if db.path:
        return NoPeers()
    from helpkin.storage.postgres_peers import PostgresPeers

    return PostgresPeers(db)
