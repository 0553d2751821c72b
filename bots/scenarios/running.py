"""Running scenarios, a few at a time, and what became of each."""

import asyncio
import time
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Literal

from helpkin.adapters.local import RefusedError
from helpkin.bots.folder import DeskFolder
from helpkin.bots.scenarios.expectations import Seen, broken, unmet
from helpkin.bots.scenarios.files import Malformed, Written
from helpkin.bots.scenarios.player import ScenarioPlayer, player_for
from helpkin.bots.scenarios.scenario_desk import scenario_folder
from helpkin.core.ports.errors import SetupError
from helpkin.core.ports.knowledge import Article
from helpkin.core.step.views import first_line, transcript

Verdict = Literal["passed", "failed", "malformed", "not run"]
Fault = tuple[int, str]
"""A line of the file, and what is wrong."""
_AT_ONCE = 4


@dataclass
class Result:
    path: Path
    line: int
    name: str
    verdict: Verdict = "passed"
    reason: str = ""
    """Why it was not run."""
    faults: Sequence[Fault] = ()
    transcript: Sequence[str] = ()
    """Like `faults`, of the first run that failed."""
    model: bool = False
    runs: int = 0
    passes: int = 0
    cost: Decimal = Decimal(0)
    seconds: float = 0


@dataclass
class Runner:
    folder: DeskFolder
    repeat: int = 1
    articles: Sequence[Article] = ()
    spent: Decimal = Decimal(0)
    over_budget: bool = False
    _places: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_AT_ONCE))

    async def results(self, found: Sequence[Written | Malformed]) -> AsyncGenerator[Result, None]:
        """In the order given."""
        tasks = [asyncio.create_task(self._result(one)) for one in found]
        try:
            for task in tasks:
                yield await task
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _result(self, one: Written | Malformed) -> Result:
        if isinstance(one, Malformed):
            return Result(one.path, one.faults[0][0], one.name, "malformed", faults=one.faults)
        model = bool(self.folder.secret("ANTHROPIC_API_KEY")) and one.scenario.mode != "guided"
        result = Result(one.path, one.line(), one.name, model=model)
        try:
            folder = scenario_folder(self.folder, one.scenario, model=model)
            if reason := self._obstacle(one, model):
                result.verdict, result.reason = "not run", reason
                return result
            async with self._places:
                await self._repeat(folder, one, result)
        except SetupError as error:
            result.verdict, result.faults = "malformed", [(one.line("settings"), str(error))]
        return result

    def _obstacle(self, one: Written, model: bool) -> str | None:
        if one.scenario.needs_model and not model:
            return "needs the model"
        agents = (name for checks in one.scenario.expectations for name in checks.agent)
        return next((f"{name} is switched off" for name in agents if not self.folder.agents[name].enabled), None)

    async def _repeat(self, folder: DeskFolder, one: Written, result: Result) -> None:
        """Guided mode does the same each time, so it runs once."""
        started = time.monotonic()
        for _ in range(self.repeat if result.model else 1):
            # Each run has a database of its own, so the desk's own cap would never be reached.
            if result.model and self.spent >= self.folder.settings.limits.daily_model_spend:
                self.over_budget = True
                if not result.faults:
                    result.verdict, result.reason = "not run", "limits.daily_model_spend is spent"
                break
            async with player_for(folder, one.scenario, self.articles) as stage:
                faults, seen = await _play(stage, one), stage.seen()
            result.runs, result.passes = result.runs + 1, result.passes + (not faults)
            result.cost, self.spent = result.cost + seen.cost, self.spent + seen.cost
            if faults and not result.faults:
                result.verdict, result.faults, result.transcript = "failed", faults, _transcript(seen)
        result.seconds = time.monotonic() - started


async def _play(stage: ScenarioPlayer, one: Written) -> list[Fault]:
    """Up to the first step after which something is wrong. `never` is judged after each."""
    scenario = one.scenario
    for number, step in enumerate(scenario.steps):
        try:
            await stage.take(step)
            faults = []
        except RefusedError as error:
            faults = [(one.line("steps", number), str(error))]
        seen = stage.seen()
        if trouble := _trouble(stage, seen):
            return [(one.line("steps", number), trouble)]
        faults += [(one.line("never", key), text) for key, text in broken(scenario.never, seen)]
        faults += [(one.line("steps", number, "expect", key), text) for key, text in unmet(step.expect, seen)]
        if faults:
            return faults
    return [(one.line("expect", key), text) for key, text in unmet(scenario.expect, seen)]


def _trouble(stage: ScenarioPlayer, seen: Seen) -> str | None:
    """What spoils a run whatever it expects, since `never` holds all too easily at a desk that is not working."""
    if not stage.guided and any(answer.by == "guided" for answer in seen.answers):
        return f"The model did not answer, and guided mode did. {stage.outage()}".strip()
    return "The desk failed to handle this step. Its log has the error." if stage.stuck() else None


def _transcript(seen: Seen) -> list[str]:
    lines = []
    for entry in seen.journal:
        lines += [f"{name}: {first_line(text, 300)}" for name, text in transcript([entry], "Customer")]
        for used in getattr(entry, "used", ()):
            refusal = f" refused: {used.result}" if used.failed and not used.held else ""
            lines.append(first_line(f"({used.call.tool} {used.call.arguments}{refusal})", 300))
    return lines
