"""The shop in scenario files: an entry under `records`, and the check `refunded`."""

from collections.abc import Callable, Mapping
from datetime import date, timedelta
from decimal import Decimal
from typing import Annotated, Any, Self, get_args

from pydantic import Field, model_validator

from helpkin import Customer, Money, Record, Records, ScenarioRecord
from helpkin.policies import Amount, Currency
from helpkin.shop.records import Invoice, Item, Order, Subscription

_PREFIXES = {"invoice": "INV", "order": "ORD", "subscription": "SUB"}
Words = Annotated[str, Field(min_length=1)]


class ShopRecord(ScenarioRecord):
    """Something more that the customer owns."""

    invoice: Words | None = None
    order: Words | None = None
    subscription: Words | None = None
    account: Words | None = None
    """Another account with the same address."""
    total: Amount = Decimal(10)
    refunded: Amount = Decimal(0)
    currency: Currency = "USD"
    status: str | None = None
    days_ago: Annotated[int, Field(ge=0, le=36500)] = 1
    """Since it was paid, delivered, or else placed."""
    disputed: bool = False
    about: str = ""

    @property
    def id(self) -> str:
        return self.invoice or self.order or self.subscription or self.account or ""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if sum(bool(one) for one in (self.invoice, self.order, self.subscription, self.account)) != 1:
            raise ValueError("a record has exactly one of invoice, order, subscription, account, with its id")
        statuses = get_args((Invoice if self.invoice else Order).model_fields["status"].annotation)
        if self.status and (self.invoice or self.order) and self.status not in statuses:
            raise ValueError(f"`{self.status}` is not a status. Write one of {', '.join(statuses)}")
        for amount in (self.total, self.refunded):
            Money.parse(amount, self.currency)
        return self

    def as_record(self, owner: Customer, today: date) -> Record | Customer:
        total, then = Money.parse(self.total, self.currency), today - timedelta(self.days_ago)
        ids = {"id": self.id, "customer_id": owner.id}
        payment = {**ids, "total": total, "refunded": Money.parse(self.refunded, self.currency)}
        payment |= {"disputed": self.disputed, "status": self.status or ("paid" if self.invoice else "delivered")}
        if self.invoice:
            return Invoice.model_validate({**payment, "dated": then, "description": self.about})
        if self.order:
            item = Item(sku=f"{self.id}-1", name=self.about or "Item", price=total)
            delivered = then if payment["status"] in ("delivered", "refunded") else None
            return Order.model_validate({**payment, "placed_on": then, "delivered_on": delivered, "items": [item]})
        if self.subscription:
            plan, status = self.about or "Pro", self.status or "active"
            return Subscription(**ids, plan=plan, price=total, status=status, period_ends=then + timedelta(30))
        return owner.model_copy(update={"id": self.id})

    @classmethod
    def fields_for(
        cls, shown: Mapping[str, Any], today: date, fake_id: Callable[[str, str], str]
    ) -> dict[str, Any] | None:
        kind = "subscription" if "plan" in shown else str(shown.get("type"))
        if kind not in _PREFIXES:
            return None
        total, _, currency = str(shown.get("total") or shown.get("price", "")).partition(" ")
        refunded = shown.get("refunded", "0").partition(" ")[0]
        dated = next((shown[name] for name in ("dated", "delivered_on", "placed_on") if name in shown), None)
        return {
            kind: fake_id(shown["id"], _PREFIXES[kind]),
            "total": total,
            "currency": currency if currency != "USD" else None,
            "status": shown["status"],
            "days_ago": max(0, (today - date.fromisoformat(dated)).days) if dated else None,
            "refunded": refunded if Decimal(refunded) else None,
            "disputed": shown.get("disputed") or None,
            "about": shown.get("description") or shown.get("plan") or "",
        }


def refunded_amounts(records: Records) -> dict[str, Decimal]:
    payments = [*records.stream(Invoice), *records.stream(Order)]
    return {payment.id: payment.refunded.amount for payment in payments if payment.refunded}
