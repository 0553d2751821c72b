"""The official MCP client, on the desk's own servers."""

import json
from contextlib import asynccontextmanager
from functools import partial

from mcp import Client

from helpkin.adapters.mcp.serving.server import build_server
from helpkin.bots.commands.mcp import tools_of
from helpkin.bots.folder import DeskFolder
from helpkin.storage.database import Database


class Tools:
    """Each tool is a method that returns the JSON of its answer."""

    def __init__(self, client):
        self.client = client

    def __getattr__(self, tool):
        return partial(self._call, tool)

    async def _call(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content[0].text
        return json.loads(result.content[0].text)


@asynccontextmanager
async def served(world, name, *, seconds=15, **desk):
    """Beside the world's desk, with a connection of its own, as another process would have."""
    settings = {"desk": desk or world.sections["desk"], "staff": {"channel": "local:staff"}}
    folder = DeskFolder.from_settings(world.path, settings, {})
    with Database.open(folder.database_url) as db:
        async with (
            tools_of(folder, db, name, clock=world.clock, seconds=seconds) as tools,
            Client(build_server(name, tools)) as client,
        ):
            yield Tools(client)
