"""Runs the comparison. Exits 1 if a target is missed, and 2 if a conversation ends wrongly."""

import argparse
import asyncio
import json
import os
import platform
import sys
import time
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from rich.console import Console

from benchmarks.compare.desks import folder_of
from benchmarks.compare.mix import cases, mix
from benchmarks.compare.model import DELAYS
from benchmarks.compare.report import sections, table_of, verdicts
from benchmarks.compare.trial import FULL, MODULES, OURS, QUICK, TUNED, Figures, Size, TrialError, player, trial

_PACKAGES = ("anthropic", "openai-agents", "litellm", "langgraph-swarm", "langgraph", "langchain", "pydantic-ai-slim")


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.compare", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a small run, to check that all works")
    parser.add_argument("--only", action="append", choices=MODULES, help="run just this one; may be repeated")
    parser.add_argument("--profile", action="store_true", help="show where helpkin's CPU goes (or --only's), and stop")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures there")
    options = parser.parse_args()
    size = QUICK if options.quick else FULL
    try:
        _check_unseen()
        if options.profile:
            asyncio.run(_profile((options.only or [OURS])[0], size))
            return 0
        load = os.getloadavg()[0]
        results = {name: _try(name, size) for name in MODULES if name in (options.only or MODULES)}
    except TrialError as error:
        print(f"The comparison failed. {error}", file=sys.stderr)
        return 2
    return _report(results, size, load, options.json)


def _check_unseen() -> None:
    examples = {example.text.casefold() for kind in ("shop", "it") for example in folder_of(kind, {}).examples}
    if taught := [text for text in cases() if text.casefold() in examples]:
        raise TrialError(f"The router has been taught {taught[0]!r}. Reword it in mix.toml.")


async def _profile(name: str, size: Size) -> None:
    async with player(name) as one:
        measured, _ = await one.play(mix()[: size.visits], profile=True)
    print(f"\nOver {measured.turns} turns. The profiler slows Python code, and not native code.")


def _try(name: str, size: Size) -> Figures:
    began = time.monotonic()
    print(f"{name} ...", file=sys.stderr)
    figures = asyncio.run(trial(name, size))
    if name == OURS and not figures["routed"]:
        raise TrialError("The router sent nothing on. Its model may not have loaded: see the warning above.")
    print(f"{name} took {time.monotonic() - began:.0f} s", file=sys.stderr)
    return figures


def _report(results: dict[str, Figures], size: Size, load: float, file: Path | None) -> int:
    console, judged = Console(width=160), [one for section in sections(size) for one in verdicts(section, results)]
    for section in sections(size):
        if results.keys() & {*section.rivals} or (OURS in results and section.rivals != [TUNED]):
            console.print(table_of(section, results))
    versions = {"Python": platform.python_version()} | {name: version(name) for name in _PACKAGES}
    missed = sum(not verdict.met for verdict in judged)
    print(f"The model is scripted, and takes {', '.join(f'{delay} s as {name}' for name, delay in DELAYS.items())}.")
    print(f"{os.cpu_count()} cores, with a load of {load:.1f} before the run.")
    print(", ".join(f"{name} {number}" for name, number in versions.items()))
    print(f"Every conversation ended as it should. {missed} of {len(judged)} targets missed.")
    if file:
        method = {"size": asdict(size), "delays": DELAYS, "versions": versions, "cores": os.cpu_count(), "load": load}
        written = method | {"figures": results, "targets": [asdict(verdict) for verdict in judged]}
        file.write_text(json.dumps(written, indent=2) + "\n", encoding="utf-8")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
