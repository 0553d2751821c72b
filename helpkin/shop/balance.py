"""How much of a payment is refunded, and how much of it some items stand for. Amounts are in minor units."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from math import ceil, floor

from pydantic import JsonValue

from helpkin import Money
from helpkin.policies import Action
from helpkin.shop.records import Item, Order, Paid

Units = Counter[str]
"""How many of each SKU."""


def units(items: Iterable[Item]) -> Units:
    return sum((Counter({item.sku: item.quantity}) for item in items), Counter())


def units_in(details: Mapping[str, JsonValue]) -> Units:
    listed = details.get("items")
    return units(Item.model_validate(item) for item in listed) if isinstance(listed, list) else Counter()


def refunds_on(payment: Paid, actions: Iterable[Action]) -> list[Action]:
    """Return the payment's refunds that happened or still may."""
    return [action for action in same_record(payment, actions) if action.kind == "refund" and action.stands]


def shown_refunded(payment: Paid) -> int:
    """Return how much the record itself shows as refunded."""
    return payment.total.minor if payment.status == "refunded" else (payment.refunded or payment.total.of(0)).minor


def refunded_so_far(payment: Paid, actions: Iterable[Action]) -> int:
    """Return all that has been refunded, by this desk or elsewhere.

    The record may not show our refunds yet, so each of ours counts on top of what the record showed before it.
    """
    known, sent = 0, (refund for refund in refunds_on(payment, actions) if refund.state in ("done", "submitted"))
    for refund in sorted(sent, key=lambda refund: refund.decided_at or refund.asked_at):
        before = _stored_record(refund).get("refunded")
        known = max(known, Money.model_validate(before).minor if before else 0) + minor_amount(refund)
    return max(known, shown_refunded(payment))


def left_to_refund(payment: Paid, actions: Sequence[Action]) -> int:
    """Return what can still be refunded, counting open refunds as made."""
    under_way = sum(minor_amount(refund) for refund in refunds_on(payment, actions) if refund.is_outstanding)
    return max(0, payment.total.minor - refunded_so_far(payment, actions) - under_way)


def share_of(order: Order, items: Units) -> Fraction | None:
    """Return what these items cost with their part of any discount, tax and shipping, or None without prices."""
    ordered = units(order.items)
    if items >= ordered:
        return Fraction(order.total.minor)
    if len(ordered) == 1:
        return Fraction(order.total.minor * items.total(), ordered.total())
    whole = list_price(order, ordered)
    return order.total.minor * Fraction(list_price(order, items) or 0) / whole if whole else None


def list_price(order: Order, items: Units) -> Fraction | None:
    """Return the items' listed price, or None unless every item of the order has one."""
    ordered, price = units(order.items), Fraction(0)
    for item in order.items:
        if item.price is None:
            return None
        price += Fraction(item.price.minor * item.quantity * items[item.sku], ordered[item.sku] or 1)
    return price


def unrefunded_share(order: Order, items: Units, refunds: Iterable[Action]) -> int | None:
    """Return these items' share, less the part of the refunds that must have been for the very same units."""
    ordered, share = units(order.items), share_of(order, items)
    if share is None:
        return None
    covered, paid = Counter(items), Fraction(0)
    for refund in refunds:
        named = units_in(refund.details)
        if named & items and (whole := share_of(order, named)):
            if same := named + items - ordered:
                share -= minor_amount(refund) * (share_of(order, same) or 0) / whole
            covered, paid = covered + named, paid + min(whole, Fraction(minor_amount(refund)))
    # Each refund may have been for other units of the same items, and yet not all of them.
    return max(0, ceil(min(share, (share_of(order, covered & ordered) or 0) - paid)))


def due_for(order: Order, items: Units, actions: Sequence[Action]) -> int | None:
    """Return the refund to promise for these items: their share, less earlier refunds that were not for other items.

    Return None where their share is not known.
    """
    refunds = [refund for refund in refunds_on(order, actions) if refund.follows or not refund.undecided]
    returns = [action for action in actions if action.is_open and promised(action) is not None]
    committed = order.total.minor - left_to_refund(order, refunds) + sum(promised(one) or 0 for one in returns)
    covered = sum((units_in(action.details) for action in (*refunds, *returns)), items) & units(order.items)
    share, shares_so_far = unrefunded_share(order, items, refunds), share_of(order, covered)
    if share is None or shares_so_far is None:
        return None
    # Rounded so that the refunds for all of an order's items add up to its total.
    return max(0, min(share, floor(shares_so_far) - committed))


def promised(action: Action) -> int | None:
    """Return the refund that a return's card names, if it names one."""
    refund = action.details.get("refund")
    return Money.model_validate(refund).minor if refund else None


def same_record(payment: Paid, actions: Iterable[Action]) -> list[Action]:
    """Leave out the actions of an invoice or order that only shares this payment's number."""
    return [action for action in actions if _stored_record(action).get("type", payment.type) == payment.type]


def minor_amount(refund: Action) -> int:
    return refund.amount.minor if refund.amount else 0


def _stored_record(action: Action) -> Mapping[str, JsonValue]:
    """Return the action's stored record. After `forget`, the little that is kept of it is among its details."""
    return action.record if isinstance(action.record, dict) else action.details
