"""The desk's wording: helpkin's own files, those of its extensions, and the operator's changes to either."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from babel import Locale, UnknownLocaleError

from helpkin.bots.extensions import Extensions
from helpkin.bots.operator_files import files_in, read_toml
from helpkin.bots.template_checks import SourceTemplate
from helpkin.core.agents.mcp_tools import McpCall
from helpkin.core.extensions.function_actions import FunctionKind
from helpkin.core.ports.actions import ExampleAction
from helpkin.core.ports.errors import SetupError
from helpkin.core.ports.wording import SOURCE_LANGUAGE
from helpkin.core.text.spelling import suggest

BUILT_IN = Path(__file__).parent / "templates"
Texts = dict[str, dict[str, str]]
"""Templates by language and key."""


class TemplateFiles:
    """The templates of helpkin and of its extensions. Faulty ones in a desk's own extension raise `SetupError`."""

    def __init__(self, extensions: Extensions) -> None:
        self.built_in: Texts = {}
        self._sources: dict[str, SourceTemplate] = {}
        self._add(_read_folder(BUILT_IN), {}, {McpCall.name: McpCall.examples})
        for extension in extensions:
            texts = _read_folder(extension.folder / "templates") if extension.folder else {}
            for action in extension.function_actions:
                texts[SOURCE_LANGUAGE] = action.templates | texts.get(SOURCE_LANGUAGE, {})
            examples = {kind.name: kind.examples for kind in extension.action_kinds}
            examples |= {action.name: FunctionKind.examples for action in extension.function_actions}
            # A kind of action owns the section of its name, and that name is stored with each action.
            if clash := examples.keys() & {key.partition(".")[0] for key in self._sources}:
                raise SetupError(
                    f"The name `{min(clash)}` is in use by another action or by the wording. Rename your action."
                )
            self._add(texts, extension.example_facts, examples)
            needed = [f"{name}.what" for name in examples]
            needed += [f"{kind.name}.terms" for kind in extension.action_kinds if extension in extensions.own]
            if missing := [key.split(".") for key in needed if key not in self._sources]:
                name, part = missing[0]
                raise SetupError(f"The kind of action `{name}` needs `{part}` under [{name}] in templates/en.toml.")
            if extension in extensions.own:
                # English goes first and alone, since the other languages are checked against it.
                for languages in (texts.keys() & {SOURCE_LANGUAGE}, texts):
                    self._check({f"An extension's wording in `{language}`": texts[language] for language in languages})

    def read(self, folder: Path | None) -> Texts:
        """Return the templates, with the changes in a desk's folder checked and applied."""
        own = _read_folder(folder / "templates") if folder else {}
        self._check({f"{folder}/templates/{language}.toml": texts for language, texts in own.items()})
        return {language: self.built_in.get(language, {}) | own.get(language, {}) for language in self.built_in | own}

    def problem_with(self, key: str, text: object) -> str | None:
        if key not in self._sources:
            return f"is not a template. {_suggest_key(key, self._sources)}"
        return self._sources[key].problem_with(text)

    def _add(self, texts: Texts, facts: Mapping[str, object], examples: Mapping[str, Sequence[ExampleAction]]) -> None:
        for language, added in texts.items():
            self.built_in[language] = self.built_in.get(language, {}) | added
        for key, text in texts.get(SOURCE_LANGUAGE, {}).items():
            # An extension that rewords a template is held to the facts of the original.
            self._sources.setdefault(key, SourceTemplate(key, text, facts, examples.get(key.partition(".")[0], ())))

    def _check(self, texts_by_origin: Mapping[str, Mapping[str, str]]) -> None:
        problems = [
            f"{origin}: `{key}` {problem}"
            for origin, texts in texts_by_origin.items()
            for key, text in texts.items()
            if (problem := self.problem_with(key, text))
        ]
        if problems:
            raise SetupError("\n".join(problems))


@cache
def template_files(extensions: Extensions) -> TemplateFiles:
    """Return the templates, cached because `helpkin test` builds a desk for every scenario."""
    return TemplateFiles(extensions)


def _read_folder(folder: Path) -> Texts:
    texts = {}
    for language, path in files_in(folder, ".toml").items():
        try:
            Locale.parse(language)
        except ValueError, UnknownLocaleError:
            raise SetupError(f"Name {path} after its language, such as en.toml.") from None
        texts[language] = dict(_flatten(read_toml(path)))
    return texts


def _suggest_key(key: str, keys: Collection[str]) -> str:
    """Suggest a key in the same section, or else one of the same name, since a [section] is easily left out."""
    section, _, name = key.rpartition(".")
    same_section = [other for other in keys if other.startswith(f"{section}.")]
    same_name = [other for other in keys if other.endswith(f".{name}")]
    if same_name and not same_section:
        return suggest(key, same_name) if section else f"Did you mean `{'` or `'.join(same_name)}`?"
    hint = suggest(key, same_section or keys)
    return hint if len(hint) < 500 else "Copy its line and its [section] from the built-in en.toml."


def _flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
