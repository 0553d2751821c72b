"""One run: the stand-ins, the people, and the hand that kills the desk."""

import asyncio
import random
import signal
import sys
import time
from collections import Counter
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

from benchmarks.chaos.audit import Problem, audit
from benchmarks.chaos.model import play
from benchmarks.chaos.people import MOVES, Customer, Town
from benchmarks.chaos.sabotage import PATCHES
from benchmarks.chaos.weather import Weather
from helpkin.storage.database import Database
from helpkin.storage.reading import all_actions, parked, workload
from tests.process.rig import HELPKIN, Installation, Process
from tests.standins import stripe_api
from tests.standins.claude import ClaudeApi
from tests.standins.discord import DiscordStage
from tests.standins.discord.server import API
from tests.standins.mail import Mailbox
from tests.standins.postgres import cluster
from tests.standins.slack import SlackStage

ERRANDS = ("refund", "question", "large refund", "refund", "question", "refund", "question", "person", "refund")


@dataclass(frozen=True)
class Plan:
    database: str = "sqlite"
    conversations: int = 1000
    kills: int = 50
    seed: int = 1
    at_once: int = 60
    drop_every: float = 20
    """Seconds between dropped sockets, on average, on each platform."""
    patience: float = 180
    """The run gives up after this many seconds in which nobody got any further."""
    without: str | None = None


@dataclass(frozen=True)
class Result:
    problems: list[Problem]
    endings: Counter[str]
    mishaps: Counter[str]
    refunds: int
    seconds: float


async def storm(plan: Plan, folder: Path) -> Result:
    began, dice = time.monotonic(), random.Random(plan.seed)
    async with AsyncExitStack() as stack:
        town, desk = await _build(plan, folder, stack)
        sides = (town.slack, town.discord)
        customers = [
            Customer(town, number, random.Random(dice.random()), ERRANDS[number % len(ERRANDS)], sides[number % 2])
            for number in range(plan.conversations)
        ]
        keeper = Keeper(plan, town, desk, dice)
        await keeper.start()
        troubles = [town.weather.drop_sockets(side, plan.drop_every) for side in sides]
        for trouble in (*troubles, town.weather.refuse_mail(town.mailbox)):
            town.weather.beside(trouble)
        await _until_stuck(town, plan.patience, asyncio.gather(_crowd(customers, plan.at_once), keeper.kill_all()))
        url = desk.environment.get("DATABASE_URL") or Database.url_of(folder / "helpkin.db")
        problems = [*await _leftovers(url, town, plan.patience), *await keeper.stop(), *audit(town, customers)]
        endings = Counter(customer.ending or "stuck" for customer in customers)
        refunds = len(town.stripe.all("refunds"))
        return Result(problems, endings, +town.weather.counts, refunds, time.monotonic() - began)


async def _build(plan: Plan, folder: Path, stack: AsyncExitStack) -> tuple[Town, Installation]:
    enter = stack.enter_async_context
    slack, discord, claude = await enter(SlackStage()), await enter(DiscordStage()), await enter(ClaudeApi(play))
    stripe, mailbox, weather = await enter(stripe_api.open_stripe()), await enter(Mailbox()), Weather(plan.seed)
    await enter(weather)
    weather.keeps_keys = plan.without != "idempotency"
    weather.disturb_slack(slack)
    weather.disturb_discord(discord)
    desk = Installation(folder, *((slack, discord) if plan.seed % 2 else (discord, slack)))
    desk.settings["slack"]["api_url"] = await enter(weather.before("slack", slack.server.url)) + "/api/"
    desk.settings["discord"]["api_url"] = await enter(weather.before("discord", discord.world.url)) + API
    # The daily totals would otherwise send most of the run to staff and to guided mode.
    desk.settings |= {"refunds": {"daily_auto_total": "1000000"}, "limits": {"daily_model_spend": "100000"}}
    desk.settings["desk"]["records"] = "stripe"
    desk.environment |= {
        "ANTHROPIC_API_KEY": claude.key,
        "ANTHROPIC_BASE_URL": await enter(weather.before("claude", claude.url)),
        "STRIPE_API_KEY": stripe_api.KEY,
        "STRIPE_API_URL": await enter(weather.before("stripe", stripe.url)),
        "SMTP_URL": mailbox.url,
    }
    if plan.database == "postgres":
        desk.environment["DATABASE_URL"] = stack.enter_context(cluster().database())
    return Town(slack, discord, stripe, mailbox, weather, desk.stages[0]), await enter(desk)


