"""`helpkin run` and `helpkin worker`."""

import asyncio
import signal
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import Any

import structlog
from tenacity import TryAgain, retry, retry_if_exception_type, wait_exponential

from helpkin.bots.folder import DeskFolder, read_folder
from helpkin.bots.logs import set_up_logs
from helpkin.bots.wiring import open_desk, open_integrations
from helpkin.core.desk.desk import Desk
from helpkin.core.matters.hours import start_of_day
from helpkin.core.ports.checks import Checked, Finding
from helpkin.core.ports.errors import SetupError
from helpkin.core.ports.platform import Platform
from helpkin.storage import reading, writability
from helpkin.storage.database import Database, DatabaseDownError
from helpkin.storage.leader import LeadershipLostError, leadership
from helpkin.storage.retention import expire

log = structlog.get_logger()
_SWEEP_SECONDS = 3600
_OUTAGE_PAUSES = wait_exponential(0.5, max=15)
_STOP_SECONDS = 20


def run(desk: Path) -> None:
    _as_service(desk, _run_leader)


def worker(desk: Path) -> None:
    _as_service(desk, _run_worker)


def _as_service(desk: Path, work: Callable[[DeskFolder], Coroutine[Any, Any, None]]) -> None:
    folder = read_folder(desk)
    set_up_logs(folder.settings.operations.log_level)
    try:
        until_stopped(work(folder))
    except LeadershipLostError as lost:
        raise SystemExit(f"{lost} Stopping, since a standby may have taken over.") from None
    except SetupError:
        raise
    except Exception:
        # Python's own traceback would quote the error, and with it perhaps a message.
        log.exception("crashed")
        raise SystemExit(1) from None


def until_stopped(work: Coroutine[Any, Any, None]) -> None:
    """Run `work` until it ends, or until Ctrl-C or SIGTERM cancels it."""

    async def stoppable() -> None:
        task = asyncio.create_task(work)
        with suppress(NotImplementedError):
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        await task

    with suppress(asyncio.CancelledError, KeyboardInterrupt):
        asyncio.run(stoppable())
    log.info("stopped")


async def _run_leader(folder: DeskFolder) -> None:
    stop_seconds = _stop_seconds(folder)
    async with open_integrations(folder) as integrations:
        with await _wait_for_database(folder) as db:
            async with leadership(db) as lost, open_desk(folder, db, integrations) as desk:
                background = []
                if port := folder.settings.operations.health_port:
                    host = folder.secret("HELPKIN_HEALTH_HOST") or "127.0.0.1"
                    background.append(asyncio.create_task(_serve_health(db, desk, host, port)))
                try:
                    await _check_platforms(list(integrations.platforms.values()))
                    background.append(asyncio.create_task(_expire_transcripts(db, desk)))
                    log.info(
                        "started",
                        platforms=[*integrations.platforms],
                        records=folder.records,
                        guided=not integrations.model,
                    )
                    await serve_while_leading(desk, lost, stop_seconds)
                finally:
                    for task in background:
                        task.cancel()
                    await asyncio.gather(*background, return_exceptions=True)


async def serve_while_leading(desk: Desk, lost: Callable[[], bool], stop_seconds: float = _STOP_SECONDS) -> None:
    """Serve until cancelled, then give turns half of `stop_seconds` and deliveries the rest.

    If the leadership is `lost`, stop at once, since a standby may be making the same deliveries.
    """
    serving = asyncio.create_task(desk.serve())
    try:
        await asyncio.shield(serving)
    except asyncio.CancelledError:
        serving.cancel()
        await desk.stop(0 if lost() else stop_seconds / 2)
        await asyncio.wait([serving])
        raise


def _stop_seconds(folder: DeskFolder) -> int:
    given = folder.secret("HELPKIN_STOP_SECONDS") or str(_STOP_SECONDS)
    if not given.isdecimal() or int(given) > _STOP_SECONDS:
        raise SetupError(f"Set HELPKIN_STOP_SECONDS to a whole number from 0 to {_STOP_SECONDS}, or remove it.")
    return int(given)


@retry(retry=retry_if_exception_type(DatabaseDownError), wait=_OUTAGE_PAUSES)
async def _wait_for_database(folder: DeskFolder) -> Database:
    """Open the database, and wait out an outage, which is not the operator's mistake."""
    try:
        return Database.open(folder.database_url)
    except DatabaseDownError as outage:
        log.warning("database.waiting", problem=str(outage))
        raise


async def _serve_health(db: Database, desk: Desk, host: str, port: int) -> None:
    from helpkin.adapters.health import Health

    await Health(desk.services.platforms, lambda: _metrics(db, desk), lambda: writability.check(db)).serve(host, port)


async def _metrics(db: Database, desk: Desk) -> dict[str, float]:
    rules = desk.services.rules
    today = start_of_day(rules, desk.services.clock.now())
    millionths = await desk.store.reserved("spend", today)
    return asdict(await asyncio.to_thread(reading.workload, db)) | {
        "turns_today": await asyncio.to_thread(reading.turns_since, db, today),
        "spend_today_dollars": sum(millionths.values()) / 1_000_000,
        "spend_cap_dollars": float(rules.limits.daily_model_spend),
    }


async def _run_worker(folder: DeskFolder) -> None:
    stop_seconds = _stop_seconds(folder)
    with await _wait_for_database(folder) as db:
        if db.path:
            raise SetupError("Workers need PostgreSQL: set DATABASE_URL. On SQLite, `helpkin run` does all the work.")
        async with open_integrations(folder) as integrations, open_desk(folder, db, integrations, sends=False) as desk:
            log.info("started", worker=True)
            await serve_while_leading(desk, lambda: False, stop_seconds)


async def _check_platforms(platforms: list[Platform]) -> None:
    """Raise `SetupError` for a fatal finding, such as a staff channel that customers can read. Log the others."""
    checks = (_check_when_reachable(platform.name, platform) for platform in platforms if isinstance(platform, Checked))
    problems = [finding for findings in await asyncio.gather(*checks) for finding in findings if finding.problem]
    if fatal := [f"{finding.subject}: {finding.problem}" for finding in problems if finding.fatal]:
        raise SetupError("\n".join(fatal))
    for finding in problems:
        log.warning("check.failed", subject=finding.subject, problem=finding.problem)


@retry(retry=retry_if_exception_type(TryAgain), wait=_OUTAGE_PAUSES)
async def _check_when_reachable(name: str, platform: Checked) -> list[Finding]:
    """Run a platform's checks, and wait out an outage, which is not the operator's mistake."""
    findings = await platform.check()
    # A finding is about the platform as a whole only when it did not answer.
    if outage := next((found for found in findings if found.fatal and found.subject.lower() == name), None):
        log.warning("check.waiting", subject=outage.subject, problem=outage.problem)
        raise TryAgain
    return findings


async def _expire_transcripts(db: Database, desk: Desk) -> None:
    kept = timedelta(days=desk.services.rules.limits.transcript_days)
    while True:
        try:
            if erased := await asyncio.to_thread(expire, db, desk.services.clock.now() - kept):
                log.info("retention", **erased)
        except Exception:
            log.exception("retention.failed")
        await asyncio.sleep(_SWEEP_SECONDS)
