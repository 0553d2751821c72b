"""A desk folder: its settings, secrets, agents and wording."""

import io
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

from helpkin.bots.agent_files import BUILT_IN, read_agents
from helpkin.bots.operator_files import read_text, read_toml, validated
from helpkin.bots.settings import Settings
from helpkin.bots.template_files import built_in, read_templates
from helpkin.core.agents.agent import Agent
from helpkin.core.it.rules import Resource
from helpkin.core.ports.errors import SetupError
from helpkin.core.ports.knowledge import Example
from helpkin.core.state.cards import Mention
from helpkin.core.state.conversation import FIRST_AGENT
from helpkin.core.state.rules import Rules, StaffRules
from helpkin.core.step.wording import Templates
from helpkin.storage.database import Database

SETTINGS = "helpkin.toml"
_LOCAL_STAFF = Mention(platform="local", id="staff")
_SAMPLE_RESOURCES = {"Figma": Resource(), "GitHub": Resource()}


@dataclass(frozen=True)
class DeskFolder:
    path: Path | None
    """None for the built-in desk alone."""
    settings: Settings
    environ: Mapping[str, str]
    sandboxed: bool = False
    """On sample data and in local chat, whatever the settings say."""

    @property
    def kind(self) -> str:
        return self.settings.desk.kind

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
        return BUILT_IN / self.kind / "knowledge" if self.records == "sample" else None

    def secret(self, name: str) -> str | None:
        return self.environ.get(name, "").strip() or None

    def required(self, name: str, what: str) -> str:
        if value := self.secret(name):
            return value
        raise SetupError(f"Set {name} in .env or the environment: {what}.")

    @cached_property
    def agents(self) -> dict[str, Agent]:
        return read_agents(self.kind, self.path)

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
        words = Templates(read_templates(self.path), desk.timezone, desk.name, built_in())
        if not words.speaks(desk.language):
            raise SetupError(f"The desk has no wording in `{desk.language}`. Add templates/{desk.language}.toml.")
        return words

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
            return Rules(**sections, members=(_LOCAL_STAFF,), help_channels=frozenset({"local:help"}))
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
    return DeskFolder(path.resolve(), validated(Settings, read_toml(file), file), _environment(path))


def sandbox_folder(path: Path, kind: str | None = None) -> DeskFolder:
    """The desk in this folder, or with none, or one of another kind, the built-in desk."""
    folder = read_folder(path) if (path / SETTINGS).exists() else None
    if folder is None or kind not in (None, folder.kind):
        desk = {"kind": "it"} if kind == "it" else {"records": "sample"}
        folder = DeskFolder(None, Settings.model_validate({"desk": desk}), _environment(path))
    resources = dict.fromkeys(folder.settings.resources, Resource()) or _SAMPLE_RESOURCES
    return replace(folder, settings=folder.settings.model_copy(update={"resources": resources}), sandboxed=True)


def _environment(path: Path) -> dict[str, str]:
    """The real environment wins over .env."""
    file = path / ".env"
    written = dotenv_values(stream=io.StringIO(read_text(file)), interpolate=False) if file.is_file() else {}
    return {name: value for name, value in written.items() if value} | {k: v for k, v in os.environ.items() if v}
