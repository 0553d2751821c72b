"""/health and Prometheus's /metrics, on loopback."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass

import structlog
from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeMetricFamily

from core.ports.platform import Platform

log = structlog.get_logger()
Figures = Mapping[str, float]
MEANINGS = {
    "backlog_events": "Events that are due and not yet handled.",
    "backlog_effects": "Posts, mails and actions that have not yet left.",
    "backlog_seconds": "The longest that any of the backlog has waited.",
    "parked_events": "Events that were given up on.",
    "parked_effects": "Posts and mails that were given up on.",
    "escalations": "Matters that are with staff.",
    "actions_with_staff": "Approvals, tasks and unknown outcomes that wait for staff.",
    "turns_today": "Turns that the agents took today, guided ones too.",
    "spend_today_dollars": "Model spend today, calls under way counted.",
    "spend_cap_dollars": "The daily cap on model spend.",
}
_READ_SECONDS = 5
_BIND_AGAIN_SECONDS = 10


@dataclass(frozen=True)
class _Vitals:
    connected: Mapping[str, bool]
    figures: Figures | None
    """None when the database did not answer."""

    def collect(self) -> Iterator[GaugeMetricFamily]:
        connected = GaugeMetricFamily("helpkin_connected", "1 while the platform's socket is up.", labels=["platform"])
        for name, up in self.connected.items():
            connected.add_metric([name], up)
        yield connected
        yield GaugeMetricFamily("helpkin_database_up", "1 while the database answers.", self.figures is not None)
        for name, value in (self.figures or {}).items():
            yield GaugeMetricFamily(f"helpkin_{name}", MEANINGS[name], value)


class Health:
    def __init__(self, platforms: Mapping[str, Platform], figures: Callable[[], Awaitable[Figures]]) -> None:
        self._platforms, self._figures = platforms, figures

    async def serve(self, port: int) -> None:
        """Until cancelled. A port that is taken is no reason to leave customers waiting, so it is tried again."""
        app = web.Application()
        app.add_routes([web.get("/health", self._health), web.get("/metrics", self._metrics)])
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            while not await _bind(runner, port):  # noqa: ASYNC110
                await asyncio.sleep(_BIND_AGAIN_SECONDS)
            await asyncio.Future[None]()
        finally:
            await runner.cleanup()

    async def _health(self, _: web.Request) -> web.Response:
        vitals = await self._vitals()
        parts = {**vitals.connected, "database": vitals.figures is not None}
        return web.json_response({"ok": all(parts.values()), **parts}, status=200 if all(parts.values()) else 503)

    async def _metrics(self, _: web.Request) -> web.Response:
        return web.Response(
            body=generate_latest(await self._vitals()), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
        )

    async def _vitals(self) -> _Vitals:
        try:
            async with asyncio.timeout(_READ_SECONDS):
                figures = await self._figures()
        except Exception:
            log.exception("health.unreadable")
            figures = None
        return _Vitals({name: platform.healthy for name, platform in self._platforms.items()}, figures)


async def _bind(runner: web.AppRunner, port: int) -> bool:
    site = web.TCPSite(runner, "127.0.0.1", port)
    try:
        await site.start()
    except OSError as error:
        await site.stop()
        log.error("health.no_port", error=error.strerror, fix="Give `health_port` under [operations] a free port.")
        return False
    log.info("health.serving", port=port)
    return True
