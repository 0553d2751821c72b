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
EVERYONE = "_all"
_NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}")
_FIELD = "|".join(Agent.model_fields)
_STRAY_SETTINGS = re.compile(
    rf"\A---\s*\n\s*\w+:|(\A|^[-–—+`]+\w*\s*\n)\s*({_FIELD})\s*[:=]", re.MULTILINE | re.IGNORECASE
)
"""Taken for instructions, `enabled: false` would leave the agent at work."""


def read_agents(extensions: Sequence[Path], folder: Path | None) -> dict[str, Agent]:
    """Read the agents in the extensions' folders, and then the desk's own, whose fields win."""
    examples: dict[str, Any] = {}
    for file in (home / "examples.yml" for home in extensions if (home / "examples.yml").is_file()):
        examples |= yaml.load(file.read_bytes(), yaml.CSafeLoader)
    layers = [_files(home) for home in (*extensions, folder)]
    built_in = [name for layer in layers[:-1] for name in layer]
    if FIRST_AGENT not in built_in:
        layers.insert(0, _files(_BUILT_IN))
    agents, problems = {}, []
    for name in dict.fromkeys(name for layer in layers for name in layer if name != EVERYONE):
        try:
            files = [layer[name] for layer in layers if name in layer]
            agents[name] = _agent(name, files, examples.get(name, {}), {*built_in, FIRST_AGENT, EVERYONE})
        except SetupError as error:
            problems.append(str(error))
    if problems:
        raise SetupError("\n".join(sorted(problems)))
    return agents


def read_only_tools(folder: Path | None) -> dict[Path, list[str]]:
    """The files that still have the former setting `read_only`, and the MCP tools under it."""
    files = {path: _fields(path) for name, path in _files(folder).items() if name != EVERYONE}
    return {
        path: [tool for tool in map(str, fields["read_only"]) if "__" in tool]
        for path, fields in files.items()
        if "read_only" in fields
    }


def common_instructions(desk_name: str, folders: Iterable[Path | None]) -> str:
    """What every agent is told: the desk's own rules, and then `agents/_all.md` of each of these folders."""
    added = (read_text(file) for folder in folders if (file := _files(folder).get(EVERYONE)))
    built_in = _files(_BUILT_IN)[EVERYONE].read_text(encoding="utf-8")
    return "\n".join([built_in, f"The desk is called {desk_name}.", *added]).strip()


def _agent(name: str, files: list[Path], examples: dict[str, Any], built_in: Collection[str]) -> Agent:
    """A later file's fields replace an earlier one's, except that examples add up."""
    path = files[-1]
    if not _NAME.fullmatch(name):
        raise SetupError(f"Rename {path}: an agent's name is up to 40 letters, digits, - and _, with a letter first.")
    fields: dict[str, Any] = {}
    for file in files:
        fields |= _fields(file)
        # `refuse_read_only` stops the start later, when the servers can be asked what to write instead.
        fields.pop("read_only", None)
        more = fields.pop("examples", {})
        if not isinstance(more, dict):
            more = {str(fields.get("intent", Agent.model_fields["intent"].default)): more}
        examples = examples | {intent: [*examples.get(intent, ()), *_listed(texts)] for intent, texts in more.items()}
    if "description" not in fields and fields.keys() <= Agent.model_fields.keys():
        raise SetupError(
            f"{path}: a new agent needs a `description`, and no built-in one is called `{name}`. "
            + suggest(name, built_in)
        )
    return validated(Agent, fields | {"examples": examples}, path)


def _files(folder: Path | None) -> dict[str, Path]:
    found = files_in(folder / "agents", ".md") if folder else {}
    return {name: path for name, path in found.items() if name != "readme"}


def _fields(path: Path) -> dict[str, Any]:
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
    lists = {key: _listed(fields[key], ",") for key in ("tools", "handoffs", "read_only") if key in fields}
    given = {key: value for key, value in fields.items() if value is not None or key == "effort"}
    return given | lists | ({"instructions": body} if body else {})


def _listed(value: object, separator: str = "\n") -> list[object]:
    if isinstance(value, list):
        return value
    return [part.strip() for part in str(value or "").split(separator) if part.strip()]
