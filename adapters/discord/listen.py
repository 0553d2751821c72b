"""Keeps the gateway connection, and hands its events to the desk in order."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

import discord
import structlog
from discord import InteractionResponseType, InteractionType
from tenacity import retry, retry_if_exception_type, retry_if_not_exception_type, wait_random_exponential

from helpkin.adapters.discord import render, translate
from helpkin.adapters.discord.api import BAD_TOKEN, NAME, NO_INTENT, Api, Json, RefusedError
from helpkin.adapters.discord.places import Places
from helpkin.adapters.discord.send import Sender
from helpkin.adapters.discord.settings import DiscordSettings
from helpkin.adapters.retrying import error_of
from helpkin.core.ports.errors import SetupError
from helpkin.core.ports.platform import Inbox
from helpkin.core.state.people import Person

log = structlog.get_logger()

Handler = Callable[[Json], Awaitable[Json | None]]
"""Takes an event. For an interaction, it returns the response."""

_AUTHENTICATION_FAILED = 4004


class Listener:
    def __init__(self, api: Api, places: Places, sender: Sender, settings: DiscordSettings, inbox: Inbox) -> None:
        self.connected = False
        """The library drops a connection that has been silent for a minute, which clears this."""
        self._api, self._places, self._sender, self._settings, self._inbox = api, places, sender, settings, inbox
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._tasks: set[asyncio.Task[None]] = set()
        self._subscribe()

    async def run(self) -> None:
        client = self._api.client
        try:
            await self._connect()
        finally:
            self.connected = False
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
            if client.ws:
                await client.ws.close(code=1000)

    @retry(
        retry=retry_if_exception_type(Exception) & retry_if_not_exception_type(SetupError),
        wait=wait_random_exponential(2, max=60),
        before_sleep=lambda state: log.warning("discord.unreachable", error=type(error_of(state)).__name__),
    )
    async def _connect(self) -> None:
        """Until the client is closed. The library reconnects by itself, but only once it has been connected."""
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
            "MESSAGE_CREATE": self._written,
            "MESSAGE_UPDATE": self._edited,
            "MESSAGE_DELETE": self._deleted,
            "MESSAGE_DELETE_BULK": self._deleted,
            "INTERACTION_CREATE": self._interacted,
        }
        parsers.update({name: partial(self._take, handler) for name, handler in handlers.items()})
        uncache = parsers["THREAD_DELETE"]

        def thread_deleted(thread: Json) -> None:
            self._take(self._thread_deleted, {**thread, "channel_id": thread["id"]})
            uncache(thread)

        parsers["THREAD_DELETE"] = thread_deleted

    async def on_connect(self) -> None:
        await self.on_resumed()
        self._start(self._furnish())

    async def on_resumed(self) -> None:
        self.connected = True
        self._inbox.connected(NAME)

    async def on_disconnect(self) -> None:
        self.connected = False

    async def _furnish(self) -> None:
        """Put the command and the Get help buttons in place."""
        application = {"application_id": (await self._api.login()).id}
        jobs = [self._api.call("POST", "/applications/{application_id}/commands", application, json=render.COMMAND)]
        jobs += [self._sender.pin(channel, self._inbox.invitation()) for channel in self._settings.help_channels]
        for outcome in await asyncio.gather(*jobs, return_exceptions=True):
            if isinstance(outcome, Exception):
                log.warning("discord.setup_failed", error=str(outcome), fix="Run `helpkin doctor`.")

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _take(self, handler: Handler, event: Json) -> None:
        self._start(self._handle(handler, event))

    async def _handle(self, handler: Handler, event: Json) -> None:
        # Tasks start in the order of their events, and a lock is fair.
        turn = self._turns.setdefault(event["channel_id"], asyncio.Lock())
        try:
            async with turn:
                response = await handler(event)
            if response:
                await self._api.respond(event, response)
        except RefusedError as error:
            log.warning("discord.event_refused", channel=event["channel_id"], error=str(error))
        except Exception as error:
            log.error("discord.event_failed", channel=event["channel_id"], error=type(error).__name__)
            # Discord never sends an event again, so the desk has to read it from history.
            self._inbox.connected(NAME)

    def _reader(self, event: Json) -> translate.Reader:
        return translate.Reader(self._api.me, self._api.client.get_guild(int(event.get("guild_id", 0))))

    async def _written(self, message: Json) -> None:
        if translate.by_a_person(message):
            await self._inbox.receive(self._reader(message).said(message, await self._places.of_event(message)))

    async def _edited(self, message: Json) -> None:
        # Link previews, pins and new threads update a message too, but only its author's edits are dated.
        if translate.by_a_person(message) and message.get("edited_timestamp"):
            await self._inbox.receive(self._reader(message).edited(message, await self._places.of_event(message)))

    async def _deleted(self, event: Json) -> None:
        place = await self._places.of_event(event)
        for message in event.get("ids") or [event["id"]]:
            await self._inbox.receive(translate.deleted(place.address_of(message)))

    async def _thread_deleted(self, thread: Json) -> None:
        await self._inbox.receive(translate.deleted((await self._places.learn(thread)).address))

    async def _interacted(self, interaction: Json) -> Json | None:
        kind, by = discord.enums.try_enum(InteractionType, interaction["type"]), await self._who(interaction)
        if kind is InteractionType.application_command:
            await self._inbox.receive(translate.commanded(interaction, by))
            return {"type": InteractionResponseType.deferred_channel_message.value, "data": {"flags": render.EPHEMERAL}}
        if kind not in (InteractionType.component, InteractionType.modal_submit):
            return None
        button = interaction["data"]["custom_id"]
        if kind is InteractionType.component and (form := await self._inbox.form(button, by)):
            return {"type": InteractionResponseType.modal.value, "data": render.modal(button, form)}
        await self._inbox.receive(translate.clicked(interaction, by, await self._places.of_event(interaction)))
        return {"type": InteractionResponseType.deferred_message_update.value}

    async def _who(self, interaction: Json) -> Person:
        if member := interaction.get("member"):
            return translate.person(member["user"], member, interaction.get("locale"))
        # A click in a DM names no roles, and an approver may be listed by one.
        user = interaction["user"]
        members = await asyncio.gather(*(self._places.member(str(g.id), user["id"]) for g in self._api.client.guilds))
        roles = [role for member in members for role in member.get("roles", ())]
        return translate.person(user, {"roles": roles}, interaction.get("locale"))
