"""Lookups and actions that the operator declares in helpkin.toml. Each field's docstring is in the settings reference.

A declaration names an MCP tool, and gives its arguments as a `body` with placeholders. The model fills in `fields`, and
code fills in who is asking.
"""

import json
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, JsonValue, StrictInt, create_model, model_validator

from helpkin.core.state.people import Customer
from helpkin.core.state.rules import Section

RESERVED_FIELDS = ("person", "requester", "result")
FIELD_TYPES: Mapping[str, object] = {
    "string": str,
    "integer": int,
    "number": Annotated[float, Field(allow_inf_nan=False)],
    "boolean": bool,
    "array": list[Any],
    "object": dict[str, Any],
}
_PERSON = frozenset({"person.email", "person.id"})
_PLACEHOLDER = re.compile(r"\{\{\s*([\w.]+)\s*\}\}")


def _tool_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) or "__" in name:
        raise ValueError("rename it with up to 64 letters, digits, - and single _")
    return name


def _server_tool(name: str) -> str:
    if not re.fullmatch(r".+__.+", name):
        raise ValueError('write the server and its tool with two underscores between, as in "crm__find_contact"')
    return name


def _field_name(name: str) -> str:
    if name in RESERVED_FIELDS:
        raise ValueError(f"the desk keeps the name `{name}` for itself, so rename this field")
    if not re.fullmatch(r"\w{1,64}", name, re.ASCII):
        raise ValueError("rename it with up to 64 letters, digits and _")
    return name


def _as_json(body: dict[str, Any]) -> Any:
    """Convert the decimals and dates that settings may hold to JSON values."""
    text = json.dumps(body, allow_nan=False, default=lambda v: float(v) if isinstance(v, Decimal) else v.isoformat())
    return json.loads(text)


ToolName = Annotated[str, AfterValidator(_tool_name)]


class DeclaredField(Section):
    label: Annotated[str, Field(min_length=1)]
    """What the model is to fill in."""
    type: Literal["string", "integer", "number", "boolean", "array", "object"] = "string"
    """Its JSON type: "string", "integer", "number", "boolean", "array" or "object"."""
    choices: tuple[str | StrictInt, ...] = ()
    """The only values that it may have, as texts or whole numbers. They take the place of `type`."""
    required: bool = True
    """With `false`, the model may leave it out. A value of `body` that is only its placeholder is then not sent."""


class Declaration(Section):
    description: Annotated[str, Field(min_length=1)]
    """What it does. The model reads this to decide when to use it."""
    tool: Annotated[str, AfterValidator(_server_tool)]
    """The MCP tool to call, as "SERVER__TOOL"."""
    body: Annotated[dict[str, Any], AfterValidator(_as_json)] = Field(default_factory=dict)
    """The tool's arguments. Texts may hold `{{ FIELD }}`, and the asker's `{{ person.email }}` or `{{ person.id }}`."""
    fields: dict[Annotated[str, AfterValidator(_field_name)], DeclaredField] = Field(default_factory=dict)
    """All that the model fills in, each as `fields.NAME = { label = "…" }`."""

    @model_validator(mode="after")
    def _placeholders_match_fields(self) -> Self:
        for text in _texts(self.body):
            if "{{" in _PLACEHOLDER.sub("", text):
                raise ValueError(f"a placeholder is only a name in double braces, so `{text}` cannot be filled in")
        for name in sorted(self.placeholders - _PERSON - self.fields.keys()):
            if "." in name or name in RESERVED_FIELDS:
                raise ValueError(f"`body` cannot use `{name}`. Name the asker by `person.email` or `person.id`")
            raise ValueError(f'`body` uses `{name}`, which is not a field. Add `fields.{name} = {{ label = "…" }}`')
        for name in sorted(self.fields.keys() - self.placeholders):
            raise ValueError(f'nothing sends the field `{name}`. Put "{{{{ {name} }}}}" in `body`, or remove the field')
        return self

    @property
    def placeholders(self) -> set[str]:
        return {name for text in _texts(self.body) for name in _PLACEHOLDER.findall(text)}

    def fields_model(self) -> type[BaseModel]:
        """Build the model that checks the fields and drops unknown ones. Dump it by alias."""
        fields: dict[str, Any] = {}
        for number, (name, field) in enumerate(self.fields.items()):
            kind: Any = Literal[field.choices] if field.choices else FIELD_TYPES[field.type]
            # Under its own name, a field such as `schema` or `_id` would collide with pydantic's.
            described = Field(... if field.required else None, alias=name, description=field.label)
            fields[f"field_{number}"] = (kind if field.required else kind | None, described)
        return create_model("fields", **fields)

    def arguments(self, fields: Mapping[str, JsonValue], person: Customer | None) -> Any:
        """Return the body with its placeholders filled in. A field that was left out is None."""
        known = {"person.email": person.email, "person.id": person.id} if person else {}
        return _filled(self.body, {**fields, **known})


class Lookup(Declaration):
    public: bool = False
    """Anyone may see its answers, so it needs no proof of identity and no private place."""

    @model_validator(mode="after")
    def _is_public_or_bound(self) -> Self:
        bound = bool(self.placeholders & _PERSON)
        if self.public and bound:
            raise ValueError("it uses `person`, so its answers are one person's. Remove `public = true`")
        if not self.public and not bound:
            raise ValueError(
                "say who may see its answers. If they are one customer's, give the argument in `body` that says whose "
                'the value "{{ person.email }}" or "{{ person.id }}". If anyone may see them, add `public = true`'
            )
        return self


def _texts(value: JsonValue) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)


def _filled(template: JsonValue, values: Mapping[str, JsonValue]) -> JsonValue:
    """Fill in the placeholders in one pass, so that braces within a value stay as they are."""
    if isinstance(template, dict):
        return {key: filled for key, part in template.items() if (filled := _filled(part, values)) is not None}
    if isinstance(template, list):
        return [filled for part in template if (filled := _filled(part, values)) is not None]
    if not isinstance(template, str):
        return template
    if whole := _PLACEHOLDER.fullmatch(template):
        return values[whole[1]]
    return _PLACEHOLDER.sub(lambda found: _as_text(values[found[1]]), template)


def _as_text(value: JsonValue) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
