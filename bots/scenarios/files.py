"""Reading scenario files. A fault is reported with its line, and fails only its own scenario."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from helpkin.bots.operator_files import models_in, read_text
from helpkin.bots.scenarios.scenario import Names, Scenario
from helpkin.core.ports.errors import SetupError
from helpkin.core.text.spelling import suggest

_SUFFIXES = (".yml", ".yaml")
_TYPE_PROBLEMS = {
    "tuple_type": "must be a list, with `- ` before each item",
    "model_type": "must be lines of `key: value`",
    "dict_type": "must be lines of `key: value`",
    "string_type": "must be one text. Put it in quotes if it holds a colon or begins with a bracket",
    "string_too_short": "is empty",
    "too_short": "is empty",
    "missing": "is missing",
}


@dataclass(frozen=True)
class ParsedScenario:
    """A valid scenario, with its YAML node for finding line numbers."""

    path: Path
    scenario: Scenario
    node: yaml.Node

    def line(self, *place: str | int) -> int:
        return _line_of(self.node, place)


@dataclass(frozen=True)
class MalformedScenario:
    """A scenario that could not be read. Each fault is a line number and a message."""

    path: Path
    name: str
    faults: Sequence[tuple[int, str]]


class _Loader(yaml.BaseLoader):
    """Keeps every value as text, so that `no` is a word and 49.90 never a float."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        for number, (key, _) in enumerate(node.value):
            if any(earlier.value == key.value for earlier, _ in node.value[:number]):
                raise yaml.MarkedYAMLError(None, None, f"`{key.value}` is given twice. Use one list", key.start_mark)
        return super().construct_mapping(node, deep)

    def construct_scalar(self, node: Any) -> str:
        end = node.end_mark
        if node.style is None and re.match(r" +#\S", end.buffer[end.pointer : end.pointer + 80]):
            raise yaml.MarkedYAMLError(None, None, "all from the # on would be lost. Put the text in quotes", end)
        return str(super().construct_scalar(node))


def find_scenario_files(paths: Sequence[Path]) -> list[Path]:
    found: list[Path] = []
    for path in paths:
        if not path.exists():
            raise SetupError(f"There is no file or folder {path}.")
        listed = (one for one in sorted(path.rglob("[!.~]*")) if one.suffix.lower() in _SUFFIXES and not one.is_dir())
        found += listed if path.is_dir() else [path]
    return list({path.resolve(): path for path in found}.values())


def read_scenarios(path: Path, model: type[Scenario], names: Names) -> Iterator[ParsedScenario | MalformedScenario]:
    try:
        text = read_text(path)
    except SetupError as error:
        yield MalformedScenario(path, path.stem, [(1, str(error))])
        return
    above = 0
    for document in re.split(r"(?m)^(?=---(?:\s|$))", text):
        # Each is parsed alone, behind blank lines that keep its place in the file.
        if found := _parse_document(path, "\n" * above + document, above + 1, model, names):
            yield found
        above += document.count("\n")


def _parse_document(
    path: Path, text: str, line: int, model: type[Scenario], names: Names
) -> ParsedScenario | MalformedScenario | None:

    def malformed(at: int, problem: str) -> MalformedScenario:
        return MalformedScenario(path, path.stem, [(at, problem)])

    try:
        loader = _Loader(text)
        node = loader.get_single_node()
        data = loader.construct_document(node) if node else None
    except yaml.MarkedYAMLError as error:
        problem = f"{' '.join(filter(None, [error.context, error.problem]))}."
        if type(error) is not yaml.MarkedYAMLError:  # Those of `_Loader` give their own fix.
            problem += " Check the indentation, and quote text that holds a colon."
        return malformed(error.problem_mark.line + 1 if error.problem_mark else line, problem)
    except yaml.reader.ReaderError as error:
        return malformed(text.count("\n", 0, error.position) + 1, "remove the control character.")
    except RecursionError:
        return malformed(line, "it is nested too deeply.")
    if not node or not data:
        return None
    if not isinstance(data, dict):
        return malformed(_line_of(node, ()), "a scenario has `name` and `steps`. Part them by `---`.")
    try:
        return ParsedScenario(path, model.model_validate(data, context=_with_own_records(model, names, data)), node)
    except ValidationError as invalid:
        return MalformedScenario(path, str(data.get("name") or path.stem), _faults(model, invalid, node))


def _with_own_records(model: type[Scenario], names: Names, data: dict[str, Any]) -> Names:
    """Add the scenario's own records to the names that it may use. If one is faulty, allow any record."""
    try:
        shape: Any = model.model_fields["records"].annotation
        records = TypeAdapter(shape).validate_python(data.get("records", ()))
    except ValidationError:
        return {category: known for category, known in names.items() if category != "record"}
    return {**names, "record": names["record"] | {record.id for record in records}} if "record" in names else names


def _faults(model: type[Scenario], invalid: ValidationError, node: yaml.Node) -> list[tuple[int, str]]:
    errors = invalid.errors()
    # A list counts as empty when its items are faulty, and a misspelt key also as missing.
    inner = {error["loc"][:depth] for error in errors for depth in range(len(error["loc"]))}
    misspelt = {error["loc"][:-1] for error in errors if error["type"] == "extra_forbidden"}
    errors = [e for e in errors if e["loc"] not in inner and not (e["type"] == "missing" and e["loc"][:-1] in misspelt)]
    return sorted({(_line_of(node, error["loc"]), _problem(model, error)) for error in errors})


def _problem(model: type[BaseModel] | None, error: ErrorDetails) -> str:
    key, siblings = "scenario", {}
    for part in error["loc"]:
        if isinstance(part, str) and model:
            key, siblings = part, {field.alias or name: field for name, field in model.model_fields.items()}
            model = next(models_in(siblings[key].annotation), None) if key in siblings else None
    if error["type"] == "extra_forbidden":
        return f"`{key}` does not belong here. {suggest(key, siblings)}"
    if error["type"] in _TYPE_PROBLEMS:
        return f"`{key}` {_TYPE_PROBLEMS[error['type']]}."
    message = error["msg"].removeprefix("Value error, ")
    return f"`{key}`: {message}{'' if message.endswith(('.', '?')) else '.'}"


def _line_of(node: yaml.Node, place: Sequence[str | int]) -> int:
    """Return the line of the deepest part of `place` that the file has."""
    mark = node.start_mark
    for part in place:
        if isinstance(node, yaml.SequenceNode) and isinstance(part, int) and part < len(node.value):
            node = node.value[part]
            mark = node.start_mark
        elif isinstance(node, yaml.MappingNode):
            found = ((key.start_mark, value) for key, value in node.value if key.value == part)
            mark, node = next(found, (mark, node))
    return int(mark.line) + 1
