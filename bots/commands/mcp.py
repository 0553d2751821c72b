"""`helpkin mcp orders` and `helpkin mcp tickets`."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from importlib import import_module
from pathlib import Path

from helpkin.adapters.mcp.serving.desk_client import DeskClient
from helpkin.adapters.mcp.serving.server import build_server, serve
from helpkin.adapters.mcp.serving.tickets import Tickets
from helpkin.adapters.mcp.serving.tools import ServedTool
from helpkin.bots.folder import DeskFolder, read_folder
from helpkin.bots.integrations import MCP_SERVERS
from helpkin.bots.wiring import open_desk, open_integrations
from helpkin.core.desk.desk import Desk, DeskIO
from helpkin.core.matters.receivers import MIRROR
from helpkin.core.ports.errors import SetupError
from helpkin.core.ports.services import Clock
from helpkin.core.state.changes import Snapshot
from helpkin.core.state.events import ClientRequest, TimerDue
from helpkin.storage.database import Database
from helpkin.storage.events import SqlInbox
from helpkin.storage.lookups import talked_about_in
from helpkin.storage.outbox import SqlOutbox
from helpkin.storage.peers import peers
from helpkin.storage.store import SqlStore

_ORDERS = "helpkin.adapters.orders_mcp.server"
"""This module is imported by name, like the extension that it belongs to."""


def mcp(desk: Path, name: str) -> None:
    folder = read_folder(desk)
    if name == "orders" and folder.records == "mcp":
        raise SetupError(
            'With `records = "mcp"` the orders are on the server in .mcp.json, so point your client at that one.'
        )
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve(folder, name))


async def _serve(folder: DeskFolder, name: str) -> None:
    with Database.open(folder.database_url) as db:
        async with tools_of(folder, db, name) as tools:
            await serve(build_server(name, tools))


@asynccontextmanager
async def tools_of(
    folder: DeskFolder, db: Database, name: str, *, clock: Clock | None = None, seconds: float = 15
) -> AsyncIterator[Sequence[ServedTool]]:
    """Yield the tools of the named server, on a desk with no model. A tool waits `seconds` for its change."""
    folder = replace(folder.without_embeddings(), environ={**folder.environ, "ANTHROPIC_API_KEY": ""})
    has_records = folder.records != "mcp"
    if not has_records:
        # Records that are on another MCP server are out of reach here.
        folder = folder.with_settings(desk=folder.settings.desk.model_copy(update={"records": "imported"}))
    # Without its path, a folder has no .mcp.json, which may well name this very command.
    async with (
        open_integrations(replace(folder, path=None), chat=False) as integrations,
        open_desk(folder, db, integrations, clock=clock, sends=False) as full_desk,
    ):
        desk = _requests_only_desk(
            full_desk, db, mirrored=folder.path is not None and (folder.path / MCP_SERVERS).exists()
        )
        asker = DeskClient(desk, seconds)
        try:
            if name == "orders":
                yield import_module(_ORDERS).Orders(asker).tools
            else:
                yield Tickets(asker, partial(talked_about_in, db), has_records=has_records).tools
        finally:
            await desk.stop()


class _RequestsOnlyStore(SqlStore):
    """Hands out only client requests and timers. A message, and all queued behind it, is left to `helpkin run`."""

    async def begin(self, conversation: str, now: datetime, *, counts: bool) -> Snapshot | None:
        # Looking must not use up an attempt of an event that the running desk has in hand.
        snapshot = await super().begin(conversation, now, counts=False)
        ours = (
            snapshot
            and isinstance(snapshot.event, ClientRequest | TimerDue)
            and not snapshot.conversation.turn_postponed
        )
        return snapshot if ours else None


def _requests_only_desk(full_desk: Desk, db: Database, *, mirrored: bool) -> Desk:
    """Return a desk that handles only client requests, and leaves its outbox for `helpkin run` to send.

    Only that process knows whether .mcp.json has a server to copy tickets to. It drops the copy if there is none.
    """
    receivers = full_desk.services.receivers | ({MIRROR} if mirrored else set())
    services = replace(full_desk.services, store=_RequestsOnlyStore(db), receivers=receivers)
    return Desk(
        services, DeskIO(SqlInbox(db), SqlOutbox(db), peers(db), None, {}), lambda _: full_desk.runtime, sends=False
    )
