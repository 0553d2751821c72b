"""Catching up on messages that were posted while the desk was not listening."""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from functools import partial

import structlog

from helpkin.adapters.chat import Json
from helpkin.adapters.retrying import retried
from helpkin.adapters.slack.api import OUT_OF_CHANNEL, Api, RefusedError
from helpkin.adapters.slack.early_replies import EarlyReplies
from helpkin.adapters.slack.translate import Translator
from helpkin.core.state.events import MessagePosted
from helpkin.core.state.people import Address

log = structlog.get_logger()


async def missed_messages(
    api: Api, translator: Translator, early_replies: EarlyReplies, places: Sequence[Address], since: datetime
) -> AsyncIterator[Sequence[MessagePosted]]:
    """Yield what was posted after `since` in these places and in every DM, one batch for each place."""
    after = since.timestamp()
    visited: set[tuple[str, str | None]] = set()

    async def read_once(channel: str, thread: str | None) -> list[Json]:
        if (channel, thread) in visited:
            return []
        visited.add((channel, thread))
        try:
            return [found async for found in api.messages(channel, thread, after) if float(found["ts"]) > after]
        except RefusedError as refusal:
            if not refusal.gone and refusal.code not in OUT_OF_CHANNEL:
                raise
            log.info("slack.place_unread", channel=channel, thread=thread, error=refusal.code)
            return []

    async for channel, thread in _with_dms(api, places):
        messages = await read_once(channel, thread)
        # A thread that began meanwhile comes with its root, so that its backlog is stored before it is answered.
        for root in [message["ts"] for message in messages if message.get("reply_count")]:
            messages += await read_once(channel, root)
        by_time = {float(message["ts"]): message for message in messages}
        found = [await retried(partial(translator.message, channel, by_time[time])) for time in sorted(by_time)]
        if batch := [message for message in found if message]:
            yield batch
        if replies := [reply for message in batch for reply in early_replies.under(message)]:
            yield replies


async def _with_dms(api: Api, places: Sequence[Address]) -> AsyncIterator[tuple[str, str | None]]:
    for place in places:
        yield place.channel, place.thread
    async for dm in api.pages("users.conversations", "channels", types="im"):
        if not dm.get("is_user_deleted"):
            yield dm["id"], None
