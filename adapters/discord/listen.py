"""Keeps the gateway connection, and hands its events to the desk in order."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

import discord
import structlog
from discord import InteractionResponseType, InteractionType
from tenacity import retry, retry_if_exception_type, retry_if_not_exception_type, wait_random_exponential

from helpkin.adapters.background import Tasks
from helpkin.adapters.chat import ChannelLocks, Json
from helpkin.adapters.discord import render, translate
from helpkin.adapters.discord.api import BAD_TOKEN, NO_INTENT, PLATFORM, Api, RefusedError
from helpkin.adapters.discord.places import Places
from helpkin.adapters.discord.send import Sender
from helpkin.adapters.discord.settings import DiscordSettings
from helpkin.adapters.retrying import error_of
from helpkin.core.ports.errors import SetupError
from helpkin.core.ports.platform import Inbox
from helpkin.core.state.people import Person

log = structlog.get_logger()

Handler = Callable[[Json], Awaitable[Json | None]]
"""Handles a gateway event. For an interaction, it returns the response."""

_AUTHENTICATION_FAILED = 4004


class Listener:
    def __init__(self, api: Api, places: Places, sender: Sender, settings: DiscordSettings, inbox: Inbox) -> None:
        self.connected = False
        """The library drops a connection that has been silent for a minute, which clears this."""
        self._api, self._places, self._sender, self._settings, self._inbox = api, places, sender, settings, inbox
        self._channels = ChannelLocks()
        self._tasks = Tasks()
        self._subscribe()

    async def run(self) -> None:
        client = self._api.client
        try:
            await self._connect()
        finally:
            self.connected = False
            await self._tasks.cancel()
            if client.ws:
                await client.ws.close(code=1000)

    @retry(
        retry=retry_if_exception_type(Exception) & retry_if_not_exception_type(SetupError),
        wait=wait_random_exponential(2, max=60),
        before_sleep=lambda state: log.warning("discord.unreachable", error=type(error_of(state)).__name__),
    )
    async def _connect(self) -> None:
        """Stay connected until the client is closed. The library itself retries only after a first success."""
        if self._api.client.is_closed():
            return
        await self._api.login()
        try:
            await self._api.client.connect()
        except discord.PrivilegedIntentsRequired:
            raise SetupError(NO_INTENT) from None
        except discord.ConnectionClosed as error:
            if error.code == _AUTHENTICATION_FAILED:
                raise SetupError(BAD_TOKEN) from None
            raise SetupError(
                f"Discord closed the gateway for good, with code {error.code}. "
                "Check `gateway_url`, and that the bot is in fewer than 2,500 servers."
            ) from None

    def _subscribe(self) -> None:
        client = self._api.client
        for event in (self.on_connect, self.on_resumed, self.on_disconnect):
            client.event(event)
        parsers = client._connection.parsers
        handlers: dict[str, Handler] = {
            "MESSAGE_CREATE": self._on_message,
            "MESSAGE_UPDATE": self._on_edit,
            "MESSAGE_DELETE": self._on_delete,
            "MESSAGE_DELETE_BULK": self._on_delete,
            "INTERACTION_CREATE": self._on_interaction,
        }
        parsers.update({name: partial(self._dispatch, handler) for name, handler in handlers.items()})
        uncache = parsers["THREAD_DELETE"]

        def thread_deleted(thread: Json) -> None:
            self._dispatch(self._on_thread_delete, {**thread, "channel_id": thread["id"]})
            uncache(thread)

        parsers["THREAD_DELETE"] = thread_deleted

    async def on_connect(self) -> None:
        await self.on_resumed()
        self._tasks.start(self._set_up_servers())

    async def on_resumed(self) -> None:
        self.connected = True
        self._inbox.connected(PLATFORM)

    async def on_disconnect(self) -> None:
        self.connected = False

    async def _set_up_servers(self) -> None:
        """Register the slash command, and pin the Get help card in each help channel."""
        application = {"application_id": (await self._api.login()).id}
        jobs = [self._api.call("POST", "/applications/{application_id}/commands", application, json=render.COMMAND)]
        jobs += [self._sender.pin(channel, self._inbox.invitation()) for channel in self._settings.help_channels]
        for outcome in await asyncio.gather(*jobs, return_exceptions=True):
            if isinstance(outcome, Exception):
                log.warning("discord.setup_failed", error=str(outcome), fix="Run `helpkin doctor`.")

    def _dispatch(self, handler: Handler, event: Json) -> None:
        self._tasks.start(self._handle(handler, event))

    async def _handle(self, handler: Handler, event: Json) -> None:
        try:
            async with self._channels.lock(event["channel_id"]):
                response = await handler(event)
            if response:
                await self._api.respond(event, response)
        except RefusedError as error:
            log.warning("discord.event_refused", channel=event["channel_id"], error=str(error))
        except Exception as error:
            log.error("discord.event_failed", channel=event["channel_id"], error=type(error).__name__)
            # Discord never sends an event again, so the desk has to read it from history.
            self._inbox.connected(PLATFORM)

    def _translator(self, event: Json) -> translate.Translator:
        return translate.Translator(self._api.me, self._api.client.get_guild(int(event.get("guild_id", 0))))

    async def _on_message(self, message: Json) -> None:
        if translate.by_person(message):
            await self._inbox.receive(self._translator(message).message(message, await self._places.of_event(message)))

    async def _on_edit(self, message: Json) -> None:
        # Link previews, pins and new threads update a message too, but only its author's edits are dated.
        if translate.by_person(message) and message.get("edited_timestamp"):
            await self._inbox.receive(self._translator(message).edited(message, await self._places.of_event(message)))

    async def _on_delete(self, event: Json) -> None:
        place = await self._places.of_event(event)
        for message in event.get("ids") or [event["id"]]:
            await self._inbox.receive(translate.deleted(place.address_of(message)))

    async def _on_thread_delete(self, thread: Json) -> None:
        await self._inbox.receive(translate.deleted((await self._places.remember(thread)).address))

    async def _on_interaction(self, interaction: Json) -> Json | None:
        kind, by = discord.enums.try_enum(InteractionType, interaction["type"]), await self._user_of(interaction)
        if kind is InteractionType.application_command:
            await self._inbox.receive(translate.command(interaction, by))
            return {"type": InteractionResponseType.deferred_channel_message.value, "data": {"flags": render.EPHEMERAL}}
        if kind not in (InteractionType.component, InteractionType.modal_submit):
            return None
        button = interaction["data"]["custom_id"]
        if kind is InteractionType.component and (form := await self._inbox.form(button, by)):
            return {"type": InteractionResponseType.modal.value, "data": render.modal(button, form)}
        await self._inbox.receive(translate.click(interaction, by, await self._places.of_event(interaction)))
        return {"type": InteractionResponseType.deferred_message_update.value}

    async def _user_of(self, interaction: Json) -> Person:
        if member := interaction.get("member"):
            return translate.person(member["user"], member, interaction.get("locale"))
        # A click in a DM names no roles, and an approver may be listed by one.
        user = interaction["user"]
        members = await asyncio.gather(*(self._places.member(str(g.id), user["id"]) for g in self._api.client.guilds))
        roles = [role for member in members for role in member.get("roles", ())]
        return translate.person(user, {"roles": roles}, interaction.get("locale"))
