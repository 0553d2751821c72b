"""Times helpkin alone, with the model's time left out. It exits with status 1 if a target is missed."""

import argparse
import asyncio
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.alone.chat import chat
from benchmarks.alone.commands import commands
from benchmarks.alone.figures import QUICK, Run, Size
from benchmarks.alone.thread import thread
from benchmarks.alone.workers import workers

PARTS = {part.__name__: part for part in (chat, thread, commands, workers)}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.alone", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; all, unless given")
    parser.add_argument("--quick", action="store_true", help="a small run, which shows only that it works")
    given = parser.parse_args()
    if unknown := [name for name in given.parts if name not in PARTS]:
        parser.error(f"there is no part {unknown[0]!r}: choose from {', '.join(PARTS)}")
    with TemporaryDirectory(prefix="helpkin-alone-") as scratch:
        run = Run(QUICK if given.quick else Size(), Path(scratch))
        for name in given.parts or PARTS:
            began, load = time.monotonic(), os.getloadavg()[0]
            asyncio.run(PARTS[name](run))
            seconds = time.monotonic() - began
            print(f"`{name}` took {seconds:.0f} s on {os.cpu_count()} cores, from a load of {load:.1f}.\n", flush=True)
    print(*[f"- MISSED: {missed}" for missed in run.missed] or ["No target was missed."], sep="\n")
    return int(bool(run.missed))


if __name__ == "__main__":
    raise SystemExit(main())
