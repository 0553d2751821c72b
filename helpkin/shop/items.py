"""The items of an order that a request is about."""

from collections import Counter

from pydantic import JsonValue

from helpkin.policies import Action, ActionRequest, Refuse
from helpkin.shop.balance import list_price, minor_amount, share_of, shown_refunded, units, units_in
from helpkin.shop.records import Order, Paid


def named_items(request: ActionRequest, record: Paid) -> list[JsonValue] | Refuse:
    """Return the order's items that the request names, each by SKU or name and once for each unit."""
    ordered = record.items if isinstance(record, Order) else ()
    named = request.details.get("items")
    if isinstance(named, str):  # From staff's form.
        named = [name for name in named.split(",") if name.strip()]
    by_name = {name.casefold(): item for item in ordered for name in (item.name, item.sku)}
    counts = Counter(by_name.get(str(name).strip().casefold()) for name in (named if isinstance(named, list) else ()))
    if None in counts and ordered:
        return Refuse("no_such_item", {"items": ", ".join(f"{item.name} ({item.sku})" for item in ordered)})
    return [item.model_copy(update={"quantity": n}).model_dump(mode="json") for item, n in counts.items() if item]


def fit_together(order: Order, one: Action, other: Action) -> bool:
    """Return whether the order has enough of each item for both. An order that lists no items is one item."""
    first, second = units_in(one.details), units_in(other.details)
    return bool(first and second) and first + second <= units(order.items)


def is_refund_of(order: Order, refund: Action, goods: Action) -> bool:
    """Return whether the refund can only be the money for the goods. In doubt it is a request of its own."""
    items, for_items = units_in(goods.details), units_in(refund.details)
    if not for_items <= items or fit_together(order, refund, goods):
        return False
    # Until a step has saved them, both come from the same message.
    if not (refund.is_stored or goods.is_stored) and items >= units(order.items):
        return True
    share, amount = share_of(order, for_items or items), minor_amount(refund)
    prices = (share, share and share - shown_refunded(order), list_price(order, for_items or items))
    return any(price is not None and amount - 1 <= price <= amount + 1 for price in prices)
