"""The rows that share an id, as one record."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from helpkin.adapters.shop_files import statuses
from helpkin.adapters.spreadsheets.cells import Cells
from helpkin.adapters.spreadsheets.table import Row
from helpkin.adapters.spreadsheets.text import word
from helpkin.core.state.money import Money
from helpkin.core.state.people import Customer
from helpkin.shop import Invoice, Item, Order

ITEM_FIELDS = ("sku", "item", "name", "quantity", "price", "carrier", "tracking")
"""These may differ between the rows of one order."""
_EMAIL = re.compile(r"[^\s@,;<>:]+@[^\s@,;<>]+")


class Owners:
    """The customers who are already imported."""

    def __init__(self, customers: Iterable[Customer]) -> None:
        self._ids: set[str] = set()
        self._by_email: dict[str, list[str]] = defaultdict(list)
        for customer in customers:
            self._ids.add(customer.id.lower())
            self._by_email[customer.email.lower()].append(customer.id)

    def knows(self, customer_id: str) -> bool:
        return customer_id.lower() in self._ids

    def with_email(self, email: str) -> list[str]:
        return self._by_email.get(email.lower(), [])

    def of(self, cells: Cells, row: Row) -> str:
        """Return the id of the customer whom the row belongs to."""
        if customer_id := cells.code(row, "customer_id"):
            return customer_id
        # A column named just "customer" may hold an id, an email or a name.
        loose = cells.code(row, "customer")
        if self.knows(loose) or (loose and "@" not in loose and "email" not in row.cells):
            return loose
        field = "email" if "email" in row.cells else "customer"
        if field not in row.cells:
            column = next(name for name in ("customer_id", "customer", "email") if name in cells.table.titles)
            raise cells.problem(row, column, "is empty.")
        match self.with_email(cells.text(row, field)):
            case [customer_id]:
                return customer_id
            case []:
                raise cells.problem(row, field, "is no imported customer's email. Import customers first.")
            case _:
                raise cells.problem(row, field, "is the email of several customers. Add a customer_id column.")


def customer(cells: Cells, row: Row) -> Customer:
    cells.required(row, "email")
    email = cells.text(row, "email")
    if len(email) > 254 or not _EMAIL.fullmatch(email):
        raise cells.problem(row, "email", "is not one email address.")
    name = cells.text(row, "name") or f"{cells.text(row, 'first_name')} {cells.text(row, 'last_name')}".strip()
    tier = unicodedata.normalize("NFKC", cells.text(row, "tier")).lower().rstrip(".")
    return Customer(id=cells.id(row), name=name or email, email=email, tier=tier or "standard")


def invoice(cells: Cells, row: Row, owners: Owners) -> Invoice:
    total = cells.money(row, "total", cells.currency(row))
    status = cells.choice(row, "status", statuses.INVOICE)
    if status == "paid" and "captured" in row.cells and not cells.choice(row, "captured", statuses.YES_OR_NO):
        status = "open"
    return Invoice(
        id=cells.id(row),
        customer_id=owners.of(cells, row),
        total=total,
        refunded=_refunded(cells, row, total, in_full=status == "refunded"),
        disputed=_disputed(cells, row),
        status=status,
        dated=cells.day(row, "paid_on") or cells.day(row, "dated"),
        description=cells.text(row, "description"),
    )


def order(cells: Cells, row: Row, lines: Sequence[Row], owners: Owners) -> Order:
    total = cells.money(row, "total", cells.currency(row))
    status = _order_status(cells, row)
    return Order(
        id=cells.id(row),
        customer_id=owners.of(cells, row),
        total=total,
        refunded=_refunded(cells, row, total, in_full=status == "refunded"),
        disputed=_disputed(cells, row),
        status=status,
        placed_on=cells.day(row, "placed_on"),
        expected_on=cells.day(row, "expected_on"),
        delivered_on=cells.day(row, "delivered_on"),
        items=_items(cells, lines, total.currency),
        carrier=_each_once(cells, lines, "carrier"),
        tracking=_each_once(cells, lines, "tracking"),
    )


def _order_status(cells: Cells, row: Row) -> statuses.OrderStatus:
    payment = cells.choice(row, "payment", statuses.INVOICE) if "payment" in row.cells else None
    if "status" in row.cells:
        status = cells.choice(row, "status", statuses.ORDER)
    elif payment:
        status = "processing"
    else:
        raise cells.problem(row, "status" if "status" in cells.table.titles else "payment", "is empty.")
    if "refunded" in (payment, status):
        return "refunded"
    if status == "cancelled" or payment == "void" or word(row.cells.get("cancelled_on", "")) not in ("", "null", "na"):
        return "cancelled"
    return "unpaid" if payment in ("open", "failed") else status


def _refunded(cells: Cells, row: Row, total: Money, *, in_full: bool) -> Money | None:
    refunded = None
    if "refunded" in row.cells:
        if str(row.cells["refunded"]).casefold() != statuses.UNKNOWN:
            refunded = cells.money(row, "refunded", total.currency)
    elif "refunded" in cells.table.titles:
        refunded = total if in_full else total.of(0)
    elif "refund" in cells.text(row, "transactions").casefold():
        refunded = total
    if refunded and refunded.minor > total.minor:
        raise cells.problem(row, "refunded", f"is more than the total, {total}.")
    for field in ("status", "payment"):
        if word(row.cells.get(field, "")) in statuses.PARTLY_REFUNDED and not (refunded and refunded.minor):
            raise cells.problem(row, field, "does not say how much. Give the amount in a column named refunded.")
    return refunded


def _disputed(cells: Cells, row: Row) -> bool:
    if any(word(row.cells.get(field, "")) in statuses.DISPUTED for field in ("status", "payment")):
        return True
    return "disputed" in row.cells and cells.choice(row, "disputed", statuses.DISPUTE)


def _items(cells: Cells, lines: Sequence[Row], currency: str) -> tuple[Item, ...]:
    counts: Counter[tuple[str, str, Money | None]] = Counter()
    for line in lines:
        sku = cells.code(line, "sku")
        # Without a product's code beside it, a plain "name" may be the customer's.
        name = cells.text(line, "item") or (sku and cells.text(line, "name")) or sku
        if name:
            price = cells.money(line, "price", currency) if "price" in line.cells else None
            counts[sku, name, price] += _quantity(cells, line)
    return tuple(Item(sku=sku, name=name, price=price, quantity=count) for (sku, name, price), count in counts.items())


def _quantity(cells: Cells, line: Row) -> int:
    found = re.fullmatch(r"(\d{1,9})(?:[.,]00?)?", cells.text(line, "quantity") or "1")
    if not found:
        raise cells.problem(line, "quantity", "is not a whole number.")
    return int(found[1])


def _each_once(cells: Cells, lines: Sequence[Row], field: str) -> str:
    return ", ".join(dict.fromkeys(cells.code(line, field) for line in lines if field in line.cells))
