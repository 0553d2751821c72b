"""The `orders` and `tickets` servers answer in JSON: `ok`, and then a record or an `error`."""

import json
from decimal import Decimal
from typing import TypeVar

from mcp.types import TextContent
from pydantic import BaseModel, ConfigDict, JsonValue, ValidationError

from adapters.mcp.connection import Connection
from core.ports.errors import UnavailableError


class Result(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True, defer_build=True)


R = TypeVar("R", bound=Result)


class RefusedError(Exception):
    """The server said `"ok": false`."""


async def read(server: Connection, tool: str, shape: type[R], **arguments: JsonValue) -> R:
    return await _ask(server, tool, shape, arguments, reading=True)


async def write(server: Connection, tool: str, shape: type[R], **arguments: JsonValue) -> R:
    return await _ask(server, tool, shape, arguments, reading=False)


async def _ask(server: Connection, tool: str, shape: type[R], arguments: dict[str, JsonValue], *, reading: bool) -> R:
    given = {name: value for name, value in arguments.items() if value is not None}
    result = await server.call(tool, given, reading=reading)
    source = f"`{tool}` on the MCP server `{server.name}`"
    text = next((block.text for block in result.content if isinstance(block, TextContent)), "")
    try:
        answer = json.loads(text, parse_float=Decimal)
    except (ValueError, RecursionError):
        answer = None
    ok = answer.get("ok") if isinstance(answer, dict) else None
    if ok is False:
        raise RefusedError(f"{source} refused: {str(answer.get('error') or 'no reason given')[:300]}")
    if result.is_error:
        # A tool that raised may have done its work first.
        raise UnavailableError(f"{source} failed. Its log may say why.")
    if ok is not True:
        raise UnavailableError(f'{source} did not answer with JSON that has "ok".')
    try:
        return shape.model_validate(answer)
    except ValidationError as error:
        first = error.errors()[0]
        raise UnavailableError(f"{source} gave a bad `{'.'.join(map(str, first['loc']))}`: {first['msg']}.") from None
