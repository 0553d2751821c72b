"""Slack's payloads as the core's events."""

import asyncio
from datetime import UTC, datetime

from helpkin.adapters.chat import Json
from helpkin.adapters.slack.api import Api, RefusedError, wait_out_rate_limits
from helpkin.adapters.slack.directory import Directory, IfLate
from helpkin.adapters.slack.markup import mentioned, readable
from helpkin.adapters.slack.render import ANSWER
from helpkin.adapters.slack.replies import Origin, Reply
from helpkin.core.state.events import Attachment, ButtonClicked, Incoming, MessageChanged, MessagePosted, SlashCommand

_WRITTEN_BY_PEOPLE = (None, "file_share", "thread_broadcast", "me_message")
_MOST_NAMES = 20


class Translator:
    """Translates payloads, looking up the people whom they name."""

    def __init__(self, api: Api, directory: Directory, if_late: IfLate) -> None:
        """`if_late` applies to messages and commands. A click always needs a profile, to detect self-approval."""
        self._if_late = if_late
        self._api = api
        self._directory = directory

    async def event(self, event: Json) -> list[Incoming]:
        """Translate an Events API payload. Return an empty list for one that the desk ignores."""
        found: Incoming | None = None
        match event:
            case {"type": "message", "subtype": "message_deleted"}:
                return [*await self._deleted(event)]
            case {"type": "message", "subtype": "message_changed"}:
                found = await self._changed(event)
            case {"type": "message" | "app_mention", "channel": channel}:
                found = await self.message(channel, event)
            case {"type": "app_home_opened", "tab": "home", "user": user}:
                if by := await self._directory.person(user, self._if_late):
                    key = f"home:{user}:{event['event_ts']}"
                    found = SlashCommand(key=key, by=by, name="home", reply=str(Reply(user=user)))
        return [found] if found else []

    async def message(self, channel: str, message: Json) -> MessagePosted | None:
        """Translate a message from an event or from history. Return None unless a person wrote it."""
        if not _by_person(message):
            return None
        by, text = await asyncio.gather(self._directory.person(message["user"], self._if_late), self._text(message))
        if not by:
            return None
        desk = await self._api.identity()
        at = desk.address(channel, message.get("thread_ts"), message["ts"])
        named = set(mentioned(message.get("text") or ""))
        files = [file for part in (message, *_forwarded(message)) for file in part.get("files") or ()]
        wordless = [
            Attachment(name="attachment") for part in _forwarded(message) if not (_words(part) or "files" in part)
        ]
        return MessagePosted(
            by=by,
            at=at,
            roots=None if at.thread or at.direct else desk.address(channel, message["ts"]),
            text=text,
            sent=datetime.fromtimestamp(float(message["ts"]), UTC),
            calls_desk=desk.user in named,
            calls_other=bool(named - {desk.user, by.id}),
            attachments=(*await asyncio.gather(*map(self._attachment, files)), *wordless),
        )

    async def click(self, body: Json) -> ButtonClicked | None:
        action, container, user = body["actions"][0], body["container"], body["user"]["id"]
        is_button = action["type"] == "button" and action.get("value")
        if not is_button or not (by := await self._directory.person(user, "recent")):
            return None
        desk = await self._api.identity()
        if channel := container.get("channel_id"):
            thread = container.get("thread_ts") or body.get("message", {}).get("thread_ts")
            ephemeral = container.get("is_ephemeral")
            at = desk.address(channel, thread, None if ephemeral else container["message_ts"])
            reply = Reply(user=user, channel=channel, thread=at.thread, url=body["response_url"] if ephemeral else None)
        else:
            at, reply = (
                desk.address(await wait_out_rate_limits(lambda: self._directory.open_dm(user))),
                Reply(user=user),
            )
        return ButtonClicked(
            key=f"click:{user}:{action['action_ts']}", by=by, at=at, button=action["value"], reply=str(reply)
        )

    async def submission(self, body: Json) -> ButtonClicked | None:
        if not (by := await self._directory.person(body["user"]["id"], "recent")):
            return None
        view = body["view"]
        origin = Origin.model_validate_json(view["private_metadata"])
        inputs = {name: block[ANSWER] for name, block in view["state"]["values"].items()}
        picked = next(filter(None, (given.get("selected_user") for given in inputs.values())), None)
        return ButtonClicked(
            key=f"form:{view['id']}",
            by=by,
            at=origin.at,
            button=origin.button,
            reply=origin.reply,
            answers={name: given.get("value") or "" for name, given in inputs.items() if "selected_user" not in given},
            picked=await self._directory.person(picked, "recent") if picked else None,
        )

    async def command(self, body: Json) -> SlashCommand | None:
        users = [body["user_id"], *mentioned(body.get("text", ""))[:1]]
        people = asyncio.gather(*(self._directory.person(user, self._if_late) for user in users))
        (by, *named), line = await asyncio.gather(people, self._readable(body.get("text", "")))
        if not by:
            return None
        name, text = [*line.split(maxsplit=1), "", ""][:2]
        return SlashCommand(
            key=f"command:{body['trigger_id']}",
            by=by,
            name=name.lower(),
            text=text,
            reply=str(Reply(user=by.id, url=body["response_url"])),
            picked=named[0] if named else None,
        )

    async def _changed(self, event: Json) -> MessageChanged | None:
        message, before = event["message"], event.get("previous_message") or {}
        at = (await self._api.identity()).address(event["channel"], message.get("thread_ts"), message["ts"])
        key = f"change:{at.channel}:{at.message}:{event['ts']}"
        # A deleted message that has replies leaves a tombstone, and its thread goes on.
        if message.get("subtype") == "tombstone":
            return MessageChanged(key=key, at=at, text=None) if _by_person(before) else None
        # Link previews and new replies also count as changes.
        if not _by_person(message) or message.get("text") == before.get("text"):
            return None
        return MessageChanged(key=key, at=at, text=await self._text(message))

    async def _deleted(self, event: Json) -> list[MessageChanged]:
        channel, ts, before = event["channel"], event["deleted_ts"], event.get("previous_message") or {}
        desk = await self._api.identity()
        at, key = desk.address(channel, before.get("thread_ts"), ts), f"delete:{channel}:{ts}"
        gone = [MessageChanged(key=key, at=at, text=None)] if _by_person(before) or not before else []
        if before.get("thread_ts") == ts:
            gone.append(MessageChanged(key=f"{key}:thread", at=desk.address(channel, ts), text=None))
        return gone

    async def _text(self, message: Json) -> str:
        parts = [message.get("text") or ""]
        for part in _forwarded(message):
            if words := _words(part):
                author = f"{part['author_name']}: " if part.get("author_name") else ""
                parts.append("\n".join(f"&gt; {line}" for line in f"{author}{words}".splitlines()))
        return await self._readable("\n\n".join(parts))

    async def _readable(self, text: str) -> str:
        desk = (await self._api.identity()).user
        people = [user for user in mentioned(text) if user != desk][:_MOST_NAMES]
        names = await asyncio.gather(*(self._directory.name(user, self._if_late) for user in people))
        return readable(text, dict(zip(people, names, strict=True)), desk)

    async def _attachment(self, file: Json) -> Attachment:
        # From another organisation, a file arrives as its id alone.
        if file.get("file_access") == "check_file_info":
            try:
                file = (await self._api.read("files.info", file=file["id"]))["file"]
            except RefusedError:
                return Attachment(name="file")
        return Attachment(
            name=file.get("name") or file.get("title") or "file",
            media_type=file.get("mimetype") or "",
            size=file.get("size") or 0,
            handle="" if file.get("is_external") else file.get("url_private_download") or file.get("url_private") or "",
        )


def _by_person(message: Json) -> bool:
    return bool(message.get("user")) and not message.get("bot_id") and message.get("subtype") in _WRITTEN_BY_PEOPLE


def _forwarded(message: Json) -> list[Json]:
    """Return forwarded messages and similar attachments, but not Slack's link previews."""
    return [
        part
        for part in message.get("attachments") or ()
        if part.get("is_share") or not (part.get("from_url") or part.get("original_url") or part.get("is_app_unfurl"))
    ]


def _words(part: Json) -> str:
    return str(part.get("text") or part.get("fallback") or "")
