"""One MCP server, kept running."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress

import httpx2
import structlog
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from mcp.types import CallToolResult, Tool
from pydantic import JsonValue

from helpkin.adapters.mcp.config import ServerConfig, StdioServer
from helpkin.core.ports.errors import NotSentError, UnavailableError

log = structlog.get_logger()
_NOT_ACTED_ON = (401, 403, 407, 429)
"""With these HTTP statuses, the request was not acted on."""


class _GoneError(UnavailableError):
    """The server had stopped, or stopped during the call."""


class _RetiredError(Exception):
    """The session takes no more calls."""


class _HttpError(httpx2.RequestError):
    """An HTTP status that the SDK would report as MCP's error -32603. It keeps a `RequestError` as the cause."""

    def __init__(self, status: int) -> None:
        reason = "it refused the credentials in its `headers`" if status in (401, 403) else "it answered with an error"
        super().__init__(f"{reason} (HTTP {status})")
        self.status = status


class _Session:
    """The SDK's client must be entered and left by one task, so a task of its own holds it."""

    def __init__(self, name: str, config: ServerConfig, seconds: float) -> None:
        self.client: Client | None = None
        self.tools: dict[str, Tool] = {}
        self.failure = "it was stopped"
        self.settled = asyncio.Event()
        self.retired = False
        self._calls = 0
        self._unused = asyncio.Event()
        self.task = asyncio.create_task(self._hold(config, seconds), name=f"mcp {name}")

    async def _hold(self, config: ServerConfig, seconds: float) -> None:
        try:
            async with asyncio.timeout(seconds) as starting, _connect(config) as client:
                self.tools = await _list_tools(client)
                starting.reschedule(None)
                self.client = client
                self.settled.set()
                await self._unused.wait()
        except Exception as error:
            self.failure = _cause(error)
        finally:
            self.client, self.retired = None, True
            self.settled.set()

    @asynccontextmanager
    async def using(self, seconds: float) -> AsyncIterator[Client]:
        """Lend the client for one call. A timeout or a lost connection retires the session."""
        if self.client is None or self.retired:
            raise _RetiredError
        self._calls += 1
        try:
            async with asyncio.timeout(seconds):
                yield self.client
        except TimeoutError, ConnectionClosedError, SessionNotFoundError:
            self.retired = True
            raise
        finally:
            self._calls -= 1
            if self.retired:
                self.retire()

    def retire(self) -> None:
        """Take no more calls, and close once those in progress end: a slow read must not cut off a write."""
        self.retired = True
        if not self._calls:
            self._unused.set()

    async def stop(self) -> None:
        self.retired = True
        self._unused.set()
        if not self.settled.is_set():
            self.task.cancel()
        await asyncio.wait([self.task])
        self.settled.set()


