"""Every back end keeps the shop's contract."""

from contextlib import asynccontextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from helpkin.adapters.mcp.servers import Servers
from helpkin.adapters.orders_mcp.backend import McpShop
from helpkin.adapters.stripe.shop import StripeShop
from helpkin.shop.stored import ImportedShop, SampleShop
from helpkin.storage.database import Database
from helpkin.storage.records import SqlRecords
from helpkin.testing import check_shop_backend
from tests.standins.mcp_desk import Folder
from tests.standins.stripe_api import KEY, open_stripe


@asynccontextmanager
async def stripe_shop(data):
    async with open_stripe() as api:
        api.page_size = 2
        for customer in data.customers:
            api.add("customers", "cus", 100, metadata={}, **customer.model_dump(exclude={"tier"}))
        for invoice in data.invoices:
            paid, days_ago = (invoice.customer_id, invoice.total.minor), (datetime.now(UTC).date() - invoice.dated).days
            api.invoice(*paid, api.charge(*paid, days_ago), days_ago, number=invoice.id)
        for subscription in data.subscriptions:
            api.subscription(subscription.customer_id, id=subscription.id)
        api.add("billing_portal/configurations", "bpc")
        shop = StripeShop(KEY, zone=UTC, api_url=api.url)
        try:
            yield shop
        finally:
            await shop.close()


@asynccontextmanager
async def mcp_shop(data):
    customers = [{"customer_id": each.id, "name": each.name, "email": each.email} for each in data.customers]
    orders = [
        {"order_id": order.id, "customer_id": order.customer_id, "total": float(order.total.amount)}
        | {"status": order.status, "placed_at": str(order.placed_on), "delivered_at": str(order.delivered_on)}
        for order in data.orders
    ]
    with TemporaryDirectory() as path:
        shop = McpShop(Servers({"orders": Folder(Path(path), customers=customers, orders=orders).config()}), "USD", UTC)
        try:
            yield shop
        finally:
            await shop.close()


@asynccontextmanager
async def stored_shop(kind, data):
    with Database.open("sqlite://") as db:
        shop = kind(SqlRecords(db, sample=False))
        await shop.records.save(*data.customers, *data.invoices, *data.orders)
        await shop.records.save(*data.subscriptions if "subscription" in shop.serves else ())
        yield shop


@pytest.mark.parametrize(
    ("open_shop", "rules"),
    [(stripe_shop, 12), (mcp_shop, 8), (partial(stored_shop, SampleShop), 13), (partial(stored_shop, ImportedShop), 6)],
    ids=["stripe", "mcp", "sample", "imported"],
)
async def test_a_back_end_keeps_the_contract(open_shop, rules):
    assert len(await check_shop_backend(open_shop)) == rules


class Careless(SampleShop):
    async def payment(self, customer_id, reference):
        return await super().payment(customer_id, reference) or await super().payment("cus_Omar", reference)


async def test_a_back_end_that_shows_someone_elses_payment_is_caught():
    with pytest.raises(AssertionError, match="someone elses payment is not found"):
        await check_shop_backend(partial(stored_shop, Careless))
