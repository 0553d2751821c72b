"""The operator's MCP servers, and their tools under names that a model accepts."""

import asyncio
import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping

import structlog
from pydantic import JsonValue
from tenacity import retry, retry_if_exception_type, wait_exponential

from helpkin.adapters.background import Tasks
from helpkin.adapters.mcp.config import ServerConfig
from helpkin.adapters.mcp.connection import Connection
from helpkin.adapters.mcp.results import reply_of
from helpkin.core.ports.checks import Finding
from helpkin.core.ports.errors import NotSentError, SetupError
from helpkin.core.ports.model import ToolSpec
from helpkin.core.ports.services import ToolReply

log = structlog.get_logger()
_LONGEST_NAME = 64
_LONGEST_PAUSE = 60


class Servers:
    """All configured servers. Each starts on `start` or on first use, and again whenever it has stopped."""

    def __init__(
        self,
        configs: Mapping[str, ServerConfig],
        *,
        call_seconds: float = 20,
        start_seconds: float = 60,
        retry_seconds: float = 1,
    ) -> None:
        self.tools: dict[str, ToolSpec] = {}
        """Each server's tools as it first listed them, so that prompts stay the same when it restarts."""
        self._connections = {
            name: Connection(name, config, call_seconds=call_seconds, start_seconds=start_seconds)
            for name, config in configs.items()
        }
        self._started: dict[str, Connection] = {}
        self._listed: set[str] = set()
        self._routes: dict[str, tuple[Connection, str]] = {}
        self._retry_seconds = retry_seconds
        self._retries = Tasks()

    def __getitem__(self, name: str) -> Connection:
        if name not in self._connections:
            known = ", ".join(f"`{other}`" for other in self._connections) or "none"
            raise SetupError(f'Add a server named `{name}` under "mcpServers" in .mcp.json, which now has {known}.')
        return self._connections[name]

    async def start(self, names: Iterable[str]) -> list[Finding]:
        """Start these servers, and return the failures. Those are retried in the background, without tools so far."""
        self._started |= {name: self[name] for name in names}
        findings = await self.check()
        for connection, finding in zip(self._started.values(), findings, strict=True):
            if finding.problem:
                log.warning("mcp.down", problem=finding.problem)
                self._retries.start(self._keep_trying(connection))
            else:
                self._register_tools(connection)
        return [finding for finding in findings if finding.problem]

    async def call(self, name: str, arguments: Mapping[str, JsonValue], *, reading: bool = False) -> ToolReply:
        # A card from before a restart may be approved before its server has listed its tools.
        if name not in self._routes and (server := self._connections.get(name.partition("__")[0])):
            await server.ready()
            self._register_tools(server)
        if name not in self._routes:
            raise NotSentError(f"No MCP server offers `{name}`.")
        server, tool = self._routes[name]
        return reply_of(await server.call(tool, arguments, reading=reading))

    async def check(self) -> list[Finding]:
        """Check the servers that were passed to `start`."""
        return list(await asyncio.gather(*map(check_server, self._started.values())))

    async def close(self) -> None:
        await self._retries.cancel()
        await asyncio.gather(*(connection.close() for connection in self._connections.values()))

    async def _keep_trying(self, connection: Connection) -> None:
        await asyncio.sleep(self._retry_seconds)
        pauses = wait_exponential(2 * self._retry_seconds, max=_LONGEST_PAUSE)
        await retry(retry=retry_if_exception_type(NotSentError), wait=pauses)(connection.ready)()
        self._register_tools(connection)
        log.info("mcp.up", server=connection.name)

    def _register_tools(self, connection: Connection) -> None:
        if connection.name in self._listed:
            return
        self._listed.add(connection.name)
        for own_name, name in _safe_names(connection.name, connection.tools).items():
            tool = connection.tools[own_name]
            self.tools[name] = ToolSpec(name, tool.description or tool.title or own_name, tool.input_schema)
            self._routes[name] = connection, own_name


def _safe_names(server: str, tools: Iterable[str]) -> dict[str, str]:
    """Return a unique name that a model accepts for each of a server's tools."""
    names = {tool: re.sub(r"[^A-Za-z0-9_-]", "_", f"{server}__{tool}") for tool in tools}
    uses = Counter(names.values())
    for tool, name in names.items():
        if uses[name] > 1 or len(name) > _LONGEST_NAME:
            digest = hashlib.sha256(json.dumps([server, tool]).encode()).hexdigest()[:8]
            names[tool] = f"{name[: _LONGEST_NAME - 9]}_{digest}"
    return names


async def check_server(connection: Connection, needs: Iterable[str] = ()) -> Finding:
    """Check that a server answers, and has the tools in `needs`."""
    subject = f"MCP server {connection.name}"
    try:
        await connection.ready()
    except NotSentError as error:
        return Finding(subject=subject, problem=f"{error} Check its entry in .mcp.json, and what it printed.")
    if missing := ", ".join(f"`{tool}`" for tool in needs if tool not in connection.tools):
        return Finding(subject=subject, problem=f"It lacks {missing}. Add what docs/mcp.md lists.", fatal=True)
    return Finding(subject=subject)
