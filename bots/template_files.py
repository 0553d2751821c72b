"""The desk's wording: a built-in file for each language, and the operator's changes to it."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from babel import Locale, UnknownLocaleError

from bots.reading import read_toml
from core.ports.errors import SetupError
from core.step.words import SOURCE_LANGUAGE, Words
from core.text.spelling import suggest

BUILT_IN = Path(__file__).parent / "templates"


@cache
def built_in() -> Mapping[str, Mapping[str, str]]:
    files = sorted(BUILT_IN.glob("*.toml"))
    return {path.stem: dict(_flat(read_toml(path, path.read_text(encoding="utf-8")))) for path in files}


def read_templates(folder: Path | None) -> dict[str, dict[str, str]]:
    templates = {language: dict(texts) for language, texts in built_in().items()}
    for path in sorted((folder / "templates").glob("[!.]*.toml")) if folder else ():
        language = path.stem.lower()
        try:
            Locale.parse(language)
        except (ValueError, UnknownLocaleError):
            raise SetupError(f"Name {path} after its language, such as en.toml.") from None
        for key, text in _flat(read_toml(path)):
            if problem := problem_with(key, text):
                raise SetupError(f"{path}: `{key}` {problem}")
            templates.setdefault(language, {})[key] = text
    return templates


def problem_with(key: str, text: object) -> str | None:
    source = built_in()[SOURCE_LANGUAGE]
    if key not in source:
        return f"is not a template. {suggest(key, source)[:300]}"
    if not isinstance(text, str) or not text.strip():
        return "must be text, and not empty."
    try:
        unknown = Words.facts_in(text) - (known := Words.facts_in(source[key]) | {"desk"})
    except ValueError as error:
        return f"is not a valid template: {error}."
    return f"cannot use `{min(unknown)}`. {suggest(min(unknown), known)}" if unknown else None


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
