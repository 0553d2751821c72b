"""`helpkin run` and `helpkin worker`."""

import asyncio
import signal
from collections.abc import Coroutine
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import structlog

from bots.folder import Folder, read_folder
from bots.logs import set_up_logs
from bots.outside import Outside
from bots.wiring import connected, wired
from core.desk.desk import Desk
from core.ports.checks import Checked
from core.ports.errors import SetupError
from storage.database import Database
from storage.leader import LeadershipLostError, leadership
from storage.retention import expire

log = structlog.get_logger()
_SWEEP_SECONDS = 3600


def run(desk: Path) -> None:
    folder = read_folder(desk)
    set_up_logs(folder.settings.operations.log_level)
    try:
        until_stopped(_run(folder))
    except LeadershipLostError as lost:
        raise SystemExit(f"{lost} Stopping, since a standby may have taken over.") from None


def worker(desk: Path) -> None:
    folder = read_folder(desk)
    set_up_logs(folder.settings.operations.log_level)
    until_stopped(_work(folder))


def until_stopped(work: Coroutine[Any, Any, None]) -> None:
    """SIGTERM is as clean a stop as Ctrl-C."""

    async def stoppable() -> None:
        task = asyncio.create_task(work)
        with suppress(NotImplementedError):
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        await task

    with suppress(asyncio.CancelledError, KeyboardInterrupt):
        asyncio.run(stoppable())
    log.info("stopped")


async def _run(folder: Folder) -> None:
    async with connected(folder) as outside:
        with Database.open(folder.database_url) as db:
            async with leadership(db), wired(folder, db, outside) as desk:
                await _refuse_unsafe(outside)
                log.info("started", platforms=list(outside.platforms), records=folder.records, guided=not outside.model)
                sweeping = asyncio.create_task(_sweep(db, desk))
                try:
                    await desk.serve()
                finally:
                    sweeping.cancel()


async def _work(folder: Folder) -> None:
    with Database.open(folder.database_url) as db:
        if db.path:
            raise SetupError("Workers need PostgreSQL: set DATABASE_URL. On SQLite, `helpkin run` does all the work.")
        async with connected(folder) as outside, wired(folder, db, outside, sends=False) as desk:
            log.info("started", worker=True)
            await desk.serve()


async def _refuse_unsafe(outside: Outside) -> None:
    """Above all, a staff channel that customers can read."""
    checks = (platform.check() for platform in outside.platforms.values() if isinstance(platform, Checked))
    problems = [finding for findings in await asyncio.gather(*checks) for finding in findings if finding.problem]
    if fatal := [f"{finding.subject}: {finding.problem}" for finding in problems if finding.fatal]:
        raise SetupError("\n".join(fatal))
    for finding in problems:
        log.warning("check.failed", subject=finding.subject, problem=finding.problem)


async def _sweep(db: Database, desk: Desk) -> None:
    kept = timedelta(days=desk.setup.rules.limits.transcript_days)
    while True:
        try:
            if erased := await asyncio.to_thread(expire, db, desk.setup.clock.now() - kept):
                log.info("retention", **erased)
        except Exception:
            log.exception("retention.failed")
        await asyncio.sleep(_SWEEP_SECONDS)
