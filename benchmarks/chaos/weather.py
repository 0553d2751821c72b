"""What goes wrong between the desk and the stand-ins."""

import asyncio
import random
import uuid
from collections import Counter
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

import aiohttp
from aiohttp import web

from tests.standins.discord import DiscordStage
from tests.standins.hooks import serving
from tests.standins.mail import Mailbox
from tests.standins.slack import SlackStage

CALLS = {"429": 0.015, "5xx": 0.015, "reply lost": 0.015, "5xx after the effect": 0.005}
"""The chance of each mishap in one call."""
READS = {"429": 0.004, "5xx": 0.004, "reply lost": 0.004}
REFUNDS = {"429": 0.1, "5xx": 0.1, "reply lost": 0.15, "5xx after the effect": 0.1, "takes effect late": 0.15}
REPEATED, DELAYED = 0.15, 0.15
_LATE_SECONDS = 4
_SLACK_RETRIES = 3
_OWN_HEADERS = ("host", "content-length", "transfer-encoding", "content-encoding", "connection")


class Weather:
    def __init__(self, seed: int) -> None:
        self.counts: Counter[str] = Counter()
        self.keeps_keys = True
        """Otherwise each call reaches Stripe with an idempotency key of its own."""
        self.on_effect: Callable[[], Coroutine[Any, Any, None]] | None = None
        """Runs once, when a call has taken effect and is not yet answered."""
        self.late: set[asyncio.Task[Any]] = set()
        self._dice = random.Random(f"weather {seed}")
        self._tasks: set[asyncio.Task[Any]] = set()

    async def __aenter__(self) -> Weather:
        self._session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._session.close()

    def beside(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    @asynccontextmanager
    async def before(self, name: str, url: str) -> AsyncIterator[str]:
        """The address of a proxy for this stand-in."""
        async with serving(partial(self._pass_on, name, url)) as proxy:
            yield proxy

    async def _pass_on(self, name: str, url: str, request: web.Request) -> web.Response:
        headers = {key: value for key, value in request.headers.items() if key.lower() not in _OWN_HEADERS}
        if "Idempotency-Key" in headers and not self.keeps_keys:
            headers["Idempotency-Key"] = str(uuid.uuid4())
        changes, body = request.method != "GET", await request.read()
        mishap = self._mishap(name, READS if not changes else REFUNDS if name == "stripe" else CALLS)
        if mishap in ("429", "5xx"):
            return self._refusal(429 if mishap == "429" else self._dice.choice((500, 502, 503)))
        delay = _LATE_SECONDS if mishap == "takes effect late" else 0
        # A call goes on even if its caller dies.
        call = self.beside(self._call(delay, request.method, url + request.raw_path, headers, body))
        if delay:
            self.late.add(call)
            call.add_done_callback(self.late.discard)
        answer = web.Response() if delay else await asyncio.shield(call)
        if changes and name != "claude" and self.on_effect:
            interruption, self.on_effect = self.on_effect, None
            await asyncio.shield(self.beside(interruption()))
        if mishap in ("reply lost", "takes effect late") and request.transport:
            request.transport.abort()
        return self._refusal(502) if mishap == "5xx after the effect" else answer

    async def _call(self, delay: float, method: str, url: str, headers: dict[str, str], body: bytes) -> web.Response:
        await asyncio.sleep(delay)
        async with self._session.request(method, url, headers=headers, data=body or None) as answer:
            kept = {key: value for key, value in answer.headers.items() if key.lower() not in _OWN_HEADERS}
            return web.Response(status=answer.status, headers=kept, body=await answer.read())

    def _mishap(self, name: str, chances: dict[str, float]) -> str | None:
        (mishap,) = self._dice.choices([*chances, None], [*chances.values(), 1 - sum(chances.values())])
        if mishap:
            self.counts[f"{name}: {mishap}"] += 1
        return mishap

    def _refusal(self, status: int) -> web.Response:
        if status != 429:
            return web.Response(status=status, text="<html>Something went wrong</html>", content_type="text/html")
        body = b'{"error": {"type": "rate_limit_error", "message": "Slow down"}, "retry_after": 0.1, "global": false}'
        headers = {"Retry-After": "0.1", "Via": "1.1 proxy"}
        return web.Response(status=429, body=body, headers=headers, content_type="application/json")

    def _delays(self, name: str) -> list[float]:
        """When each copy of an event arrives."""
        late, twice = self._dice.random() < DELAYED, self._dice.random() < REPEATED
        self.counts.update({f"{name}: event delayed": late, f"{name}: event repeated": twice})
        return [self._dice.uniform(0.2, 1) * late, *[self._dice.uniform(0, 2)] * twice]

    def disturb_slack(self, stage: SlackStage) -> None:
        send = stage.server.send

        async def deliver(delay: float, kind: str, payload: dict[str, Any]) -> None:
            await asyncio.sleep(delay)
            # Slack repeats an event that is not acknowledged, but never a click.
            for _ in range(1 + _SLACK_RETRIES * (kind == "events_api")):
                envelope = send(kind, payload)
                await asyncio.sleep(3)
                if stage.server.unacknowledged.pop(envelope, None) is None:
                    return

        def unreliably(kind: str, payload: dict[str, Any]) -> str:
            for delay in self._delays("slack"):
                self.beside(deliver(delay, kind, payload))
            return ""

        stage.server.send = unreliably

    def disturb_discord(self, stage: DiscordStage) -> None:
        announce = stage.gateway.announce

        async def deliver(delay: float, *event: Any) -> None:
            await asyncio.sleep(delay)
            await announce(*event)

        async def unreliably(name: str, *event: Any) -> None:
            if name not in ("MESSAGE_CREATE", "INTERACTION_CREATE"):
                return await announce(name, *event)
            for delay in self._delays("discord"):
                self.beside(deliver(delay, name, *event))
            return None

        stage.gateway.announce = unreliably

    async def drop_sockets(self, stage: SlackStage | DiscordStage, every: float) -> None:
        while True:
            await asyncio.sleep(self._dice.uniform(0, 2 * every))
            if stage.connected:
                self.counts[f"{stage.name}: socket dropped"] += 1
                with suppress(ConnectionError):
                    await stage.drop_socket()

    async def refuse_mail(self, mailbox: Mailbox) -> None:
        while True:
            mailbox.refusal = "451 Try again later" if self._dice.random() < 0.1 else None
            self.counts["mail: seconds refused"] += bool(mailbox.refusal)
            await asyncio.sleep(1)
