"""Parses tool results. `read` and `write` expect JSON with `ok`, and then a record or an `error`."""

import json
from decimal import Decimal
from typing import Any

from mcp.types import CallToolResult, TextContent
from pydantic import BaseModel, ConfigDict, JsonValue, ValidationError

from helpkin.adapters.mcp.connection import Connection
from helpkin.core.ports.errors import UnavailableError
from helpkin.core.ports.services import ToolReply
from helpkin.core.step.views import clip
from helpkin.core.text.masking import mask


class Result(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True, defer_build=True)


class RefusedError(Exception):
    """The server said `"ok": false`."""


async def read[R: Result](server: Connection, tool: str, shape: type[R], **arguments: JsonValue) -> R:
    """Call a tool that changes nothing, and parse its JSON as `shape`."""
    return await _call(server, tool, shape, arguments, reading=True)


async def write[R: Result](server: Connection, tool: str, shape: type[R], **arguments: JsonValue) -> R:
    """Call a tool at most once, and parse its JSON as `shape`."""
    return await _call(server, tool, shape, arguments, reading=False)


async def _call[R: Result](
    server: Connection, tool: str, shape: type[R], arguments: dict[str, JsonValue], *, reading: bool
) -> R:
    given = {name: value for name, value in arguments.items() if value is not None}
    result = await server.call(tool, given, reading=reading)
    source = f"`{tool}` on the MCP server `{server.name}`"
    text = next((block.text for block in result.content if isinstance(block, TextContent)), "")
    answer = _json_object(text)
    ok = answer.get("ok")
    if ok is False:
        raise RefusedError(f"{source} refused: {_reason(answer)}")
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


def reply_of(result: CallToolResult) -> ToolReply:
    """Read the result of any tool. MCP has only `isError`, and many tools report a failure in their JSON instead."""
    text, structured = _text(result), result.structured_content
    parts = [*(block.text for block in result.content if isinstance(block, TextContent)), structured]
    if isinstance(structured, dict) and structured.keys() == {"result"}:
        # The Python SDK wraps a return value like this unless it is declared as an object.
        parts.append(structured["result"])
    answers = [_json_object(part) for part in parts]
    refusal = next((answer for answer in answers if _ok_flag(answer) == "false"), None)
    succeeded = any(_ok_flag(answer) == "true" for answer in answers)
    if refusal:
        # A tool that works through a list answers with a block for each item.
        return ToolReply(text, "unclear" if succeeded else "refused", _reason(refusal, text))
    if result.is_error:
        return ToolReply(text, "error", _reason({}, text))
    if not succeeded and (trouble := next(filter(_mentions_failure, answers), None)):
        return ToolReply(text, "unclear", _reason(trouble, text))
    return ToolReply(text)


def _text(result: CallToolResult) -> str:
    blocks = [block.text if isinstance(block, TextContent) else f"[{block.type} left out]" for block in result.content]
    if not blocks and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    return "\n".join(blocks)


def _json_object(part: object) -> dict[str, Any]:
    """Return the JSON object that the part is or spells, or else an empty one."""
    try:
        parsed = json.loads(part, parse_float=Decimal) if isinstance(part, str) else part
    except ValueError, RecursionError:
        return {}
    return parsed if isinstance(parsed, dict) else {}


def _ok_flag(answer: dict[str, Any]) -> str:
    return str(answer.get("ok", answer.get("success"))).lower()


def _mentions_failure(answer: dict[str, Any]) -> bool:
    status = str(answer.get("status")).lower()
    return bool(answer.get("error") or answer.get("errors")) or status in ("error", "failed", "failure")


def _reason(answer: dict[str, Any], otherwise: str = "") -> str:
    reason = answer.get("error") or answer.get("errors") or answer.get("message") or otherwise or "no reason given"
    return clip(mask(str(reason)), 300)
