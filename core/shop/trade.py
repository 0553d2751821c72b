"""The shop, put together."""

import asyncio
import re
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from helpkin.core.agents.tools import Tool
from helpkin.core.agents.trade import Trade
from helpkin.core.shop import tools
from helpkin.core.shop.balance import shown_refunded
from helpkin.core.shop.menu import ShopMenu
from helpkin.core.shop.payments import own_invoices, own_orders, own_payments
from helpkin.core.shop.records import Order, Shop
from helpkin.core.shop.refunds import Refund
from helpkin.core.shop.returns import Discount, Exchange, Return
from helpkin.core.shop.rules import Policy
from helpkin.core.shop.staff import CARD_ROUTES
from helpkin.core.shop.subscriptions import Cancellation, PlanChange, own_subscriptions
from helpkin.core.state.base import Value
from helpkin.core.state.matter import Intent
from helpkin.core.state.people import Customer

INTENTS = (
    Intent(name="refund", meaning="wants money back for a payment of theirs", account=True),
    Intent(name="order-status", meaning="where an order of theirs is", ticket=False, account=True),
    Intent(name="billing", meaning="their own invoices, charges or subscription", account=True),
    Intent(name="product-defect", meaning="something arrived broken or wrong", account=True, priority="high"),
    Intent(name="shipping", meaning="delivery and returns", ticket=False),
    Intent(name="account", meaning="signing in, settings"),
    Intent(name="general-inquiry", meaning="prices, policies, how things work", ticket=False),
    Intent(name="complaint", meaning="unhappy with the service"),
    Intent(name="technical", meaning="errors, outages, integrations"),
)
_RECENT = 6


def shop_trade(shop: Shop, policy: Policy) -> Trade:
    serves, returns = shop.serves, policy.returns
    served: list[tuple[bool, Sequence[Tool]]] = [
        ("invoices" in serves, [tools.lookup_invoices]),
        ("orders" in serves, [tools.order_history, tools.get_order, tools.initiate_return, tools.request_exchange]),
        ("orders" in serves and returns.discount_percent > 0, [tools.offer_discount]),
        ("subscription" in serves, [tools.get_subscription, tools.cancel_subscription, tools.change_subscription]),
        (True, [tools.process_refund]),
    ]
    return Trade(
        intents=INTENTS,
        customers=shop,
        kinds=[
            *(kind(shop, policy) for kind in (Refund, Return, Exchange, Discount)),
            Cancellation(shop),
            PlanChange(shop),
        ],
        tools=[tool.using(shop) for is_served, group in served for tool in group if is_served],
        unserved=[tool.name for is_served, group in served for tool in group if not is_served],
        menu=ShopMenu(),
        policy=f"Items can be returned or exchanged within {returns.window_days} days of delivery. "
        "A return is refunded once the items are back.",
        records=partial(_recent, shop),
        shows=partial(_shows, shop),
        top_tiers=policy.shop.top_tiers,
        card_routes=CARD_ROUTES,
    )


async def _recent(shop: Shop, customer: Customer, tools: Collection[str], asked: str) -> dict[str, Sequence[Value]]:
    """Every record costs tokens, so an agent that has invoices gets only those orders that the question names."""
    invoices, orders, plans = await asyncio.gather(
        own_invoices(shop, customer, _RECENT) if "lookup_invoices" in tools else _none(),
        own_orders(shop, customer, _RECENT) if "order_history" in tools else _none(),
        own_subscriptions(shop, customer) if "get_subscription" in tools else _none(),
    )
    words = set(re.findall(r"[\w-]{3,}", asked.casefold()))
    if invoices and "order" not in words:
        orders = [order for order in orders if words & _names(order)]
    return {"invoices": invoices, "orders": orders, "subscriptions": plans}


async def _none() -> list[Any]:
    return []


def _names(order: Order) -> set[str]:
    return {order.id.casefold(), *(word for item in order.items for word in item.name.casefold().split())}


async def _shows(shop: Shop, customer: Customer, kind: str, ids: Collection[str]) -> bool:
    """A refund must be named, or any old one would vouch for a new claim."""
    if kind == "cancellation" and "subscription" in shop.serves:
        return any(one.ending for one in await shop.subscriptions(customer.id))
    if kind != "refund" or not ids:
        return False
    named = [await own_payments(shop, customer, one) for one in ids]
    return all(any(map(shown_refunded, payments)) for payments in named)
