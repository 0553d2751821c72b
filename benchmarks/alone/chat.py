"""The desk's own time from an event to its post, and its memory."""

import asyncio
import random
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from benchmarks.alone.doors import DiscordDoor, Door, SlackDoor, playground
from benchmarks.alone.figures import Run, percentile, show
from benchmarks.alone.history import give_history
from benchmarks.alone.site import Gauge, Site, site_in
from benchmarks.alone.visitor import Visitor
from benchmarks.compare.backend import Backend
from helpkin.core.state.people import Customer
from helpkin.shop.sample import JANE
from helpkin.storage.database import Database
from tests.standins.stage import Actor

MOST_MILLISECONDS, MOST_MEGABYTES = 25, 350
_NOISE = 1.25
"""A time counts as grown once it is this many times as long."""
_NOISE_MEGABYTES = 10
_PLAYGROUND_VISITS = 5
"""One person's sitting."""
_PAUSE = 0.02


class Case(NamedTuple):
    stored: int
    embeddings: bool

    def __str__(self) -> str:
        return f"{self.stored:,} stored, embeddings {'on' if self.embeddings else 'off'}"


@dataclass
class Samples:
    milliseconds: list[float] = field(default_factory=list)
    cpu: float = 0
    calls: Counter[str] = field(default_factory=Counter)


Times = dict[tuple[str, str], Samples]
"""By door and event."""


async def chat(run: Run) -> None:
    times: dict[Case, Times] = {}
    memory: dict[Case, tuple[float, float]] = {}
    for case in (Case(stored, embeddings) for embeddings in (False, True) for stored in (0, run.size.stored)):
        times[case], memory[case] = await _on_platforms(run, case)
        if not case.stored:
            times[case] |= await _in_playground(run, case)
    _show(times, memory)
    _judge(run, times, memory)


async def _on_platforms(run: Run, case: Case) -> tuple[Times, tuple[float, float]]:
    folder, times = run.folder(), {}
    give_history(folder, case.stored)
    actors = [Actor(f"Buyer {n}", f"buyer{n}@example.com") for n in range(2 * (run.size.visits + 1))]
    with Database.open(Database.url_of(folder / "helpkin.db")) as db:
        shop = Backend(db)
        for number, actor in enumerate(actors, 100):
            await shop.enrol(Customer(id=f"CUS-9{number}", name=actor.name, email=actor.email), number)
    async with site_in(folder, embeddings=case.embeddings) as site:
        gauge = Gauge(await site.desk.run())
        await gauge.settled()
        at_rest = gauge.megabytes
        for door, own in ((SlackDoor(site), actors[::2]), (DiscordDoor(site), actors[1::2])):
            times |= await _visits(site, door, gauge, own, refunded=own)
        return times, (at_rest, gauge.megabytes)


async def _in_playground(run: Run, case: Case) -> Times:
    actors = [Actor(f"Jane {n}", JANE.email) for n in range(min(run.size.visits, _PLAYGROUND_VISITS) + 1)]
    async with site_in(run.folder(), embeddings=case.embeddings) as site:
        process = await site.desk.start("demo", "--no-browser")
        async with playground(lambda: process.output) as door:
            await (gauge := Gauge(process)).settled()
            # They are all one customer, whose second refund of an invoice would go to staff.
            return await _visits(site, door, gauge, actors, refunded=actors[-1:])


async def _visits(site: Site, door: Door, gauge: Gauge, actors: Sequence[Actor], *, refunded: Sequence[Actor]) -> Times:
    """The first visit warms the desk up, and is not counted."""
    times: Times = {}

    async def timed(event: str, act: Callable[[], Awaitable[float]]) -> None:
        samples = times.setdefault((door.name, event), Samples())
        cpu, calls = gauge.cpu, door.calls() + Counter(model=site.claude.calls)
        samples.milliseconds.append(await act())
        await asyncio.sleep(_PAUSE)  # What follows a post belongs to this event, and must not delay the next.
        samples.cpu += gauge.cpu - cpu
        samples.calls += door.calls() + Counter(model=site.claude.calls) - calls

    for number, actor in enumerate(actors):
        visitor = Visitor(door, site.claude, actor, random.Random(number))
        await timed("first message", visitor.begin)
        await timed("follow-up", visitor.follow_up)
        if actor in refunded:
            await visitor.get_offer()
            await asyncio.sleep(_PAUSE)
            await timed("Confirm", visitor.confirm)
        await timed("40,000 characters", visitor.paste)
        if number == 0:
            times.clear()
    return times


def _show(times: dict[Case, Times], memory: dict[Case, tuple[float, float]]) -> None:
    def cell(samples: Samples | None) -> str:
        if samples is None:
            return ""
        taken = samples.milliseconds
        return f"{median(taken):.1f} / {percentile(taken, 95):.1f} / {1000 * samples.cpu / len(taken):.0f}"

    def calls(samples: Samples) -> str:
        return ", ".join(f"{name} {count / len(samples.milliseconds):.2g}" for name, count in samples.calls.items())

    plain = times[Case(0, False)]
    rows = [[*key, len(plain[key].milliseconds), *(cell(times[case].get(key)) for case in times)] for key in plain]
    title = "From event to post on SQLite, in ms: median / 95th percentile / mean processor time"
    show(title, ["Through", "Event", "Samples", *map(str, times)], rows)
    show("Calls for an event", ["Through", "Event", "Mean"], [[*key, calls(plain[key])] for key in plain])
    rows = [[case, *figures] for case, figures in memory.items()]
    show("Resident memory with Slack, Discord and Claude, in MB", ["Desk", "Once started", "After the visits"], rows)


def _judge(run: Run, times: dict[Case, Times], memory: dict[Case, tuple[float, float]]) -> None:
    for case, measured in times.items():
        empty = Case(0, case.embeddings)
        run.target(f"MB, {case}", max(memory[case]), MOST_MEGABYTES)
        run.target(f"MB more than when empty, {case}", max(memory[case]) - max(memory[empty]), _NOISE_MEGABYTES)
        for (door, event), samples in measured.items():
            middle, name = median(samples.milliseconds), f"{door}, {event}, {case}"
            run.target(
                f"Times the empty desk's, {name}", middle / median(times[empty][door, event].milliseconds), _NOISE
            )
            if not case.embeddings:
                run.target(f"Median ms, {name}", middle, MOST_MILLISECONDS)
