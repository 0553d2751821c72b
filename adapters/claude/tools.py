"""Rewrites tools for the Messages API. One invalid name or schema from an MCP server would fail every request."""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import Any

from helpkin.core.ports.model import ToolSpec
from helpkin.core.state.journal import ToolCall

_COMBINERS = ("allOf", "anyOf", "oneOf")


def definition(tool: ToolSpec) -> dict[str, Any]:
    """Return a tool's definition. The API allows no `anyOf` or the like at the root, so those go in the text."""
    schema: dict[str, Any] = dict(tool.schema)
    description = tool.description
    if rules := {keyword: schema.pop(keyword) for keyword in _COMBINERS if keyword in schema}:
        description += f"\n\nThe arguments must also match this schema: {json.dumps(rules, ensure_ascii=False)}"
    if "properties" in schema:
        schema["properties"] = {parameter_name(name): part for name, part in schema["properties"].items()}
    if "required" in schema:
        schema["required"] = [parameter_name(name) for name in schema["required"]]
    return {"name": tool_name(tool.name), "description": description, "input_schema": schema}


def with_own_names(call: ToolCall, tools: Sequence[ToolSpec]) -> ToolCall:
    """Undo `tool_name` and `parameter_name` in a call that the model made."""
    names = {tool_name(tool.name): tool.name for tool in tools}
    listed = (tool.schema.get("properties") for tool in tools)
    parameters = {parameter_name(name): name for fields in listed if isinstance(fields, dict) for name in fields}
    arguments = {parameters.get(name, name): value for name, value in call.arguments.items()}
    return call.model_copy(update={"tool": names.get(call.tool, call.tool), "arguments": arguments})


def tool_name(name: str) -> str:
    return _sanitise("a-zA-Z0-9_-", name)


def parameter_name(name: str) -> str:
    return _sanitise("a-zA-Z0-9_.-", name)


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def _sanitise(letters: str, name: str) -> str:
    if re.fullmatch(f"[{letters}]{{1,64}}", name):
        return name
    return f"{re.sub(f'[^{letters}]', '_', name)[:55]}_{short_hash(name)}"
