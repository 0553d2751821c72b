"""What was written while the desk was not listening."""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from functools import partial

import structlog

from helpkin.adapters.retrying import retried
from helpkin.adapters.slack.api import OUT_OF_CHANNEL, Api, Json, RefusedError
from helpkin.adapters.slack.strays import Strays
from helpkin.adapters.slack.translate import Translator
from helpkin.core.state.events import MessagePosted
from helpkin.core.state.people import Address

log = structlog.get_logger()


class History:
    def __init__(self, api: Api, translator: Translator, strays: Strays, help_channels: Sequence[str]) -> None:
        self._api = api
        self._translator = translator
        self._strays = strays
        self._help_channels = help_channels

    async def missed(self, since: datetime, threads: Sequence[Address]) -> AsyncIterator[Sequence[MessagePosted]]:
        read: set[tuple[str, str | None]] = set()
        async for channel, thread in self._places(threads):
            messages = await self._unread(channel, thread, since.timestamp(), read)
            # A thread that began meanwhile comes with its root, so that its backlog is stored before it is answered.
            for root in [message["ts"] for message in messages if message.get("reply_count")]:
                messages += await self._unread(channel, root, since.timestamp(), read)
            by_time = {float(message["ts"]): message for message in messages}
            found = [await retried(partial(self._translator.said, channel, by_time[time])) for time in sorted(by_time)]
            if batch := [said for said in found if said]:
                yield batch
            if strays := [reply for said in batch for reply in self._strays.under(said)]:
                yield strays

    async def _places(self, threads: Sequence[Address]) -> AsyncIterator[tuple[str, str | None]]:
        for channel in self._help_channels:
            yield channel, None
        for place in threads:
            yield place.channel, place.thread
        async for dm in self._api.pages("users.conversations", "channels", types="im"):
            if not dm.get("is_user_deleted"):
                yield dm["id"], None

    async def _unread(
        self, channel: str, thread: str | None, after: float, read: set[tuple[str, str | None]]
    ) -> list[Json]:
        if (channel, thread) in read:
            return []
        read.add((channel, thread))
        try:
            return [found async for found in self._api.messages(channel, thread, after) if float(found["ts"]) > after]
        except RefusedError as refusal:
            if not refusal.gone and refusal.code not in OUT_OF_CHANNEL:
                raise
            log.info("slack.place_unread", channel=channel, thread=thread, error=refusal.code)
            return []
