"""Writes settings.md from the settings' own docstrings and defaults: `uv run python docs/make_settings.py`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from helpkin.bots.extensions import built_in_extensions
from helpkin.bots.operator_files import models_in

PAGE = Path(__file__).with_name("settings.md")
_INTRODUCTION = """\
# Settings

<!-- Written by docs/make_settings.py. Edit the docstrings that it reads, and run it again. -->

A desk's settings are in `helpkin.toml`, and its secrets in [the environment](#environment-variables). Both are read at
the start, and `helpkin doctor` checks them. To go live, a desk needs `[desk]`, `[staff]`, and `[slack]` or `[discord]`.
Write amounts in quotes, as `"100.00"`. [Agents and wording](agents.md) have files of their own.
"""


def page() -> str:
    return "\n".join([_INTRODUCTION, *_sections(), *_variables()]) + "\n"


def _sections() -> Iterator[str]:
    for name, field in built_in_extensions().settings_model.model_fields.items():
        model = next(models_in(field.annotation), None)
        yield f"## `[{name}{'.NAME' if model and get_origin(field.annotation) is dict else ''}]`\n"
        if field.description:
            yield f"{field.description}\n"
        if model:
            yield from _table(model)
        if model and "fields" in model.model_fields:
            yield "Each of its `fields` has:\n"
            yield from _table(next(models_in(model.model_fields["fields"].annotation)))


def _table(model: type[BaseModel]) -> Iterator[str]:
    yield "| Setting | Default | Meaning |\n|---|---|---|"
    for name, field in model.model_fields.items():
        assert field.description, f"{model.__name__}.{name} needs a docstring"
        yield f"| `{name}` | {_default(field)} | {' '.join(field.description.split())} |"
    yield ""


def _default(field: FieldInfo) -> str:
    value = field.get_default(call_default_factory=True)
    if field.is_required() or value in (None, "", (), {}):
        return ""
    return f"`{json.dumps(sorted(value) if isinstance(value, frozenset) else value, default=str)}`"


def _variables() -> Iterator[str]:
    yield "## Environment variables\n"
    yield "They may also stand in `.env` in the desk's folder, one `NAME=value` a line. The environment wins.\n"
    yield "| Variable | Meaning |\n|---|---|"
    yield from (f"| `{name}` | {meaning} |" for name, meaning in built_in_extensions().variables.items())


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
