"""Slack, behind the core's `Platform` port."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from datetime import datetime

from helpkin.adapters.slack.api import PLATFORM, Api
from helpkin.adapters.slack.check import Checker
from helpkin.adapters.slack.directory import Directory
from helpkin.adapters.slack.early_replies import EarlyReplies
from helpkin.adapters.slack.history import missed_messages
from helpkin.adapters.slack.listen import Listener
from helpkin.adapters.slack.send import Sender
from helpkin.adapters.slack.settings import SlackSettings
from helpkin.adapters.slack.translate import Translator
from helpkin.core.ports.checks import Finding
from helpkin.core.ports.platform import Inbox
from helpkin.core.state.events import MessagePosted
from helpkin.core.state.people import Address


class Slack(Sender):
    """A `Platform`. `approvers` are the ids of the people and user groups who may approve, besides the staff."""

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
        api = Api(settings.api_url, bot_token, app_token)
        # Approvers are listed as people and groups alike, and only a group's id begins with S.
        groups = [who for who in approvers if who.startswith("S")]
        people = [who for who in approvers if who not in groups]
        super().__init__(api, Directory(api, (*settings.staff_groups, *groups), (*settings.staff_users, *people)))
        self._help_channels = [Address(platform=PLATFORM, channel=channel) for channel in settings.help_channels]
        self._early_replies = EarlyReplies()
        self._checker = Checker(self._api, settings, tuple(dict.fromkeys(staff_channels)), self._directory.groups)
        self._listener: Listener | None = None

    @property
    def healthy(self) -> bool:
        return self._listener is not None and self._listener.healthy

    async def listen(self, inbox: Inbox) -> None:
        translator = Translator(self._api, self._directory, "recent_or_blank")
        self._listener = Listener(self._api, translator, self._early_replies, inbox)
        prefetching = asyncio.create_task(self._directory.prefetch())
        try:
            await self._listener.run()
        finally:
            prefetching.cancel()

    def missed(self, since: datetime, threads: Sequence[Address]) -> AsyncIterator[Sequence[MessagePosted]]:
        translator = Translator(self._api, self._directory, "wait")
        return missed_messages(self._api, translator, self._early_replies, [*self._help_channels, *threads], since)

    async def check(self) -> list[Finding]:
        """Check the tokens, scopes, channels and staff, without changing anything in Slack."""
        return await self._checker.check()

    async def close(self) -> None:
        """Release the connections, once `listen` has been cancelled."""
        self._directory.close()
        await self._api.close()
