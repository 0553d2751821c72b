"""A desk folder: its settings, secrets, agents and wording."""

import io
import os
from collections.abc import Iterator, Mapping, Sequence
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
from helpkin.core.state.rules import Rules, Section, StaffRules
from helpkin.core.text.spelling import suggest
from helpkin.storage.database import Database

SETTINGS = "helpkin.toml"
STAFF_MEMBER = Person(platform=LOCAL, id="staff", name="Sam Rivera")
"""The staff member in `helpkin demo`, `chat` and `test`."""


@dataclass(frozen=True)
class DeskFolder:
    """A desk's settings, environment and extensions, and what follows from them."""

    path: Path | None
    """None for a built-in desk, which has no folder."""
    settings: Settings
    environ: Mapping[str, str]
    extensions: Extensions
    sandboxed: bool = False
    """The desk runs on sample data and in local chat, whatever the settings say."""

    @classmethod
    def from_settings(
        cls, path: Path | None, written: Mapping[str, Any], environ: Mapping[str, str], more: Sequence[Extension] = ()
    ) -> Self:
        """Validate `written`, the contents of helpkin.toml, and load its extensions and `more`. Raises `SetupError`."""
        desk, folder = written.get("desk"), path or Path()
        listed = desk.get("extensions") if isinstance(desk, dict) else None
        # A value of the wrong type is reported below, when the settings are validated.
        names = [name.strip() for name in listed if isinstance(name, str)] if isinstance(listed, list) else []
        extensions = load_extensions(folder, [*names, *more]) if names or more else built_in_extensions()
        settings = validated(extensions.settings_model, written, folder / SETTINGS)
        return cls(path and path.resolve(), settings, environ, extensions)

    @property
    def kind(self) -> type[DeskKind]:
        return self.extensions.kinds[self.settings.desk.kind]

    @property
    def active_extensions(self) -> list[Extension]:
        """The extensions that give the desk its agents, tools and actions, that of its kind first."""
        return self.extensions.active_for(self.kind.name)

    def kind_subfolder(self, name: str) -> Path | None:
        """Return the subfolder of this name in the extension of the desk's kind, if there is one."""
        home = self.active_extensions[0].folder
        return home / name if home and (home / name).is_dir() else None

    @property
    def platforms(self) -> dict[str, Section]:
        """The settings of each chat platform that the desk uses, by name."""
        return {name: section for name in ("slack", "discord") if (section := getattr(self.settings, name))}

    @property
    def records(self) -> str | None:
        """The name of the back end, or None for a kind of desk that has none."""
        return "sample" if self.sandboxed else self.settings.desk.records

    @property
    def database_url(self) -> str:
        return self.secret("DATABASE_URL") or Database.url_of((self.path or Path()) / "helpkin.db")

    @property
    def articles(self) -> Path | None:
        return self.path / "knowledge" if self.path else None

    @property
    def sample_articles(self) -> Path | None:
        return self.kind_subfolder("knowledge") if self.records == "sample" else None

    def with_settings(self, **sections: object) -> Self:
        """Return a copy with these sections of the settings replaced."""
        return replace(self, settings=self.settings.model_copy(update=sections))

    def without_embeddings(self) -> Self:
        return self.with_settings(knowledge=self.settings.knowledge.model_copy(update={"embeddings": False}))

    def secret(self, name: str) -> str | None:
        return self.environ.get(name, "").strip() or None

    @cached_property
    def agents(self) -> dict[str, Agent]:
        return read_agents([one.folder for one in self.active_extensions if one.folder], self.path)

    @property
    def listed_tools(self) -> set[str]:
        return {tool for agent in self.agents.values() if agent.enabled for tool in agent.tools}

    @property
    def examples(self) -> list[Example]:
        """The router's examples. A disabled agent's go to triage, so that its messages do not drift to another."""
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
        if not templates.has_language(desk.language):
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
            members=tuple(self._staff()),
            help_channels=self._channels("help_channels"),
            private_channels=self._channels("private_channels"),
            agent_channels={name: agent.staff_channel for name, agent in self.agents.items() if agent.staff_channel},
        )

    def _staff(self) -> Iterator[Mention]:
        if slack := self.settings.slack:
            yield from (Mention(platform="slack", id=user) for user in slack.staff_users)
            yield from (Mention(platform="slack", id=group, group=True) for group in slack.staff_groups)
        if discord := self.settings.discord:
            yield from (Mention(platform="discord", id=user) for user in discord.staff_users)
            yield from (Mention(platform="discord", id=role, group=True) for role in discord.staff_roles)

    def _channels(self, setting: str) -> frozenset[str]:
        return frozenset(
            f"{name}:{channel}" for name, section in self.platforms.items() for channel in getattr(section, setting, ())
        )


def read_folder(path: Path) -> DeskFolder:
    file = path / SETTINGS
    if not file.exists():
        raise SetupError(
            f"There is no {SETTINGS} in {path.resolve()}. Make a desk with `helpkin init DIR`, or name one with --desk."
        )
    return DeskFolder.from_settings(path, read_toml(file), _environment(path))


def sandbox_folder(path: Path, kind: str | None = None) -> DeskFolder:
    """Return the desk in this folder as a sandbox. If there is none, or its kind differs, use a built-in desk."""
    folder = read_folder(path) if (path / SETTINGS).exists() else None
    if folder is None or kind not in (None, folder.kind.name):
        folder = built_in_folder(kind, _environment(path))
    return replace(folder.with_settings(**folder.kind.sample.settings(folder.settings)), sandboxed=True)


def built_in_folder(kind: str | None, environ: Mapping[str, str]) -> DeskFolder:
    """Return a built-in kind of desk with its default settings, on sample records."""
    kind, kinds = kind or DeskSettings.model_fields["kind"].default, built_in_extensions().kinds
    if kind not in kinds:
        raise SetupError(f"There is no built-in kind of desk `{kind}`. {suggest(kind, kinds)}")
    records = {"records": "sample"} if built_in_extensions().backends(kind) else {}
    return DeskFolder.from_settings(None, {"desk": {"kind": kind, **records}}, environ)


def as_person(sample: SamplePerson, kind: type[DeskKind]) -> Person:
    """Return a sample person as a local chat user, who must prove their address unless the workspace is trusted."""
    email = sample.email if kind.trusts_workspace else None
    return Person(platform=LOCAL, id=sample.email.partition("@")[0], name=sample.name, email=email)


def _environment(path: Path) -> dict[str, str]:
    """Return the variables in .env and the process's own, which win."""
    file = path / ".env"
    written = dotenv_values(stream=io.StringIO(read_text(file)), interpolate=False) if file.is_file() else {}
    return {name: value for name, value in written.items() if value} | {k: v for k, v in os.environ.items() if v}
