"""The Socket Mode connection: store what arrives, then acknowledge it."""

import asyncio
import re
import time
from contextlib import suppress

import aiohttp
import structlog
from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_bolt.request.async_request import AsyncBoltRequest
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest
from tenacity import retry, retry_if_not_result, wait_exponential

from helpkin.adapters.background import Tasks
from helpkin.adapters.chat import ChannelLocks, Json
from helpkin.adapters.proxy import client_session
from helpkin.adapters.slack import render
from helpkin.adapters.slack.api import LIBRARY_LOG, PLATFORM, Api
from helpkin.adapters.slack.early_replies import EarlyReplies
from helpkin.adapters.slack.replies import Origin
from helpkin.adapters.slack.translate import Translator
from helpkin.core.ports.errors import RateLimitedError, SetupError, UndeliverableError
from helpkin.core.ports.platform import Inbox
from helpkin.core.state.events import Incoming, MessagePosted

log = structlog.get_logger()

PING_SECONDS = 10.0
_LONGEST_WAIT = 30.0
_ACK_SECONDS = 3
_ROUTINE_REFRESH = ("warning", "refresh_requested")
_ANYTHING = re.compile(".*")


class _Socket(SocketModeClient):
    """One connection. Left to itself, the library retries a spent address or a revoked token for ever."""

    def __init__(self, api: Api, url: str) -> None:
        super().__init__(api.app_token, LIBRARY_LOG, api.client, ping_interval=PING_SECONDS)
        self.wss_uri = url
        self.needs_successor = asyncio.Event()
        """Set when this socket has ended, or Slack has said that it soon will."""
        self.ended = asyncio.Event()

    def end(self) -> None:
        self.ended.set()
        self.needs_successor.set()

    async def connect(self) -> None:
        await self.aiohttp_client_session.close()
        self.aiohttp_client_session = client_session()
        await super().connect()  # type: ignore[no-untyped-call]

    async def run_message_listeners(self, message: Json, raw_message: str) -> None:
        if message.get("type") == "disconnect" and message.get("reason") in _ROUTINE_REFRESH:
            self.needs_successor.set()
        else:
            await super().run_message_listeners(message, raw_message)

    async def connect_to_new_endpoint(self, force: bool = False) -> None:
        """End instead of reconnecting. The library calls this when the socket closes, misses pings or is refused."""
        self.end()


