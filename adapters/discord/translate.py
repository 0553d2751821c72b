"""Discord's payloads, as the core's events."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import discord
from discord import MessageType

from helpkin.adapters.chat import Json
from helpkin.adapters.discord.api import PLATFORM
from helpkin.adapters.discord.places import Place
from helpkin.core.state.events import Attachment, ButtonClicked, MessageChanged, MessagePosted, SlashCommand
from helpkin.core.state.people import Address, Person

_MARKUP = re.compile(
    r"<(?P<sign>@[!&]?|#)(?P<id>\d{1,20})>|<a?(?P<emoji>:\w+:)\d+>|<(?P<command>/[\w -]+):\d+>|<(?P<url>https?://[^\s<>]+)>"
)


@dataclass(frozen=True)
class Translator:
    """Translates messages, with the role and channel names that the client has cached. `me` is the bot's id."""

    me: str
    guild: discord.Guild | None = None

    def message(self, message: Json, place: Place) -> MessagePosted:
        author = message["author"]
        called = {user["id"] for user in message.get("mentions", ())}
        answered = (message.get("referenced_message") or message)["author"]["id"]
        return MessagePosted(
            by=person(author, message.get("member")),
            at=place.address_of(message["id"]),
            roots=place.address if place.begins_with(message["id"]) else None,
            text=self._text(message, place),
            sent=datetime.fromisoformat(message["timestamp"]),
            calls_desk=not self._own_ids.isdisjoint([*called, *message.get("mention_roles", ())]),
            calls_other=bool({*called, answered} - {self.me, author["id"]}),
            attachments=tuple(_attachments(message)),
        )

    def edited(self, message: Json, place: Place) -> MessageChanged:
        key = f"{PLATFORM}:edit:{message['id']}:{message['edited_timestamp']}"
        return MessageChanged(key=key, at=place.address_of(message["id"]), text=self._text(message, place))

    @property
    def _own_ids(self) -> set[str]:
        # Discord offers the bot's role, which has the bot's name, beside the bot itself, and people pick either.
        role = self.guild and self.guild.self_role
        return {self.me, str(role.id)} if role else {self.me}

    def _text(self, message: Json, place: Place) -> str:
        title = place.name if place.begins_with(message["id"]) else ""
        forwarded = (self._words(forward) for forward in _forwards(message))
        quoted = ("Forwarded:\n> " + words.replace("\n", "\n> ") for words in forwarded if words)
        return "\n\n".join(filter(None, [title, self._words(message), *quoted]))

    def _words(self, message: Json) -> str:
        users = {user["id"]: person(user, user.get("member")).name for user in message.get("mentions", ())}

        def plain(found: re.Match[str]) -> str:
            if not found["id"]:
                return found["emoji"] or found["command"] or found["url"]
            if found["id"] in self._own_ids:
                return ""
            number = int(found["id"])
            named = self.guild and (self.guild.get_role(number) or self.guild.get_channel_or_thread(number))
            return found["sign"][0] + (named.name if named else users.get(found["id"], "unknown"))

        return _MARKUP.sub(plain, message.get("content") or "").strip()


def by_person(message: Json) -> bool:
    """Return whether a person wrote the message, and not a bot, a webhook or Discord itself."""
    author = message.get("author")
    if not author or author.get("bot") or author.get("system") or message.get("webhook_id"):
        return False
    return message.get("type") in (MessageType.default.value, MessageType.reply.value)


def person(user: Json, member: Json | None, locale: str | None = None) -> Person:
    member = member or {}
    name = member.get("nick") or user.get("global_name") or user["username"]
    return Person(platform=PLATFORM, id=user["id"], name=name, groups=frozenset(member.get("roles", ())), locale=locale)


def deleted(at: Address) -> MessageChanged:
    return MessageChanged(key=f"{PLATFORM}:delete:{at.thread or ''}:{at.message or ''}", at=at, text=None)


def click(interaction: Json, by: Person, place: Place) -> ButtonClicked:
    """Translate a button click or a submitted form. A form has the id of the button that opened it."""
    data, message = interaction["data"], interaction.get("message")
    fields = [label["component"] for label in data.get("components", ())]
    return ButtonClicked(
        key=f"{PLATFORM}:{interaction['id']}",
        by=by,
        at=place.address_of(message["id"]) if message else place.address,
        button=data["custom_id"],
        reply=interaction["token"],
        answers={field["custom_id"]: field["value"] or "" for field in fields if "value" in field},
        picked=_picked(data, next((field["values"][0] for field in fields if field.get("values")), None)),
    )


def command(interaction: Json, by: Person) -> SlashCommand:
    options = {option["name"]: option["value"] for option in interaction["data"].get("options", ())}
    # People also type the whole command into the first box.
    name, text, *_ = *f"{options.get('name', '')} {options.get('text', '')}".split(maxsplit=1), "", ""
    return SlashCommand(
        key=f"{PLATFORM}:{interaction['id']}",
        by=by,
        name=name.lower(),
        text=text.strip(),
        reply=interaction["token"],
        picked=_picked(interaction["data"], options.get("member")),
    )


def _picked(data: Json, user: str | None) -> Person | None:
    if user is None:
        return None
    return person(data["resolved"]["users"][user], data["resolved"].get("members", {}).get(user))


def _forwards(message: Json) -> list[Json]:
    return [snapshot["message"] for snapshot in message.get("message_snapshots") or ()]


def _attachments(message: Json) -> Iterator[Attachment]:
    for file in message.get("attachments", ()):
        media_type = (file.get("content_type") or "").partition(";")[0]
        yield Attachment(name=file["filename"], media_type=media_type, size=file["size"], handle=file["url"])
    for sticker in message.get("sticker_items", ()):
        yield Attachment(name=f"{sticker['name']} (sticker)")
    if poll := message.get("poll"):
        yield Attachment(name=f"{poll['question'].get('text', '')} (poll)")
    for forward in _forwards(message):
        inside = list(_attachments(forward))
        yield from inside if inside or forward.get("content") else [Attachment(name="forwarded message")]
