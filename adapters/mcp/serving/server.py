"""Runs an MCP server over standard input and output."""

import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from io import TextIOWrapper

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from helpkin.adapters.mcp.serving.tools import ServedTool, refusal
from helpkin.core.text.spelling import suggest


def build_server(name: str, tools: Sequence[ServedTool]) -> Server[object]:
    by_name = {tool.run.__name__: tool for tool in tools}

    async def list_tools(_: object, __: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool.listing for tool in tools])

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        if call.name not in by_name:
            return refusal(f"There is no such tool. {suggest(call.name, by_name)}")
        return await by_name[call.name].call(call.arguments or {})

    return Server(f"helpkin-{name}", version=version("helpkin"), on_list_tools=list_tools, on_call_tool=call_tool)


async def serve(server: Server[object]) -> None:
    """Serve until the client closes standard input."""
    lines = anyio.wrap_file(_Lines(sys.stdin.buffer, encoding="utf-8", errors="replace"))
    async with stdio_server(lines) as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


class _Lines(TextIOWrapper):
    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        return with_exact_amount(super().readline(size))


def with_exact_amount(line: str) -> str:
    """Quote a call's `amount`, since the SDK would read a JSON number as a float and lose digits."""
    with suppress(ValueError, RecursionError):
        match json.loads(line, parse_float=str):
            case {"method": "tools/call", "params": {"arguments": {"amount": str(written)}}}:
                message = json.loads(line)
                message["params"]["arguments"]["amount"] = written
                return json.dumps(message)
    return line
