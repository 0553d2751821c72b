"""`helpkin import NAME FILE`, for the tables that extensions bring."""

from collections.abc import Callable
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from helpkin.adapters.spreadsheets.dates import DateOrder
from helpkin.bots.folder import read_folder
from helpkin.bots.terminal import console
from helpkin.core.extensions.reporting import ImportedFile, ImportJob
from helpkin.core.ports.errors import BadFileError, SetupError
from helpkin.core.text.spelling import suggest
from helpkin.storage.database import Database
from helpkin.storage.records import SqlRecords


def import_records(desk: Path, name: str, file: Path, dates: DateOrder | None) -> None:
    out, err = console(), console(stderr=True)
    folder = read_folder(desk)
    readers = {known: table.read for known, table in folder.extensions.tables.items() if table.read}
    if name not in readers:
        raise SetupError(f"There is nothing named `{name}` to import. {suggest(name, [*readers, 'knowledge'])}")
    with Database.open(folder.database_url) as db:
        err.print(f"Reading {file.name!r}")
        try:
            imported = _load(db, name, readers[name], file, folder.settings.desk.currency, dates, err)
        except BadFileError as error:
            err.print(f"{error}\nNothing was imported.")
            raise SystemExit(1) from None
    count = len(imported.records)
    out.print("\n".join([f"Imported {count:,} {name.removesuffix('s') if count == 1 else name}.", *imported.notes]))
    if folder.records != "imported" and "imported" in folder.extensions.backends(folder.kind.name):
        out.print('The desk will not use them until helpkin.toml has records = "imported" under [desk].')


def _load(
    db: Database,
    name: str,
    read: Callable[[ImportJob], ImportedFile],
    file: Path,
    currency: str,
    dates: DateOrder | None,
    err: Console,
) -> ImportedFile:
    stored = SqlRecords(db, sample=False)
    with Progress(console=err, transient=True, disable=not err.is_terminal) as bar:
        task = bar.add_task("Checking", total=None)
        found = read(
            ImportJob(file, currency, dates, stored, lambda done, of: bar.update(task, completed=done, total=of))
        )
        err.print(f"Saving {len(found.records):,} checked {name}")
        bar.reset(task, description="Saving")
        stored.save_blocking(bar.track(found.records, task_id=task))
    return found
