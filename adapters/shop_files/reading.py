"""A whole file of customers, orders or invoices: every record, or the reasons why not."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from helpkin.adapters.shop_files import records
from helpkin.adapters.shop_files.layouts import CUSTOMERS, DATE_FIELDS, INVOICES, ORDERS
from helpkin.adapters.shop_files.records import ITEM_FIELDS, Owners
from helpkin.adapters.spreadsheets.cells import BadRowError, Cells
from helpkin.adapters.spreadsheets.dates import DateOrder
from helpkin.adapters.spreadsheets.table import Row, Table, read_table
from helpkin.adapters.spreadsheets.text import text_of
from helpkin.core.extensions.reporting import ImportedFile, ImportJob
from helpkin.core.ports.errors import BadFileError
from helpkin.core.ports.records import Records
from helpkin.core.state.people import Customer
from helpkin.shop import Invoice, Order

Kind = Literal["customers", "orders", "invoices"]
Record = Customer | Order | Invoice
LAYOUTS = {"customers": CUSTOMERS, "orders": ORDERS, "invoices": INVOICES}
_MOST_PROBLEMS = 20


def read_import(kind: Kind, job: ImportJob) -> ImportedFile:
    customers = () if kind == "customers" else job.stored.stream(Customer)
    found = read_records(
        kind, job.file, currency=job.currency, customers=customers, dates=job.dates, progress=job.progress
    )
    if payments := [record for record in found.records if isinstance(record, Order | Invoice)]:
        return ImportedFile(list(_with_known_refunds(job.stored, payments)), found.notes)
    return found


def _with_known_refunds(stored: Records, payments: Sequence[Order | Invoice]) -> Iterator[Order | Invoice]:
    """Keep the refunds that an earlier import showed, where this file cannot show any."""
    known = {}
    if any(payment.refunded is None for payment in payments):
        earlier = stored.stream(Order) if isinstance(payments[0], Order) else stored.stream(Invoice)
        known = {old.id.lower(): old.refunded for old in earlier if old.refunded and old.refunded.minor}
    for payment in payments:
        refunded = known.get(payment.id.lower())
        if payment.refunded is None and refunded and refunded.currency == payment.total.currency:
            yield payment.model_copy(update={"refunded": refunded})
        else:
            yield payment


def read_records(
    kind: Kind,
    file: Path,
    *,
    currency: str,
    customers: Iterable[Customer] = (),
    dates: DateOrder | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> ImportedFile:
    """Read every record, or raise `BadFileError`. `currency` is for a file that names none."""
    table = read_table(file, LAYOUTS[kind])
    cells, owners = Cells(table, currency, dates), Owners(customers)
    groups = _by_id(table.rows)
    found: list[Record] = []
    problems: list[str] = []
    left_out: list[int] = []
    for done, rows in enumerate(groups):
        if done % 1000 == 0:
            progress(done, len(groups))
        if table.from_vendor and all(_has_no_owner(kind, table, row, owners) for row in rows):
            left_out += [row.number for row in rows]
            continue
        try:
            found.append(_record(kind, cells, rows, owners))
        except BadRowError as error:
            problems.append(str(error))
            if len(problems) == _MOST_PROBLEMS:
                problems.append("There may be more; these are the first.")
                break
    if problems:
        raise BadFileError("\n".join(problems))
    if not found:
        raise BadFileError("No row has both an id and a known customer or email.")
    notes = list(_file_notes(kind, table, left_out))
    if kind != "customers":
        notes += _payment_notes(cells, [record for record in found if not isinstance(record, Customer)], owners)
    return ImportedFile(found, notes)


def _by_id(rows: Sequence[Row]) -> list[list[Row]]:
    groups: dict[str | int, list[Row]] = {}
    for row in rows:
        groups.setdefault(text_of(row.cells.get("id", "")).lower() or row.number, []).append(row)
    return list(groups.values())


def _has_no_owner(kind: Kind, table: Table, row: Row, owners: Owners) -> bool:
    """Return whether no customer could prove to own this row, as with a vendor's drafts, till sales and guests."""
    if "id" not in row.cells:
        return True
    if kind == "customers":
        return "email" not in row.cells
    if "customer_id" in row.cells or "customer" in row.cells:
        return False
    guest = "customer_id" in table.titles
    return "email" not in row.cells or (guest and not owners.with_email(text_of(row.cells["email"])))


def _record(kind: Kind, cells: Cells, rows: list[Row], owners: Owners) -> Record:
    def build(row: Row) -> Record:
        if kind == "orders":
            return records.order(cells, row, rows, owners)
        return records.invoice(cells, row, owners) if kind == "invoices" else records.customer(cells, row)

    if len(rows) == 1:
        return build(rows[0])
    # An order's later rows may leave out what another row says.
    shared = {field: cell for row in reversed(rows) for field, cell in row.cells.items()} if kind == "orders" else {}
    first = shared or rows[0].cells
    record = build(Row(rows[0].number, first))
    for row in rows[1:]:
        other = Row(row.number, shared | row.cells)
        compared = [field for field in row.cells if field not in ITEM_FIELDS] if shared else cells.table.titles
        differing = [field for field in compared if other.cells.get(field) != first.get(field)]
        if differing and build(other) != record:
            raise cells.problem(row, differing[0], f"differs from row {rows[0].number}, which has the same id.")
    return record


def _file_notes(kind: Kind, table: Table, left_out: Sequence[int]) -> Iterator[str]:
    if not table.encoding.lower().startswith(("utf", "ascii")):
        yield f"The text was read as {table.encoding}. If names look wrong, save the file as CSV UTF-8."
    if left_out:
        lacking = "email" if kind == "customers" else "id or no customer"
        yield f"Rows left out because they have no {lacking}: {_some(left_out)}."
    if table.skipped:
        yield f"Rows taken for totals or remarks: {_some(table.skipped)}."


def _some(rows: Sequence[int]) -> str:
    return f"{len(rows):,} (row {', '.join(map(str, rows[:10]))}{', ...' if len(rows) > 10 else ''})"


def _payment_notes(cells: Cells, payments: Sequence[Order | Invoice], owners: Owners) -> Iterator[str]:
    if cells.assumed_currency:
        yield f"The file names no currency, so amounts are in the desk's, {payments[0].total.currency}."
    if cells.table.titles.keys().isdisjoint(DATE_FIELDS):
        yield "No date column was found, so staff will decide every refund."
    if "refunded" not in cells.table.titles:
        yield "No refunded column was found, so refunds made elsewhere may not show."
    if strangers := {payment.customer_id for payment in payments if not owners.knows(payment.customer_id)}:
        yield f"Customer ids that are not imported yet: {len(strangers):,}, such as {min(strangers)!r}."
