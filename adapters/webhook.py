"""The operator's webhooks: one is told of escalations, and others carry out actions."""

import asyncio
import ipaddress
import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal

import aiohttp
from pydantic import JsonValue

from helpkin.adapters.downloads import full_url
from helpkin.adapters.proxy import ProxyConnector, client_session, proxy_for
from helpkin.core.ports.checks import Finding
from helpkin.core.ports.errors import NotSentError, RateLimitedError, SetupError, UnavailableError, UndeliverableError
from helpkin.core.state.action import Done, Rejected

_REPLY_BYTES = 64 * 1024
_TICKET_ID = re.compile(r"[A-Za-z0-9#][\w#-]{0,63}", re.ASCII)
_LONGEST_WAIT_MINUTES = 14 * 24 * 60
_DEFAULT_PAUSE, _LONGEST_PAUSE = 30, 3600


class _Webhook:
    """A URL to post JSON to. The URL may be a secret, so errors give the webhook's name instead."""

    def __init__(self, name: str, url: str, key: str | None = None, *, seconds: float = 30) -> None:
        self.name, self._seconds = name, seconds
        self._url = full_url(url, f"{name} needs a full address, such as https://example.com/hook.")
        key = (key or "").strip()
        if key and self._url.user:
            raise SetupError(f"{name} has both a key and a user name in its address. Remove one of them.")
        if not (key.isascii() and key.isprintable()):
            raise SetupError(f"{name} has a key with a line break or a non-ASCII character. Copy the key again.")
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}

    async def _post(self, key: str, payload: Mapping[str, JsonValue]) -> tuple[aiohttp.ClientResponse, bytes]:
        headers = self._headers | {"Idempotency-Key": key}
        timeout = aiohttp.ClientTimeout(total=self._seconds, connect=self._seconds / 2)
        try:
            # A connection for each call: one that went stale in a pool would leave the outcome in doubt.
            async with (
                client_session(timeout=timeout) as session,
                session.post(self._url, json=dict(payload), headers=headers, allow_redirects=False) as response,
            ):
                return response, await _short_body(response)
        except aiohttp.ClientConnectorError, aiohttp.ClientHttpProxyError, aiohttp.ConnectionTimeoutError:
            raise NotSentError(f"{self.name} could not be reached.") from None
        except aiohttp.ClientError, TimeoutError:
            raise UnavailableError(f"{self.name} did not answer.") from None

    def _explain(self, status: int) -> str:
        hint = " Redirects are not followed: set the final address." if status // 100 == 3 else ""
        return f"{self.name} answered HTTP {status}.{hint}"

    async def check(self) -> list[Finding]:
        return [Finding(subject=self.name, problem=await self._connection_problem())]

    async def _connection_problem(self) -> str | None:
        """Connect without sending a request, since any request could have an effect."""
        request = aiohttp.ClientRequest("POST", self._url.origin(), loop=asyncio.get_running_loop())
        proxied = proxy_for(self._url) is not None
        try:
            async with asyncio.timeout(self._seconds), ProxyConnector() as connector:
                connection = await connector.connect(request, [], aiohttp.ClientTimeout())
                peer = connection.transport and connection.transport.get_extra_info("peername")
                connection.close()
        except (OSError, aiohttp.ClientError) as error:
            fix = "the server and the proxy, or name the host in NO_PROXY" if proxied else "and the server"
            return f"Connecting to {self._url.raw_host} failed ({type(error).__name__}). Check the address, {fix}."
        if self._url.scheme == "http" and peer and ipaddress.ip_address(peer[0]).is_global:
            return "It is sent over the internet unencrypted. Use an https address."
        return None


class EscalationWebhook(_Webhook):
    """Is told of each escalation, and may answer with a ticket id and an estimated wait."""

    def __init__(self, url: str, key: str | None = None, *, seconds: float = 15) -> None:
        super().__init__("The escalation webhook", url, key, seconds=seconds)

    async def send(self, key: str, payload: Mapping[str, JsonValue]) -> Mapping[str, str]:
        response, body = await self._post(key, payload)
        if response.status == 429:
            retry_after = response.headers.get("Retry-After", "")
            pause = int(retry_after) if re.fullmatch(r"[0-9]{1,9}", retry_after) else _DEFAULT_PAUSE
            raise RateLimitedError(min(max(pause, 1), _LONGEST_PAUSE))
        if response.status >= 500:
            raise UnavailableError(self._explain(response.status))
        if response.status >= 300:
            raise UndeliverableError(self._explain(response.status))
        return _ticket_and_wait(body)


class ActionWebhook(_Webhook):
    """Carries out an action by posting it."""

    async def perform(self, action_id: str, payload: Mapping[str, JsonValue]) -> Done | Rejected:
        try:
            response, _ = await self._post(action_id, payload)
        except NotSentError as error:
            return Rejected(reason=str(error))
        if response.status // 100 == 2:
            return Done()
        if response.status // 100 == 4:
            return Rejected(reason=self._explain(response.status))
        # Some services redirect after doing the work, so a redirect is not a refusal.
        raise UnavailableError(self._explain(response.status))


async def _short_body(response: aiohttp.ClientResponse) -> bytes:
    """Return the body, or nothing if it is long or broken. The status has already said what happened."""
    with suppress(aiohttp.ClientError, TimeoutError):
        try:
            await response.content.readexactly(_REPLY_BYTES + 1)
        except asyncio.IncompleteReadError as whole:
            return whole.partial
    return b""


def _ticket_and_wait(body: bytes) -> dict[str, str]:
    """Parse a reply's ticket id and wait. Both are shown to people, so a malformed one is dropped."""
    try:
        reply = json.loads(body, parse_float=str, parse_int=str)
    except ValueError, RecursionError:
        return {}
    if not isinstance(reply, dict):
        return {}
    found = {}
    ticket, wait = reply.get("ticketId"), reply.get("estimatedWaitMinutes")
    if isinstance(ticket, str) and _TICKET_ID.fullmatch(ticket):
        found["id"] = ticket
    if (
        isinstance(wait, str)
        and re.fullmatch(r"[0-9]+(\.[0-9]+)?", wait)
        and 0 < Decimal(wait) <= _LONGEST_WAIT_MINUTES
    ):
        found["minutes"] = str(math.ceil(Decimal(wait)))
    return found
