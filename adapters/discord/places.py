"""Discord's channels and threads, as the core's addresses."""

from contextlib import suppress
from dataclasses import dataclass

import discord
from discord import ChannelType

from helpkin.adapters.chat import Json
from helpkin.adapters.discord.api import PLATFORM, Api, RefusedError, translating_errors
from helpkin.core.state.people import Address

_REMEMBERED = 10_000
_THREADS = (ChannelType.public_thread, ChannelType.private_thread, ChannelType.news_thread)
_FORUMS = (ChannelType.forum, ChannelType.media)


@dataclass(frozen=True)
class Place:
    """A channel, a DM or a thread. To Discord all three are channels."""

    id: str
    kind: ChannelType
    guild: str | None = None
    name: str = ""
    parent: Place | None = None
    """Set for a thread."""

    @property
    def is_forum(self) -> bool:
        return self.kind in _FORUMS

    @property
    def address(self) -> Address:
        return Address(
            platform=PLATFORM,
            channel=(self.parent or self).id,
            thread=self.id if self.parent else None,
            direct=self.kind is ChannelType.private,
            private=self.kind in (ChannelType.private, ChannelType.private_thread),
            url=f"https://discord.com/channels/{self.guild or '@me'}/{self.id}",
        )

    def begins_with(self, message: str) -> bool:
        """Return whether this is a forum post, and `message` its first message."""
        return message == self.id and self.parent is not None and self.parent.is_forum

    def address_of(self, message: str) -> Address:
        """Return a message's address. A forum post's first message counts as the forum's top level."""
        here = self.address
        thread = None if self.begins_with(message) else here.thread
        return here.model_copy(update={"thread": thread, "message": message, "url": f"{here.url}/{message}"})


class Places:
    """Looks up channels by id, and caches them."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._known: dict[str, Place] = {}

    def __contains__(self, channel: str) -> bool:
        return channel in self._known

    async def get(self, channel: str) -> Place:
        if place := self._known.get(channel):
            return place
        await self._api.login()
        client = self._api.client
        with translating_errors():
            found = client.get_channel(int(channel)) or await client.fetch_channel(int(channel))
        if isinstance(found, discord.abc.PrivateChannel):
            return self._cache(Place(channel, ChannelType.private))
        parent = await self.get(str(found.parent_id)) if isinstance(found, discord.Thread) else None
        return self._cache(Place(channel, found.type, str(found.guild.id), found.name, parent))

    async def remember(self, channel: Json) -> Place:
        """Cache a channel from the payload in which Discord described it."""
        kind = discord.enums.try_enum(ChannelType, channel["type"])
        parent = await self.get(channel["parent_id"]) if kind in _THREADS else None
        return self._cache(Place(channel["id"], kind, channel.get("guild_id"), channel.get("name") or "", parent))

    async def of_event(self, event: Json) -> Place:
        """Return the channel, thread or DM in which a gateway event happened."""
        if "guild_id" not in event:
            return Place(event["channel_id"], ChannelType.private)
        return await self.get(event["channel_id"])

    async def reachable(self, channels: tuple[str, ...]) -> list[Place]:
        """Return the channels that exist and that the desk can see. `check` reports the others."""
        places = []
        for channel in channels:
            with suppress(RefusedError):
                places.append(await self.get(channel))
        return places

    async def channel_of(self, at: Address) -> str:
        """Return the id of the channel or thread that holds this message."""
        if at.thread or at.direct:
            return at.thread or at.channel
        return at.message if at.message and (await self.get(at.channel)).is_forum else at.channel

    async def member(self, guild: str, user: str) -> Json:
        """Return a user's nickname and roles in this server, or an empty dict if they are not in it."""
        try:
            ids = {"guild_id": guild, "user_id": user}
            return dict(await self._api.call("GET", "/guilds/{guild_id}/members/{user_id}", ids))
        except RefusedError:
            return {}

    def _cache(self, place: Place) -> Place:
        if len(self._known) >= _REMEMBERED:
            del self._known[next(iter(self._known))]
        self._known[place.id] = place
        return place
