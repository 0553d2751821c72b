"""Sending to Discord. Posts and uploads carry a key, so that a retry does not send them twice."""

import io
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

import discord
from discord import ChannelType

from helpkin.adapters.chat import Json, suppress_code
from helpkin.adapters.discord import render
from helpkin.adapters.discord.api import THREAD_ARCHIVED, THREAD_EXISTS, Api, RefusedError
from helpkin.adapters.discord.history import PAGE
from helpkin.adapters.discord.places import Place, Places
from helpkin.core.state.cards import Card
from helpkin.core.state.files import File
from helpkin.core.state.people import Address

WEEK_IN_MINUTES = 10080
_PAGES_TO_LOOK_BACK = 10


class Sender:
    """The methods of `Platform` that only send, and the pinned card."""

    def __init__(self, api: Api) -> None:
        self.api = api
        self._places = Places(api)

    async def post(self, key: str, to: Address, card: Card, *, again: bool) -> Address:
        return await self.post_in(await self._open_destination(to), key, card, again=again)

    async def post_in(self, place: Place, key: str, card: Card, *, again: bool) -> Address:
        parts = render.messages(key, card)
        # A rate limit can stop a long card halfway, and the next call is then not marked `again`.
        posted = await self._posted(place, {render.mark_of(part) for part in parts}) if again or parts[1:] else {}
        sent = [posted.get(render.mark_of(part)) or await self._create(place, json=part) for part in parts]
        *earlier, last = (message["id"] for message in sent)
        return place.address_of(last).model_copy(update={"earlier": tuple(earlier)})

    async def upload(self, key: str, to: Address, file: File, *, again: bool) -> Address:
        place, message = await self._open_destination(to), render.upload(key, file)
        if again and (posted := await self._posted(place, {render.mark_of(message)})):
            return place.address_of(posted[render.mark_of(message)]["id"])

        async def send() -> Any:
            # The library rewinds `files` before each of its own retries.
            attached = discord.File(io.BytesIO(file.data), file.name)
            form = [
                {"name": "payload_json", "value": json.dumps(message)},
                {"name": "files[0]", "value": attached.fp, "filename": file.name, "content_type": file.media_type},
            ]
            return await self.api.in_channel("POST", place.id, "/messages", files=[attached], form=form)

        return place.address_of((await self.unarchiving(place.id, send))["id"])

    async def erase(self, at: Address) -> None:
        channel = await self._places.channel_of(at)
        await self.unarchiving(channel, lambda: self.api.at_message("DELETE", channel, str(at.message)))

    async def edit(self, at: Address, card: Card) -> None:
        channel, body = await self._places.channel_of(at), render.replacement(card)
        await self.unarchiving(channel, lambda: self.api.at_message("PATCH", channel, str(at.message), json=body))

    async def reply_ephemeral(self, token: str, card: Card) -> None:
        for part in render.ephemeral_messages(card):
            await self.api.follow_up(token, part)

    async def acknowledge(self, at: Address) -> None:
        channel = await self._places.channel_of(at)
        try:
            await self.api.at_message("PUT", channel, str(at.message), "/reactions/%F0%9F%91%80/@me")
        except RefusedError:
            await self.api.in_channel("POST", channel, "/typing")

    async def direct(self, person_id: str) -> Address:
        return (await self.open_dm(person_id)).address

    async def open_dm(self, user: str) -> Place:
        channel = await self.api.call("POST", "/users/@me/channels", json={"recipient_id": user})
        return await self._places.remember(channel)

    async def pin(self, channel: str, card: Card) -> None:
        """Keep one copy of this card pinned in a text channel."""
        place, key = await self._places.get(channel), f"pinned:{channel}"
        if place.kind is not ChannelType.text:
            return
        mark = render.mark_of(render.messages(key, card)[-1])
        if mark not in [render.mark_of(message) async for message in self._pins(channel)]:
            at = await self.post_in(place, key, card, again=True)
            ids = {"channel_id": channel, "message_id": at.message}
            await self.api.call("PUT", "/channels/{channel_id}/messages/pins/{message_id}", ids)

    async def unarchiving(self, thread: str, call: Callable[[], Awaitable[Any]]) -> Any:
        """Make a call, unarchiving the thread and calling again if it was archived."""
        with suppress_code(THREAD_ARCHIVED):
            return await call()
        await self.api.in_channel("PATCH", thread, json={"archived": False})
        return await call()

    async def _create(self, place: Place, **request: Any) -> Any:
        return await self.unarchiving(place.id, lambda: self.api.in_channel("POST", place.id, "/messages", **request))

    async def _open_destination(self, to: Address) -> Place:
        """Return where a post goes, first starting the thread under `to.message` if that has none."""
        place = await self._places.get(to.thread or to.channel)
        if to.message is None or place.parent or place.kind is ChannelType.private:
            return place
        # A thread that is made from a message has that message's id, and so has a forum post.
        if not place.is_forum and to.message not in self._places:
            thread = {"name": "Replies", "auto_archive_duration": WEEK_IN_MINUTES}
            with suppress_code(THREAD_EXISTS):
                made = await self.api.at_message("POST", place.id, to.message, "/threads", json=thread)
                return await self._places.remember(made)
        return await self._places.get(to.message)

    async def _posted(self, place: Place, marks: set[str]) -> dict[str, Json]:
        """Return the desk's recent messages with these marks. Discord itself remembers a nonce only for minutes."""
        found: dict[str, Json] = {}
        query: Json = {"limit": PAGE}
        for _ in range(_PAGES_TO_LOOK_BACK):
            page = await self.api.in_channel("GET", place.id, "/messages", params=query)
            own = (message for message in page if message["author"]["id"] == self.api.me)
            found |= {mark: message for message in own if (mark := render.mark_of(message)) in marks}
            if len(page) < PAGE or len(found) == len(marks):
                break
            query["before"] = page[-1]["id"]
        return found

    async def _pins(self, channel: str) -> AsyncIterator[Json]:
        query: Json = {}
        while True:
            page = await self.api.in_channel("GET", channel, "/messages/pins", params=query)
            for pin in page["items"]:
                query["before"] = pin["pinned_at"]
                yield pin["message"]
            if not page["has_more"]:
                return
