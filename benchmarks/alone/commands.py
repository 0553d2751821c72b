"""Each command, from the start of its process to its end."""

import os
import shlex
import sys
import time
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from unittest.mock import patch

from sqlalchemy import select

from benchmarks import imports
from benchmarks.alone.figures import Run, show
from benchmarks.alone.history import give_history
from benchmarks.alone.site import site_in
from benchmarks.alone.visitor import FOLLOW_UPS, OPENERS
from benchmarks.compare.mix import cases
from helpkin.core.state.conversation import DESK
from helpkin.storage.database import Database
from helpkin.storage.tables import ConversationRow
from tests.process.rig import HELPKIN, Installation

_SMALL = {"stored": 100, "rows": 100, "articles": 5}
_RECORDS = (imports.customers, imports.orders, imports.invoices)
_EXPORTS = ("actions", "tickets", "conversations", "customers", "orders", "invoices")
_FAILED = "FAILED"
_TYPED = ("sh", "-c", 'exec "$0" "$@" < typed.txt', *HELPKIN)


async def commands(run: Run) -> None:
    large = {name: getattr(run.size, name) for name in _SMALL}
    on_small = await _without_a_database(run.folder()) | await _on_desk(run.folder(), **_SMALL)
    on_large = await _on_desk(run.folder(), **large)
    head = [
        f"{n['stored']:,} conversations, {n['rows']:,} rows a file, {n['articles']} articles" for n in (_SMALL, large)
    ]
    rows = [[f"`{name}`", seconds, on_large.get(name, "")] for name, seconds in on_small.items()]
    show("Commands, in seconds: wall time (processor time)", ["Command", *head], rows)
    run.missed += [f"{name} failed" for name, *cells in rows if any(cell.startswith(_FAILED) for cell in cells)]


async def _without_a_database(folder: Path) -> dict[str, str]:
    (folder / "typed.txt").write_text("".join(f"{line}\n" for line in FOLLOW_UPS[:3]), encoding="utf-8")
    async with site_in(folder, embeddings=True) as site:
        seconds = {"--help": await _timed(site.desk, "--help"), "init": await _timed(site.desk, "init new")}
        seconds["chat (three messages)"] = await _timed(site.desk, "chat", _TYPED)
        del site.desk.environment["ANTHROPIC_API_KEY"]
        return seconds | {"test (guided mode)": await _timed(site.desk, "--desk new test")}


async def _on_desk(folder: Path, stored: int, rows: int, articles: int) -> dict[str, str]:
    give_history(folder, stored)
    _write_files(folder, rows, articles)
    async with site_in(folder, embeddings=True) as site:
        site.desk.settings["desk"]["records"] = "imported"
        seconds = {name: await _timed(site.desk, f"{name} {rest}") for name, rest in _lines(folder)}
        began = time.perf_counter()
        await site.desk.run()
        return seconds | {"run (until connected)": f"{time.perf_counter() - began:.2f}"}


def _lines(folder: Path) -> Iterator[tuple[str, str]]:
    """Each command, with the rest of its line."""
    with Database.open(Database.url_of(folder / "helpkin.db")) as db, db.transaction("read") as tx:
        [(conversation, person)] = tx.exec(
            select(ConversationRow.id, ConversationRow.person).where(ConversationRow.id != DESK).limit(1)
        )
    yield from ((f"import {kind.__name__}", f"{kind.__name__}.csv") for kind in _RECORDS)
    yield from (("import knowledge", "articles"), ("doctor", ""), ("ask", shlex.quote(OPENERS[0])))
    yield from ((f"export {kind}", "") for kind in _EXPORTS)
    yield from (("show", conversation), ("report", "--days 90"), ("backup", "copy.db"), ("forget", person))


def _write_files(folder: Path, rows: int, articles: int) -> None:
    with patch.object(imports, "ROWS", rows):
        for kind in _RECORDS:
            imports.save(folder / f"{kind.__name__}.csv", kind())
    (folder / "articles").mkdir()
    for number, title in enumerate(islice(cycle(OPENERS), articles)):
        parts = (f"## {asked}\n\n{cases()[asked].answer} ({number})" for asked in imports.chance.sample(OPENERS, 3))
        (folder / "articles" / f"{number}.md").write_text("\n\n".join([f"# {title}", *parts]), encoding="utf-8")


async def _timed(desk: Installation, line: str, program: Sequence[str] = HELPKIN) -> str:
    began, used = time.perf_counter(), sum(os.times()[2:4])
    process = await desk.start(*shlex.split(line), program=program)
    if status := await process.ended():
        print(f"helpkin {line}\n{process.output[-3000:]}", file=sys.stderr)
        return f"{_FAILED} with status {status}"
    return f"{time.perf_counter() - began:.2f} ({sum(os.times()[2:4]) - used:.2f})"
