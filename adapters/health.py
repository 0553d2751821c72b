"""/health and Prometheus's /metrics."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass

import structlog
from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeMetricFamily
from tenacity import retry, retry_if_exception_type, wait_fixed

from helpkin.core.ports.platform import Platform

log = structlog.get_logger()
Figures = Mapping[str, float]
MEANINGS = {
    "backlog_events": "Events that are due and not yet handled.",
    "backlog_effects": "Posts, mails and actions that have not yet left.",
    "backlog_seconds": "The longest that any of the backlog has waited.",
    "parked_events": "Events that were given up on.",
    "parked_effects": "Posts and mails that were given up on, or that wait for the bot to be let into a channel.",
    "escalations": "Matters that are with staff.",
    "actions_with_staff": "Approvals, tasks and unknown outcomes that wait for staff.",
    "turns_today": "Turns that the agents took today, guided ones too.",
    "spend_today_dollars": "Model spend today, calls under way counted.",
    "spend_cap_dollars": "The daily cap on model spend.",
}
_DATABASE_SECONDS = 5
_BIND_AGAIN_SECONDS = 10


@dataclass(frozen=True)
class _Vitals:
    connected: Mapping[str, bool]
    writable: bool
    figures: Figures
    """Empty when the database did not answer."""

    def collect(self) -> Iterator[GaugeMetricFamily]:
        connected = GaugeMetricFamily("helpkin_connected", "1 while the platform's socket is up.", labels=["platform"])
        for name, up in self.connected.items():
            connected.add_metric([name], up)
        yield connected
        yield GaugeMetricFamily("helpkin_database_up", "1 while the database takes writes.", self.writable)
        for name, value in self.figures.items():
            yield GaugeMetricFamily(f"helpkin_{name}", MEANINGS[name], value)


class Health:
    """Serves `/health` and `/metrics`."""

    def __init__(
        self,
        platforms: Mapping[str, Platform],
        figures: Callable[[], Awaitable[Figures]],
        check_writes: Callable[[], Awaitable[None]],
    ) -> None:
        """`check_writes` raises while the database takes no writes."""
        self._platforms, self._figures, self._check_writes = platforms, figures, check_writes

    async def serve(self, host: str, port: int) -> None:
        """Serve until cancelled. If the port is taken, keep trying instead of stopping the desk."""
        app = web.Application()
        app.add_routes([web.get("/health", self._health), web.get("/metrics", self._metrics)])
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            await _bind(runner, host, port)
            await asyncio.Future[None]()
        finally:
            await runner.cleanup()

    async def _health(self, _: web.Request) -> web.Response:
        parts = {**self._connected(), "database": await self._writable()}
        return web.json_response({"ok": all(parts.values()), **parts}, status=200 if all(parts.values()) else 503)

    async def _metrics(self, _: web.Request) -> web.Response:
        writable, figures = await asyncio.gather(self._writable(), self._read_figures())
        page = generate_latest(_Vitals(self._connected(), writable, figures))
        return web.Response(body=page, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    def _connected(self) -> dict[str, bool]:
        return {name: platform.healthy for name, platform in self._platforms.items()}

    async def _writable(self) -> bool:
        try:
            await asyncio.wait_for(self._check_writes(), _DATABASE_SECONDS)
        except Exception:
            log.exception("health.unwritable")
            return False
        return True

    async def _read_figures(self) -> Figures:
        try:
            return await asyncio.wait_for(self._figures(), _DATABASE_SECONDS)
        except Exception:
            log.exception("health.unreadable")
            return {}


@retry(retry=retry_if_exception_type(OSError), wait=wait_fixed(_BIND_AGAIN_SECONDS))
async def _bind(runner: web.AppRunner, host: str, port: int) -> None:
    site = web.TCPSite(runner, host, port)
    try:
        await site.start()
    except OSError as error:
        await site.stop()
        fix = "Give `health_port` under [operations] a free port, and check HELPKIN_HEALTH_HOST if it is set."
        log.error("health.no_port", error=error.strerror, fix=fix)
        raise
    log.info("health.serving", host=host, port=port)