class Connection:
    """Calls one server's tools, starting the server again whenever it has stopped."""

    def __init__(self, name: str, config: ServerConfig, *, call_seconds: float, start_seconds: float) -> None:
        self.name = name
        self.tools: Mapping[str, Tool] = {}
        """The tools that the server last listed."""
        self._config, self._call_seconds, self._start_seconds = config, call_seconds, start_seconds
        self._session: _Session | None = None
        self._closed = False

    async def ready(self) -> None:
        """Start the server if need be. Raise `NotSentError` unless it answers now."""
        await self._live_session()

    async def call(self, tool: str, arguments: Mapping[str, JsonValue], *, reading: bool) -> CallToolResult:
        """Call a tool. Only a read is ever sent twice, and only if the server stopped rather than hung."""
        if reading:
            with suppress(_GoneError):
                return await self._send(await self._open(), tool, arguments)
        return await self._send(await self._live_session(), tool, arguments)

    async def close(self) -> None:
        self._closed = True
        if self._session:
            await self._session.stop()

    async def _open(self) -> _Session:
        # Never run two copies of a server at once: they may share a file or a port.
        while self._session and self._session.retired and not self._session.task.done():
            await asyncio.wait([self._session.task])
        if self._closed:
            raise NotSentError(f"The MCP server `{self.name}` was closed.")
        if self._session is None or self._session.retired:
            log.info("mcp.starting", server=self.name, again=self._session is not None)
            self._session = _Session(self.name, self._config, self._start_seconds)
        session = self._session
        await session.settled.wait()
        if session.client is None:
            raise NotSentError(f"The MCP server `{self.name}` did not start: {session.failure}.")
        self.tools = session.tools
        return session

    async def _live_session(self) -> _Session:
        """Return a session that has just answered, so that a server that died idle is not taken for a lost call."""
        for _ in range(2):
            session = await self._open()
            try:
                async with session.using(self._call_seconds) as client:
                    await client.list_tools()
            except Exception:
                session.retire()
            else:
                return session
        raise NotSentError(f"The MCP server `{self.name}` starts, and then does not answer.")

    async def _send(self, session: _Session, tool: str, arguments: Mapping[str, JsonValue]) -> CallToolResult:
        if tool not in session.tools:
            raise NotSentError(f"The MCP server `{self.name}` has no tool `{tool}`.")
        failed = f"`{tool}` on the MCP server `{self.name}` failed"
        try:
            async with session.using(self._call_seconds) as client:
                # The session's own method sends exactly once; the client's may send again.
                return await client.session.call_tool(tool, dict(arguments))
        except _RetiredError:
            raise NotSentError(f"{failed}: the server was restarting.") from None
        except (ConnectionClosedError, SessionNotFoundError) as error:
            not_acted_on = isinstance(error.__cause__, _HttpError) and error.__cause__.status in _NOT_ACTED_ON
            raise (NotSentError if not_acted_on else _GoneError)(f"{failed}: {_cause(error)}.") from None
        except Exception as error:
            raise UnavailableError(f"{failed}: {_cause(error)}.") from None


@asynccontextmanager
async def _connect(config: ServerConfig) -> AsyncIterator[Client]:
    # Results are read from their text, and a call that worked must not fail on its output schema afterwards.
    if isinstance(config, StdioServer):
        program = StdioServerParameters(
            command=config.command, args=list(config.args), env=dict(config.env), cwd=config.folder
        )
        async with Client(program, cache=None, validate_tool_results=False) as client:
            yield client
        return
    async with httpx2.AsyncClient(
        headers=dict(config.headers), timeout=httpx2.Timeout(10, read=300), event_hooks={"response": [_check_status]}
    ) as http:
        transport = streamable_http_client(
            config.url, http_client=http, keep_open_on_network_error=True, terminate_on_close=False
        )
        async with Client(transport, cache=None, validate_tool_results=False) as client:
            yield client


async def _check_status(response: httpx2.Response) -> None:
    request, status = response.request, response.status_code
    # The SDK needs to see its probe fail, however it does, to try the older handshake.
    is_probe = request.headers.get("mcp-method") == "server/discover"
    if request.method == "POST" and not is_probe and (status in _NOT_ACTED_ON or response.is_server_error):
        raise _HttpError(status)


async def _list_tools(client: Client) -> dict[str, Tool]:
    tools: dict[str, Tool] = {}
    cursor = None
    while True:
        page = await client.list_tools(cursor=cursor)
        tools |= {tool.name: tool for tool in page.tools}
        if not (cursor := page.next_cursor):
            return tools


def _cause(error: BaseException) -> str:
    """Describe an error without the library's message, which can quote a URL or a header."""
    match error:
        case BaseExceptionGroup():
            return _cause(error.exceptions[0])
        case TimeoutError():
            return "it did not answer in time"
        case FileNotFoundError():
            return "its command was not found"
        case PermissionError():
            return "its command is not executable"
        case ConnectionClosedError(__cause__=_HttpError() as refusal):
            return str(refusal)
        case ConnectionClosedError(__cause__=httpx2.ProxyError()):
            return "the proxy would not connect to it"
        case ConnectionClosedError() | SessionNotFoundError():
            return "it stopped or cannot be reached"
        case MCPError():
            return f"it answered with error {error.code}"
        case _:
            return type(error).__name__
