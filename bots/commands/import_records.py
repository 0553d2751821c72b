"""`helpkin import customers|orders|invoices`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from helpkin.adapters.spreadsheets.dates import DateOrder
from helpkin.adapters.spreadsheets.problems import BadFileError
from helpkin.adapters.spreadsheets.reading import Kind, Reading, Record, read_records
from helpkin.bots.folder import read_folder
from helpkin.core.shop.records import Invoice, Order
from helpkin.core.state.people import Customer
from helpkin.storage.columns import normalized
from helpkin.storage.database import Database
from helpkin.storage.records import all_records, replace_records


def import_records(desk: Path, kind: Kind, file: Path, dates: DateOrder | None) -> None:
    out, err = _console(stderr=False), _console(stderr=True)
    folder = read_folder(desk)
    with Database.open(folder.database_url) as db:
        err.print(f"Reading {file.name!r}")
        try:
            reading = _load(db, kind, file, folder.settings.desk.currency, dates, err)
        except BadFileError as error:
            err.print(f"{error}\nNothing was imported.")
            raise SystemExit(1) from None
    count = len(reading.records)
    out.print("\n".join([f"Imported {count:,} {kind[:-1] if count == 1 else kind}.", *reading.notes]))
    if folder.records != "imported":
        out.print('The desk will not use them until helpkin.toml has records = "imported" under [desk].')


def _console(*, stderr: bool) -> Console:
    """Messages quote the file, which must not act as markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def _load(db: Database, kind: Kind, file: Path, currency: str, dates: DateOrder | None, err: Console) -> Reading:
    with Progress(console=err, transient=True, disable=not err.is_terminal) as bar:
        task = bar.add_task("Checking", total=None)
        reading = read_records(
            kind,
            file,
            currency=currency,
            customers=() if kind == "customers" else all_records(db, Customer),
            dates=dates,
            progress=lambda done, total: bar.update(task, completed=done, total=total),
        )
        err.print(f"Saving {len(reading.records):,} checked {kind}")
        bar.reset(task, description="Saving")
        replace_records(db, bar.track(_with_known_refunds(db, reading.records), len(reading.records), task_id=task))
    return reading


def _with_known_refunds(db: Database, records: Sequence[Record]) -> Iterator[Record]:
    """A file that cannot show refunds does not undo those that an earlier one showed."""
    known = {}
    if any(not isinstance(record, Customer) and record.refunded is None for record in records):
        earlier = all_records(db, Order) if isinstance(records[0], Order) else all_records(db, Invoice)
        known = {normalized(old.id): old.refunded for old in earlier if old.refunded and old.refunded.minor}
    for record in records:
        refunded = known.get(normalized(record.id))
        if isinstance(record, Customer) or record.refunded or not refunded:
            yield record
        else:
            yield record.model_copy(
                update={"refunded": refunded if refunded.currency == record.total.currency else None}
            )
