"""Agents, as Markdown files. A desk's own file changes the built-in agent of that name, or adds one."""

import re
from pathlib import Path
from typing import Any

import frontmatter
import yaml

from bots.reading import read_text, validated
from core.agents.agent import Agent
from core.ports.errors import SetupError

BUILT_IN = Path(__file__).parent / "desks"
EVERYONE = "_all"
_NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}")


def read_agents(kind: str, folder: Path | None) -> dict[str, Agent]:
    examples = yaml.load((BUILT_IN / kind / "examples.yml").read_bytes(), yaml.CSafeLoader)
    built_in, own = _files(BUILT_IN / kind), _files(folder)
    agents = {}
    for name, path in (built_in | own).items():
        if name == EVERYONE:
            continue
        if not _NAME.fullmatch(name):
            raise SetupError(
                f"Rename {path}: an agent's name is up to 40 letters, digits, - and _, with a letter first."
            )
        fields: dict[str, Any] = {"examples": examples.get(name, {})}
        for file in filter(None, (built_in.get(name), own.get(name))):
            given = _fields(file)
            more = given.get("examples")
            if isinstance(more, dict):
                known = fields["examples"]
                given["examples"] = known | {
                    intent: [*known.get(intent, ()), *_listed(texts)] for intent, texts in more.items()
                }
            fields |= given
        agents[name] = validated(Agent, fields, path)
    return agents


def common_instructions(desk_name: str, folder: Path | None) -> str:
    own = _files(folder).get(EVERYONE)
    built_in = (BUILT_IN / "common.md").read_text(encoding="utf-8")
    return "\n".join([built_in, f"The desk is called {desk_name}.", read_text(own) if own else ""]).strip()


def _files(folder: Path | None) -> dict[str, Path]:
    paths = sorted((folder / "agents").glob("*")) if folder else []
    wanted = (path for path in paths if path.suffix.lower() == ".md" and not path.name.startswith((".", "~")))
    return {path.stem.lower(): path for path in wanted if path.stem.lower() != "readme"}


def _fields(path: Path) -> dict[str, Any]:
    text = read_text(path).strip()
    try:
        metadata, body = frontmatter.parse(text)
    except yaml.YAMLError as error:
        problem = " ".join(str(error).replace('"<unicode string>", ', "").split())
        raise SetupError(
            f"{path}: the front matter is not valid YAML: {problem}. Quote text that holds a colon."
        ) from None
    if not metadata and re.search(r"^\s*---\s*$", text, re.MULTILINE) and re.search(r"^\s*\w+:", text, re.MULTILINE):
        raise SetupError(f"{path}: put the settings at the very top, between two lines of `---`.")
    fields = {str(key).lower(): value for key, value in metadata.items()}
    lists = {key: _listed(fields[key], ",") for key in ("tools", "handoffs", "read_only") if key in fields}
    return fields | lists | ({"instructions": body} if body else {})


def _listed(value: object, separator: str = "\n") -> list[object]:
    if isinstance(value, list):
        return value
    return [part.strip() for part in str(value or "").split(separator) if part.strip()]
