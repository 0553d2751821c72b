"""Turns a second on PostgreSQL, by the number of workers. The tests' cluster runs without fsync."""

import asyncio
import random
import signal
import sys
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.alone.doors import SlackDoor
from benchmarks.alone.figures import Run, show
from benchmarks.alone.site import Gauge, site_in
from benchmarks.alone.visitor import Visitor
from tests.process.rig import Process
from tests.standins.postgres import cluster
from tests.standins.stage import Actor, until

_COUNTED = (sys.executable, "-m", "benchmarks.alone.counted")
_STEP = "SqlStore.commit (write)"
_TURNS = 5


@dataclass(frozen=True)
class Rush:
    seconds: float
    stand_ins_cpu: float
    cpu: list[float]
    transactions: list[Counter[str]]
    """Both by process, `run` first."""


async def workers(run: Run) -> None:
    turns = run.size.crowd * _TURNS
    rushes = {count: await _rush(run, count) for count in run.size.workers}
    rows = []
    for count, rush in rushes.items():
        steps = [made[_STEP] for made in rush.transactions]
        shares = " / ".join(f"{taken / sum(steps):.0%}" for taken in steps)
        cpu = " / ".join(f"{1000 * used / turns:.1f}" for used in rush.cpu)
        rows.append([count, turns / rush.seconds, shares, cpu, 1000 * rush.stand_ins_cpu / turns])
    head = ["Workers", "Turns a second", "Share of steps, `run` first", "Processor ms a turn", "The stand-ins' ms"]
    show(f"{run.size.crowd} Slack conversations of {_TURNS} turns at once, on PostgreSQL without fsync", head, rows)
    totals = [sum(rush.transactions, Counter()) for rush in rushes.values()]
    names = [name for name, _ in sum(totals, Counter()).most_common()]
    rows = [[name, *(f"{made[name] / turns:.2f}" for made in totals)] for name in names]
    rows.append(["All", *(f"{made.total() / turns:.2f}" for made in totals)])
    show("Database transactions for a turn", ["Transaction", *(f"{count} workers" for count in rushes)], rows)


async def _rush(run: Run, count: int) -> Rush:
    with cluster().database() as url:
        async with site_in(run.folder(), embeddings=False) as site:
            site.desk.environment["DATABASE_URL"] = url
            processes = [await site.desk.start(word, program=_COUNTED) for word in ["run", *["worker"] * count]]
            for process in processes:
                await site.desk.listening(process)
            door, gauges = SlackDoor(site), [Gauge(process) for process in processes]
            await asyncio.gather(*(gauge.settled() for gauge in gauges))

            async def visit(number: int, turns: int) -> None:
                visitor = Visitor(door, site.claude, Actor(f"Buyer {number}"), random.Random(number))
                await visitor.begin()
                for _ in range(turns - 1):
                    await visitor.follow_up()

            await asyncio.gather(*(visit(-number, 1) for number in range(1, run.size.crowd // 2)))
            await _counts(processes, 1)
            before, own, began = [gauge.cpu for gauge in gauges], time.process_time(), time.perf_counter()
            await asyncio.gather(*(visit(number, _TURNS) for number in range(run.size.crowd)))
            seconds, own = time.perf_counter() - began, time.process_time() - own
            cpu = [gauge.cpu - used for gauge, used in zip(gauges, before, strict=True)]
            return Rush(seconds, own, cpu, await _counts(processes, 2))


async def _counts(processes: Sequence[Process], nth: int) -> list[Counter[str]]:
    def told(process: Process) -> list[Counter[str]]:
        return [Counter(log["counts"]) for log in process.logs if log["event"] == "counted"]

    for process in processes:
        process._child.send_signal(signal.SIGUSR1)
    await until(lambda: all(len(told(process)) == nth for process in processes), "the counts")
    return [told(process)[-1] for process in processes]
