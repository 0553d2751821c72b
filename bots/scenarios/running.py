"""Running scenarios a few at a time, and their results."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Literal

from helpkin.adapters.local import RefusedError
from helpkin.bots.folder import DeskFolder
from helpkin.bots.scenarios.expectations import Outcome, unmet, violated
from helpkin.bots.scenarios.files import MalformedScenario, ParsedScenario
from helpkin.bots.scenarios.player import ScenarioPlayer, open_player
from helpkin.bots.scenarios.scenario_desk import scenario_folder
from helpkin.core.ports.errors import SetupError
from helpkin.core.ports.knowledge import Article
from helpkin.core.step.views import one_line, transcript

Verdict = Literal["passed", "failed", "malformed", "not run"]
Fault = tuple[int, str]
"""A line of the file, and what is wrong."""
_CONCURRENCY = 4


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
    """The transcript of the first run that failed, which is also the one that `faults` describes."""
    model: bool = False
    runs: int = 0
    passes: int = 0
    cost: Decimal = Decimal(0)
    seconds: float = 0


@dataclass
class Runner:
    """Runs scenarios within one budget for the model."""

    folder: DeskFolder
    repeat: int = 1
    articles: Sequence[Article] = ()
    spent: Decimal = Decimal(0)
    over_budget: bool = False
    _slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_CONCURRENCY))

    async def run(self, parsed: ParsedScenario | MalformedScenario) -> Result:
        """Run one scenario, after waiting for a free slot."""
        if isinstance(parsed, MalformedScenario):
            return Result(parsed.path, parsed.faults[0][0], parsed.name, "malformed", faults=parsed.faults)
        model = bool(self.folder.secret("ANTHROPIC_API_KEY")) and parsed.scenario.mode != "guided"
        result = Result(parsed.path, parsed.line(), parsed.scenario.name, model=model)
        try:
            folder = scenario_folder(self.folder, parsed.scenario, model=model)
            if reason := self._reason_to_skip(parsed, model):
                result.verdict, result.reason = "not run", reason
                return result
            async with self._slots:
                await self._repeat(folder, parsed, result)
        except SetupError as error:
            result.verdict, result.faults = "malformed", [(parsed.line("settings"), str(error))]
        return result

    def _reason_to_skip(self, parsed: ParsedScenario, model: bool) -> str | None:
        if parsed.scenario.needs_model and not model:
            return "needs the model"
        agents = (name for checks in parsed.scenario.expectations for name in checks.agent)
        return next((f"{name} is switched off" for name in agents if not self.folder.agents[name].enabled), None)

    async def _repeat(self, folder: DeskFolder, parsed: ParsedScenario, result: Result) -> None:
        """Play a scenario `repeat` times and fill in `result`. Guided mode never varies, so it plays once."""
        started = time.monotonic()
        for _ in range(self.repeat if result.model else 1):
            # Each run has a database of its own, so the desk's own cap would never be reached.
            if result.model and self.spent >= self.folder.settings.limits.daily_model_spend:
                self.over_budget = True
                if not result.faults:
                    result.verdict, result.reason = "not run", "limits.daily_model_spend is spent"
                break
            async with open_player(folder, parsed.scenario, self.articles) as player:
                faults, outcome = await _play(player, parsed), player.outcome()
            result.runs, result.passes = result.runs + 1, result.passes + (not faults)
            result.cost, self.spent = result.cost + outcome.cost, self.spent + outcome.cost
            if faults and not result.faults:
                result.verdict, result.faults, result.transcript = "failed", faults, _transcript(outcome)
        result.seconds = time.monotonic() - started


async def _play(player: ScenarioPlayer, parsed: ParsedScenario) -> list[Fault]:
    """Play the steps until one has faults, and return those. `never` is checked after every step."""
    scenario = parsed.scenario
    for number, step in enumerate(scenario.steps):
        try:
            await player.take(step)
            faults = []
        except RefusedError as error:
            faults = [(parsed.line("steps", number), str(error))]
        outcome = player.outcome()
        if failure := _desk_failure(player, outcome):
            return [(parsed.line("steps", number), failure)]
        faults += [(parsed.line("never", key), text) for key, text in violated(scenario.never, outcome)]
        faults += [(parsed.line("steps", number, "expect", key), text) for key, text in unmet(step.expect, outcome)]
        if faults:
            return faults
    return [(parsed.line("expect", key), text) for key, text in unmet(scenario.expect, outcome)]


def _desk_failure(player: ScenarioPlayer, outcome: Outcome) -> str | None:
    """Return why the desk did not work, if so. That fails any run, since `never` would hold too easily."""
    if not player.guided and any(answer.by == "guided" for answer in outcome.answers):
        return f"The model did not answer, and guided mode did. {player.outage()}".strip()
    return "The desk failed to handle this step. Its log has the error." if player.stuck() else None


def _transcript(outcome: Outcome) -> list[str]:
    lines = []
    for entry in outcome.journal:
        lines += [f"{name}: {one_line(text, 300)}" for name, text in transcript([entry], "Customer")]
        for result in getattr(entry, "used", ()):
            refusal = f" refused: {result.result}" if result.failed and not result.held else ""
            lines.append(one_line(f"({result.call.tool} {result.call.arguments}{refusal})", 300))
    return lines
