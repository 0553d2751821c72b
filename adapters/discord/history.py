"""Catching up on messages that were posted while the desk was not listening."""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from functools import partial

from discord.utils import time_snowflake

from helpkin.adapters.chat import Json
from helpkin.adapters.discord import translate
from helpkin.adapters.discord.api import Api, RefusedError
from helpkin.adapters.discord.places import Place, Places
from helpkin.adapters.retrying import retried
from helpkin.core.state.events import MessagePosted
from helpkin.core.state.people import Address

PAGE = 100


class CatchUp:
    """One pass over everything that was posted after `since`."""

    def __init__(self, api: Api, places: Places, since: datetime) -> None:
        self._api, self._places, self._since = api, places, since
        self._after = max(time_snowflake(since) - 1, 0)
        self._members: dict[tuple[str, str], Json] = {}

    async def batches(
        self, help_channels: tuple[str, ...], threads: Sequence[Address]
    ) -> AsyncIterator[list[MessagePosted]]:
        for channel in await self._worth_reading(help_channels, threads):
            try:
                batch = await retried(partial(self._read, channel))
            except RefusedError:
                # A channel that is deleted or closed to the desk must not hold up the others.
                continue
            if batch:
                yield batch

    async def _worth_reading(self, help_channels: tuple[str, ...], threads: Sequence[Address]) -> list[str]:
        channels = await self._places.reachable(help_channels)
        listed: list[Json] = []
        for guild in {channel.guild for channel in channels if channel.guild}:
            listed += await active_threads(self._api, guild)
        for forum in (channel for channel in channels if channel.is_forum):
            listed += await self._archived_posts(forum)
        # A listing names each thread's last message, which saves a call for every quiet one.
        quiet = {thread["id"] for thread in listed if _last_message(thread) <= self._after}
        wanted = [channel.id for channel in channels if not channel.is_forum]
        # The latest first, so that a catch-up that keeps being interrupted still reaches what is new.
        listed.sort(key=_last_message, reverse=True)
        wanted += [thread["id"] for thread in listed if thread["parent_id"] in help_channels]
        wanted += [thread.thread or thread.channel for thread in threads]
        return [channel for channel in dict.fromkeys(wanted) if channel not in quiet]

    async def _archived_posts(self, forum: Place) -> list[Json]:
        posts: list[Json] = []
        query: Json = {"limit": PAGE}
        while True:
            try:
                page = await self._api.in_channel("GET", forum.id, "/threads/archived/public", params=query)
            except RefusedError:
                return posts
            posts += page["threads"]
            if not page["has_more"]:
                return posts
            query["before"] = posts[-1]["thread_metadata"]["archive_timestamp"]
            if datetime.fromisoformat(query["before"]) < self._since:
                return posts

    async def _read(self, channel: str) -> list[MessagePosted]:
        place = await self._places.get(channel)
        translator = translate.Translator(self._api.me, self._api.client.get_guild(int(place.guild or 0)))
        batch, after = [], self._after
        while True:
            page = await self._api.in_channel("GET", place.id, "/messages", params={"after": after, "limit": PAGE})
            for message in sorted(page, key=lambda message: int(message["id"])):
                after = int(message["id"])
                if translate.by_person(message):
                    member = await self._member(place, message["author"]["id"])
                    batch.append(translator.message({**message, "member": member}, place))
            if len(page) < PAGE:
                return [message for message in batch if message.sent > self._since]

    async def _member(self, place: Place, user: str) -> Json:
        """Return the author's membership. History omits roles, and without them staff would pass for customers."""
        if place.guild is None:
            return {}
        if (place.guild, user) not in self._members:
            self._members[place.guild, user] = await self._places.member(place.guild, user)
        return self._members[place.guild, user]


def _last_message(thread: Json) -> int:
    return int(thread.get("last_message_id") or thread["id"])


async def active_threads(api: Api, guild: str) -> list[Json]:
    return list((await api.call("GET", "/guilds/{guild_id}/threads/active", {"guild_id": guild}))["threads"])
