"""helpkin as it ships, on a SQLite file, with the local chat in place of Slack."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from benchmarks.compare.backend import AccessWebhook
from benchmarks.compare.desks import folder_of
from benchmarks.compare.guests import Guest, Shown
from benchmarks.compare.site import Site
from helpkin.adapters.local import LOCAL, LocalChat, Message
from helpkin.bots.folder import STAFF_MEMBER
from helpkin.bots.integrations import Integrations, add_claude
from helpkin.bots.wiring import open_desk
from helpkin.core.desk.desk import Desk
from helpkin.core.state.cards import Card
from helpkin.core.state.people import Address, Person


class Chat(LocalChat):
    """Hands each post to the guest whom it concerns."""

    def __init__(self) -> None:
        super().__init__()
        self.guests: dict[str, Guest] = {}
        """By their id, and by the id of each staff card about them."""
        self._by_id: dict[str | None, Message] = {}

    def find(self, message_id: str | None) -> Message | None:
        """Without a search through every message, which would count as the desk's own time."""
        self._by_id |= {message.at.message: message for message in self.messages[len(self._by_id) :]}
        return self._by_id.get(message_id)

    async def post(self, key: str, to: Address, card: Card, *, again: bool) -> Address:
        at, text = await super().post(key, to, card, again=again), card.plain
        owner = self.owner(at)
        guest = self.guests[owner or at.thread or re.findall(r"CUS-\d+", text)[0]]
        if not owner:
            self.guests[at.message or ""] = guest
        guest.show(Shown(text, tuple(button.label for button in card.buttons), not owner, at))
        return at


class Helpkin:
    def __init__(self, desk: Desk, chat: Chat) -> None:
        self._desk, self._chat = desk, chat

    async def say(self, guest: Guest, text: str) -> None:
        self._chat.guests[guest.account.id] = guest
        await self._chat.write(_person(guest), self._chat.dm(guest.account.id), text)

    async def press(self, guest: Guest, card: Shown, button: str) -> None:
        await self._chat.click(STAFF_MEMBER if card.for_staff else _person(guest), card.handle, button)

    async def idle(self) -> None:
        await self._desk.idle()


def _person(guest: Guest) -> Person:
    account = guest.account
    return Person(platform=LOCAL, id=account.id, name=account.name, email=account.email if guest.visit.known else None)


@asynccontextmanager
async def contender(site: Site) -> AsyncIterator[Helpkin]:
    folder = folder_of(site.kind, {"ANTHROPIC_API_KEY": site.key, "ANTHROPIC_BASE_URL": site.url})
    chat, backend = Chat(), site.backend
    integrations = Integrations(
        platforms={LOCAL: chat}, mailer=backend, backend=backend, webhook=AccessWebhook(backend)
    )
    add_claude(integrations, folder)
    async with (
        integrations.exit_stack,
        open_desk(folder, site.db, integrations, wait=True) as desk,
        asyncio.TaskGroup() as tasks,
    ):
        serving = tasks.create_task(desk.serve())
        await chat.ready()
        yield Helpkin(desk, chat)
        serving.cancel()
