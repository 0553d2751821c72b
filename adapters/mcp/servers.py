"""The operator's MCP servers, and their tools under names that a model accepts."""

import asyncio
import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping

import structlog
from mcp.types import CallToolResult, TextContent
from pydantic import JsonValue

from adapters.mcp.config import ServerConfig
from adapters.mcp.connection import Connection
from core.ports.checks import Finding
from core.ports.errors import NotSentError, SetupError
from core.ports.model import ToolSpec

log = structlog.get_logger()
_LONGEST_NAME = 64


class Servers:
    """Each server starts when it is named to `start` or first used, and again whenever it has stopped."""

    def __init__(
        self, configs: Mapping[str, ServerConfig], *, call_seconds: float = 20, start_seconds: float = 60
    ) -> None:
        self._connections = {
            name: Connection(name, config, call_seconds=call_seconds, start_seconds=start_seconds)
            for name, config in configs.items()
        }
        self._started: dict[str, Connection] = {}

    def __getitem__(self, name: str) -> Connection:
        if name not in self._connections:
            known = ", ".join(f"`{other}`" for other in self._connections) or "none"
            raise SetupError(f'Add a server named `{name}` under "mcpServers" in .mcp.json, which now has {known}.')
        return self._connections[name]

    async def start(self, names: Iterable[str]) -> list[Finding]:
        """Returns those that did not start. They offer no tools yet, and are tried again on each use."""
        self._started |= {name: self[name] for name in names}
        failed = [finding for finding in await self.check() if finding.problem]
        for finding in failed:
            log.warning("mcp.down", problem=finding.problem)
        return failed

    @property
    def tools(self) -> Mapping[str, ToolSpec]:
        specs = {}
        for name, (server, own_name) in self._routes().items():
            tool = self[server].tools[own_name]
            specs[name] = ToolSpec(name, tool.description or tool.title or own_name, tool.input_schema)
        return specs

    async def call(self, name: str, arguments: Mapping[str, JsonValue]) -> tuple[str, bool]:
        if (route := self._routes().get(name)) is None:
            raise NotSentError(f"No MCP server offers `{name}`.")
        server, tool = route
        result = await self[server].call(tool, arguments, reading=False)
        return _text(result), result.is_error

    async def check(self) -> list[Finding]:
        """Of the servers named to `start`."""
        return list(await asyncio.gather(*map(check_server, self._started.values())))

    async def close(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self._connections.values()))

    def _routes(self) -> dict[str, tuple[str, str]]:
        routes = [(server, tool) for server, connection in self._connections.items() for tool in connection.tools]
        names = {route: re.sub(r"[^A-Za-z0-9_-]", "_", "__".join(route)) for route in routes}
        uses = Counter(names.values())
        for route, name in names.items():
            if uses[name] > 1 or len(name) > _LONGEST_NAME:
                digest = hashlib.sha256(json.dumps(route).encode()).hexdigest()[:8]
                names[route] = f"{name[: _LONGEST_NAME - 9]}_{digest}"
        return {name: route for route, name in names.items()}


async def check_server(connection: Connection, needs: Iterable[str] = ()) -> Finding:
    subject = f"MCP server {connection.name}"
    try:
        await connection.ready()
    except NotSentError as error:
        return Finding(subject=subject, problem=f"{error} Check its entry in .mcp.json, and what it printed.")
    if missing := ", ".join(f"`{tool}`" for tool in needs if tool not in connection.tools):
        return Finding(subject=subject, problem=f"It lacks {missing}. Add what docs/mcp.md lists.", fatal=True)
    return Finding(subject=subject)


def _text(result: CallToolResult) -> str:
    blocks = [block.text if isinstance(block, TextContent) else f"[{block.type} left out]" for block in result.content]
    if not blocks and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    return "\n".join(blocks)