class Keeper:
    """Kills the desk's processes, and starts them again as systemd would."""

    def __init__(self, plan: Plan, town: Town, desk: Installation, dice: random.Random) -> None:
        self._plan, self._town, self._desk, self._dice = plan, town, desk, dice
        self._program = (sys.executable, "-m", "benchmarks.chaos.sabotage", plan.without)
        self._program = self._program if plan.without in PATCHES else HELPKIN
        self._running: dict[str, Process] = {}

    async def start(self) -> None:
        for command in ("run", "worker") if self._plan.database == "postgres" else ("run",):
            await self._start(command)
        await self._desk.listening(self._running["run"])

    async def kill_all(self) -> None:
        """By the people's progress, not by the clock, so that a slow machine meets the same storm."""
        dice, weather = self._dice, self._town.weather
        for moves in sorted(dice.sample(range(1, self._plan.conversations * MOVES * 9 // 10), self._plan.kills)):
            while self._town.moves < moves:  # noqa: ASYNC110
                await asyncio.sleep(0.02)
            command = "worker" if "worker" in self._running and dice.random() < 0.3 else "run"
            process = self._running[command]
            if dice.random() < 0.5:
                weather.on_effect = lambda process=process: process.stop(signal.SIGKILL)
            await asyncio.sleep(dice.random())
            weather.on_effect = None
            await process.stop(signal.SIGKILL)
            weather.counts[f"{command}: kill -9"] += 1
            if command == "run":
                # Discord remembers a nonce for minutes, and a desk can be down for longer.
                self._town.discord.rest.nonces.clear()
            await self._start(command)

    async def stop(self) -> list[Problem]:
        for process in self._running.values():
            await process.logged("started")
        await asyncio.gather(*(process.stop() for process in self._running.values()))
        failed = (process for process in self._desk.processes if process.status not in (0, -signal.SIGKILL))
        problems = [("other", f"exit status {process.status}: {process.output[-500:]}") for process in failed]
        logs = (log for process in self._desk.processes for log in process.logs)
        return problems + [("other", str(log)) for log in logs if log["event"] == "lane.failed"]

    async def _start(self, command: str) -> None:
        self._running[command] = await self._desk.start(command, program=self._program)


async def _crowd(customers: list[Customer], at_once: int) -> None:
    waiting = iter(customers)

    async def one_after_another() -> None:
        for customer in waiting:
            await asyncio.sleep(customer.dice.random())
            await customer.live()

    await asyncio.gather(*(one_after_another() for _ in range(at_once)))


async def _until_stuck(town: Town, patience: float, work: asyncio.Future) -> None:
    moves, since = -1, 0.0
    while not work.done() and (town.moves != moves or time.monotonic() - since < patience):
        moves, since = town.moves, since if town.moves == moves else time.monotonic()
        await asyncio.wait([work], timeout=1)
    if work.done():
        work.result()
    else:
        work.cancel()
        await asyncio.gather(work, return_exceptions=True)


async def _leftovers(url: str, town: Town, patience: float) -> list[Problem]:
    """Wait for what is on its way, since a second post or refund may be among it."""
    deadline = time.monotonic() + patience
    with Database.open(url) as db:
        while (left := workload(db)).backlog_events + left.backlog_effects + len(town.weather.late):
            if time.monotonic() > deadline:
                return [("other", f"never finished: {left}")]
            await asyncio.sleep(0.1)
        made = Counter(refund["metadata"]["helpkin_action"] for refund in town.stripe.all("refunds"))
        actions = list(all_actions(db))
        wrong = [a for a in actions if a.status in ("running", "unknown") or (a.status == "done") != (a.id in made)]
        problems = [("refund missing", f"{a.id} is {a.status}, and Stripe made {made[a.id]}") for a in wrong]
        # Three kills during one event park it, as they should. The customer then gets a person.
        town.weather.counts["desk: event parked"] = sum(item.what == "event" for item in parked(db))
        return problems + [("other", str(item)) for item in parked(db) if item.what == "effect"]
