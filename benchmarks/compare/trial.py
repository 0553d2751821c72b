"""One contender's trial: its process is told which visits to play, while the model runs here and keeps the bill."""

import asyncio
import json
import os
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import mean

from benchmarks.compare.desks import roster_of
from benchmarks.compare.mix import DUPLICATE, PERSON, Visit, mix, thread
from benchmarks.compare.model import DELAYS, PURPOSES, TRIAGE_MODEL, Billed, ScriptedClaude
from benchmarks.compare.process import Measured

OURS, TUNED = "helpkin", "tuned"
MODULES = {
    OURS: "ours",
    "openai-agents": "peers.openai_agents",
    "langgraph-swarm": "peers.swarm",
    "pydantic-ai": "peers.pydantic_agents",
    TUNED: "peers.tuned",
}
# No tracing, and no price list or other file fetched at import.
_QUIET = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",
    "PYDANTIC_AI_NO_BANNER": "1",
}
_KINDS = 7
_WAITING_AT_ONCE = 8

Figures = dict[str, float]


class TrialError(Exception):
    pass


@dataclass(frozen=True)
class Size:
    visits: int
    thread: int
    crowd: int
    at_once: int


FULL, QUICK = Size(70, 40, 210, 100), Size(14, 8, 28, 14)


@dataclass
class Player:
    process: asyncio.subprocess.Process
    model: ScriptedClaude

    def tell(self, **order: object) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps(order).encode() + b"\n")

    async def play(
        self, visits: Sequence[Visit], *, at_once: int = 1, delayed: bool = False, profile: bool = False
    ) -> tuple[Measured, list[Billed]]:
        assert self.process.stdout
        self.model.delays, self.model.billed = DELAYS if delayed else {}, []
        self.tell(visits=[asdict(visit) for visit in visits], at_once=at_once, profile=profile)
        line = await self.process.stdout.readline()
        if self.model.refused or not line:
            raise TrialError(next(iter(self.model.refused), "Its process ended with the error above."))
        return Measured(**json.loads(line)), self.model.billed


@asynccontextmanager
async def player(name: str) -> AsyncIterator[Player]:
    """Warmed up: its code is loaded, and every agent's instructions are in the model's cache, as on a busy desk."""
    rosters = {kind: (await roster_of(kind, tuned=name == TUNED)).model_dump() for kind in ("shop", "it")}
    async with ScriptedClaude() as model:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", f"{__package__}.process"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            cwd=Path(__file__).parents[2],
            env=os.environ | _QUIET,
        )
        assert process.stdin and process.stderr
        relaying = asyncio.create_task(_relay(process.stderr))
        try:
            ready = Player(process, model)
            ready.tell(module=f"{__package__}.{MODULES[name]}", rosters=rosters, url=model.url, key=model.key)
            await ready.play(mix()[-2 * _KINDS :] + mix()[:_KINDS])
            yield ready
        finally:
            process.stdin.close()
            await relaying
            await process.wait()


async def _relay(errors: asyncio.StreamReader) -> None:
    """helpkin writes its usual log, as that takes time too. Only the rest is shown."""
    async for line in errors:
        if b'"level": "info"' not in line:
            sys.stderr.write(line.decode(errors="replace"))


async def trial(name: str, size: Size) -> Figures:
    """Calls, cost and CPU come from one conversation at a time with no delay; waits and turns a second, with it."""
    visits, long = mix()[: size.visits], thread(size.thread)
    async with player(name) as one:
        played = [await one.play([visit]) for visit in visits]
        long_alone, long_bill = await one.play([long])
        # Waits are mostly the model's, so a few conversations run side by side, to keep the run short.
        waited, _ = await one.play([long, *visits], at_once=_WAITING_AT_ONCE, delayed=True)
        crowd = [visits[number % len(visits)] for number in range(size.crowd)]
        crowded, _ = await one.play(crowd, at_once=size.at_once, delayed=True)
    return _of_the_bills(visits, [bill for _, bill in played]) | {
        "wait": mean(waits[0] for waits in waited.waits[1:]) * 1000,
        "cpu": sum(measured.cpu for measured, _ in played) / sum(measured.turns for measured, _ in played) * 1000,
        "turns_a_second": crowded.turns / crowded.seconds,
        "megabytes": crowded.megabytes,
        "turns": sum(measured.turns for measured, _ in played),
        "thread_calls": len(long_bill),
        "thread_wait": mean(waited.waits[0]) * 1000,
        "thread_cost": _cents(long_bill),
        "thread_cpu": long_alone.cpu / long_alone.turns * 1000,
    }


def _of_the_bills(visits: Sequence[Visit], bills: Sequence[Sequence[Billed]]) -> Figures:
    pairs, calls = list(zip(visits, bills, strict=True)), [call for bill in bills for call in bill]
    routable = [bill for visit, bill in pairs if visit.case.kind != PERSON]
    return {
        "calls": len(calls) / len(visits),
        "duplicate_calls": mean(len(bill) for visit, bill in pairs if visit.known and visit.case.kind == DUPLICATE),
        "cost": _cents(calls) / len(visits),
        "known_calls": mean(len(bill) for visit, bill in pairs if visit.known),
        "unknown_calls": mean(len(bill) for visit, bill in pairs if not visit.known),
        "known_cost": mean(_cents(bill) for visit, bill in pairs if visit.known),
        "unknown_cost": mean(_cents(bill) for visit, bill in pairs if not visit.known),
        "routed": 100 * mean(bill[0].model != TRIAGE_MODEL for bill in routable),
        "misrouted": 100 * mean(bill[0].model != TRIAGE_MODEL and bill[0].purpose == "transfer" for bill in routable),
        **{purpose: sum(call.purpose == purpose for call in calls) / len(visits) for purpose in PURPOSES},
    }


def _cents(bill: Sequence[Billed]) -> float:
    return float(sum(call.cost for call in bill) * 100)
