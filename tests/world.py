"""The harness as helpkin's own tests use it: with their people, and the openings that many share."""

import shutil
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from helpkin.adapters.local import LOCAL, LocalChat
from helpkin.bots.integrations import Integrations
from helpkin.core.state.people import Address, Person
from helpkin.storage.database import Database
from helpkin.testing import Harness
from helpkin.testing.harness import Chat
from tests.script import Script, hand_off, refund

JANE = Person(platform=LOCAL, id="jane", name="Jane")
OMAR = Person(platform=LOCAL, id="omar", name="Omar")
MEMBER = Person(platform=LOCAL, id="jdoe", name="Jane Doe", email="jane@example.com")
"""Known by her profile."""
LEE = Person(platform=LOCAL, id="lee", name="Lee", email="lee@example.com")
KIM = Person(platform=LOCAL, id="kim", name="Kim", email="kim@example.com")
SMALL, LARGE = ("INV-1002", "49.99"), ("INV-1003", "240.00")
LOUNGE = Address(platform=LOCAL, channel="lounge")


@cache
def _empty_database() -> tuple[TemporaryDirectory, Path]:
    """Migrated once, and copied for each test."""
    folder = TemporaryDirectory()
    Database.open(Database.url_of(path := Path(folder.name) / "empty.db")).close()
    return folder, path


class World(Harness):
    """Its database is in its folder, where commands find it too."""

    def __init__(self, folder: Path, *, rooted: bool = True) -> None:
        super().__init__(folder, desk={"records": "sample"})
        self.model, self.chat = Script(), LocalChat(self.clock, rooted=rooted)
        self.integrations = Integrations(platforms={LOCAL: self.chat}, model=self.model, mailer=self.mailbox)
        shutil.copy(_empty_database()[1], folder / "helpkin.db")
        self.db = Database.open(Database.url_of(folder / "helpkin.db"))

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def write(self, name: str, text: str) -> None:
        """A file in the desk's folder, which the next start reads."""
        (self.path / name).parent.mkdir(exist_ok=True)
        (self.path / name).write_text(text, encoding="utf-8")

    # Openings that many tests share

    async def refund_asked(self, reference: str = "INV-1002", amount: str = "49.99", **more: Any) -> Chat:
        self.model.will(hand_off("billing"), refund(reference, amount, **more))
        chat = self.dm(MEMBER, fresh=True)
        await chat.says("I'd like my money back")
        return chat

    async def answered(self, reply: str = "Clear the cache.", person: Person = JANE) -> Chat:
        self.model.will(hand_off("technical"), reply)
        return await self.asks(person, "The dashboard is blank")

    async def escalated(self, person: Person = JANE) -> Chat:
        return await self.asks(person, "I want to talk to a human")

    def refunds(self, status: str = "done") -> list[tuple[str, str]]:
        wanted = (action for action in self.actions if (action.kind, action.status) == ("refund", status))
        return sorted((action.reference, str(action.amount.amount)) for action in wanted)

    def stored(self, words: str) -> bool:
        return any(words.encode() in file.read_bytes() for file in self.path.glob("helpkin.db*"))
