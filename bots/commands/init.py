"""`helpkin init`: a desk folder to edit."""

import json
import re
import shlex
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from helpkin.adapters.discord.invite import invite_url
from helpkin.bots.folder import DeskFolder, built_in_folder
from helpkin.storage.output_files import NameTakenError, cannot_write, writing

_BOTS = Path(__file__).parents[1]
_STARTER = _BOTS / "starter"
_MANIFEST = _BOTS.parent / "manifest.yml"
_STARTER_TEMPLATES = {
    "helpkin.toml": "helpkin.toml",
    ".env": "env",
    ".gitignore": "gitignore",
    "README.md": "README.md",
    # With no suffix, these are not read as an agent, an article or a template.
    "agents/README": "agents",
    "knowledge/README": "knowledge",
    "templates/README": "templates",
}
_SECRETS = ("ANTHROPIC_API_KEY", "SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "DISCORD_BOT_TOKEN", "SMTP_URL")
_NEXT_STEPS = """
For Slack, create the app with this link:

{link}

For Discord, put the bot's token in .env and take the # off [discord] in helpkin.toml. Doctor prints the invite link.

    cd {folder}
    helpkin demo      # try it on sample data
    helpkin doctor    # see what is still missing
    helpkin run       # go live
"""


def init(folder: Path, kind: str | None) -> None:
    files = dict(_files(built_in_folder(kind, {})))
    written = [name for name, text in files.items() if _create(folder / name, text)]
    kept = [name for name in files if name not in written]
    lines = [f"Wrote in {folder}: {', '.join(written)}."] if written else []
    if kept:
        lines.append(f"Kept as they were: {', '.join(kept)}.")
    if ".gitignore" in kept and ".env" in written:
        lines.append(
            "See that your .gitignore leaves out .env and helpkin.db*, which hold secrets and customers' data."
        )
    lines.append(_NEXT_STEPS.format(link=_slack_link(), folder=shlex.quote(str(folder))))
    sys.stdout.write("\n".join(lines))


def _files(desk: DeskFolder) -> Iterator[tuple[str, str]]:
    """Yield each file's name and text. A kind of desk adds its own parts from its folder `starter/`."""
    jinja = Environment(
        loader=FileSystemLoader(_STARTER), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    home, kind = desk.active_extensions[0].folder, desk.kind.name
    assert home is not None
    # Its lines for [desk] come first, then an empty line, then its own sections.
    desk_settings, _, sections = _read(home / "starter/helpkin.toml").strip().partition("\n\n")
    with_backends = (one for one in desk.extensions if any(its_kind == kind for its_kind, _ in one.backends))
    facts = {
        "kind": kind,
        "desk_settings": desk_settings,
        "sections": sections,
        "readme": "".join(map(_read, home.glob("starter/README.md"))).strip(),
        # An extension's first variable is its key.
        "variables": [*_SECRETS, *(name for one in with_backends for name in list(one.variables)[:1])],
        "meanings": desk.extensions.variables,
        "slack_link": _slack_link(),
        "discord_link": invite_url("APPLICATION_ID"),
    }
    for name, source in _STARTER_TEMPLATES.items():
        yield name, jinja.get_template(f"{source}.jinja").render(facts)
    yield "manifest.yml", _read(_MANIFEST)
    yield "templates/en.toml.example", _merged_toml(_read(one / "templates/en.toml") for one in (_BOTS, home))
    yield from ((f"agents/{path.name}.example", _read(path)) for path in sorted(home.glob("agents/*.md")))
    yield from ((f"scenarios/{path.name}", _read(path)) for path in home.glob("scenarios/basics.*"))


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _merged_toml(texts: Iterable[str]) -> str:
    """Join the files' text, comments and all, with each [section] only once."""
    sections: dict[str, str] = {}
    for text in texts:
        parts = ["", *re.split(r"(?m)^(\[\w+\]\n)", text)]
        for heading, lines in zip(parts[::2], parts[1::2], strict=True):
            sections[heading] = f"{lines.strip()}\n{sections.get(heading, '')}".lstrip()
    return "\n".join(heading + lines for heading, lines in sections.items())


def _slack_link() -> str:
    manifest = json.dumps(yaml.safe_load(_MANIFEST.read_bytes()), separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(manifest, safe='')}"


def _create(path: Path, text: str) -> bool:
    """Write a new file. Return False if something of that name is there already."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with writing(path) as draft:
            draft.touch(0o600 if path.name == ".env" else 0o666)
            draft.write_text(text, encoding="utf-8")
    except NameTakenError:
        return False
    except OSError as error:
        raise cannot_write(path, error.strerror) from None
    return True
