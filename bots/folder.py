"""A desk folder: its settings, secrets, agents and wording."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from dotenv import dotenv_values

from helpkin.adapters.local import LOCAL
from helpkin.bots.agent_files import read_agents
from helpkin.bots.extensions import Extensions, built_in_extensions, load_extensions
from helpkin.bots.operator_files import read_text, read_toml, validated
from helpkin.bots.settings import DeskSettings, Settings
from helpkin.bots.template_files import template_files
from helpkin.core.agents.agent import Agent
from helpkin.core.extensions.desk_kind import DeskKind
from helpkin.core.extensions.extension import Extension
from helpkin.core.extensions.samples import SamplePerson
from helpkin.core.matters.cards import mention
from helpkin.core.ports.errors import SetupError
from helpkin.core.ports.knowledge import Example
from helpkin.core.ports.wording import Templates
from helpkin.core.state.cards import Mention
from helpkin.core.state.conversation import FIRST_AGENT
from helpkin.core.state.people import Person
from helpkin.core.state.rules import Rules, StaffRules
from helpkin.core.text.spelling import suggest
from helpkin.storage.database import Database

SETTINGS = "helpkin.toml"
STAFF_MEMBER = Person(platform=LOCAL, id="staff", name="Sam Rivera")
"""Whom one plays as staff in `helpkin demo`, `chat` and `test`."""


@dataclass(frozen=True)
class DeskFolder:
    path: Path | None
    """None for the built-in desk alone."""
    settings: Settings
    environ: Mapping[str, str]
    extensions: Extensions
    sandboxed: bool = False
    """On sample data and in local chat, whatever the settings say."""

    @classmethod
    def from_settings(
        cls, path: Path | None, written: Mapping[str, Any], environ: Mapping[str, str], more: Iterable[Extension] = ()
    ) -> Self:
        """`written` is what helpkin.toml holds. Raises `SetupError`."""
        desk, folder = written.get("desk"), path or Path()
        listed = desk.get("extensions") if isinstance(desk, dict) else None
        # Anything else in its place gets its error when the settings are read.
        names = [name.strip() for name in listed if isinstance(name, str)] if isinstance(listed, list) else []
        extensions = load_extensions(folder, [*names, *more]) if names or more else built_in_extensions()
        settings = validated(extensions.settings_model, written, folder / SETTINGS)
        return cls(path and path.resolve(), settings, environ, extensions)

    @property
    def kind(self) -> type[DeskKind]:
        return self.extensions.kinds[self.settings.desk.kind]

    @property
    def at_work(self) -> list[Extension]:
        return self.extensions.at_work(self.kind.name)

    def kinds_folder(self, name: str) -> Path | None:
        """Return the folder of this name that comes with the kind of desk, if there is one."""
        home = self.at_work[0].folder
        return home / name if home and (home / name).is_dir() else None

    @property
    def records(self) -> str | None:
        return "sample" if self.sandboxed else self.settings.desk.records

    @property
    def database_url(self) -> str:
        return self.secret("DATABASE_URL") or Database.url_of((self.path or Path()) / "helpkin.db")

    @property
    def articles(self) -> Path | None:
        return self.path / "knowledge" if self.path else None

    @property
    def sample_articles(self) -> Path | None:
        return self.kinds_folder("knowledge") if self.records == "sample" else None

    def secret(self, name: str) -> str | None:
        return self.environ.get(name, "").strip() or None

    def required(self, name: str, what: str) -> str:
        if value := self.secret(name):
            return value
        raise SetupError(f"Set {name} in .env or the environment: {what}.")

    @cached_property
    def agents(self) -> dict[str, Agent]:
        return read_agents([one.folder for one in self.at_work if one.folder], self.path)

    @property
    def listed_tools(self) -> set[str]:
        return {tool for agent in self.agents.values() if agent.enabled for tool in agent.tools}

    @property
    def examples(self) -> list[Example]:
        """Those of an agent that is switched off route nowhere, so that its messages do not drift to another."""
        return [
            Example(agent=name if agent.enabled else FIRST_AGENT, intent=intent, text=text)
            for name, agent in self.agents.items()
            for intent, texts in agent.examples.items()
            for text in texts
        ]

    @cached_property
    def templates(self) -> Templates:
        desk = self.settings.desk
        files = template_files(self.extensions)
        templates = Templates(files.read(self.path), desk.timezone, desk.name, files.built_in)
        if not templates.speaks(desk.language):
            raise SetupError(f"The desk has no wording in `{desk.language}`. Add templates/{desk.language}.toml.")
        return templates

    @cached_property
    def rules(self) -> Rules:
        settings = self.settings
        sections: dict[str, Any] = {
            name: getattr(settings, name)
            for name in ("desk", "staff", "hours", "timers", "identity", "survey", "limits")
        }
        sample, drafting = self.records == "sample", {name for name, agent in self.agents.items() if agent.draft}
        sections |= {"sample": sample, "allow_self_approval": sample, "draft_agents": drafting}
        if self.sandboxed:
            sections["staff"] = StaffRules(channel="local:staff")
            return Rules(**sections, members=(mention(STAFF_MEMBER),), help_channels=frozenset({"local:help"}))
        return Rules(
            **sections,
            members=tuple(self._members()),
            help_channels=self._channels("help_channels"),
            private_channels=self._channels("private_channels"),
            agent_channels={name: agent.staff_channel for name, agent in self.agents.items() if agent.staff_channel},
        )

    def _members(self) -> Iterator[Mention]:
        if slack := self.settings.slack:
            yield from (Mention(platform="slack", id=user) for user in slack.staff_users)
            yield from (Mention(platform="slack", id=group, group=True) for group in slack.staff_groups)
        if discord := self.settings.discord:
            yield from (Mention(platform="discord", id=user) for user in discord.staff_users)
            yield from (Mention(platform="discord", id=role, group=True) for role in discord.staff_roles)

    def _channels(self, setting: str) -> frozenset[str]:
        sections = {"slack": self.settings.slack, "discord": self.settings.discord}
        return frozenset(f"{name}:{channel}" for name, one in sections.items() for channel in getattr(one, setting, ()))


def read_folder(path: Path) -> DeskFolder:
    file = path / SETTINGS
    if not file.exists():
        raise SetupError(
            f"There is no {SETTINGS} in {path.resolve()}. Make a desk with `helpkin init DIR`, or name one with --desk."
        )
    return DeskFolder.from_settings(path, read_toml(file), _environment(path))


def sandbox_folder(path: Path, kind: str | None = None) -> DeskFolder:
    """The desk in this folder, or with none, or one of another kind, the built-in desk."""
    folder = read_folder(path) if (path / SETTINGS).exists() else None
    if folder is None or kind not in (None, folder.kind.name):
        folder = built_in_folder(kind, _environment(path))
    settings = folder.settings.model_copy(update=folder.kind.sample.settings(folder.settings))
    return replace(folder, settings=settings, sandboxed=True)


def built_in_folder(kind: str | None, environ: Mapping[str, str]) -> DeskFolder:
    """A built-in kind of desk with its default settings, on sample records."""
    kind, kinds = kind or DeskSettings.model_fields["kind"].default, built_in_extensions().kinds
    if kind not in kinds:
        raise SetupError(f"There is no built-in kind of desk `{kind}`. {suggest(kind, kinds)}")
    records = {"records": "sample"} if built_in_extensions().backends(kind) else {}
    return DeskFolder.from_settings(None, {"desk": {"kind": kind, **records}}, environ)


def as_person(sample: SamplePerson, kind: type[DeskKind]) -> Person:
    """Unless the desk trusts the workspace, the chat does not vouch for their address, and they must prove it."""
    email = sample.email if kind.trusts_workspace else None
    return Person(platform=LOCAL, id=sample.email.partition("@")[0], name=sample.name, email=email)


def _environment(path: Path) -> dict[str, str]:
    """The real environment wins over .env."""
    file = path / ".env"
    written = dotenv_values(stream=io.StringIO(read_text(file)), interpolate=False) if file.is_file() else {}
    return {name: value for name, value in written.items() if value} | {k: v for k, v in os.environ.items() if v}
