"""Every back end, holding the same two customers."""

from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

from helpkin.adapters.mcp.servers import Servers
from helpkin.adapters.orders_mcp.backend import McpShop
from helpkin.adapters.stripe.shop import StripeShop
from helpkin.core.state.people import Customer
from helpkin.shop.records import Invoice, Order, Shop, Subscription
from helpkin.shop.stored import ImportedShop, SampleShop
from helpkin.storage.database import Database
from helpkin.storage.records import SqlRecords
from tests.backends.actions import usd
from tests.records import replace_records, save_samples
from tests.standins.mcp_desk import Folder
from tests.standins.stripe_api import KEY, open_stripe

JANE = Customer(id="cus_Jane", name="Jane Doe", email="jane@example.com")
OMAR = Customer(id="cus_Omar", name="Omar Haddad", email="omar@example.com")
SUBSCRIPTION = "sub_Jane"


@dataclass(frozen=True)
class Sale:
    """An invoice `Inv-<number>` and an order `Ord-<number>`, as far as the back end has each."""

    number: int
    customer: Customer
    total: str
    days_ago: int

    @property
    def day(self):
        return datetime.now(UTC).date() - timedelta(days=self.days_ago)


SALES = [Sale(2, JANE, "64.10", 3), Sale(3, JANE, "0.29", 20), Sale(1, JANE, "1200.00", 40), Sale(4, OMAR, "80.00", 1)]


@asynccontextmanager
async def stripe_shop(_):
    async with open_stripe() as api:
        api.page_size = 2
        for customer in (JANE, OMAR):
            api.add("customers", "cus", 100, metadata={}, **customer.model_dump(exclude={"tier"}))
        for sale in SALES:
            paid = (sale.customer.id, usd(sale.total).minor)
            api.invoice(*paid, api.charge(*paid, sale.days_ago), sale.days_ago, number=f"Inv-{sale.number}")
        api.subscription(JANE.id, id=SUBSCRIPTION)
        api.add("billing_portal/configurations", "bpc")
        shop = StripeShop(KEY, zone=UTC, api_url=api.url)
        yield shop
        await shop.close()


@asynccontextmanager
async def mcp_shop(path):
    customers = [{"customer_id": each.id, "name": each.name, "email": each.email} for each in (JANE, OMAR)]
    orders = [
        {"order_id": f"Ord-{sale.number}", "customer_id": sale.customer.id, "total": float(sale.total)}
        | {"status": "delivered", "placed_at": str(sale.day), "delivered_at": str(sale.day)}
        for sale in SALES
    ]
    shop = McpShop(Servers({"orders": Folder(path, customers=customers, orders=orders).config()}), "USD", UTC)
    yield shop
    await shop.close()


@asynccontextmanager
async def stored_shop(path, *, sample):
    records = [JANE, OMAR]
    for sale in SALES:
        paid = {"customer_id": sale.customer.id, "total": usd(sale.total), "refunded": usd("0")}
        records.append(Invoice(id=f"Inv-{sale.number}", status="paid", dated=sale.day, **paid))
        records.append(
            Order(id=f"Ord-{sale.number}", status="delivered", placed_on=sale.day, delivered_on=sale.day, **paid)
        )
    with Database.open(Database.url_of(path / "helpkin.db")) as db:
        if sample:
            subscription = Subscription(id=SUBSCRIPTION, customer_id=JANE.id, plan="Pro", status="active")
            save_samples(db, *records, subscription)
        else:
            replace_records(db, records)
        yield (SampleShop if sample else ImportedShop)(SqlRecords(db, sample=sample))


OPEN = {
    "stripe": stripe_shop,
    "mcp": mcp_shop,
    "sample": partial(stored_shop, sample=True),
    "imported": partial(stored_shop, sample=False),
}
SERVICES = {"invoices", "orders", "subscription", "portal"}
KINDS = {"refund", "return", "discount", "cancellation"}
CAN = {
    "stripe": {"invoices", "subscription", "portal", "refund", "discount", "cancellation", "idempotent"},
    "mcp": {"orders", "refund"},
    "sample": {"invoices", "orders", "subscription", *KINDS, "idempotent"},
    "imported": {"invoices", "orders", "idempotent"},
}


def name(shop: Shop, number: int) -> str:
    return f"{'Inv' if 'invoices' in shop.serves else 'Ord'}-{number}"
