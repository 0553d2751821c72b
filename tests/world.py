"""The real desk in one process, with local chat, a scripted model and a clock that tests move."""

import re
import shutil
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from helpkin.adapters.local import HELP, LOCAL, STAFF, LocalChat, Mailbox, Message
from helpkin.bots.folder import DeskFolder
from helpkin.bots.integrations import Integrations
from helpkin.bots.wiring import open_desk
from helpkin.core.desk.desk import Desk
from helpkin.core.state.action import Action
from helpkin.core.state.cards import Button, Mention
from helpkin.core.state.files import File
from helpkin.core.state.matter import Ticket
from helpkin.core.state.people import Address, Person
from helpkin.core.step.services import DOUBLE_CLICK
from helpkin.storage import reading
from helpkin.storage.database import Database
from tests.script import Script, hand_off, refund

JANE = Person(platform=LOCAL, id="jane", name="Jane")
OMAR = Person(platform=LOCAL, id="omar", name="Omar")
MEMBER = Person(platform=LOCAL, id="jdoe", name="Jane Doe", email="jane@example.com")
"""Known by her profile."""
SAM = Person(platform=LOCAL, id="sam", name="Sam", email="sam@example.net")
SUE = Person(platform=LOCAL, id="sue", name="Sue", email="sue@example.net")
LEE = Person(platform=LOCAL, id="lee", name="Lee", email="lee@example.com")
KIM = Person(platform=LOCAL, id="kim", name="Kim", email="kim@example.com")
SMALL, LARGE = ("INV-1002", "49.99"), ("INV-1003", "240.00")
LOUNGE = Address(platform=LOCAL, channel="lounge")
MONDAY_NOON = datetime(2027, 3, 1, 12, tzinfo=UTC)


class FakeClock:
    def __init__(self) -> None:
        self.moment = MONDAY_NOON

    def now(self) -> datetime:
        return self.moment


@cache
def _empty_database() -> tuple[TemporaryDirectory, Path]:
    """Migrated once, and copied for each test."""
    folder = TemporaryDirectory()
    Database.open(Database.url_of(path := Path(folder.name) / "empty.db")).close()
    return folder, path


@dataclass
class View:
    """The desk's posts in some place, and someone who acts there."""

    world: "World"
    person: Person
    place: Address
    holds: Callable[[Address], bool]

    @property
    def posts(self) -> list[Message]:
        return [m for m in self.world.chat.messages if not m.said and not m.only_for and self.holds(m.at)]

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
        return [m for m in self.world.chat.messages if m.only_for and m.only_for.key == self.person.key][-1].card.plain

    def by(self, person: Person) -> "View":
        return View(self.world, person, self.place, self.holds)

    def offering(self, label: str) -> tuple[Message, Button]:
        found = [(p, b) for p in self.posts for b in p.card.buttons if label in (b.label, b.label.partition(" · ")[0])]
        assert found, f"No {label!r} among {self.buttons} in:\n{self.text}"
        return found[-1]

    async def says(self, text: str, *, files: Sequence[File] = (), wait: bool = True, **more: bool) -> Address:
        self.world.clock.moment += timedelta(seconds=3)
        at = await self.world.chat.write(self.person, self.place, text, files=files, **more)
        if wait:
            await self.world.desk.idle()
        return at

    async def clicks(self, what: str | tuple[Message, Button], *, wait: bool = True, **answers: str | Person) -> None:
        """A label, or a button that was kept from an earlier `offering`. A form that opens gets the answers."""
        post, button = self.offering(what) if isinstance(what, str) else what
        if await self.world.chat.click(self.person, post.at, button):
            await self.world.chat.fill(self.person, post.at, button, answers)
        if wait:
            await self.world.desk.idle()
            await self.world.wait(seconds=DOUBLE_CLICK.total_seconds())

    async def commands(self, line: str, picked: Person | None = None) -> str:
        await self.world.chat.command(self.person, self.place, line, picked=picked)
        await self.world.desk.idle()
        return self.last_ephemeral

    async def verifies(self, email: str = "jane@example.com") -> str:
        await self.says(email)
        await self.says(code := self.world.code)
        return code


