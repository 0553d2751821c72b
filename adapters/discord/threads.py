"""Opens a private thread with one person, or else a DM."""

from contextlib import suppress

import structlog
from discord import ChannelType

from helpkin.adapters.chat import Json, suppress_code
from helpkin.adapters.discord import render
from helpkin.adapters.discord.api import NAME_BLOCKED, Api, RefusedError
from helpkin.adapters.discord.history import PAGE, active_threads
from helpkin.adapters.discord.places import Place, Places
from helpkin.adapters.discord.send import WEEK_IN_MINUTES, Sender
from helpkin.core.ports.errors import RateLimitedError
from helpkin.core.state.cards import Card
from helpkin.core.state.people import Address, Person

log = structlog.get_logger()


class HalfOpenError(Exception):
    """The thread was created but not finished. Unlike a rate limit, this makes the retry look for it first."""


class ThreadOpener:
    def __init__(self, api: Api, places: Places, sender: Sender, help_channels: tuple[str, ...]) -> None:
        self._api, self._places, self._sender, self._help_channels = api, places, sender, help_channels

    async def open(self, key: str, person: Person, near: Address, card: Card, *, again: bool) -> Address:
        for channel in await self._parent_channels(near):
            try:
                return await self._open_in(channel, key, person, card, again=again)
            except RefusedError as error:
                log.warning("discord.thread_refused", channel=channel.id, error=str(error))
        dm = await self._sender.open_dm(person.id)
        await self._sender.post_in(dm, key, card, again=again)
        return dm.address

    async def _parent_channels(self, near: Address) -> list[Place]:
        """Return the channels in the same server that could hold the thread, best first."""
        if near.direct:
            return []
        origin = await self._places.reachable((near.channel,))
        first = origin if near.thread is None or near.channel in self._help_channels else []
        channels = dict.fromkeys([*first, *await self._places.reachable(self._help_channels)])
        return [c for c in channels if c.kind is ChannelType.text and all(c.guild == o.guild for o in origin)]

    async def _open_in(self, channel: Place, key: str, person: Person, card: Card, *, again: bool) -> Address:
        # A thread takes no nonce, so its name carries the mark by which a second call finds it.
        tag = render.digest(key)[:8]
        earlier = await self._find(channel, tag) if again else None
        thread = await self._places.remember(earlier or await self._create(channel, person, tag))
        path, ids = "/channels/{channel_id}/thread-members/{user_id}", {"channel_id": thread.id, "user_id": person.id}
        try:
            await self._sender.unarchiving(thread.id, lambda: self._api.call("PUT", path, ids))
            await self._sender.post_in(thread, key, card, again=earlier is not None)
        except RateLimitedError as error:
            raise HalfOpenError(str(error)) from None
        except RefusedError:
            with suppress(RefusedError):
                await self._api.in_channel("PATCH", thread.id, json={"archived": True})
            raise
        return thread.address

    async def _create(self, channel: Place, person: Person, tag: str) -> Json:
        async def named(name: str) -> Json:
            body = {"name": name, "type": ChannelType.private_thread.value, "invitable": False}
            body["auto_archive_duration"] = WEEK_IN_MINUTES
            return dict(await self._api.in_channel("POST", channel.id, "/threads", json=body))

        with suppress_code(NAME_BLOCKED):
            return await named(f"{person.name[:80]} · {tag}")
        return await named(tag)

    async def _find(self, channel: Place, tag: str) -> Json | None:
        def among(threads: list[Json]) -> Json | None:
            own = (t for t in threads if t["owner_id"] == self._api.me and t["parent_id"] == channel.id)
            return next((thread for thread in own if thread["name"].endswith(tag)), None)

        if active := among(await active_threads(self._api, str(channel.guild))):
            return active
        path = "/users/@me/threads/archived/private"
        return among((await self._api.in_channel("GET", channel.id, path, params={"limit": PAGE}))["threads"])