class Listener:
    def __init__(self, api: Api, translator: Translator, early_replies: EarlyReplies, inbox: Inbox) -> None:
        self._api = api
        self._translator = translator
        self._early_replies = early_replies
        self._inbox = inbox
        self._socket: _Socket | None = None
        self._handling = Tasks()
        self._channels = ChannelLocks()
        self._app = AsyncApp(
            logger=LIBRARY_LOG,
            client=api.client,
            authorize=_authorize,
            # Otherwise Bolt acknowledges an event before it is stored, and even if storing it fails.
            process_before_response=True,
            request_verification_enabled=False,
            ignoring_self_events_enabled=False,
        )
        self._app.event(_ANYTHING)(self._on_event)
        self._app.action(_ANYTHING)(self._on_click)
        self._app.view(render.FORM)(self._on_submission)
        self._app.command(_ANYTHING)(self._on_command)
        self._app.error(self._on_error)

    @property
    def healthy(self) -> bool:
        return self._socket is not None and not self._socket.ended.is_set()

    async def run(self) -> None:
        """Connect, and connect again, until cancelled."""
        try:
            while True:
                await self._stay_connected()
        finally:
            await self._handling.cancel()

    @retry(retry=retry_if_not_result(bool), wait=wait_exponential(0.05, max=_LONGEST_WAIT))
    async def _stay_connected(self) -> bool:
        """Return whether the connection lasted. The pauses between connections grow until one does."""
        began = time.monotonic()
        try:
            await self._serve()
        except RateLimitedError as limit:
            await asyncio.sleep(limit.seconds)
        except (OSError, aiohttp.ClientError) as error:
            log.warning("slack.unreachable", error=type(error).__name__)
        return time.monotonic() - began > _LONGEST_WAIT

    async def _serve(self) -> None:
        """Listen until the connection is lost. On a routine refresh, the new socket opens before the old one closes."""
        await self._api.sign_in()
        sockets: list[_Socket] = []
        try:
            self._socket = socket = await self._open(sockets)
            log.info("slack.connected")
            self._inbox.connected(PLATFORM)
            while await socket.needs_successor.wait() and not socket.ended.is_set():
                old, socket = socket, await self._open(sockets)
                self._socket = socket
                if old.ended.is_set() or not await old.is_connected():
                    self._inbox.connected(PLATFORM)
                log.info("slack.refreshed")
                await self._retire(old, socket)
                sockets.remove(old)
            log.info("slack.disconnected")
            await self._wait_for_acks()
        finally:
            self._socket = None
            for socket in sockets:
                await socket.close()  # type: ignore[no-untyped-call]

    async def _open(self, to_close: list[_Socket]) -> _Socket:
        to_close.append(socket := _Socket(self._api, await self._api.socket_url()))
        socket.socket_mode_request_listeners.append(self._on_envelope)
        async with asyncio.timeout(_LONGEST_WAIT):
            await socket.connect()
        return socket

    async def _retire(self, old: _Socket, new: _Socket) -> None:
        """Close the old socket once Slack has stopped sending on it, or as soon as the new one needs replacing."""
        waits = [asyncio.create_task(event.wait()) for event in (old.ended, new.needs_successor)]
        try:
            await asyncio.wait(waits, timeout=_LONGEST_WAIT, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()
        await self._wait_for_acks()
        await old.close()  # type: ignore[no-untyped-call]

    async def _wait_for_acks(self) -> None:
        """Wait briefly, so that events in progress are acknowledged on the socket that brought them."""
        if self._handling:
            await asyncio.wait(self._handling, timeout=_ACK_SECONDS)

    async def _on_envelope(self, socket: object, request: SocketModeRequest) -> None:
        assert isinstance(socket, _Socket)
        self._handling.start(self._dispatch(socket, request))

    async def _dispatch(self, socket: _Socket, request: SocketModeRequest) -> None:
        response = await self._app.async_dispatch(AsyncBoltRequest(mode="socket_mode", body=request.payload))
        # Slack resends whatever is not acknowledged.
        if response.status < 500:
            with suppress(ConnectionError):
                await socket.send_socket_mode_response({"envelope_id": request.envelope_id})

    async def _on_event(self, event: Json) -> None:
        # Profiles are fetched concurrently, while the lock delivers events in the order that they came.
        translating = asyncio.create_task(self._translator.event(event))
        try:
            async with self._channels.lock(str(event.get("channel"))):
                for translated in await translating:
                    await self._deliver(translated)
        finally:
            translating.cancel()

    async def _deliver(self, event: Incoming) -> None:
        if isinstance(event, MessagePosted):
            self._early_replies.remember(event)
        await self._inbox.receive(event)
        for reply in self._early_replies.under(event) if isinstance(event, MessagePosted) else ():
            await self._inbox.receive(reply)

    async def _on_click(self, ack: AsyncAck, body: Json) -> None:
        if click := await self._translator.click(body):
            if form := await self._inbox.form(click.button, click.by):
                origin = Origin(button=click.button, at=click.at, reply=click.reply)
                view = render.modal(form, origin.model_dump_json())
                await self._api.call("views.open", trigger_id=body["trigger_id"], view=view)
            else:
                await self._inbox.receive(click)
        await ack()

    async def _on_submission(self, ack: AsyncAck, body: Json) -> None:
        if click := await self._translator.submission(body):
            await self._inbox.receive(click)
        await ack()

    async def _on_command(self, ack: AsyncAck, body: Json) -> None:
        if command := await self._translator.command(body):
            await self._inbox.receive(command)
        await ack()

    async def _on_error(self, error: Exception, body: Json) -> None:
        # Other errors may quote what someone wrote.
        reason = str(error) if isinstance(error, SetupError | UndeliverableError) else None
        log.error("slack.event_failed", error=type(error).__name__, reason=reason)
        if body.get("event", {}).get("type") == "message":
            # Slack resends an event for only a few minutes, so catch up from history as well.
            self._inbox.connected(PLATFORM)
        if isinstance(error, SetupError) and self._socket:
            # Reconnecting checks the tokens, and a bad one stops the desk with a message that gives the fix.
            self._socket.end()


async def _authorize(team_id: str | None) -> AuthorizeResult:
    """Accept every event. Bolt's default asks Slack during the first one, and drops it if that call fails."""
    return AuthorizeResult(enterprise_id=None, team_id=team_id)
