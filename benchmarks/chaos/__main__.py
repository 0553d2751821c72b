"""`python -m benchmarks.chaos`. It exits with status 1 if anything was lost, doubled or leaked."""

import argparse
import asyncio
import shutil
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.chaos.audit import KINDS
from benchmarks.chaos.sabotage import PATCHES
from benchmarks.chaos.storm import Plan, Result, storm


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chaos", description=__doc__)
    parser.add_argument("--database", choices=("sqlite", "postgres"), help="both in turn, unless given")
    for name in ("conversations", "kills", "seed", "patience"):
        parser.add_argument(f"--{name}", type=int, default=getattr(Plan, name))
    parser.add_argument("--without", choices=("idempotency", *PATCHES), help="take a safeguard out")
    chosen, failed = vars(parser.parse_args()), False
    for database in [chosen["database"]] if chosen["database"] else ["sqlite", "postgres"]:
        plan, folder = Plan(**chosen | {"database": database}), Path(tempfile.mkdtemp(prefix="helpkin-chaos-"))
        print(f"{plan}\nThe desk and its logs are in {folder}, which stays if the run fails.", flush=True)
        result = asyncio.run(storm(plan, folder))
        show(result)
        failed |= bool(result.problems)
        if not result.problems:
            shutil.rmtree(folder)
    return int(failed)


def show(result: Result) -> None:
    found = Counter(kind for kind, _ in result.problems)
    tables = {"Mishaps": result.mishaps, "Endings": result.endings, "Problems": {kind: found[kind] for kind in KINDS}}
    for title, counts in tables.items():
        print(title, *(f"{count:7,}  {name}" for name, count in sorted(counts.items())), sep="\n")
    for kind, detail in result.problems[:40]:
        print(f"{kind}: {detail[:600]!r}")
    print(f"{result.refunds:,} refunds at Stripe, in {result.seconds:.0f} s.", flush=True)


if __name__ == "__main__":
    raise SystemExit(main())
