"""The desk's side of a test of a chat adapter."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import datetime

from helpkin.core.ports.errors import RateLimitedError, UndeliverableError
from helpkin.core.state.base import new_id
from helpkin.core.state.cards import Button, Card, Form
from helpkin.core.state.events import Incoming, MessagePosted
from helpkin.core.state.people import Address, Person
from tests.standins.stage import Actor, Shown, Stage, spot, until

INVITATION = Card(text="Stuck? Ask us.", buttons=(Button(label="Get help", id="help::"),))


class Notes:
    """An `Inbox`."""

    def __init__(self) -> None:
        self.events: list[Incoming] = []
        self.forms: dict[str, Form] = {}
        self.connections: list[str] = []
        self.storing: Callable[[Incoming], Awaitable[object]] | None = None
        """Runs before an event is noted."""

    async def receive(self, event: Incoming) -> None:
        if self.storing:
            await self.storing(event)
        self.events.append(event)

    async def form(self, button: str, by: Person) -> Form | None:
        return self.forms.get(button)

    def connected(self, platform: str) -> None:
        self.connections.append(platform)

    def invitation(self) -> Card:
        return INVITATION


class Chat:
    def __init__(self, stage: Stage) -> None:
        self.stage, self.inbox, self.adapter = stage, Notes(), stage.adapter()
        self._listening: asyncio.Task[None] | None = None

    async def start(self) -> None:
        before = len(self.inbox.connections)
        self._listening = asyncio.create_task(self.adapter.listen(self.inbox))
        await until(lambda: self.stage.connected and self.inbox.connections[before:], "the adapter to connect")
        if self.stage.name == "discord":
            # Otherwise the invitation could be the post that a test means to spoil.
            await self.stage.sees(INVITATION.text)

    async def stop(self) -> None:
        try:
            if self._listening:
                self._listening.cancel()
                with suppress(asyncio.CancelledError):
                    await self._listening
        finally:
            self._listening = None
            await self.adapter.close()

    async def restart(self) -> None:
        await self.stop()
        self.adapter = self.stage.adapter()
        await self.start()

    def person(self, actor: Actor) -> Person:
        return Person(platform=self.stage.name, id=self.stage.id_of(actor), name=actor.name)

    def heard[E: Incoming](self, kind: type[E]) -> list[E]:
        return [event for event in self.inbox.events if isinstance(event, kind)]

    async def hears[E: Incoming](self, kind: type[E], count: int = 1) -> E:
        """Wait for the `count`th event of this kind."""
        return (await until(lambda: self.heard(kind)[count - 1 :], f"{kind.__name__} number {count}"))[0]

    async def said(self, at: Address) -> MessagePosted:
        """Wait for the event about the message at this address."""
        return (await until(lambda: [s for s in self.heard(MessagePosted) if spot(s.at) == spot(at)], "the message"))[0]

    async def post(self, to: Address, card: Card) -> Address:
        return await self.adapter.post(new_id("P"), to, card, again=False)

    async def open(self, actor: Actor, near: Address | None = None) -> Address:
        card = Card(text=f"Hello {actor.name}")
        return await self.adapter.open(new_id("P"), self.person(actor), near or self.stage.help, card, again=False)

    async def missed(self, since: datetime, threads: Sequence[Address] = ()) -> list[list[MessagePosted]]:
        return [list(batch) async for batch in self.adapter.missed(since, threads) if batch]

    def shown(self) -> list[Shown]:
        """Without the invitation."""
        return [shown for shown in self.stage.shown() if INVITATION.text not in shown.text]

    def at(self, at: Address) -> Shown:
        [shown] = [shown for shown in self.shown() if spot(shown.at) == spot(at)]
        return shown


async def deliver[T](send: Callable[[bool], Awaitable[T]]) -> T:
    """Call `send(again)` as the outbox would, until it succeeds."""
    again = False
    for _ in range(3):
        try:
            return await send(again)
        except RateLimitedError as limit:
            await asyncio.sleep(limit.seconds)
        except UndeliverableError:
            raise
        except Exception:
            again = True
    return await send(again)
