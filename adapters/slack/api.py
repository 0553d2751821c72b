"""Slack's Web API, with its errors translated to the core's."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import cast

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse
from tenacity import retry, retry_if_exception_type

from helpkin.adapters.chat import Json, PlatformError
from helpkin.adapters.proxy import client_session
from helpkin.adapters.retrying import pause, retried
from helpkin.core.ports.errors import RateLimitedError, SetupError, UndeliverableError
from helpkin.core.state.people import Address

PLATFORM = "slack"
BOT_TOKEN_FIX = (
    "Set SLACK_BOT_TOKEN to the Bot User OAuth Token (xoxb-…) from the app's OAuth & Permissions page, "
    "after installing the app in the workspace."
)
APP_TOKEN_FIX = (
    "Set SLACK_APP_TOKEN to an app-level token (xapp-…) with the scope connections:write, "
    "from the app's Basic Information page, and turn Socket Mode on."
)
SCOPE_FIX = "Update the app from manifest.yml and reinstall it in the workspace."
# Slack's libraries log whole messages and the socket's secret address, so the adapter does its own logging.
LIBRARY_LOG = logging.Logger("slack", logging.CRITICAL)

_BAD_TOKEN = {"invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired"}
_TRANSIENT = {
    "internal_error",
    "fatal_error",
    "service_unavailable",
    "request_timeout",
    "update_failed",
    "team_added_to_org",
    "org_login_required",
    "external_channel_migrating",
}
# To an app that was removed from it, a private channel is not found.
OUT_OF_CHANNEL = {"channel_not_found", "invalid_channel", "not_in_channel", "is_archived", "is_inactive"}
_NOT_PERMITTED = {
    "missing_scope",
    "no_permission",
    "ekm_access_denied",
    "team_access_not_granted",
    "messages_tab_disabled",
    "posting_to_channel_denied",
    "restricted_action",
    "restricted_action_non_threadable_channel",
    "restricted_action_read_only_channel",
    "restricted_action_thread_only_channel",
}
_GONE = {
    "file_deleted",
    "thread_not_found",
    "message_not_found",
    "cannot_reply_to_message",
    "restricted_action_thread_locked",
    "cannot_dm_bot",
    "user_not_found",
    "user_not_visible",
    "user_not_in_channel",
    "user_disabled",
    "file_not_found",
}


class RefusedError(PlatformError):
    """Slack refused a call, with one of its error codes."""

    code: str

    def __init__(self, code: str, channel: object = None) -> None:
        fix = f" {SCOPE_FIX}" if code == "missing_scope" else ""
        # Nobody can invite the app to a DM, or unarchive one.
        gone = code in _GONE or (code in OUT_OF_CHANNEL and str(channel).startswith("D"))
        no_access = not gone and code in OUT_OF_CHANNEL | _NOT_PERMITTED
        super().__init__(f"Slack refused: {code}.{fix}", gone=gone, no_access=no_access)
        self.code = code


@dataclass(frozen=True)
class Identity:
    """The bot's own user and workspace, as `auth.test` reports them."""

    user: str
    team: str
    url: str
    scopes: frozenset[str]

    def address(self, channel: str, thread: str | None = None, message: str | None = None) -> Address:
        """Build an address. Slack gives a thread's root a `thread_ts` too, but the root counts as top level."""
        thread = None if thread == message else thread
        url = f"{self.url}archives/{channel}"
        if ts := message or thread:
            url += f"/p{ts.replace('.', '')}"
        if thread:
            url += f"?thread_ts={thread}&cid={channel}"
        direct = channel.startswith("D")
        return Address(
            platform=PLATFORM, channel=channel, thread=thread, message=message, direct=direct, private=direct, url=url
        )


