"""The real desk in one process, with a chat that lives in memory, a scripted model and a clock that the test moves."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import structlog
from pydantic import JsonValue
from structlog.dev import ConsoleRenderer, plain_traceback

from helpkin.adapters.local import HELP, LOCAL, STAFF, LocalChat, Mailbox, Message
from helpkin.bots.folder import SETTINGS, DeskFolder
from helpkin.bots.integrations import Integrations
from helpkin.bots.operator_files import read_toml
from helpkin.bots.wiring import open_desk
from helpkin.core.desk.desk import Desk
from helpkin.core.extensions.extension import Extension
from helpkin.core.matters.cards import mention
from helpkin.core.state.action import Action, Done
from helpkin.core.state.cards import Button
from helpkin.core.state.files import File
from helpkin.core.state.matter import Ticket
from helpkin.core.state.people import Address, Person
from helpkin.core.step.services import DOUBLE_CLICK
from helpkin.storage import reading
from helpkin.storage.database import Database
from helpkin.testing.model import ScriptedModel

MONDAY_NOON = datetime(2027, 3, 1, 12, tzinfo=UTC)
SAM = Person(platform=LOCAL, id="sam", name="Sam", email="sam@example.net")
SUE = Person(platform=LOCAL, id="sue", name="Sue", email="sue@example.net")
_OF_THE_REAL_CHAT = ("slack", "discord", "staff")


@dataclass
class ManualClock:
    moment: datetime = MONDAY_NOON

    def now(self) -> datetime:
        return self.moment


class _NotedWebhooks(list[Mapping[str, JsonValue]]):
    async def perform(self, action_id: str, payload: Mapping[str, JsonValue]) -> Done:
        self.append(payload)
        return Done()


@dataclass
class Chat:
    """The desk's posts in some place, and someone who acts there."""

    harness: Harness
    person: Person
    place: Address
    holds: Callable[[Address], bool]

    @property
    def posts(self) -> list[Message]:
        return [m for m in self.harness.chat.messages if not m.said and not m.only_for and self.holds(m.at)]

    @property
    def text(self) -> str:
        return "\n".join(post.card.plain for post in self.posts)

    @property
    def last(self) -> str:
        return self.posts[-1].card.plain

    @property
    def buttons(self) -> list[str]:
        return [button.label for post in self.posts for button in post.card.buttons]

    @property
    def last_ephemeral(self) -> str:
        """The latest thing that this person alone was told."""
        return [m for m in self.harness.chat.messages if m.only_for and m.only_for.key == self.person.key][
            -1
        ].card.plain

    def by(self, person: Person) -> Chat:
        return Chat(self.harness, person, self.place, self.holds)

    def offering(self, label: str) -> tuple[Message, Button]:
        found = [(p, b) for p in self.posts for b in p.card.buttons if label in (b.label, b.label.partition(" · ")[0])]
        assert found, f"No {label!r} among {self.buttons} in:\n{self.text}"
        return found[-1]

    async def says(self, text: str, *, files: Sequence[File] = (), wait: bool = True, **more: bool) -> Address:
        """Write here, and wait until the desk has answered."""
        self.harness.clock.moment += timedelta(seconds=3)
        at = await self.harness.chat.write(self.person, self.place, text, files=files, **more)
        if wait:
            await self.harness.desk.idle()
        return at

    async def clicks(self, what: str | tuple[Message, Button], *, wait: bool = True, **answers: str | Person) -> None:
        """A label, or a button that was kept from an earlier `offering`. A form that opens gets the answers."""
        post, button = self.offering(what) if isinstance(what, str) else what
        if await self.harness.chat.click(self.person, post.at, button):
            await self.harness.chat.fill(self.person, post.at, button, answers)
        if wait:
            await self.harness.desk.idle()
            await self.harness.wait(seconds=DOUBLE_CLICK.total_seconds())

    async def commands(self, line: str, picked: Person | None = None) -> str:
        await self.harness.chat.command(self.person, self.place, line, picked=picked)
        await self.harness.desk.idle()
        return self.last_ephemeral

    async def verifies(self, email: str) -> str:
        """Give this address, and then type the code that was mailed to it."""
        await self.says(email)
        await self.says(code := self.harness.code)
        return code


