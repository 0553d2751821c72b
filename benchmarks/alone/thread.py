"""One long thread on Slack."""

import random
from statistics import mean, median

from benchmarks.alone.chat import MOST_MILLISECONDS
from benchmarks.alone.doors import SlackDoor
from benchmarks.alone.figures import Run, show
from benchmarks.alone.site import Gauge, site_in
from benchmarks.alone.visitor import Visitor
from tests.standins.stage import EMPLOYEE

_AROUND = 9
_INPUT = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


async def thread(run: Run) -> None:
    turns = []
    async with site_in(run.folder(), embeddings=False) as site:
        gauge = Gauge(await site.desk.run())
        await gauge.settled()
        visitor = Visitor(SlackDoor(site), site.claude, EMPLOYEE, random.Random(1))
        for number in range(run.size.thread[-1]):
            cpu = gauge.cpu
            milliseconds = await (visitor.follow_up() if number else visitor.begin())
            new, written, read = ((site.claude.requests[-1].usage or {})[kind] for kind in _INPUT)
            turns.append((milliseconds, 1000 * (gauge.cpu - cpu), new + written + read, new + written))
    rows = []
    for turn in run.size.thread:
        taken, cpu, tokens, uncached = zip(*turns[turn - _AROUND : turn], strict=True)
        most = max(tokens for _, _, tokens, _ in turns[:turn])
        rows.append([turn, median(taken), mean(cpu), *(f"{n:,.0f}" for n in (mean(tokens), mean(uncached), most))])
        run.target(f"Median ms at turn {turn} of a thread", median(taken), MOST_MILLISECONDS)
    head = ["Turn", "Median ms", "Processor ms", "Input tokens", "Of them not cached", "Most input tokens so far"]
    show(f"A long thread, over the {_AROUND} turns up to each", head, rows)
