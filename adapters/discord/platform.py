"""Discord, behind the core's `Platform` port."""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime

from helpkin.adapters.discord.api import NAME, Api
from helpkin.adapters.discord.check import Inspection
from helpkin.adapters.discord.download import download
from helpkin.adapters.discord.history import CatchUp
from helpkin.adapters.discord.listen import Listener
from helpkin.adapters.discord.places import Places
from helpkin.adapters.discord.send import Sender
from helpkin.adapters.discord.settings import DiscordSettings
from helpkin.adapters.discord.threads import Opener
from helpkin.core.ports.checks import Finding
from helpkin.core.ports.platform import Inbox
from helpkin.core.state.cards import Card
from helpkin.core.state.events import Attachment, MessagePosted
from helpkin.core.state.files import File
from helpkin.core.state.people import Address, Person


class Discord:
    """It logs in on first use, and can send without listening."""

    name = NAME

    def __init__(self, settings: DiscordSettings, *, token: str, staff_channels: Sequence[str]) -> None:
        self._settings, self._staff_channels = settings, staff_channels
        self.api = Api(settings, token)
        self._places = Places(self.api)
        self._sender = Sender(self.api, self._places)
        self._opener = Opener(self.api, self._places, self._sender, settings.help_channels)
        self._listener: Listener | None = None

    @property
    def healthy(self) -> bool:
        return self._listener is not None and self._listener.connected

    def attend(self, inbox: Inbox) -> Listener:
        """Pass the client's events to this inbox from now on."""
        self._listener = Listener(self.api, self._places, self._sender, self._settings, inbox)
        return self._listener

    async def listen(self, inbox: Inbox) -> None:
        await self.attend(inbox).run()

    def missed(self, since: datetime, threads: Sequence[Address]) -> AsyncIterator[Sequence[MessagePosted]]:
        """Discord does not list a bot's DMs, so only those among `threads` are read."""
        return CatchUp(self.api, self._places, since).batches(self._settings.help_channels, threads)

    async def open(self, key: str, person: Person, near: Address, card: Card, *, again: bool) -> Address:
        return await self._opener.open(key, person, near, card, again=again)

    async def post(self, key: str, to: Address, card: Card, *, again: bool) -> Address:
        return await self._sender.post(key, to, card, again=again)

    async def direct(self, person_id: str) -> Address:
        return (await self._sender.direct(person_id)).address

    async def upload(self, key: str, to: Address, file: File, *, again: bool) -> Address:
        return await self._sender.upload(key, to, file, again=again)

    async def erase(self, at: Address) -> None:
        await self._sender.erase(at)

    async def download(self, attachment: Attachment, most: int) -> bytes:
        return await download(self.api.anonymous, attachment, most, self._settings.api_url)

    async def edit(self, at: Address, card: Card) -> None:
        await self._sender.edit(at, card)

    async def reply_ephemeral(self, reply: str, card: Card) -> None:
        await self._sender.reply_ephemeral(reply, card)

    async def acknowledge(self, at: Address) -> None:
        await self._sender.acknowledge(at)

    async def check(self) -> list[Finding]:
        return await Inspection(self.api, self._settings, self._staff_channels).findings()

    async def close(self) -> None:
        await self.api.close()
