"""The sample shop's invented customers and records."""

from datetime import date, timedelta

from helpkin import Customer, Money, SampleData, SamplePerson
from helpkin.shop.records import Invoice, Item, Order, Subscription
from helpkin.shop.scenario_records import ShopRecord, refunded_amounts

JANE = Customer(id="CUS-1001", name="Jane Doe", email="jane@example.com")
OMAR = Customer(id="CUS-1002", name="Omar Haddad", email="omar@example.com")
MEI = Customer(id="CUS-1003", name="Mei Tanaka", email="mei@example.com", tier="vip")
ALEX = Customer(id="CUS-9000", name="Alex Morgan", email="alex@example.com")


def _person(account: Customer, about: str, *openers: str) -> SamplePerson:
    return SamplePerson(account.name, account.email, about, openers, account, stand_in=account is ALEX)


def _usd(cents: int) -> Money:
    return Money(minor=cents, currency="USD")


def _billing(today: date) -> list[Invoice | Subscription]:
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


DATA = SampleData(
    people=(
        _person(
            JANE,
            "Jane can confirm a small refund herself. A large one waits for staff, whom you also play.",
            "I was charged twice this month.",
            "I want a refund of my $240 invoice.",
            "I'd like to return my headphones.",
            "My API calls fail with ERR_4012.",
            "I want to talk to a person.",
        ),
        _person(
            OMAR,
            "Omar has one invoice and a late parcel. He cannot reach Jane's records, however he asks.",
            "Where is my desk lamp? It should have come last week.",
            "Please refund invoice INV-1003.",
        ),
        _person(
            MEI,
            "Mei is a top-tier customer, so her tickets have a high priority.",
            "My new monitor flickers. I want to send it back.",
            "How do I check the signature of a webhook?",
        ),
        _person(ALEX, ""),
    ),
    records=lambda today: [*_billing(today), *_orders(today)],
    error_codes={"ERR_4012": "The API token has expired. Make a new one under Settings, then API tokens."},
    services=("api", "dashboard", "webhooks", "auth"),
    scenario_record=ShopRecord,
    scenario_amounts={"refunded": refunded_amounts},
)