class Harness:
    """Use it with `async with`. Sam and Sue are the staff, and nobody may approve their own request.

    It reads the settings, agents, templates and articles in `folder`, and each keyword argument replaces a section of
    those settings. It reads no secret, uses the sample back end, notes calls to webhooks in `webhook_calls`, and has a
    database of its own. Your extension's functions do run.
    """

    desk: Desk

    def __init__(
        self,
        folder: Path | str | None = None,
        *,
        extensions: Sequence[Extension] = (),
        guided: bool = False,
        **sections: Any,
    ) -> None:
        """With `guided`, there is no model, and guided mode answers."""
        self.path, self.extensions = Path(folder) if folder else None, extensions
        self.sections: dict[str, Any] = {"knowledge": {"embeddings": False}} | sections
        self.clock, self.model, self.mailbox = ManualClock(), ScriptedModel(), Mailbox()
        self.chat, self.webhook_calls = LocalChat(self.clock), _NotedWebhooks()
        self.integrations = Integrations(
            {LOCAL: self.chat}, None if guided else self.model, self.mailbox, webhook=self.webhook_calls
        )
        self.rules: dict[str, Any] = {}
        """Changes to what the core is told of people and places."""
        self._running = AsyncExitStack()
        if not structlog.is_configured():
            # By default, a traceback would show every local variable.
            structlog.configure(processors=[ConsoleRenderer(colors=False, exception_formatter=plain_traceback)])

    @cached_property
    def db(self) -> Database:
        return Database.open("sqlite://")

    async def __aenter__(self) -> Self:
        return await self.start()

    async def __aexit__(self, failure: object, *_: object) -> None:
        await self.close()
        assert failure or not self.model.unscripted, f"The model was called with no line left: {self.model.unscripted}"
        assert failure or not self.model.lines, f"The model was never asked for: {list(self.model.lines)}"

    async def close(self) -> None:
        await self._running.aclose()
        await self.integrations.exit_stack.aclose()
        self.db.close()

    async def start(self, **sections: Any) -> Self:
        """Start the desk, or start it again on the same database, with these sections of the settings replaced."""
        await self._running.aclose()
        self.sections |= sections
        folder = self.desk_folder()
        members = tuple(mention(person) for person in (SAM, SUE))
        local = {"members": members, "help_channels": {HELP.channel_key}, "allow_self_approval": False}
        vars(folder)["rules"] = folder.rules.model_copy(update=local | self.rules)
        opening = open_desk(folder, self.db, self.integrations, clock=self.clock)
        self.desk = await self._running.enter_async_context(opening)
        self.chat.connect(self.desk)
        return self

    def desk_folder(self) -> DeskFolder:
        file = self.path and self.path / SETTINGS
        written = read_toml(file) if file and file.exists() else {"desk": {"records": "sample"}}
        written = {name: section for name, section in written.items() if name not in _OF_THE_REAL_CHAT}
        if "records" in written.get("desk", ()):
            written["desk"]["records"] = "sample"
        staff = {"channel": STAFF.channel_key} | self.sections.get("staff", {})
        return DeskFolder.from_settings(self.path, written | self.sections | {"staff": staff}, {}, self.extensions)

    async def wait(self, **span: float) -> None:
        """Let time pass, such as `hours=25`, and the timers run out."""
        self.clock.moment += timedelta(**span)
        await self.desk.tick()
        await self.desk.idle()

    @staticmethod
    def person(name: str, email: str | None = None) -> Person:
        """With `email`, the chat vouches for that address, as Slack does for a full member."""
        return Person(platform=LOCAL, id=name.lower().replace(" ", "-"), name=name, email=email)

    def dm(self, person: Person, *, fresh: bool = False) -> Chat:
        place = self.chat.new_dm(person.id) if fresh else self.chat.dm(person.id)
        return self.view(person, place)

    def view(self, person: Person, place: Address) -> Chat:
        return Chat(self, person, place, lambda at: at.key == place.key)

    async def asks(self, person: Person, text: str, where: Address = HELP, **more: Any) -> Chat:
        """Post in the help channel, and return the thread under that post."""
        root = await self.view(person, where).says(text, **more)
        return self.view(person, root.model_copy(update={"thread": root.message, "message": None}))

    def private_thread(self, person: Person) -> Chat:
        thread = [name for name, owner in self.chat.owners.items() if owner == person.id and name[0] == "T"][-1]
        return self.view(person, next(m.at.place for m in self.chat.messages if m.at.thread == thread))

    def staff(self, person: Person = SAM) -> Chat:
        """The staff channel."""
        return Chat(self, person, STAFF, lambda at: at.channel == STAFF.channel)

    @property
    def public(self) -> str:
        """All that the desk has posted where anyone can read it."""
        return Chat(self, SAM, HELP, lambda at: not at.private and at.channel != STAFF.channel).text

    @property
    def code(self) -> str:
        """The verification code that was mailed last."""
        return str(re.findall(r"\b\d{6}\b", self.mailbox.letters[-1].body)[0])

    @property
    def actions(self) -> list[Action]:
        return list(reading.all_actions(self.db))

    @property
    def tickets(self) -> list[Ticket]:
        return list(reading.all_tickets(self.db))
