"""Tools as the Messages API accepts them. MCP servers offer others, and one of those would fail every request."""

import hashlib
import json
import re
from collections.abc import Iterable
from typing import Any

from helpkin.core.ports.model import ToolSpec

_COMBINERS = ("allOf", "anyOf", "oneOf")


def definition(tool: ToolSpec) -> dict[str, Any]:
    """A schema may not combine others at its root, so such rules move to the description. The server enforces them."""
    schema: dict[str, Any] = dict(tool.schema)
    description = tool.description
    if rules := {keyword: schema.pop(keyword) for keyword in _COMBINERS if keyword in schema}:
        description += f"\n\nThe arguments must also match this schema: {json.dumps(rules, ensure_ascii=False)}"
    if "properties" in schema:
        schema["properties"] = {parameter_name(name): part for name, part in schema["properties"].items()}
    if "required" in schema:
        schema["required"] = [parameter_name(name) for name in schema["required"]]
    return {"name": tool_name(tool.name), "description": description, "input_schema": schema}


def own_parameters(tools: Iterable[ToolSpec]) -> dict[str, str]:
    """Each parameter's own name, by the one that the API knows."""
    listed = (tool.schema.get("properties") for tool in tools)
    return {parameter_name(name): name for names in listed if isinstance(names, dict) for name in names}


def tool_name(name: str) -> str:
    return _spelt_with("a-zA-Z0-9_-", name)


def parameter_name(name: str) -> str:
    return _spelt_with("a-zA-Z0-9_.-", name)


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def _spelt_with(letters: str, name: str) -> str:
    if re.fullmatch(f"[{letters}]{{1,64}}", name):
        return name
    return f"{re.sub(f'[^{letters}]', '_', name)[:55]}_{short_hash(name)}"
