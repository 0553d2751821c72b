"""Reading the operator's files, with errors that name the place and give the fix."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from core.ports.errors import SetupError
from core.text.decoding import decode
from core.text.spelling import suggest

M = TypeVar("M", bound=BaseModel)
_LARGEST = 1_000_000


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > _LARGEST:
            raise SetupError(f"{path} is over 1 MB, which is more than such a file may be.")
        text = decode(path.read_bytes())
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from None
    if text is None:
        raise SetupError(f"{path} is not a text file. Save it as plain text.")
    return "\n".join(text.splitlines()) + "\n"


def read_toml(path: Path, text: str | None = None) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path) if text is None else text, parse_float=Decimal)
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f'{path} is not valid TOML: {error}. Text needs "straight quotes".') from None


def validated(model: type[M], data: Mapping[str, Any], path: Path) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as invalid:
        # A value that fits no branch of a union fails each of them, and the first says enough.
        problems = {_place(model, error["loc"])[0]: _problem(model, error) for error in reversed(invalid.errors())}
        raise SetupError("\n".join(f"{path}: {problem}" for problem in reversed(problems.values()))) from None


def _problem(model: type[BaseModel], error: ErrorDetails) -> str:
    name, siblings = _place(model, error["loc"])
    if error["type"] == "extra_forbidden":
        return f"`{name}` is not a setting. {suggest(str(error['loc'][-1]), siblings)}"
    if error["type"] == "missing":
        return f"`{name}` is missing. Add it."
    if error["type"] in ("tuple_type", "frozen_set_type"):
        return f'`{name}` must be a list, such as ["one", "two"].'
    return f"`{name}`: {error['msg'].removeprefix('Value error, ')}."


def _place(model: type[BaseModel], location: Sequence[str | int]) -> tuple[str, list[str]]:
    """A setting's dotted name, and the names that are valid beside it."""
    names, fields = [], model.model_fields
    siblings = list(fields)
    for part in map(str, location):
        if "[" in part or part == "decimal":
            break
        names.append(part)
        siblings = list(fields)
        if part in fields:
            fields = next((inner.model_fields for inner in models_in(fields[part].annotation)), {})
    return ".".join(names), siblings


def models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from models_in(argument)
