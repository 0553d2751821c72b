"""discord.py's client, and what Discord's refusals mean to the desk.

The library keeps the connection, the rate limits and the channel cache. Messages travel as plain JSON, because its
own objects lose roles and threads that are not cached, and a worker that only sends has no cache at all.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import aiohttp
import discord
from discord.gateway import DiscordWebSocket
from discord.http import Route
from discord.webhook.async_ import async_context
from tenacity import retry, retry_if_exception, stop_after_attempt, wait_exponential
from yarl import URL

from helpkin.adapters.chat import Json, PlatformError
from helpkin.adapters.discord.settings import DiscordSettings
from helpkin.adapters.proxy import ProxyConnector, client_session
from helpkin.core.ports.errors import RateLimitedError, SetupError

PLATFORM = "discord"

BAD_TOKEN = (
    "Discord rejected DISCORD_BOT_TOKEN. In the Developer Portal, open your application's Bot page, "
    "press Reset Token, and put the new token in .env."
)
NO_INTENT = (
    "The Discord application may not read messages. In the Developer Portal, open its Bot page "
    "and turn on Message Content Intent."
)

UNKNOWN_WEBHOOK = 10015
FORUM_POST_NOT_READY = 40058
EXPIRED_INTERACTION = 50027
THREAD_ARCHIVED = 50083
THREAD_EXISTS = 160004
NAME_BLOCKED = 200001
_MISSING_ACCESS, _MISSING_PERMISSIONS = 50001, 50013
_DM_CLOSED, _NO_SHARED_SERVER, _THREAD_LOCKED = 50007, 50278, 160005
_GONE = {_DM_CLOSED, _NO_SHARED_SERVER, _THREAD_LOCKED, EXPIRED_INTERACTION}

# The library sleeps through shorter rate limits, and accepts no lower value.
_LONGEST_WAIT = 30.0
_CALL_SECONDS = 90


class RefusedError(PlatformError):
    """Discord refused a call, with one of its error codes."""

    def __init__(self, error: discord.HTTPException) -> None:
        reason = f"Discord refused: {error.text} (error {error.code or error.status})"
        gone = error.status == 404 or error.code in _GONE
        super().__init__(reason, gone=gone, no_access=error.code in (_MISSING_ACCESS, _MISSING_PERMISSIONS))
        self.code = error.code


@contextmanager
def translating_errors() -> Iterator[None]:
    """Translate the library's errors to the core's. Server errors stay, since the call may have succeeded."""
    try:
        yield
    except discord.RateLimited as error:
        raise RateLimitedError(error.retry_after) from None
    except discord.LoginFailure:
        raise SetupError(BAD_TOKEN) from None
    except discord.HTTPException as error:
        if error.status == 429:
            raise RateLimitedError(float(error.response.headers.get("Retry-After", _LONGEST_WAIT))) from None
        if error.code == FORUM_POST_NOT_READY:
            raise RateLimitedError(1) from None
        if error.status == 401 and error.code != EXPIRED_INTERACTION:
            raise SetupError(BAD_TOKEN) from None
        if error.status >= 500 or error.status == 408:
            raise
        raise RefusedError(error) from None


class Api:
    """Discord's REST API and gateway client. It logs in on first use."""

    def __init__(self, settings: DiscordSettings, token: str) -> None:
        if settings.api_url and settings.gateway_url:
            # The library has no other way to be pointed elsewhere, so this holds for the whole process.
            Route.BASE = settings.api_url
            DiscordWebSocket.DEFAULT_GATEWAY = URL(settings.gateway_url)
        discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
        self.client = discord.Client(
            intents=discord.Intents(guilds=True, guild_messages=True, dm_messages=True, message_content=True),
            max_messages=None,
            max_ratelimit_timeout=_LONGEST_WAIT,
        )
        self._token = token
        self._logging_in = asyncio.Lock()

    @property
    def me(self) -> str:
        """The id of the desk's own user."""
        assert self.client.user, "not logged in"
        return str(self.client.user.id)

    @cached_property
    def anonymous(self) -> aiohttp.ClientSession:
        """The session for calls that must not carry the bot's token."""
        return client_session(timeout=aiohttp.ClientTimeout(_CALL_SECONDS), cookie_jar=aiohttp.DummyCookieJar())

    async def login(self) -> discord.AppInfo:
        """Log in, unless already logged in, and return the application."""
        async with self._logging_in:
            while self.client.application is None:
                # Each attempt makes a session, and closing that closes its connector.
                self.client.http.connector = ProxyConnector(limit=0)
                try:
                    with translating_errors():
                        await self.client.login(self._token)
                except BaseException:
                    await self.client.http.close()
                    raise
            return self.client.application

    async def call(self, method: str, path: str, ids: Json | None = None, **request: Any) -> Any:
        """Make one REST call. The library tracks rate limits by `path`, `channel_id` and `guild_id`."""
        await self.login()
        with translating_errors():
            async with asyncio.timeout(_CALL_SECONDS):
                return await self.client.http.request(Route(method, path, **ids or {}), **request)

    async def in_channel(self, method: str, channel: str, path: str = "", **request: Any) -> Any:
        """Call an endpoint under `/channels/{channel}`."""
        return await self.call(method, "/channels/{channel_id}" + path, {"channel_id": channel}, **request)

    async def at_message(self, method: str, channel: str, message: str, path: str = "", **request: Any) -> Any:
        """Call an endpoint under `/channels/{channel}/messages/{message}`."""
        ids = {"channel_id": channel, "message_id": message}
        return await self.call(method, "/channels/{channel_id}/messages/{message_id}" + path, ids, **request)

    async def respond(self, interaction: Json, response: Json) -> None:
        """Send the first response to a click or a command, which is due within three seconds."""
        path = "/interactions/{webhook_id}/{webhook_token}/callback"
        route = Route("POST", path, webhook_id=interaction["id"], webhook_token=interaction["token"])
        await self._call_webhook(route, response)

    @retry(
        retry=retry_if_exception(lambda error: isinstance(error, RefusedError) and error.code == UNKNOWN_WEBHOOK),
        wait=wait_exponential(0.05, max=2, exp_base=5),
        stop=stop_after_attempt(5),
        reraise=True,
    )
    async def follow_up(self, token: str, message: Json) -> None:
        """Send a later message for an interaction. Retry briefly, since it may overtake the first response."""
        application = await self.login()
        route = Route("POST", "/webhooks/{webhook_id}/{webhook_token}", webhook_id=application.id, webhook_token=token)
        await self._call_webhook(route, message)

    async def _call_webhook(self, route: Route, payload: Json) -> None:
        # Interactions are outside the bot's rate limits, and this path keeps their tokens out of the library's log.
        with translating_errors():
            await async_context.get().request(route, self.anonymous, payload=payload)

    async def close(self) -> None:
        await self.client.close()
        if "anonymous" in vars(self):
            await self.anonymous.close()
