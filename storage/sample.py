"""The sample shop's invented records."""

from datetime import date, timedelta

from helpkin.core.shop.records import Invoice, Item, Order, Subscription
from helpkin.core.state.money import Money
from helpkin.core.state.people import Customer
from helpkin.storage.database import Database
from helpkin.storage.records import Record, save_samples
from helpkin.storage.tables import FactRow

JANE = Customer(id="CUS-1001", name="Jane Doe", email="jane@example.com")
OMAR = Customer(id="CUS-1002", name="Omar Haddad", email="omar@example.com")
MEI = Customer(id="CUS-1003", name="Mei Tanaka", email="mei@example.com", tier="vip")


def load_sample(db: Database, today: date) -> None:
    """Only the first call loads anything, so a restart undoes no refund."""
    with db.transaction() as tx:
        if tx.add(FactRow(name="sample_loaded", value=today.isoformat())):
            save_samples(tx, JANE, OMAR, MEI, *_billing(today), *_orders(today))


def _usd(cents: int) -> Money:
    return Money(minor=cents, currency="USD")


def _billing(today: date) -> list[Record]:
    invoices = [
        Invoice(
            id=number,
            customer_id=customer.id,
            total=_usd(cents),
            refunded=_usd(0),
            status="paid",
            dated=today - timedelta(days_ago),
            description=description,
        )
        for number, customer, cents, days_ago, description in (
            ("INV-1001", JANE, 49_99, 5, "Pro plan, monthly"),
            ("INV-1002", JANE, 49_99, 5, "Pro plan, monthly"),
            ("INV-1003", JANE, 240_00, 10, "Extra storage, one year"),
            ("INV-1101", OMAR, 80_00, 3, "Set-up session"),
            ("INV-1201", MEI, 1200_00, 20, "Business plan, one year"),
        )
    ]
    ends = today + timedelta(25)
    plan = Subscription(
        id="SUB-3001", customer_id=JANE.id, plan="Pro", price=_usd(49_99), status="active", period_ends=ends
    )
    return [*invoices, plan]


def _orders(today: date) -> list[Order]:
    # Days count from today. The fourth parcel is late.
    rows = (
        ("ORD-2001", JANE, "HP-100", "Wireless headphones", 79_99, -9, -5, True),
        ("ORD-2002", JANE, "KB-200", "Compact keyboard", 59_00, -49, -45, True),
        ("ORD-2003", JANE, "HB-300", "USB-C hub", 34_50, -2, 3, False),
        ("ORD-2101", OMAR, "LP-400", "Desk lamp", 42_00, -16, -9, False),
        ("ORD-2201", MEI, "MN-500", "27-inch monitor", 349_00, -12, -8, True),
    )
    return [
        Order(
            id=number,
            customer_id=customer.id,
            total=_usd(cents),
            refunded=_usd(0),
            status="delivered" if arrived else "shipped",
            placed_on=today + timedelta(placed),
            expected_on=today + timedelta(expected),
            delivered_on=today + timedelta(expected) if arrived else None,
            items=(Item(sku=sku, name=name, price=_usd(cents)),),
            carrier="Example Post",
            tracking=f"EP{number[-4:]}00417",
        )
        for number, customer, sku, name, cents, placed, expected, arrived in rows
    ]
