"""One Discord server: who is in it, what they may do, and what has been said."""

import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

from tests.standins.discord.rules import Json, Refusal, notified
from tests.standins.stage import ACTORS, DESK, Actor, Shown

TEXT, DM, PUBLIC_THREAD, PRIVATE_THREAD, FORUM = 0, 1, 11, 12, 15
REACT, VIEW, SEND, ATTACH, HISTORY = 1 << 6, 1 << 10, 1 << 11, 1 << 15, 1 << 16
MANAGE_THREADS, START_PUBLIC, START_PRIVATE, SEND_IN_THREADS, PIN = 1 << 34, 1 << 35, 1 << 36, 1 << 38, 1 << 51
_EPOCH = datetime(2015, 1, 1, tzinfo=UTC)


def now() -> str:
    return datetime.now(UTC).isoformat()


@dataclass(eq=False)
class Channel:
    id: str
    kind: int
    name: str = ""
    parent: Channel | None = None
    owner: Actor = DESK
    """Who started a thread, or whose DM it is."""
    members: set[Actor] = field(default_factory=set)
    overwrites: dict[str, tuple[int, int]] = field(default_factory=dict)
    """What is allowed and what is denied, by role."""
    archived: str | None = None
    """When."""
    locked: bool = False
    invitable: bool = True
    typed_in: bool = False
    messages: dict[str, Message] = field(default_factory=dict)
    """Whispers among them."""
    last_message: str | None = None


@dataclass(eq=False)
class Message:
    id: str
    channel: Channel
    author: Actor
    body: Json
    sent: str = field(default_factory=now)
    edited: str | None = None
    only_for: Actor | None = None
    pinged: frozenset[str] = frozenset()
    pinned: str | None = None
    reacted: bool = False
    shown: Shown | None = None
    """Kept until it changes."""


