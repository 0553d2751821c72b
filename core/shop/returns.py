"""Returns, exchanges, and the discount that may be offered when it is too late for either."""

from collections import Counter
from collections.abc import Iterable

from pydantic import JsonValue

from core.ports.actions import AskCustomer, AskStaff, Refuse, Situation, Terms, Verdict, Wish
from core.shop.payments import Paid, PaymentKind
from core.shop.records import Item, Order
from core.state.action import Action
from core.state.changes import Claim


def _items(details: dict[str, JsonValue]) -> list[Item]:
    listed = details.get("items")
    return [Item.model_validate(item) for item in listed] if isinstance(listed, list) else []


def _units(items: Iterable[Item]) -> Counter[str]:
    return sum((Counter({item.sku: item.quantity}) for item in items), Counter())


class _OnDelivered(PaymentKind):
    def days_since_delivery(self, record: Paid, situation: Situation) -> int | Refuse | None:
        if not isinstance(record, Order):
            return Refuse("not_an_order")
        if record.disputed:
            return Refuse("disputed")
        if record.status != "delivered":
            return Refuse("not_delivered", {"status": record.status})
        return (situation.asked_on - record.delivered_on).days if record.delivered_on else None


class Return(_OnDelivered):
    name = "return"

    def terms(self, wish: Wish, record: Paid) -> Terms | Refuse:
        """An item is named by its SKU or its name, once for each unit. None named means all."""
        ordered = record.items if isinstance(record, Order) else ()
        named = wish.details.get("items")
        by_name = {name.casefold(): item for item in ordered for name in (item.name, item.sku)}
        counts = Counter(
            by_name.get(str(name).strip().casefold()) for name in (named if isinstance(named, list) else ())
        )
        if None in counts:
            return Refuse("no_such_item", {"items": ", ".join(f"{item.name} ({item.sku})" for item in ordered)})
        items = [item.model_copy(update={"quantity": count}) for item, count in counts.items() if item] or ordered
        return Terms(record.id, details=wish.details | {"items": [item.model_dump(mode="json") for item in items]})

    def judge(self, action: Action, record: Paid, situation: Situation) -> Verdict:
        days, window = self.days_since_delivery(record, situation), self.policy.returns.window_days
        if isinstance(days, Refuse):
            return days
        if days is not None and days > window:
            return Refuse("window_closed", {"days": window})
        earlier = [other for other in situation.others if other.reference == action.reference and other.stands]
        returned = _units(item for other in earlier if other.kind == Return.name for item in _items(other.details))
        wanted = _units(_items(action.details))
        if isinstance(record, Order) and (returned + wanted - _units(record.items) or (earlier and not wanted)):
            return Refuse("returned_already")
        why = ("no_date",) * (days is None) + ("after_remedy",) * any(o.kind != Return.name for o in earlier)
        return AskStaff(why) if why else AskCustomer()


class Exchange(Return):
    """No back end does this, so it is always a task."""

    name = "exchange"

    def performer_of(self, action: Action) -> None:
        return None


class Discount(_OnDelivered):
    name = "discount"

    def terms(self, wish: Wish, record: Paid) -> Terms:
        return Terms(record.id, details={"percent": self.policy.returns.discount_percent})

    def judge(self, action: Action, record: Paid, situation: Situation) -> Verdict:
        days = self.days_since_delivery(record, situation)
        if isinstance(days, Refuse):
            return days
        if days is not None and days <= self.policy.returns.window_days:
            return Refuse("can_still_return")
        others = [other for other in situation.others if other.stands]
        if any(other.kind == self.name or other.reference == action.reference for other in others):
            return Refuse("discounted_already")
        return AskCustomer() if days is not None else AskStaff(("no_date",))

    def shares(self, action: Action, situation: Situation) -> dict[str, Claim]:
        return {"second": Claim(f"discounts:of:{action.customer.id}", action.id, most=1)}
