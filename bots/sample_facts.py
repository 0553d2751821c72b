"""Made-up facts, of the types that templates are given, on which an operator's wording is tried at the start."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import product

from helpkin.core.ports.actions import NoRecord
from helpkin.core.shop.records import Invoice, Item, Order, Subscription
from helpkin.core.state.money import Money
from helpkin.core.step.wording import Templates

ACTION_FACTS = ("reference", "amount", "details", "record", "receipt", "today")

_NOW = datetime(2030, 1, 2, tzinfo=UTC)
_DAY, _MONEY = _NOW.date(), Money(minor=100, currency="USD")
_NOT_TEXT: Mapping[str, object] = {
    **dict.fromkeys(("characters", "count", "days", "hours", "megabytes", "messages", "minutes", "most", "rating"), 2),
    **dict.fromkeys(("amount", "asked", "left", "total"), _MONEY),
    **dict.fromkeys(("dated", "delivered_on", "ends", "expected_on"), _DAY),
    **dict.fromkeys(("at", "back"), _NOW),
    **dict.fromkeys(("wait", "waited"), timedelta(hours=1)),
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
_ITEMS = {"items": [_ITEM.model_dump(mode="json")]}
_KINDS: Mapping[str, tuple[Sequence[object], Mapping[str, object]]] = {
    "refund": ([*_INVOICES, *_ORDERS], {}),
    "return": (_ORDERS, _ITEMS | {"refund": _MONEY.model_dump()}),
    "exchange": (_ORDERS, _ITEMS | {"wanted": "text"}),
    "discount": (_ORDERS, {"percent": 15}),
    "cancellation": (_PLANS, {}),
    "plan_change": (_PLANS, {"change": "text"}),
    "tool": ([], {"tool": "text", "arguments": "text"}),
}
# What staff do by hand has no receipt.
_RECEIPTS = [{}, dict.fromkeys(("id", "url", "instructions", "code"), "text")]


def trials(key: str, original: str, of_an_action: bool) -> Iterator[dict[str, object]]:
    """`original` is the built-in template."""
    if of_an_action:
        kind = key.partition(".")[0]
        records, details = _KINDS.get(kind, ([], {}))
        facts = {"reference": "text", "amount": _MONEY if kind == "refund" else None, "details": details, "today": _NOW}
        for record, receipt in product(records or [NoRecord()], _RECEIPTS):
            yield facts | {"record": record, "receipt": receipt}
    else:
        full = {name: _NOT_TEXT.get(name, "text") for name in Templates.facts_in(original)}
        yield full
        # A fact that the built-in wording tests for may be missing.
        for optional in set(re.findall(r"\b(?:el)?if (\w+)", original)) & full.keys():
            yield full | {optional: None}
