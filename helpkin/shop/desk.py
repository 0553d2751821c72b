"""The shop as a kind of desk: its intents, and what its agents are told."""

import asyncio
import re
from collections.abc import Collection
from typing import Any

from helpkin import Customer, DeskKind, Environment, Intent, Priority
from helpkin.menus import MenuContext, MenuStep
from helpkin.shop import menu, sample
from helpkin.shop.balance import shown_refunded
from helpkin.shop.payments import own_invoices, own_orders, own_payments, priority_of
from helpkin.shop.records import Order, Shop
from helpkin.shop.settings import ShopSettings
from helpkin.shop.subscriptions import own_subscriptions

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


class ShopDesk(DeskKind):
    name = title = "shop"
    intents = INTENTS
    sample = sample.DATA

    def __init__(self, env: Environment) -> None:
        super().__init__(env)
        self.shop: Shop = env.backend
        self.settings = env.settings(ShopSettings)

    @property
    def instructions(self) -> str:
        return (
            f"Items can be returned or exchanged within {self.settings.returns.window_days} days of delivery. "
            "A return is refunded once the items are back."
        )

    def priority_of(self, customer: Customer) -> Priority:
        return "high" if customer.tier.casefold() in self.settings.shop.top_tiers else "low"

    async def recent_records(self, customer: Customer, tools: Collection[str], question: str) -> object:
        """Fetch recent records. To save tokens, an agent with invoices gets only the orders that are asked about."""
        invoices, orders, plans = await asyncio.gather(
            own_invoices(self.shop, customer, _RECENT) if "lookup_invoices" in tools else _none(),
            own_orders(self.shop, customer, _RECENT) if "order_history" in tools else _none(),
            own_subscriptions(self.shop, customer) if "get_subscription" in tools else _none(),
        )
        words = set(re.findall(r"[\w-]{3,}", question.casefold()))
        if invoices and "order" not in words:
            orders = [order for order in orders if words & _names(order)]
        return {"invoices": invoices, "orders": orders, "subscriptions": plans}

    async def records_show(self, customer: Customer, kind: str, ids: Collection[str]) -> bool:
        """Check a claimed refund or cancellation. A refund must be named, or any old one would support the claim."""
        if kind == "cancellation" and "subscription" in self.shop.serves:
            return any(one.ending for one in await self.shop.subscriptions(customer.id))
        if kind != "refund" or not ids:
            return False
        named = [await own_payments(self.shop, customer, one) for one in ids]
        return all(any(map(shown_refunded, payments)) for payments in named)

    async def find_record(self, customer: Customer, reference: str) -> tuple[str, Priority] | None:
        for payment in await own_payments(self.shop, customer, f"order {reference}"):
            return payment.id, "high" if priority_of(payment, self.env) == "high" else "low"
        return None

    def menu(self, ctx: MenuContext) -> MenuStep | None:
        return menu.opening(ctx)

    def menu_after(self, ctx: MenuContext, tool: str, result: Any) -> MenuStep | None:
        return menu.after(ctx, tool, result)


async def _none() -> list[Any]:
    return []


def _names(order: Order) -> set[str]:
    return {order.id.casefold(), *(word for item in order.items for word in item.name.casefold().split())}
