"""The error for `read_only` in an agent's file, a setting of helpkin 0.1, with the lookups to write instead."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from helpkin.bots.agent_files import read_only_tools
from helpkin.core.agents.declared import FIELD_TYPES, RESERVED_FIELDS
from helpkin.core.ports.errors import SetupError
from helpkin.core.ports.model import ToolSpec
from helpkin.core.step.views import one_line
from helpkin.core.text.printable import printable

_CHOOSE_OWNER = """\
# Choose one. If the answers are one customer's, set the argument that says whose to "{{ person.email }}" or
# "{{ person.id }}". Delete its field, and both lines of any other argument that could name someone else.
# If no argument says whose, the server needs one first.
# If anyone may see the answers, add:
# public = true"""
_SERVER_DOWN = "# Its server was not heard from. Fill in its arguments, or run `helpkin doctor` while the server is up."


def refuse_read_only(folder: Path | None, offered: Mapping[str, ToolSpec]) -> None:
    """Raise `SetupError` if an agent has `read_only`, and suggest lookups to replace it.

    The suggestions tie no argument to the customer, since only the operator knows whose data a tool returns.
    """
    files = read_only_tools(folder)
    if not files:
        return
    lines = [
        f"{path}: `read_only` is no longer a setting. Remove it."
        + "".join(f"\n  Under `tools`, write `{_lookup_name(tool)}` in place of `{tool}`." for tool in tools)
        for path, tools in files.items()
    ]
    if tools := sorted({tool for tools in files.values() for tool in tools}):
        lines.append("Then add this to the end of helpkin.toml:")
        lines += (line for tool in tools for line in _declaration(tool, offered.get(tool)))
    raise SetupError("\n".join(lines))


def _lookup_name(tool: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]+", "_", tool)


def _declaration(tool: str, spec: ToolSpec | None) -> Iterator[str]:
    """Yield the TOML lines of a lookup for this MCP tool."""
    yield f"\n[lookups.{_lookup_name(tool)}]"
    yield f"description = {_toml_text(spec.description if spec else '') or _toml_text(tool)}"
    yield f"tool = {json.dumps(tool, ensure_ascii=False)}"
    if spec is None:
        yield _SERVER_DOWN
        yield '# body.ARGUMENT = "{{ words }}"\n# fields.words = { label = "What the model is to fill in" }'
    schema: Mapping[str, Any] = spec.schema if spec else {}
    taken = set(RESERVED_FIELDS)
    for argument, argument_schema in schema.get("properties", {}).items():
        taken.add(name := _field_name(argument, taken))
        key = argument if re.fullmatch(r"[A-Za-z0-9_-]+", argument) else json.dumps(argument, ensure_ascii=False)
        settings = _field_settings(
            argument, _resolve_schema(argument_schema, schema), required=argument in schema.get("required", ())
        )
        yield f'body.{key} = "{{{{ {name} }}}}"'
        yield f"fields.{name} = {{ {', '.join(settings)} }}"
    yield _CHOOSE_OWNER


def _field_name(argument: str, taken: Collection[str]) -> str:
    name = re.sub(r"\W", "_", argument, flags=re.ASCII)[:50] or "field"
    while name in taken:
        name += "_"
    return name


def _resolve_schema(argument_schema: object, schema: Mapping[str, Any]) -> dict[str, Any]:
    """Return an argument's schema, merged with its `$ref` and its first alternative that is not null."""
    if not isinstance(argument_schema, dict):
        return {}
    alternatives = (_resolve_schema(one, schema) for one in argument_schema.get("anyOf", ()))
    chosen = next((one for one in alternatives if one.get("type") != "null"), {})
    referred = schema.get("$defs", {}).get(str(argument_schema.get("$ref")).removeprefix("#/$defs/"))
    return chosen | (referred if isinstance(referred, dict) else {}) | argument_schema


def _field_settings(argument: str, argument_schema: Mapping[str, Any], *, required: bool) -> Iterator[str]:
    yield f"label = {_toml_text(str(argument_schema.get('description', ''))) or _toml_text(f'The {argument}')}"
    choices, types = (
        [choice for choice in argument_schema.get("enum", ()) if choice is not None],
        argument_schema.get("type"),
    )
    kind = next((one for one in (types if isinstance(types, list) else [types]) if one in FIELD_TYPES), "string")
    if choices and all(type(choice) in (str, int) for choice in choices):
        yield f"choices = {json.dumps(choices, ensure_ascii=False)}"
    elif kind != "string":
        yield f'type = "{kind}"'
    if not required:
        yield "required = false"


def _toml_text(text: str) -> str:
    """Quote a server's text as a one-line TOML string that is safe to print. Empty text stays empty."""
    line = one_line(printable(text), 400)
    return line and json.dumps(line, ensure_ascii=False)
