"""A contender's own process. It reads its set-up and then batches of visits as lines of JSON, and reports on each."""

import asyncio
import importlib
import itertools
import json
import resource
import sys
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager, redirect_stdout
from dataclasses import asdict, dataclass
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TextIO

from benchmarks.compare.backend import Backend
from benchmarks.compare.guests import Contender, Guest
from benchmarks.compare.mix import Visit
from benchmarks.compare.roster import Roster
from benchmarks.compare.site import Site
from helpkin.bots.logs import set_up_logs
from helpkin.storage.database import Database

_PROFILED = 45


@dataclass(frozen=True)
class Measured:
    turns: int
    cpu: float
    """Seconds, over all threads. The guests' own small share is in it, for everyone."""
    seconds: float
    waits: list[list[float]]
    """For each visit."""
    megabytes: float
    """The most so far."""


class Stage:
    def __init__(self, desks: dict[str, tuple[Backend, Contender]]) -> None:
        self._desks, self._numbers = desks, itertools.count(100)

    async def play(self, visits: list[Visit], at_once: int, profile: bool) -> Measured:
        guests = [Guest(next(self._numbers), visit, self._desks[visit.case.desk][0]) for visit in visits]
        for guest in guests:
            await guest.backend.enrol(guest.account, guest.number)
        waiting = iter(guests)

        async def one_after_another() -> None:
            for guest in waiting:
                await guest.go(self._desks[guest.visit.case.desk][1])

        cpu, began = time.process_time(), time.perf_counter()
        with _profiled(profile):
            await asyncio.gather(*(one_after_another() for _ in range(at_once)))
            for _, contender in self._desks.values():
                await contender.idle()
        cpu, seconds = time.process_time() - cpu, time.perf_counter() - began
        for guest in guests:
            guest.check()
        most = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)
        return Measured(sum(guest.turns for guest in guests), cpu, seconds, [guest.waits for guest in guests], most)


@contextmanager
def _profiled(wanted: bool) -> Iterator[None]:
    if not wanted:
        yield
        return
    import yappi  # type: ignore[import-untyped]

    yappi.set_clock_type("cpu")
    with yappi.run(builtins=True):
        yield
    stats = list(yappi.get_func_stats())
    ours = [stat for stat in stats if stat.module.startswith(str(Path.cwd())) and "site-packages" not in stat.module]
    for title, listed, order in (("own time", stats, "tsub"), ("total time, in the project", ours, "ttot")):
        print(f"\nCPU over all threads, by {title}\n{'own ms':>8} {'total ms':>8} {'calls':>8}")
        for stat in sorted(listed, key=attrgetter(order), reverse=True)[:_PROFILED]:
            place = f"{'/'.join(Path(stat.module).parts[-2:])}:{stat.lineno}"
            print(f"{stat.tsub * 1000:8.0f} {stat.ttot * 1000:8.0f} {stat.ncall:8}  {stat.name[:70]}  {place}")


async def serve(orders: TextIO, reports: TextIO) -> None:
    set_up = json.loads(orders.readline())
    module = importlib.import_module(set_up["module"])
    async with AsyncExitStack() as stack:
        desks: dict[str, Any] = {}
        for kind, roster in set_up["rosters"].items():
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="helpkin-compare-")))
            db = stack.enter_context(Database.open(Database.url_of(folder / "helpkin.db")))
            site = Site(kind, folder, db, Backend(db), Roster.model_validate(roster), set_up["url"], set_up["key"])
            desks[kind] = site.backend, await stack.enter_async_context(module.contender(site))
        stage = Stage(desks)
        while line := await asyncio.to_thread(orders.readline):
            order = json.loads(line)
            visits = [Visit(**visit) for visit in order["visits"]]
            print(json.dumps(asdict(await stage.play(visits, order["at_once"], order["profile"]))), file=reports)
            reports.flush()


if __name__ == "__main__":
    set_up_logs("info")
    to_parent = sys.stdout
    with redirect_stdout(sys.stderr):
        asyncio.run(serve(sys.stdin, to_parent))
