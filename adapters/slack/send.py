"""Sending to Slack. Posts and uploads carry a key, so that a retry does not send them twice."""

import time
from collections.abc import AsyncIterator
from functools import partial

from helpkin.adapters.chat import Json, suppress_code
from helpkin.adapters.slack import render
from helpkin.adapters.slack.api import Api, RefusedError, raise_for_status, response_json, wait_out_rate_limits
from helpkin.adapters.slack.directory import Directory
from helpkin.adapters.slack.download import download
from helpkin.adapters.slack.replies import Reply
from helpkin.core.ports.errors import UndeliverableError
from helpkin.core.state.cards import Card
from helpkin.core.state.events import Attachment
from helpkin.core.state.files import File
from helpkin.core.state.people import Address, Person

_POST = "helpkin_post"
_NO_PREVIEWS = {"unfurl_links": False, "unfurl_media": False}
_LOOK_BACK_SECONDS = 7 * 24 * 3600
_MOST_RESPONSES = 5


class Sender:
    """The methods of `Platform` that need no socket."""

    def __init__(self, api: Api, directory: Directory) -> None:
        self._api = api
        self._directory = directory

    async def post(self, key: str, to: Address, card: Card, *, again: bool) -> Address:
        desk, thread = await self._api.identity(), to.thread or to.message
        posted = await self._posted(key, to.channel, thread) if again else {}
        *earlier, last = [
            posted.get(part) or await self._post_part(key, part, to.channel, thread, message)
            for part, message in enumerate(render.messages(card))
        ]
        return desk.address(to.channel, thread, last).model_copy(update={"earlier": tuple(earlier)})

    async def direct(self, person_id: str) -> Address:
        return (await self._api.identity()).address(await self._directory.open_dm(person_id))

    async def open(self, key: str, person: Person, near: Address, card: Card, *, again: bool) -> Address:
        """Open a thread in the person's DM, with the card's first part as its root."""
        desk, channel = await self._api.identity(), await self._directory.open_dm(person.id)
        first, *rest = render.messages(card)
        found = (await self._posted(key, channel, None)).get(0) if again else None
        posted = await self._posted(key, channel, found) if found and rest else {}
        root = found or await self._post_part(key, 0, channel, None, first)
        for part, message in enumerate(rest, 1):
            if part not in posted:
                await self._post_part(key, part, channel, root, message)
        return desk.address(channel, root)

    async def upload(self, key: str, to: Address, file: File, *, again: bool) -> Address:
        """Upload a file. The address holds the file's id, since Slack makes the file's message only later."""
        if not file.data:
            raise UndeliverableError("Slack takes no empty files.")
        # A file carries no metadata, so the key goes in its title.
        thread, title = to.thread or to.message, f"{file.name} · {key}"
        if again:
            async for message in self._own_messages(to.channel, thread):
                for shared in message.get("files", ()):
                    if shared.get("title", "").endswith(f" · {key}"):
                        return to.model_copy(update={"thread": thread, "message": shared["id"], "earlier": ()})
        uploaded = await response_json(
            self._api.client.files_upload_v2(
                content=file.data, filename=file.name, title=title, channel=to.channel, thread_ts=thread
            ),
            to.channel,
        )
        return to.model_copy(update={"thread": thread, "message": uploaded["files"][0]["id"], "earlier": ()})

    async def download(self, attachment: Attachment, most: int) -> bytes:
        return await download(self._api, attachment, most)

    async def erase(self, at: Address) -> None:
        if str(at.message).startswith("F"):
            await self._api.call("files.delete", file=at.message)
        else:
            await self._api.call("chat.delete", channel=at.channel, ts=at.message)

    async def edit(self, at: Address, card: Card) -> None:
        await self._api.call("chat.update", channel=at.channel, ts=at.message, parse="none", **render.replacement(card))

    async def reply_ephemeral(self, reply: str, card: Card) -> None:
        to = Reply.model_validate_json(reply)
        if not to.url and not to.channel:
            await self._api.call("views.publish", user_id=to.user, view=render.home(card))
            return
        messages = render.messages(card.but(mentions=()))
        if to.url and len(messages) > _MOST_RESPONSES:
            messages = [render.replacement(card)]
        for part, message in enumerate(messages):
            send = partial(self._post_ephemeral, to, message)
            await (wait_out_rate_limits(send) if part else send())

    async def acknowledge(self, at: Address) -> None:
        with suppress_code("already_reacted"):
            await self._api.call("reactions.add", channel=at.channel, timestamp=at.message, name="eyes")

    async def _post_part(self, key: str, part: int, channel: str, thread: str | None, message: Json) -> str:
        metadata = {"event_type": _POST, "event_payload": {"key": key, "part": part}}
        arguments = {"channel": channel, "thread_ts": thread, "metadata": metadata, "mrkdwn": False}
        send = partial(self._api.call, "chat.postMessage", **arguments, **_NO_PREVIEWS, **message)
        # RateLimitedError promises that nothing was done, which stops being true after the first part.
        posted = await (wait_out_rate_limits(send) if part else send())
        if thread and not posted["message"].get("thread_ts"):
            # Slack puts a reply to a deleted message at the channel's top level.
            await wait_out_rate_limits(partial(self._api.call, "chat.delete", channel=channel, ts=posted["ts"]))
            raise RefusedError("thread_not_found")
        return str(posted["ts"])

    async def _posted(self, key: str, channel: str, thread: str | None) -> dict[int, str]:
        """Return the timestamp of each part that is already posted with this key, by part number."""
        parts = {}
        async for message in self._own_messages(channel, thread):
            payload = message.get("metadata", {}).get("event_payload", {})
            if payload.get("key") == key:
                parts[int(payload["part"])] = message["ts"]
                if thread is None and 0 in parts:
                    break
        return parts

    async def _own_messages(self, channel: str, thread: str | None) -> AsyncIterator[Json]:
        desk = await self._api.identity()
        async for message in self._api.messages(channel, thread, time.time() - _LOOK_BACK_SECONDS):
            if message.get("user") == desk.user:
                yield message

    async def _post_ephemeral(self, reply: Reply, message: Json) -> None:
        if not reply.url:
            place = {"channel": reply.channel, "thread_ts": reply.thread}
            await self._api.call("chat.postEphemeral", user=reply.user, **place, **message)
            return
        body = {**message, **_NO_PREVIEWS, "response_type": "ephemeral", "replace_original": False}
        body |= {"thread_ts": reply.thread} if reply.thread else {}
        async with self._api.session.post(reply.url, json=body) as response:
            raise_for_status(response, "The time to answer has passed")
