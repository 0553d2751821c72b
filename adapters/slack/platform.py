"""Slack as a place where the desk works."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from datetime import datetime

from helpkin.adapters.slack.api import PLATFORM, Api
from helpkin.adapters.slack.check import Checker
from helpkin.adapters.slack.directory import Directory
from helpkin.adapters.slack.download import download
from helpkin.adapters.slack.history import History
from helpkin.adapters.slack.listen import Listener
from helpkin.adapters.slack.replies import Reply
from helpkin.adapters.slack.send import Sender
from helpkin.adapters.slack.settings import SlackSettings
from helpkin.adapters.slack.strays import Strays
from helpkin.adapters.slack.translate import Translator
from helpkin.core.ports.checks import Finding
from helpkin.core.ports.platform import Inbox
from helpkin.core.state.cards import Card
from helpkin.core.state.events import Attachment, MessagePosted
from helpkin.core.state.files import File
from helpkin.core.state.people import Address, Person


class Slack:
    """A `Platform`. `approvers` are the ids of the people and user groups who decide, besides the staff."""

    name = PLATFORM

    def __init__(
        self,
        settings: SlackSettings,
        *,
        bot_token: str,
        app_token: str,
        staff_channels: Iterable[str],
        approvers: Sequence[str] = (),
    ) -> None:
        self._api = Api(settings.api_url, bot_token, app_token)
        # Approvers are listed as people and groups alike, and only a group's id begins with S.
        groups = [who for who in approvers if who.startswith("S")]
        people = [who for who in approvers if who not in groups]
        self._directory = Directory(self._api, (*settings.staff_groups, *groups), (*settings.staff_users, *people))
        self._translator = Translator(self._api, self._directory, "recent_or_blank")
        self._strays = Strays()
        unhurried = Translator(self._api, self._directory, "wait")
        self._history = History(self._api, unhurried, self._strays, settings.help_channels)
        self._sender = Sender(self._api, self._directory)
        self._checker = Checker(self._api, settings, tuple(dict.fromkeys(staff_channels)), self._directory.groups)
        self._listener: Listener | None = None

    @property
    def healthy(self) -> bool:
        return self._listener is not None and self._listener.healthy

    async def listen(self, inbox: Inbox) -> None:
        self._listener = Listener(self._api, self._translator, self._strays, inbox)
        reading_ahead = asyncio.create_task(self._directory.read_ahead())
        try:
            await self._listener.run()
        finally:
            reading_ahead.cancel()

    def missed(self, since: datetime, threads: Sequence[Address]) -> AsyncIterator[Sequence[MessagePosted]]:
        return self._history.missed(since, threads)

    async def open(self, key: str, person: Person, near: Address, card: Card, *, again: bool) -> Address:
        return await self._sender.open(key, person.id, card, again=again)

    async def post(self, key: str, to: Address, card: Card, *, again: bool) -> Address:
        return await self._sender.post(key, to, card, again=again)

    async def direct(self, person_id: str) -> Address:
        return (await self._api.identity()).address(await self._directory.dm(person_id))

    async def upload(self, key: str, to: Address, file: File, *, again: bool) -> Address:
        return await self._sender.upload(key, to, file, again=again)

    async def erase(self, at: Address) -> None:
        await self._sender.erase(at)

    async def download(self, attachment: Attachment, most: int) -> bytes:
        return await download(self._api, attachment, most)

    async def edit(self, at: Address, card: Card) -> None:
        await self._sender.edit(at, card)

    async def reply_ephemeral(self, reply: str, card: Card) -> None:
        await self._sender.reply_ephemeral(Reply.model_validate_json(reply), card)

    async def acknowledge(self, at: Address) -> None:
        await self._sender.acknowledge(at)

    async def check(self) -> list[Finding]:
        """Try the tokens, scopes, channels and staff. It changes nothing in Slack."""
        return await self._checker.check()

    async def close(self) -> None:
        """Release the connections, once `listen` has been cancelled."""
        self._directory.close()
        await self._api.close()
