"""A customer's subscriptions."""

import asyncio
from datetime import tzinfo

import stripe

from helpkin.adapters.stripe import amounts
from helpkin.adapters.stripe.api import PAGE, Api, all_customer_pages, all_pages, day, id_of
from helpkin.core.state.money import Money
from helpkin.shop import Subscription

ENDED = ("canceled", "incomplete_expired")


async def running(api: Api, customer_id: str, zone: tzinfo) -> list[Subscription]:
    """Return the customer's subscriptions that have not ended."""
    found = await all_customer_pages(api.v1.subscriptions.list_async({"customer": customer_id, "limit": PAGE}))
    return list(
        await asyncio.gather(*(_record(api, each, customer_id, zone) for each in found if each.status not in ENDED))
    )


async def _record(api: Api, found: stripe.Subscription, customer_id: str, zone: tzinfo) -> Subscription:
    items = found.items.data
    if found.items.has_more:
        items = await all_pages(api.v1.subscription_items.list_async({"subscription": found.id, "limit": PAGE}))
    # A product is one level deeper than a list can expand.
    product_ids = dict.fromkeys(str(id_of(item.price.product)) for item in items)
    products = await asyncio.gather(*map(api.v1.products.retrieve_async, product_ids))
    renews = min(item.current_period_end for item in items)
    ends = min(renews, found.cancel_at or renews)
    return Subscription(
        id=found.id,
        customer_id=customer_id,
        plan=", ".join(product.name for product in products),
        price=_price(items, found.currency),
        status=found.status.replace("_", " "),
        period_ends=day(ends, zone),
        ending=found.cancel_at_period_end or found.cancel_at == ends,
    )


def _price(items: list[stripe.SubscriptionItem], currency: str) -> Money | None:
    """Return the price before discounts and tax, or None if it depends on usage, tiers or another currency."""
    total = 0
    for item in items:
        price, quantity = item.price, getattr(item, "quantity", None)
        if price.unit_amount is None or quantity is None or price.transform_quantity or price.currency != currency:
            return None
        total += price.unit_amount * quantity
    return amounts.paid(total, currency)
