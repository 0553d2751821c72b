"""What is in the workspace: people, channels, messages and files."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from helpkin.core.state.people import Address
from tests.standins.slack import blocks
from tests.standins.slack.blocks import Json
from tests.standins.stage import ACTORS, DESK, Actor, Shown

TEAM, STAFF_GROUP = "T0HOME", "S0STAFF"
HELP, LOUNGE, STAFF = "C0HELP", "C0LOUNGE", "C0STAFF"
MANIFEST = yaml.safe_load((Path(__file__).parents[3] / "manifest.yml").read_text(encoding="utf-8"))


class DeniedError(Exception):
    """A well-formed request that Slack turns down, with its error code."""


@dataclass(eq=False)
class Channel:
    id: str
    private: bool = False
    partner: Actor | None = None
    """Who it is a DM with."""
    flags: Json = field(default_factory=dict)
    """Overrides what `conversations.info` says."""
    top: dict[str, Message] = field(default_factory=dict)

    @property
    def kind(self) -> str:
        return "im" if self.partner else "group" if self.private else "channel"

    @property
    def info(self) -> Json:
        if self.partner:
            return {"id": self.id, "is_im": True, **self.flags}
        return {"id": self.id, "is_private": self.private, "is_member": True, "is_archived": False, **self.flags}


@dataclass(eq=False)
class Message:
    channel: Channel
    thread: str | None
    ts: str
    by: Actor
    content: Json
    only_for: Actor | None = None
    replies: dict[str, Message] = field(default_factory=dict)
    reactions: set[str] = field(default_factory=set)
    shown: Shown | None = None
    """Kept until the message or its readers change."""

    @property
    def at(self) -> Address:
        return Address(platform="slack", channel=self.channel.id, thread=self.thread, message=self.ts)


class Workspace:
    def __init__(self, announce: Callable[[Json], None]) -> None:
        self.channels = {HELP: Channel(HELP), LOUNGE: Channel(LOUNGE), STAFF: Channel(STAFF, private=True)}
        self.actors: dict[str, Actor] = {}
        self.profiles: dict[str, Json] = {}
        """Overrides what `users.info` says, by user id."""
        self.messages: dict[str, Message] = {}
        self.files: dict[str, Json] = {}
        self.data: dict[str, bytes] = {}
        self.homes: dict[Actor, Json] = {}
        self._announce = announce
        self._ids: dict[Actor, str] = {}
        self._desks: dict[str, Message] = {}
        self._readers: dict[str, frozenset[Actor]] = {}
        self._microseconds = 0
        for actor in ACTORS:
            self.id_of(actor)

    def stamp(self) -> str:
        self._microseconds = max(self._microseconds + 1, time.time_ns() // 1000)
        return "{}.{:06}".format(*divmod(self._microseconds, 10**6))

    def id_of(self, actor: Actor) -> str:
        """Anyone who is named joins the workspace."""
        if actor not in self._ids:
            self._ids[actor] = user = f"U{len(self._ids):08}"
            self.actors[user] = actor
            self._readers.clear()
        return self._ids[actor]

    def actor(self, user: str) -> Actor:
        if user not in self.actors:
            raise DeniedError("user_not_found")
        return self.actors[user]

    def dm(self, actor: Actor) -> Channel:
        channel = f"D{self.id_of(actor)[1:]}"
        return self.channels.setdefault(channel, Channel(channel, private=True, partner=actor))

    def channel(self, channel: str) -> Channel:
        if channel not in self.channels:
            raise DeniedError("channel_not_found")
        return self.channels[channel]

    def message(self, channel: str, ts: str | None, error: str = "message_not_found") -> Message:
        found = self.messages.get(ts or "")
        if not found or found.only_for or found.channel is not self.channel(channel):
            raise DeniedError(error)
        return found

    def readers(self, channel: Channel) -> frozenset[Actor]:
        if channel.id not in self._readers:
            people = [channel.partner] if channel.partner else self.actors.values()
            open_to_all = channel.kind != "group"
            self._readers[channel.id] = frozenset(who for who in people if not who.bot and (open_to_all or who.staff))
        return self._readers[channel.id]

    def add(
        self, by: Actor, channel: Channel, thread: str | None, content: Json, only_for: Actor | None = None
    ) -> Message:
        """A reply to a message that is not there lands at the top level."""
        root = channel.top.get(thread or "")
        message = Message(channel, root.ts if root else None, self.stamp(), by, content, only_for)
        self.messages[message.ts] = message
        if by == DESK:
            self._desks[message.ts] = message
        if not only_for:
            (root.replies if root else channel.top)[message.ts] = message
            self._tell(channel, self.wire(message))
        return message

    def change(self, message: Message, content: Json) -> None:
        before = self.wire(message)
        message.content, message.shown = content, None
        event = {"subtype": "message_changed", "message": self.wire(message), "previous_message": before}
        self._tell(message.channel, {**event, "hidden": True, "ts": self.stamp()})

    def remove(self, message: Message, *, whole_thread: bool = False) -> None:
        if message.replies and not whole_thread:
            self._desks.pop(message.ts, None)
            self.change(message, {"subtype": "tombstone", "user": "USLACKBOT", "text": "This message was deleted."})
            return
        before = self.wire(message) | ({"thread_ts": message.ts} if whole_thread else {})
        for reply in list(message.replies.values()):
            self.remove(reply)
        del (self.messages[message.thread].replies if message.thread else message.channel.top)[message.ts]
        del self.messages[message.ts]
        self._desks.pop(message.ts, None)
        event = {"subtype": "message_deleted", "deleted_ts": message.ts, "previous_message": before}
        self._tell(message.channel, {**event, "hidden": True, "ts": self.stamp()})

    def new_file(self, name: str, size: int, base_url: str) -> Json:
        file = f"F{len(self.files):08}"
        self.files[file] = {"id": file, "name": name, "title": name, "mimetype": "image/png", "size": size}
        self.files[file] |= dict.fromkeys(("url_private", "url_private_download"), f"{base_url}/files/{file}")
        return self.files[file]

    def wire(self, message: Message) -> Json:
        """The message as Slack sends it."""
        wire = {"type": "message", "ts": message.ts, "user": self.id_of(message.by), "team": TEAM, **message.content}
        if message.by.bot:
            wire["bot_id"] = f"B{self.id_of(message.by)[1:]}"
        if message.thread:
            wire["thread_ts"] = message.thread
        if message.replies:
            wire |= {"thread_ts": message.ts, "reply_count": len(message.replies)}
        return wire

    def shown(self) -> list[Shown]:
        return [self.show(message) for message in self._desks.values()]

    def show(self, message: Message) -> Shown:
        readers = frozenset({message.only_for}) if message.only_for else self.readers(message.channel)
        if not message.shown or (not message.only_for and message.shown.readers is not readers):
            text, parts = message.content.get("text", ""), message.content.get("blocks", [])
            message.shown = Shown(
                at=message.at,
                text="\n".join(filter(None, map(blocks.words, parts))) if parts else blocks.unescape(text),
                buttons=tuple(button["text"]["text"] for button in blocks.buttons(parts)),
                pinged=blocks.pinged(text, parts),
                readers=readers,
                ephemeral=message.only_for is not None,
                files=tuple((file["name"], self.data[file["id"]]) for file in message.content.get("files", ())),
            )
        return message.shown

    def _tell(self, channel: Channel, event: Json) -> None:
        self._announce({**event, "type": "message", "channel": channel.id, "channel_type": channel.kind})
