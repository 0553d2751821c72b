"""People's side of the stand-in."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

from helpkin.adapters.discord.invite import IN_HELP_CHANNEL
from helpkin.adapters.discord.platform import Discord
from helpkin.adapters.discord.settings import DiscordSettings
from helpkin.core.state.people import Address
from tests.standins.discord import rules
from tests.standins.discord import world as w
from tests.standins.discord.gateway import Gateway
from tests.standins.discord.rest import CLICK, COMMAND, POST_ROUTE, SUBMISSION, Interaction, Rest
from tests.standins.discord.rules import Json
from tests.standins.discord.server import API, Server, Trouble
from tests.standins.discord.world import Channel, Message, World
from tests.standins.stage import DESK, PNG, Actor, Mishap, Shown, Stage, until

TOKEN = "stage.discord.token"


class DiscordStage(Stage):
    """One server. `world`, `rest` and `server` are there for tests of what only Discord does."""

    name = "discord"

    def __init__(self) -> None:
        self.violations = []
        self.world = world = World(granted=IN_HELP_CHANNEL.value)
        self.gateway = Gateway(world, TOKEN)
        self.rest = Rest(world, self.gateway)
        self.server = Server(world, self.gateway, self.rest, self.violations)
        self.help, self.lounge, self.staff = (self.add_channel(name) for name in ("help", "lounge", "staff"))
        self.forum = self.add_channel("questions", w.FORUM)
        """A help channel too."""
        self.staff_group = world.staff_role
        insiders = dict.fromkeys((world.staff_role, world.desk_role), (w.VIEW, 0))
        self.channel(self.staff).overwrites = {world.guild: (0, w.VIEW), **insiders}
        self._forms: dict[Actor, tuple[Message, Json]] = {}
        self._readers: dict[Channel, tuple[object, frozenset[Actor]]] = {}

    async def __aenter__(self) -> Self:
        await self.server.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.server.stop()

    def settings(self) -> dict[str, Any]:
        addresses = {"api_url": self.world.url + API, "gateway_url": self.gateway.url}
        return {"help_channels": [self.help.channel, self.forum.channel], "staff_roles": [self.staff_group]} | addresses

    def environment(self) -> dict[str, str]:
        return {"DISCORD_BOT_TOKEN": TOKEN}

    def adapter(self, **settings: object) -> Discord:
        section = DiscordSettings.model_validate(self.settings() | settings)
        return Discord(section, token=TOKEN, staff_channels=[self.staff.channel])

    @property
    def connected(self) -> bool:
        return self.gateway.connected

    # Names

    def id_of(self, actor: Actor) -> str:
        return self.world.id_of(actor)

    def mention(self, actor: Actor) -> str:
        return f"<@{self.id_of(actor)}>"

    def dm(self, actor: Actor) -> Address:
        return _address(self.world.dm(actor))

    def add_channel(self, name: str, kind: int = w.TEXT) -> Address:
        return _address(self.world.add_channel(Channel(self.world.mint(), kind, name)))

    def channel(self, at: Address) -> Channel:
        return self.world.channels[at.thread or at.channel]

    def message(self, at: Address) -> Message:
        return self.world.messages[str(at.message)]

    # What people do

    async def write(self, by: Actor, where: Address, text: str, *, file: str | None = None, **fields: Any) -> Address:
        """`fields` go into the message as they are."""
        channel = self.channel(where)
        if where.message and channel.kind in (w.TEXT, w.FORUM):
            if where.message not in self.world.channels:
                await self.rest.add_thread(Channel(where.message, w.PUBLIC_THREAD, "Thread", channel, by))
            channel = self.world.channels[where.message]
        assert channel.kind != w.FORUM, "Begin with `start_post`."
        if channel.archived:
            await self.rest.set_archived(channel, False)
        attachments = [self.world.attach(file, "image/png", PNG)] if file else []
        first = channel.parent and channel.parent.kind == w.FORUM and channel.last_message is None
        body = {"content": text, "attachments": attachments, **fields}
        message = self.world.add_message(channel, by, body, number=channel.id if first else "")
        await self.rest.publish(message)
        return _address(channel.parent if first and channel.parent else channel, message.id)

    async def start_post(self, by: Actor, title: str) -> Address:
        """The thread of a new forum post. Its first message is whatever is written in it next."""
        thread = Channel(self.world.mint(), w.PUBLIC_THREAD, title, self.channel(self.forum), by)
        await self.rest.add_thread(thread)
        return _address(thread)

    async def edit(self, at: Address, text: str) -> None:
        await self.rest.rewrite(self.message(at), self.message(at).body | {"content": text})

    async def delete(self, at: Address) -> None:
        if at.message:
            channel = self.world.messages.pop(at.message).channel
            del channel.messages[at.message]
            await self.gateway.announce("MESSAGE_DELETE", {"id": at.message} | self.world.in_server(channel), channel)
            return
        thread = self.world.channels.pop(str(at.thread))
        for message in thread.messages:
            del self.world.messages[message]
        gone = {"id": thread.id, "type": thread.kind, "guild_id": self.world.guild, "parent_id": at.channel}
        await self.gateway.announce("THREAD_DELETE", gone, thread)

    async def click(self, by: Actor, at: Address, label: str) -> tuple[str, ...]:
        message = self.message(at)
        buttons = [button for button in rules.of_type(rules.BUTTON, message.body) if button["label"] == label]
        assert buttons, f"There is no {label!r} button on {self._show(message)}."
        data = {"component_type": rules.BUTTON, "custom_id": buttons[0]["custom_id"]}
        form = (await self._interact(CLICK, by, message.channel, data, message)).get("data", {})
        if "custom_id" not in form:
            return ()
        self._forms[by] = message, form
        return tuple(field["label"] for field in form["components"])

    async def fill(self, by: Actor, answers: Mapping[str, str | Actor]) -> None:
        message, form = self._forms.pop(by)
        assert set(answers) <= {field["label"] for field in form["components"]}, "The form has no such field."
        fields = [self._filled(field["component"], answers.get(field["label"])) for field in form["components"]]
        data = {"custom_id": form["custom_id"], "components": [{"type": rules.LABEL, "component": f} for f in fields]}
        data |= self._resolved([answer for answer in answers.values() if isinstance(answer, Actor)])
        await self._interact(SUBMISSION, by, message.channel, data, message)

    async def command(self, by: Actor, text: str, *, naming: Actor | None = None) -> None:
        command = await until(lambda: self.rest.commands.get("helpkin"), "/helpkin to be registered")
        name, _, rest = text.partition(" ")
        given = {"name": name, "text": rest, "member": naming and self.id_of(naming)}
        kinds = {option["name"]: option["type"] for option in command["options"]}
        options = [{"name": key, "type": kinds[key], "value": value} for key, value in given.items() if value]
        data = {"id": command["id"], "name": "helpkin", "type": 1} | ({"options": options} if options else {})
        data |= self._resolved([naming] if naming else [])
        await self._interact(COMMAND, by, self.channel(self.staff if by.staff else self.help), data)

    def _filled(self, field: Json, answer: str | Actor | None) -> Json:
        sent = {"type": field["type"], "custom_id": field["custom_id"]}
        if field["type"] == rules.USER_SELECT:
            assert isinstance(answer, Actor) or not field["required"], "Somebody has to be picked."
            return sent | {"values": [self.id_of(answer)] if isinstance(answer, Actor) else []}
        value = field.get("value", "") if answer is None else str(answer)
        assert field["required"] <= len(value) <= field["max_length"], "Discord's client would not send that."
        return sent | {"value": value}

    def _resolved(self, actors: list[Actor]) -> Json:
        users = {self.id_of(actor): self.world.user_json(actor) for actor in actors}
        members = {self.id_of(actor): self.world.membership_json(actor) for actor in actors}
        return {"resolved": {"users": users, "members": members}} if actors else {}

    async def _interact(self, kind: int, by: Actor, channel: Channel, data: Json, on: Message | None = None) -> Json:
        world, number = self.world, self.world.mint()
        interaction = self.rest.interactions[f"token-{number}"] = Interaction(kind, by, channel)
        event = {"id": number, "token": f"token-{number}", "type": kind, "data": data, "version": 1, "locale": "en-GB"}
        event |= {
            "application_id": world.application,
            "channel": world.channel_json(channel),
            **world.in_server(channel),
        }
        event |= {"user": world.user_json(by)} if channel.kind == w.DM else {"member": world.member_json(by)}
        event |= {"message": world.message_json(on)} if on else {}
        await self.gateway.announce("INTERACTION_CREATE", event, channel)
        await asyncio.wait([interaction.answered], timeout=15)
        assert interaction.answered.done(), "The desk did not acknowledge."
        return interaction.answered.result()

    # What goes wrong

    async def drop_socket(self) -> None:
        await self.gateway.hang_up()

    def spoil_post(self, mishap: Mishap, *, after: int = 0) -> None:
        self.server.troubles.append(Trouble(POST_ROUTE, 0.05 if mishap == "rate_limited" else mishap, after))

    def revoke_token(self) -> None:
        self.gateway.token = None

    # What people see

    def shown(self) -> list[Shown]:
        return [self._show(message) for message in self.world.messages.values() if message.author is DESK]

    def shown_in(self, place: Address) -> list[Shown]:
        channel = self.world.channels.get(place.thread or place.channel)
        return [self._show(m) for m in channel.messages.values() if m.author is DESK] if channel else []

    def acknowledged(self, at: Address) -> bool:
        return self.message(at).reacted or self.message(at).channel.typed_in

    def _show(self, message: Message) -> Shown:
        readers = frozenset([message.only_for]) if message.only_for else self._readers_of(message.channel)
        if message.shown is None:
            message.shown = Shown(
                at=_address(message.channel, message.id),
                text=rules.as_read(rules.source(message.body)),
                buttons=tuple(button["label"] for button in rules.of_type(rules.BUTTON, message.body)),
                pinged=message.pinged,
                readers=readers,
                ephemeral=message.only_for is not None,
                files=tuple((a["filename"], self.world.files[a["id"]]) for a in message.body.get("attachments", ())),
            )
        elif message.shown.readers is not readers and not message.only_for:
            message.shown = replace(message.shown, readers=readers)
        return message.shown

    def _readers_of(self, channel: Channel) -> frozenset[Actor]:
        """Worked out again only when it may have changed, since a run can have thousands of people and threads."""
        closed = channel.kind in (w.DM, w.PRIVATE_THREAD)
        channel = channel if closed else channel.parent or channel
        groups = (channel.members, self.world.staff) if closed else (self.world.ids,)
        state = (*map(len, groups), *(channel.parent or channel).overwrites.items())
        if self._readers.get(channel, (None,))[0] != state:
            people = (actor for group in groups for actor in group if not actor.bot)
            self._readers[channel] = state, frozenset(p for p in people if self.world.may(p, channel, w.VIEW))
        return self._readers[channel][1]


def _address(channel: Channel, message: str | None = None) -> Address:
    thread = channel.id if channel.parent else None
    return Address(platform="discord", channel=(channel.parent or channel).id, thread=thread, message=message)
