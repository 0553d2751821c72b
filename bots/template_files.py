"""The desk's wording: a built-in file for each language, and the operator's changes to it."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC
from functools import cache
from pathlib import Path
from typing import Any

from babel import Locale, UnknownLocaleError

from helpkin.bots.operator_files import files_in, read_toml
from helpkin.bots.sample_facts import ACTION_FACTS, trials
from helpkin.core.ports.errors import SetupError
from helpkin.core.step.wording import SOURCE_LANGUAGE, Templates
from helpkin.core.text.spelling import suggest

BUILT_IN = Path(__file__).parent / "templates"
_ESSENTIAL = {
    "verify.mail": "code",
    "verify.sample_code": "code",
    "survey.mail": "url",
    "menu.portal": "url",
    "guided.article": "text",
    "refund.what": "amount",
}


@cache
def built_in() -> Mapping[str, Mapping[str, str]]:
    files = sorted(BUILT_IN.glob("*.toml"))
    return {path.stem: dict(_flat(read_toml(path, path.read_text(encoding="utf-8")))) for path in files}


def read_templates(folder: Path | None) -> dict[str, dict[str, str]]:
    templates = {language: dict(texts) for language, texts in built_in().items()}
    problems = []
    for language, path in files_in(folder / "templates", ".toml").items() if folder else ():
        try:
            Locale.parse(language)
        except (ValueError, UnknownLocaleError):
            raise SetupError(f"Name {path} after its language, such as en.toml.") from None
        for key, text in _flat(read_toml(path)):
            if problem := problem_with(key, text):
                problems.append(f"{path}: `{key}` {problem}")
            templates.setdefault(language, {})[key] = text
    if problems:
        raise SetupError("\n".join(problems))
    return templates


def problem_with(key: str, text: object) -> str | None:
    source = built_in()[SOURCE_LANGUAGE]
    if key not in source:
        return f"is not a template. {_meant(key, source)}"
    if not isinstance(text, str) or not text.strip():
        return "must be text, and not empty."
    try:
        used = Templates.facts_in(text)
    except ValueError as error:
        return f"is not a valid template: {error}."
    of_an_action = f"{key.partition('.')[0]}.what" in source
    known = {"desk", *(ACTION_FACTS if of_an_action else Templates.facts_in(source[key]))}
    if unknown := used - known:
        return f"cannot use `{min(unknown)}`. {suggest(min(unknown), known)}"
    if single := re.search(rf"(?<!\{{)\{{\s*({'|'.join(known)})\s*\}}", text):
        return f"needs double braces: {{{{ {single[1]} }}}}."
    if key in _ESSENTIAL and _ESSENTIAL[key] not in used:
        return f"is of no use without {{{{ {_ESSENTIAL[key]} }}}}."
    return _failure(key, text, source[key], of_an_action) if "{" in text else None


def _failure(key: str, text: str, original: str, of_an_action: bool) -> str | None:
    """Found by saying it on made-up facts, so that it is not found in a customer's conversation."""
    words = Templates({SOURCE_LANGUAGE: {"new": text, "old": original}}, UTC, "Support")
    may_be_empty = of_an_action and not key.endswith(".what")
    guard = "Put what may be missing inside {% if … %} … {% endif %}."
    for facts in trials(key, original, of_an_action):
        try:
            said = words.say("new", SOURCE_LANGUAGE, facts)
        except Exception as error:  # A template can raise whatever an expression can.
            return f"would fail: {error}. Check the spelling and the filter. {guard}"
        if said.count("None") > text.count("None"):
            return f'would say "None" where a fact is empty. {guard}'
        if re.search(r"<(built-in|bound) method", said):
            return "names a method where it means a value. Write details['items'], not details.items."
        if not (said or may_be_empty) and words.say("old", SOURCE_LANGUAGE, facts):
            return "would sometimes say nothing. Give it an {% else %}."
    return None


def _meant(key: str, source: Mapping[str, str]) -> str:
    """Among those of its section, or else those of its name, whose [section] is easily left behind."""
    section, _, name = key.rpartition(".")
    beside = [other for other in source if other.startswith(f"{section}.")]
    namesakes = [other for other in source if other.endswith(f".{name}")]
    if namesakes and not beside:
        return suggest(key, namesakes) if section else f"Did you mean `{'` or `'.join(namesakes)}`?"
    hint = suggest(key, beside or source)
    return hint if len(hint) < 500 else "Copy its line and its [section] from the built-in en.toml."


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