class Api:
    def __init__(self, url: str, bot_token: str, app_token: str) -> None:
        self.url = f"{url.rstrip('/')}/"
        self.bot_token = bot_token.strip()
        self.app_token = app_token.strip()
        self._identity: Identity | None = None

    @cached_property
    def session(self) -> aiohttp.ClientSession:
        return client_session(timeout=aiohttp.ClientTimeout(total=120, sock_connect=15, sock_read=30))

    @cached_property
    def client(self) -> AsyncWebClient:
        # By default the client sends again after a dropped connection, which posts twice.
        return AsyncWebClient(self.bot_token, self.url, session=self.session, retry_handlers=[], logger=LIBRARY_LOG)

    async def close(self) -> None:
        if "session" in vars(self):
            await self.session.close()

    async def call(self, method: str, **arguments: object) -> Json:
        """Call a method that changes something."""
        given = {name: value for name, value in arguments.items() if value is not None}
        return await response_json(self.client.api_call(method, json=given), arguments.get("channel"))

    async def read(self, method: str, **arguments: object) -> Json:
        """Call a method that changes nothing, waiting out rate limits."""
        request = partial(self.client.api_call, method, http_verb="GET", params=arguments)
        return await wait_out_rate_limits(lambda: response_json(request(), arguments.get("channel")))

    async def pages(self, method: str, items: str, **arguments: object) -> AsyncIterator[Json]:
        """Yield every item of a paginated listing."""
        read, cursor = partial(self.read, method, limit=200, **arguments), None
        while cursor != "":
            page = await retried(partial(read, cursor=cursor))
            for item in page[items]:
                yield item
            cursor = page.get("response_metadata", {}).get("next_cursor") or ""

    def messages(self, channel: str, thread: str | None, after: float) -> AsyncIterator[Json]:
        """Yield a channel's top level, newest first; or a thread, oldest first and always with its root."""
        method = "conversations.replies" if thread else "conversations.history"
        oldest = f"{max(after, 0):.6f}"
        return self.pages(method, "messages", channel=channel, ts=thread, oldest=oldest, include_all_metadata=True)

    async def identity(self) -> Identity:
        return self._identity or await self.sign_in()

    async def sign_in(self) -> Identity:
        """Check the bot token with Slack, and remember whose it is."""
        if not self.bot_token:
            raise SetupError(f"The Slack bot token is missing. {BOT_TOKEN_FIX}")
        try:
            found = await _checked(self.client.auth_test())
        except RefusedError as refusal:
            raise SetupError(f"Slack rejected the bot token ({refusal.code}). {BOT_TOKEN_FIX}") from None
        if not found.get("bot_id"):
            raise SetupError(f"The Slack bot token is not a bot's. {BOT_TOKEN_FIX}")
        scopes = frozenset(found.headers.get("x-oauth-scopes", "").replace(",", " ").split())
        self._identity = Identity(found["user_id"], found["team_id"], found["url"], scopes)
        return self._identity

    async def socket_url(self) -> str:
        """Check the app token with Slack, and return a URL that is good for one connection."""
        if not self.app_token:
            raise SetupError(f"The Slack app token is missing. {APP_TOKEN_FIX}")
        try:
            return str((await response_json(self.client.apps_connections_open(app_token=self.app_token)))["url"])
        except RefusedError, SetupError:
            raise SetupError(f"Slack rejected the app token. {APP_TOKEN_FIX}") from None


@retry(retry=retry_if_exception_type(RateLimitedError), wait=pause)
async def wait_out_rate_limits[T](attempt: Callable[[], Awaitable[T]]) -> T:
    """Repeat the call until it is not rate limited."""
    return await attempt()


def raise_for_status(response: aiohttp.ClientResponse, refusal: str) -> None:
    """Raise for a failed request outside the Web API, without quoting its secret URL as aiohttp would."""
    if response.status == 429 or response.status >= 500:
        raise _translate_error(response)
    if response.status != 200:
        raise UndeliverableError(f"{refusal} (HTTP {response.status}).", gone=response.status in (404, 410))


async def response_json(request: Awaitable[AsyncSlackResponse], channel: object = None) -> Json:
    """Return a response's JSON. Pass the request's `channel`, since some errors mean something else in a DM."""
    return cast(Json, (await _checked(request, channel)).data)


async def _checked(request: Awaitable[AsyncSlackResponse], channel: object = None) -> AsyncSlackResponse:
    try:
        return await request
    except SlackApiError as error:
        # The library's own message holds the whole response.
        raise _translate_error(error.response, channel) from None


def _translate_error(response: AsyncSlackResponse | aiohttp.ClientResponse, channel: object = None) -> Exception:
    if isinstance(response, aiohttp.ClientResponse):
        status, code = response.status, None
    else:
        status, code = response.status_code, response.data.get("error") if isinstance(response.data, dict) else None
    if status == 429 or code in ("ratelimited", "rate_limited"):
        return RateLimitedError(float(response.headers.get("Retry-After", 1)))
    if code in _BAD_TOKEN:
        return SetupError(f"Slack rejected the bot token ({code}). {BOT_TOKEN_FIX}")
    if code is None or code in _TRANSIENT or status >= 500:
        return ConnectionError(f"Slack could not answer ({code or f'HTTP {status}'}).")
    return RefusedError(code, channel)