class World:
    """Sam and Sue are the staff. Settings are given by section, and nobody may approve their own request."""

    desk: Desk

    def __init__(self, folder: Path, *, rooted: bool = True) -> None:
        self.path, self.clock, self.model, self.mailbox = folder, FakeClock(), Script(), Mailbox()
        self.chat = LocalChat(self.clock, rooted=rooted)
        self.integrations = Integrations(platforms={LOCAL: self.chat}, model=self.model, mailer=self.mailbox)
        self.sections: dict[str, Any] = {"desk": {"records": "sample"}, "knowledge": {"embeddings": False}}
        self.rules: dict[str, Any] = {}
        """Changes to the core's rules."""
        shutil.copy(_empty_database()[1], folder / "helpkin.db")
        self.db = Database.open(Database.url_of(folder / "helpkin.db"))
        self._running = AsyncExitStack()

    async def __aenter__(self) -> Self:
        return await self.start()

    async def __aexit__(self, *_: object) -> None:
        await self._running.aclose()
        self.db.close()

    async def start(self, **sections: Any) -> Self:
        """Also a restart."""
        await self._running.aclose()
        self.sections |= sections
        settings = self.sections | {"staff": {"channel": STAFF.channel_key} | self.sections.get("staff", {})}
        folder = DeskFolder.from_settings(self.path, settings, {})
        members = tuple(Mention(platform=LOCAL, id=person.id) for person in (SAM, SUE))
        local = {"members": members, "help_channels": {HELP.channel_key}, "allow_self_approval": False}
        vars(folder)["rules"] = folder.rules.model_copy(update=local | self.rules)
        self.desk = await self._running.enter_async_context(
            open_desk(folder, self.db, self.integrations, clock=self.clock)
        )
        self.chat.connect(self.desk)
        return self

    async def wait(self, **span: float) -> None:
        self.clock.moment += timedelta(**span)
        await self.desk.tick()
        await self.desk.idle()

    def write(self, name: str, text: str) -> None:
        """A file in the desk's folder, which the next start reads."""
        (self.path / name).parent.mkdir(exist_ok=True)
        (self.path / name).write_text(text, encoding="utf-8")

    # Places

    def dm(self, person: Person, *, fresh: bool = False) -> View:
        place = self.chat.new_dm(person.id) if fresh else self.chat.dm(person.id)
        return self.view(person, place)

    def view(self, person: Person, place: Address) -> View:
        return View(self, person, place, lambda at: at.key == place.key)

    async def asks(self, person: Person, text: str, where: Address = HELP, **more: bool) -> View:
        """The thread under a new post in a channel."""
        root = await self.view(person, where).says(text, **more)
        return self.view(person, root.model_copy(update={"thread": root.message, "message": None}))

    def private_thread(self, person: Person) -> View:
        thread = [name for name, owner in self.chat.owners.items() if owner == person.id and name[0] == "T"][-1]
        return self.view(person, next(m.at.place for m in self.chat.messages if m.at.thread == thread))

    def staff(self, person: Person = SAM) -> View:
        return View(self, person, STAFF, lambda at: at.channel == STAFF.channel)

    @property
    def public(self) -> str:
        return View(self, JANE, HELP, lambda at: not at.private and at.channel != STAFF.channel).text

    # Openings that many tests share

    async def refund_asked(self, reference: str = "INV-1002", amount: str = "49.99", **more: Any) -> View:
        self.model.will(hand_off("billing"), refund(reference, amount, **more))
        chat = self.dm(MEMBER, fresh=True)
        await chat.says("I'd like my money back")
        return chat

    async def answered(self, reply: str = "Clear the cache.", person: Person = JANE) -> View:
        self.model.will(hand_off("technical"), reply)
        return await self.asks(person, "The dashboard is blank")

    async def escalated(self, person: Person = JANE) -> View:
        return await self.asks(person, "I want to talk to a human")

    # Records

    @property
    def code(self) -> str:
        return re.findall(r"\b\d{6}\b", self.mailbox.letters[-1].body)[0]

    @property
    def actions(self) -> list[Action]:
        return list(reading.all_actions(self.db))

    @property
    def tickets(self) -> list[Ticket]:
        return list(reading.all_tickets(self.db))

    def refunds(self, status: str = "done") -> list[tuple[str, str]]:
        wanted = (action for action in self.actions if (action.kind, action.status) == ("refund", status))
        return sorted((action.reference, str(action.amount.amount)) for action in wanted)

    def stored(self, words: str) -> bool:
        return any(words.encode() in file.read_bytes() for file in self.path.glob("helpkin.db*"))
