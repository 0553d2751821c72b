"""Made-up facts, on which an operator's wording for the shop is tried at the start."""

from datetime import date

from pydantic import JsonValue

from helpkin import Money
from helpkin.policies import ExampleAction
from helpkin.shop.records import Invoice, Item, Order, Subscription

_DAY, _MONEY = date(2030, 1, 2), Money(minor=100, currency="USD")
FOR_TEMPLATES = {
    **dict.fromkeys(("left", "total"), _MONEY),
    **dict.fromkeys(("dated", "delivered_on", "ends", "expected_on"), _DAY),
    "ending": True,
}

_ITEM = Item(sku="S", name="Mug")
_INVOICE = Invoice(id="1", customer_id="1", total=_MONEY, status="paid")
_ORDER = Order(id="1", customer_id="1", total=_MONEY, status="delivered")
_PLAN = Subscription(id="1", customer_id="1", plan="Pro", status="active")
_DATED = dict.fromkeys(("placed_on", "expected_on", "delivered_on"), _DAY)
# Each as bare as a back end may give it, and with everything.
_INVOICES = [_INVOICE, _INVOICE.model_copy(update={"refunded": _MONEY, "dated": _DAY})]
_ORDERS = [_ORDER, _ORDER.model_copy(update={"refunded": _MONEY, "items": (_ITEM,), **_DATED})]
_PLANS = [_PLAN, _PLAN.model_copy(update={"price": _MONEY, "period_ends": _DAY})]
_ITEMS: dict[str, JsonValue] = {"items": [_ITEM.model_dump(mode="json")]}

REFUNDS = [ExampleAction(payment, _MONEY) for payment in (*_INVOICES, *_ORDERS)]
RETURNS = [ExampleAction(order, details=_ITEMS | {"refund": _MONEY.model_dump()}) for order in _ORDERS]
EXCHANGES = [ExampleAction(order, details=_ITEMS | {"wanted": "text"}) for order in _ORDERS]
DISCOUNTS = [ExampleAction(order, details={"percent": 15}) for order in _ORDERS]
CANCELLATIONS = [ExampleAction(plan) for plan in _PLANS]
PLAN_CHANGES = [ExampleAction(plan, details={"change": "text"}) for plan in _PLANS]
