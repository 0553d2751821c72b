"""Reading the operator's files, with errors that name the place and give the fix."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from helpkin.core.ports.errors import SetupError
from helpkin.core.text.decoding import decode
from helpkin.core.text.spelling import suggest

_MAX_BYTES = 1_000_000
_TOML_FIXES = {
    "^\\s*```": "Remove the lines of backticks that came with it.",
    "^\\s*\\[.*(twice|overwrite)": "Each [section] may stand only once, so put its lines together.",
    "overwrite": "It is set twice, so remove one.",
    "[\u00a0\u3000]": "That line has a no-break or wide space, so type its spaces again.",
    "Unescaped|hex value": "Double each backslash, or put the text in 'single quotes'.",
    "=\\s*(True|False|TRUE|FALSE)": "Write true and false in small letters.",
    "^\\s*[\\w.]+\\s*:": "Write `name = value`, with no colon.",
    "": 'Text and amounts need "straight quotes", and a list its [brackets].',
}
"""Fixes by pattern. The first pattern that matches the faulty line and the parser's error wins."""
_MUST_BE = {
    "tuple_type": 'a list, such as ["one", "two"]',
    "frozen_set_type": 'a list, such as ["one", "two"]',
    "string_type": 'text, so put it in "quotes"',
    "decimal_parsing": 'an amount with no symbol or comma, such as "1000.00"',
    "zoneinfo_str": 'a time zone such as "Europe/Berlin"',
    "time_parsing": 'a time such as "09:00"',
    "model_type": "a section, with its settings on the lines below it",
}


def files_in(folder: Path, suffix: str) -> dict[str, Path]:
    """Return the files with this suffix by lower-case stem, without hidden files and editors' leftovers."""
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~")))
    except FileNotFoundError, NotADirectoryError:
        return {}
    except OSError as error:
        raise SetupError(f"Cannot read {folder}: {error.strerror}.") from None
    found: dict[str, Path] = {}
    for path in paths:
        if path.name.lower().endswith(f"{suffix}.txt"):
            raise SetupError(f"Take .txt off the name of {path}. The editor may have added it.")
        if path.suffix.lower() == suffix and found.setdefault(path.stem.lower(), path) != path:
            raise SetupError(f"{path} and {found[path.stem.lower()].name} differ only in capitals. Remove one.")
    return found


def read_text(path: Path) -> str:
    """Read a text file in any common encoding, with Unix line ends. Raises `SetupError`."""
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise SetupError(f"{path} is over 1 MB, which is more than such a file may be.")
        text = decode(data) if (data := path.read_bytes()) else ""
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from None
    if text is None:
        raise SetupError(f"{path} is not a text file. Save it as plain text.")
    return re.sub("\r\n?", "\n", text) + "\n"


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text, parse_float=Decimal)
    except tomllib.TOMLDecodeError as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else ""
        fix = next(fix for pattern, fix in _TOML_FIXES.items() if re.search(pattern, f"{line} {error}"))
        raise SetupError(f"{path} is not valid TOML: {error}. {fix}") from None


def validated[M: BaseModel](model: type[M], data: Mapping[str, Any], path: Path) -> M:
    """Validate a file's data, or raise `SetupError` with a line for each problem."""
    try:
        return model.model_validate(data)
    except ValidationError as invalid:
        # A value that fits no branch of a union fails each of them, and the first says enough.
        problems = {_locate(model, error["loc"])[0]: _problem(model, error) for error in reversed(invalid.errors())}
        raise SetupError("\n".join(f"{path}: {problem}" for problem in reversed(problems.values()))) from None


def _problem(model: type[BaseModel], error: ErrorDetails) -> str:
    name, siblings = _locate(model, error["loc"])
    if error["type"] == "extra_forbidden":
        written = str(error["loc"][-1])
        if sections := " or ".join(f"[{section}]" for section in _sections_with(model, written)):
            return f"`{name}` is not a setting. `{written}` belongs under {sections}."
        return f"`{name}` is not a setting. {suggest(written, siblings)}"
    if error["type"] == "missing":
        return f"`{name}` is missing. Add it."
    if error["type"] == "literal_error":
        choices = re.findall("'([^']+)'", error["ctx"]["expected"])
        return f"`{name}` cannot be `{error['input']}`. {suggest(str(error['input']), choices)}"
    if error["type"] in _MUST_BE:
        return f"`{name}` must be {_MUST_BE[error['type']]}."
    message = error["msg"].removeprefix("Value error, ")
    return f"`{name}`: {message}." if name else f"{message}."


def _sections_with(model: type[BaseModel], setting: str) -> Iterator[str]:
    for section, field in model.model_fields.items():
        if any(setting in inner.model_fields for inner in models_in(field.annotation)):
            yield f"{section}.NAME" if get_origin(field.annotation) is dict else section


def _locate(model: type[BaseModel], location: Sequence[str | int]) -> tuple[str, list[str]]:
    """Return a setting's dotted name, and the names that are valid beside it."""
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
    """Yield each pydantic model in a type annotation."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from models_in(argument)
