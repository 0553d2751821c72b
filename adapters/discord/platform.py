"""Discord, behind the core's `Platform` port."""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime

from helpkin.adapters.discord.api import PLATFORM, Api
from helpkin.adapters.discord.check import Checker
from helpkin.adapters.discord.download import download
from helpkin.adapters.discord.history import CatchUp
from helpkin.adapters.discord.listen import Listener
from helpkin.adapters.discord.send import Sender
from helpkin.adapters.discord.settings import DiscordSettings
from helpkin.adapters.discord.threads import ThreadOpener
from helpkin.core.ports.checks import Finding
from helpkin.core.ports.platform import Inbox
from helpkin.core.state.cards import Card
from helpkin.core.state.events import Attachment, MessagePosted
from helpkin.core.state.people import Address, Person


class Discord(Sender):
    """A `Platform`. It logs in on first use, and can send without listening."""

    name = PLATFORM

    def __init__(self, settings: DiscordSettings, *, token: str, staff_channels: Sequence[str]) -> None:
        super().__init__(Api(settings, token))
        self._settings, self._staff_channels = settings, staff_channels
        self._opener = ThreadOpener(self.api, self._places, self, settings.help_channels)
        self._listener: Listener | None = None

    @property
    def healthy(self) -> bool:
        return self._listener is not None and self._listener.connected

    def attach(self, inbox: Inbox) -> Listener:
        """Pass the client's events to this inbox from now on."""
        self._listener = Listener(self.api, self._places, self, self._settings, inbox)
        return self._listener

    async def listen(self, inbox: Inbox) -> None:
        await self.attach(inbox).run()

    def missed(self, since: datetime, threads: Sequence[Address]) -> AsyncIterator[Sequence[MessagePosted]]:
        """Read missed messages. Discord does not list a bot's DMs, so only those among `threads` are read."""
        return CatchUp(self.api, self._places, since).batches(self._settings.help_channels, threads)

    async def open(self, key: str, person: Person, near: Address, card: Card, *, again: bool) -> Address:
        return await self._opener.open(key, person, near, card, again=again)

    async def download(self, attachment: Attachment, most: int) -> bytes:
        return await download(self.api.anonymous, attachment, most, self._settings.api_url)

    async def check(self) -> list[Finding]:
        return await Checker(self.api, self._settings, self._staff_channels).findings()

    async def close(self) -> None:
        await self.api.close()
