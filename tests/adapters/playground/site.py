"""The playground in front of a desk that only takes notes."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from helpkin.adapters.local import LocalChat, Mailbox
from helpkin.adapters.playground.scene import Mode, Role, Scene
from helpkin.adapters.playground.server import Playground
from helpkin.core.state.base import new_id
from helpkin.core.state.cards import Card
from helpkin.core.state.journal import TurnSummary
from helpkin.core.state.people import Address, Person
from tests.adapters.playground.desk import JANE, SAM, Notes

OMAR = Person(platform="local", id="omar", name="Omar")


class Site:
    url: str

    def __init__(self) -> None:
        self.chat, self.desk = LocalChat(), Notes()
        self.mailbox = Mailbox(self.chat.pulse)
        self.chat.connect(self.desk)
        self.mode: Mode = "guided"
        self.turns: list[TurnSummary] = []
        roles = (Role(JANE, "Has two invoices.", "jane@example.com", ("I was charged twice",)), Role(OMAR))
        self.playground = Playground(self.chat, self.mailbox, Scene("A shop", roles, (SAM,), self._mode, self._turns))

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[Site]:
        async with self.playground.serving() as self.url:
            yield self

    async def post(self, card: Card, to: Address | None = None) -> Address:
        return await self.chat.post(new_id("P"), to or self.chat.dm(JANE.id), card, again=False)

    async def _mode(self) -> Mode:
        return self.mode

    async def _turns(self) -> dict[str, Sequence[TurnSummary]]:
        return {message.at.channel: self.turns for message in self.chat.messages}
