"""The refund table."""

from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal

from core.ports.actions import AskCustomer, AskStaff, Refuse, Situation, Terms, Verdict, Wish, amount_of
from core.shop.payments import Paid, PaymentKind
from core.shop.records import Invoice, Order
from core.shop.rules import Policy
from core.state.action import Action
from core.state.changes import Claim
from core.state.money import Money
from core.state.rules import limit_in


def left_to_refund(payment: Paid, others: list[Action]) -> Money:
    """The back end may not show our refunds yet, or may show those made elsewhere, so the larger figure counts."""
    ours = [(a.status, a.amount.minor) for a in others if a.kind == Refund.name and a.amount and a.stands]
    completed = sum(minor for status, minor in ours if status == "done")
    shown = payment.total.minor if payment.status == "refunded" else (payment.refunded or payment.total.of(0)).minor
    under_way = sum(minor for status, minor in ours if status != "done")
    return payment.total.of(max(0, payment.total.minor - max(shown, completed) - under_way))


class Refund(PaymentKind):
    name = "refund"
    may_fail_later = True

    def terms(self, wish: Wish, record: Paid) -> Terms | Refuse:
        """With no amount, all that the record shows as left."""
        amount = left_to_refund(record, []) if wish.amount is None else amount_of(wish.amount, record.total.currency)
        return amount if isinstance(amount, Refuse) else Terms(record.id, amount, wish.details)

    def judge(self, action: Action, record: Paid, situation: Situation) -> Verdict:
        same_record = [other for other in situation.others if other.reference == action.reference]
        left = left_to_refund(record, same_record)
        if record.status in ("open", "failed", "void", "unpaid"):
            return Refuse("not_paid")
        if record.disputed:
            return Refuse("disputed")
        if left.minor == 0:
            return Refuse("nothing_left")
        if action.amount is None or action.amount.minor <= 0:
            return Refuse("not_positive")
        if action.amount.minor > left.minor or action.amount.currency != left.currency:
            return Refuse("more_than_is_left", {"left": left})
        why = (*self._too_large(action, action.amount), *self._too_late(record, situation))
        why += tuple(self._history(action, same_record, situation))
        return AskStaff(why) if why else AskCustomer()

    def shares(self, action: Action, situation: Situation) -> dict[str, Claim]:
        assert action.amount is not None
        rules, amount = self.policy.refunds, action.amount
        total = limit_in(rules.daily_auto_total, amount.currency, self.policy.currency) or Decimal(0)
        most = int(total / amount.of(1).amount)
        shares = {
            "daily_total": Claim(f"refunds:{amount.currency}", action.id, amount.minor, most, situation.today_began)
        }
        if rules.repeat_days:
            since = action.asked_at - timedelta(days=rules.repeat_days)
            shares["second"] = Claim(f"refunds:of:{action.customer.id}", action.id, most=1, since=since)
        return shares

    def _too_large(self, action: Action, amount: Money) -> Iterator[str]:
        limit = auto_limit(self.policy, amount.currency, str(action.details.get("category")), action.customer.tier)
        if limit is None:
            yield "no_limit"
        elif amount.amount > limit:
            yield "over_the_limit"

    def _too_late(self, record: Paid, situation: Situation) -> Iterator[str]:
        began = record.dated if isinstance(record, Invoice) else record.delivered_on
        if isinstance(record, Order) and record.status != "delivered":
            yield "undelivered"
        elif began is None:
            yield "no_date"
        elif (situation.asked_on - began).days > self.policy.refunds.window_days:
            yield "too_late"

    def _history(self, action: Action, same_record: list[Action], situation: Situation) -> Iterator[str]:
        since = action.asked_at - timedelta(days=self.policy.refunds.repeat_days)
        if any(other.kind == self.name and other.stands and other.asked_at > since for other in situation.others):
            yield "second"
        if any(other.denied for other in same_record):
            yield "after_denial"
        if any(other.kind != self.name and other.stands for other in same_record):
            yield "after_remedy"
        if situation.escalated:
            yield "escalated"


def auto_limit(policy: Policy, currency: str, reason: str, tier: str) -> Decimal | None:
    rules = policy.refunds
    usual = limit_in(rules.auto_limit, currency, policy.currency)
    special = [limit for name, limit in rules.by_reason.items() if name == reason]
    special += [limit for name, limit in rules.by_tier.items() if name == tier.casefold()]
    limits = [amount for limit in special if (amount := limit_in(limit, currency, policy.currency)) is not None]
    return Decimal(0) if 0 in (usual, *limits) else max(limits, default=usual)
