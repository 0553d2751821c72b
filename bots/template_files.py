"""The desk's wording: helpkin's own files, those of its extensions, and the operator's changes to either."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from babel import Locale, UnknownLocaleError

from helpkin.bots.extensions import Extensions
from helpkin.bots.operator_files import files_in, read_toml
from helpkin.bots.template_checks import Original
from helpkin.core.agents.mcp_tools import McpCall
from helpkin.core.extensions.extension import Extension
from helpkin.core.extensions.function_actions import FunctionKind
from helpkin.core.ports.actions import ExampleAction
from helpkin.core.ports.errors import SetupError
from helpkin.core.ports.wording import SOURCE_LANGUAGE
from helpkin.core.text.spelling import suggest

BUILT_IN = Path(__file__).parent / "templates"
Texts = dict[str, dict[str, str]]
"""By language and key."""


class TemplateFiles:
    """Raises `SetupError` if the wording of an extension that is not built in is faulty."""

    def __init__(self, extensions: Extensions) -> None:
        self.built_in: Texts = {}
        self._originals: dict[str, Original] = {}
        self._add(_read_folder(BUILT_IN), {}, {McpCall.name: McpCall.examples})
        for extension in extensions:
            texts = _read_folder(extension.folder / "templates") if extension.folder else {}
            self._check_names(extension)
            for action in extension.function_actions:
                texts[SOURCE_LANGUAGE] = action.templates | texts.get(SOURCE_LANGUAGE, {})
            examples = {kind.name: kind.examples for kind in extension.action_kinds}
            examples |= {action.name: FunctionKind.examples for action in extension.function_actions}
            self._add(texts, extension.example_facts, examples)
            for name in (name for name in examples if f"{name}.what" not in self._originals):
                raise SetupError(f"The kind of action `{name}` needs `what` under [{name}] in templates/en.toml.")
            if extension in extensions.own:
                # English goes first and alone, since the other languages are checked against it.
                for languages in (texts.keys() & {SOURCE_LANGUAGE}, texts):
                    self._check({f"An extension's wording in `{one}`": texts[one].items() for one in languages})

    def read(self, folder: Path | None) -> Texts:
        """Return the wording with the changes in a desk's folder."""
        own = _read_folder(folder / "templates") if folder else {}
        self._check({f"{folder}/templates/{language}.toml": texts.items() for language, texts in own.items()})
        return {language: self.built_in.get(language, {}) | own.get(language, {}) for language in self.built_in | own}

    def problem_with(self, key: str, text: object) -> str | None:
        if key not in self._originals:
            return f"is not a template. {_meant(key, self._originals)}"
        return self._originals[key].problem_with(text)

    def _add(self, texts: Texts, facts: Mapping[str, object], examples: Mapping[str, Sequence[ExampleAction]]) -> None:
        for language, added in texts.items():
            self.built_in[language] = self.built_in.get(language, {}) | added
        for key, text in texts.get(SOURCE_LANGUAGE, {}).items():
            # An extension that rewords a template is held to the facts of the original.
            self._originals.setdefault(key, Original(key, text, facts, examples.get(key.partition(".")[0], ())))

    def _check_names(self, extension: Extension) -> None:
        """A kind of action has the section of its own name, and that name is stored with each action."""
        taken = {key.partition(".")[0] for key in self._originals}
        names = {*(kind.name for kind in extension.action_kinds), *(one.name for one in extension.function_actions)}
        if clash := names & taken:
            raise SetupError(
                f"The name `{min(clash)}` is in use by another action or by the wording. Rename your action."
            )

    def _check(self, sources: Mapping[str, Iterable[tuple[str, str]]]) -> None:
        found = (
            (source, key, self.problem_with(key, text)) for source, pairs in sources.items() for key, text in pairs
        )
        if problems := [f"{source}: `{key}` {problem}" for source, key, problem in found if problem]:
            raise SetupError("\n".join(problems))


@cache
def template_files(extensions: Extensions) -> TemplateFiles:
    """Read once, since `helpkin test` puts a desk together for every scenario."""
    return TemplateFiles(extensions)


def _read_folder(folder: Path) -> Texts:
    texts = {}
    for language, path in files_in(folder, ".toml").items():
        try:
            Locale.parse(language)
        except (ValueError, UnknownLocaleError):
            raise SetupError(f"Name {path} after its language, such as en.toml.") from None
        texts[language] = dict(_flat(read_toml(path)))
    return texts


def _meant(key: str, source: Collection[str]) -> str:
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
