"""Agents, as Markdown files. A desk's own file changes the built-in agent of that name, or adds one."""

import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import frontmatter
import yaml

from helpkin.bots.operator_files import files_in, read_text, validated
from helpkin.core.agents.agent import Agent
from helpkin.core.ports.errors import SetupError
from helpkin.core.state.conversation import FIRST_AGENT
from helpkin.core.text.spelling import suggest

_BUILT_IN = Path(__file__).parent
_COMMON = "_all"
_NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}")
_FIELD = "|".join(Agent.model_fields)
_STRAY_SETTINGS = re.compile(
    rf"\A---\s*\n\s*\w+:|(\A|^[-–—+`]+\w*\s*\n)\s*({_FIELD})\s*[:=]", re.MULTILINE | re.IGNORECASE
)
"""Matches settings outside valid front matter. Read as instructions, `enabled: false` would have no effect."""


def read_agents(extensions: Sequence[Path], folder: Path | None) -> dict[str, Agent]:
    """Read the agents in the extensions' folders, and then the desk's own, whose fields win."""
    examples: dict[str, Any] = {}
    for file in (home / "examples.yml" for home in extensions if (home / "examples.yml").is_file()):
        examples |= yaml.load(file.read_bytes(), yaml.CSafeLoader)
    layers = [_agent_files(home) for home in (*extensions, folder)]
    built_in = [name for layer in layers[:-1] for name in layer]
    if FIRST_AGENT not in built_in:
        layers.insert(0, _agent_files(_BUILT_IN))
    agents, problems = {}, []
    for name in dict.fromkeys(name for layer in layers for name in layer if name != _COMMON):
        try:
            files = [layer[name] for layer in layers if name in layer]
            agents[name] = _merge_agent(name, files, examples.get(name, {}), {*built_in, FIRST_AGENT, _COMMON})
        except SetupError as error:
            problems.append(str(error))
    if problems:
        raise SetupError("\n".join(sorted(problems)))
    return agents


def read_only_tools(folder: Path | None) -> dict[Path, list[str]]:
    """Return the files that still have the former setting `read_only`, with the MCP tools under it."""
    files = {path: _read_fields(path) for name, path in _agent_files(folder).items() if name != _COMMON}
    return {
        path: [tool for tool in map(str, fields["read_only"]) if "__" in tool]
        for path, fields in files.items()
        if "read_only" in fields
    }


def common_instructions(desk_name: str, folders: Iterable[Path | None]) -> str:
    """Return every agent's instructions: the built-in rules, and then `agents/_all.md` of each folder."""
    added = (read_text(file) for folder in folders if (file := _agent_files(folder).get(_COMMON)))
    built_in = _agent_files(_BUILT_IN)[_COMMON].read_text(encoding="utf-8")
    return "\n".join([built_in, f"The desk is called {desk_name}.", *added]).strip()


def _merge_agent(name: str, files: list[Path], examples: dict[str, Any], built_in: Collection[str]) -> Agent:
    """Merge an agent's files. A later file's fields replace an earlier one's, except that examples add up."""
    path = files[-1]
    if not _NAME.fullmatch(name):
        raise SetupError(f"Rename {path}: an agent's name is up to 40 letters, digits, - and _, with a letter first.")
    fields: dict[str, Any] = {}
    for file in files:
        fields |= _read_fields(file)
        # `refuse_read_only` stops the start later, when the servers can be asked what to write instead.
        fields.pop("read_only", None)
        more = fields.pop("examples", {})
        if not isinstance(more, dict):
            more = {str(fields.get("intent", Agent.model_fields["intent"].default)): more}
        examples = examples | {intent: [*examples.get(intent, ()), *_as_list(texts)] for intent, texts in more.items()}
    if "description" not in fields and fields.keys() <= Agent.model_fields.keys():
        raise SetupError(
            f"{path}: a new agent needs a `description`, and no built-in one is called `{name}`. "
            + suggest(name, built_in)
        )
    return validated(Agent, fields | {"examples": examples}, path)


def _agent_files(folder: Path | None) -> dict[str, Path]:
    found = files_in(folder / "agents", ".md") if folder else {}
    return {name: path for name, path in found.items() if name != "readme"}


def _read_fields(path: Path) -> dict[str, Any]:
    # Text copied from a web page has no-break spaces, which YAML does not take for spaces.
    text = read_text(path).replace("\u00a0", " ").strip()
    try:
        metadata, body = frontmatter.parse(text) if text.startswith("---") else ({}, text)
    except (yaml.YAMLError, ValueError) as error:
        problem = " ".join(str(error).replace('"<unicode string>", ', "").split())
        raise SetupError(
            f"{path}: the front matter is not valid YAML: {problem}. "
            "Quote text that holds a colon, and indent with spaces."
        ) from None
    if not metadata and _STRAY_SETTINGS.search(text):
        raise SetupError(f"{path}: put the settings at the very top, as `name: value`, between two lines of `---`.")
    fields = {str(key).lower(): value for key, value in metadata.items()}
    lists = {key: _as_list(fields[key], ",") for key in ("tools", "handoffs", "read_only") if key in fields}
    given = {key: value for key, value in fields.items() if value is not None or key == "effort"}
    return given | lists | ({"instructions": body} if body else {})


def _as_list(value: object, separator: str = "\n") -> list[object]:
    if isinstance(value, list):
        return value
    return [part.strip() for part in str(value or "").split(separator) if part.strip()]