class World:
    def __init__(self, granted: int) -> None:
        self._last_id = 0
        self.guild, self.application, self.staff_role, self.desk_role = (self.mint() for _ in range(4))
        self.roles = {self.guild: VIEW, self.staff_role: MANAGE_THREADS, self.desk_role: granted}
        """Permissions, by role. Everyone gets so few that the desk depends on what its invitation granted."""
        self.mentionable = True
        self.reads_content = True
        """The message content intent is switched on."""
        self.ids: dict[Actor, str] = {}
        self.actors: dict[str, Actor] = {}
        self.staff: set[Actor] = set()
        self.departed: set[Actor] = set()
        self.closed_dms: set[Actor] = set()
        self.channels: dict[str, Channel] = {}
        self.dms: dict[Actor, Channel] = {}
        self.messages: dict[str, Message] = {}
        self.files: dict[str, bytes] = {}
        self.url = ""
        for actor in ACTORS:
            self.id_of(actor)

    def mint(self) -> str:
        milliseconds = time.time_ns() // 10**6 - int(_EPOCH.timestamp()) * 1000
        self._last_id = max(milliseconds << 22, self._last_id + 1)
        return str(self._last_id)

    def id_of(self, actor: Actor) -> str:
        """Anyone who is named joins the server."""
        if actor not in self.ids:
            self.ids[actor] = self.mint()
            self.actors[self.ids[actor]] = actor
            self.staff |= {actor} if actor.staff else set()
        return self.ids[actor]

    def add_channel(self, channel: Channel) -> Channel:
        self.channels[channel.id] = channel
        return channel

    def dm(self, actor: Actor) -> Channel:
        if actor not in self.dms:
            self.id_of(actor)
            self.dms[actor] = self.add_channel(Channel(self.mint(), DM, owner=actor, members={actor}))
        return self.dms[actor]

    def add_message(
        self, channel: Channel, author: Actor, body: Json, *, number: str = "", only_for: Actor | None = None
    ) -> Message:
        self.id_of(author)
        message = Message(number or self.mint(), channel, author, body, only_for=only_for, pinged=notified(body))
        self.messages[message.id] = channel.messages[message.id] = message
        if only_for is None:
            channel.last_message, channel.archived = message.id, None
        if channel.parent and only_for is None:
            channel.members |= {author, *(self.actors[user] for user in message.pinged if user in self.actors)}
        return message

    def attach(self, name: str, media_type: str, data: bytes) -> Json:
        number = self.mint()
        self.files[number] = data
        url = f"{self.url}/attachments/{number}/file?ex=0&hm=signature"
        return {"id": number, "filename": name, "content_type": media_type, "size": len(data), "url": url}

    # Permissions

    def roles_of(self, actor: Actor) -> list[str]:
        return [self.desk_role] if actor == DESK else [self.staff_role] if actor.staff else []

    def may(self, actor: Actor, channel: Channel, wanted: int) -> bool:
        if channel.kind == DM:
            return actor in (DESK, channel.owner)
        overwrites, roles = (channel.parent or channel).overwrites, [self.guild, *self.roles_of(actor)]
        held = 0
        for role in roles:
            held |= self.roles[role]
        for allowed, denied in (overwrites[role] for role in roles if role in overwrites):
            held = held & ~denied | allowed
        if channel.kind == PRIVATE_THREAD and actor not in channel.members:
            wanted |= MANAGE_THREADS
        return held & (wanted | VIEW) == wanted | VIEW

    def channel_for_desk(self, number: str, wanted: int = 0) -> Channel:
        if (channel := self.channels.get(number)) is None:
            raise Refusal(404, 10003, "Unknown Channel")
        if not self.may(DESK, channel, VIEW):
            raise Refusal(403, 50001, "Missing Access")
        if not self.may(DESK, channel, wanted):
            raise Refusal(403, 50013, "Missing Permissions")
        return channel

    # Payloads

    def user_json(self, actor: Actor) -> Json:
        names = {"username": actor.name.lower(), "global_name": actor.name, "discriminator": "0"}
        return {"id": self.id_of(actor), **names, "avatar": None} | ({"bot": True} if actor.bot else {})

    def membership_json(self, actor: Actor) -> Json:
        return {"roles": self.roles_of(actor), "nick": None, "joined_at": _EPOCH.isoformat(), "flags": 0}

    def member_json(self, actor: Actor) -> Json:
        return self.membership_json(actor) | {"user": self.user_json(actor)}

    def application_json(self) -> Json:
        about = {"id": self.application, "name": DESK.name, "description": "", "icon": None, "verify_key": ""}
        flags = {"bot_public": False, "bot_require_code_grant": False, "flags": self.reads_content << 19}
        return about | flags | {"owner": self.user_json(ACTORS[-1])}

    def guild_json(self) -> Json:
        names = {self.guild: "@everyone", self.staff_role: "Support", self.desk_role: DESK.name}
        roles = [
            {"id": role, "name": names.get(role, "Regulars"), "permissions": str(held), "mentionable": self.mentionable}
            | ({"managed": True, "tags": {"bot_id": self.ids[DESK]}} if role == self.desk_role else {})
            for role, held in self.roles.items()
        ]
        return {"id": self.guild, "name": "Harbour", "owner_id": "1", "roles": roles}

    def channel_json(self, channel: Channel) -> Json:
        shared = {"id": channel.id, "type": channel.kind, "last_message_id": channel.last_message}
        if channel.kind == DM:
            return shared | {"recipients": [self.user_json(channel.owner)]}
        shared |= {"guild_id": self.guild, "name": channel.name, "parent_id": channel.parent and channel.parent.id}
        if channel.parent is None:
            overwrites = [
                {"id": role, "type": 0, "allow": str(allowed), "deny": str(denied)}
                for role, (allowed, denied) in channel.overwrites.items()
            ]
            return shared | {"position": 0, "permission_overwrites": overwrites}
        state = {"archived": bool(channel.archived), "locked": channel.locked, "invitable": channel.invitable}
        state |= {"auto_archive_duration": 10080, "archive_timestamp": channel.archived or now()}
        counts = {"message_count": len(channel.messages), "member_count": len(channel.members)}
        return shared | counts | {"owner_id": self.id_of(channel.owner), "thread_metadata": state}

    def message_json(self, message: Message) -> Json:
        """As REST gives it: without the server, the author's roles or the nonce."""
        kept = {name: value for name, value in message.body.items() if name not in _NOT_KEPT}
        return {
            **_BLANK,
            "id": message.id,
            "channel_id": message.channel.id,
            "author": self.user_json(message.author),
            "timestamp": message.sent,
            "edited_timestamp": message.edited,
            "pinned": bool(message.pinned),
            "mentions": [self.user_json(self.actors[user]) for user in message.pinged if user in self.actors],
            "mention_roles": [role for role in message.pinged if role in self.roles],
            "mention_everyone": "everyone" in message.pinged,
            **kept,
        }

    def in_server(self, channel: Channel) -> Json:
        return {"channel_id": channel.id} | ({} if channel.kind == DM else {"guild_id": self.guild})

    def event_json(self, message: Message) -> Json:
        member = {} if message.channel.kind == DM else {"member": self.membership_json(message.author)}
        return self.message_json(message) | self.in_server(message.channel) | member

    def active_threads(self) -> list[Json]:
        active = (channel for channel in self.channels.values() if channel.parent and not channel.archived)
        return [self.channel_json(thread) for thread in active if self.may(DESK, thread, VIEW)]


_NOT_KEPT = ("nonce", "enforce_nonce", "allowed_mentions")
_BLANK: Json = {"type": 0, "content": "", "attachments": [], "embeds": [], "components": [], "flags": 0, "tts": False}
