"""The refund policy: when the customer may confirm a refund, when staff decide, and when it is refused."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from decimal import Decimal
from math import floor

from helpkin import Money
from helpkin.policies import (
    Action,
    ActionRequest,
    AskCustomer,
    AskStaff,
    Blocked,
    Refuse,
    Relation,
    Reservation,
    Situation,
    Terms,
    Verdict,
    limit_in,
    parse_amount,
)
from helpkin.shop import example_facts
from helpkin.shop.balance import (
    left_to_refund,
    refunded_so_far,
    refunds_on,
    same_record,
    share_of,
    units,
    units_in,
    unrefunded_share,
)
from helpkin.shop.items import fit_together, is_refund_of, named_items
from helpkin.shop.payments import DISPUTED, PaymentKind
from helpkin.shop.records import NOT_PAID, Invoice, Order, Paid


class Refund(PaymentKind):
    """A refund of a payment. One that `follows` a return waits for staff to mark the goods received."""

    name = "refund"
    examples = example_facts.REFUNDS
    # Stripe gives a bank up to 30 days to send a refund back.
    watch_for = timedelta(days=32)
    staff_can_start = True
    start_fields = ("items",)
    approve_verbs = ("mark_received",)

    def terms(self, request: ActionRequest, record: Paid) -> Terms | Refuse:
        """Read the amount and the items. With no amount, refund all that is left of those items, or of the record."""
        items = named_items(request, record)
        if isinstance(items, Refuse):
            return items
        left, details = left_to_refund(record, []), request.details | {"items": items}
        if isinstance(record, Order) and items and (share := share_of(record, units_in(details))):
            left = min(left, floor(share))
        amount = (
            record.total.of(left) if request.amount is None else parse_amount(request.amount, record.total.currency)
        )
        return amount if isinstance(amount, Refuse) else Terms(record.id, amount, details)

    def relation(self, action: Action, other: Action) -> Relation:
        record = self.record_of(action)
        if not same_record(record, [other]):
            return "beside"
        if isinstance(record, Order) and (other.follows or "refund" in other.details):
            # Staff may refund without waiting for the goods.
            returned, named = units_in(other.details), units_in(action.details)
            # Asked for later, the money for only some of the goods is a change, which staff must hear of.
            is_change = named and named != returned and other.state not in ("proposed", "awaiting_customer")
            if is_refund_of(record, action, other) and (other.follows or not action.started_by) and not is_change:
                return "repeats"
            if action.started_by and other.state == "awaiting_customer" and not is_refund_of(record, action, other):
                return "beside"  # Goodwill from staff is no change of the customer's mind.
            same_goods = returned >= units(record.items) or named & returned
            return "rivals" if same_goods and not fit_together(record, action, other) else "beside"
        if other.kind != self.name:
            return "rivals" if other.kind == "discount" else "beside"
        ours, theirs = units_in(action.details), units_in(other.details)
        apart = isinstance(record, Order) and fit_together(record, action, other)
        same = action.amount in (other.amount, other.asked_amount) and (ours == theirs or not (ours and theirs))
        # Once the customer has no card to confirm, it may be for one more of the same item, which staff can tell.
        if same and (not apart or other.state == "awaiting_customer"):
            return "repeats"
        return "beside" if apart or other.state == "submitted" else "rivals"

    def revise(self, action: Action, record: Paid, situation: Situation) -> None:
        """Lower a return's refund to what is left, if other refunds have been paid since it was promised."""
        if action.follows and isinstance(record, Order):
            paid = [other for other in situation.on_record if other.state in ("done", "submitted")]
            room = record.total.of(_room_for(action, record, paid))
            if room.minor and (action.amount is None or action.amount.minor > room.minor):
                expected = action.amount if self.approve_verb(action) else None
                action.asked_amount, action.amount = action.asked_amount or expected, room

    def approve_verb(self, action: Action) -> str | None:
        if not action.follows:
            return "approve"
        return None if "no_prices" in action.why else "mark_received"

    def judge(self, action: Action, record: Paid, situation: Situation) -> Verdict:
        if record.status in NOT_PAID:
            return Refuse("not_paid", escalates="if_agreed")
        if action.follows and isinstance(record, Order):
            return self._judge_after_return(action, record, situation)
        if record.disputed:
            return DISPUTED
        if refusal := self._balance_refusal(action, record, situation):
            return refusal
        assert action.amount is not None
        why = (*self._amount_reasons(action, action.amount), *self._date_reasons(record, situation))
        why += tuple(self._history_reasons(action, record, situation))
        if isinstance(record, Order) and (named := units_in(action.details)):
            refunds = refunds_on(record, situation.on_record)
            share = unrefunded_share(record, named, refunds)
            why += ("over_share",) * (share is not None and action.amount.minor > share)
            alike = (other for other in refunds if other.follows and named & units_in(other.details))
            why += ("other_units",) * any(fit_together(record, action, other) for other in alike)
        return AskStaff(why) if why else AskCustomer()

    def _judge_after_return(self, action: Action, order: Order, situation: Situation) -> Verdict:
        """Judge a return's refund. Another that may yet be denied or fail can delay it, but never cancel it."""
        decided = [other for other in situation.on_record if not other.undecided]
        under_way = [refund for refund in refunds_on(order, decided) if refund.is_outstanding]
        if action.amount is None or not _room_for(action, order, [one for one in decided if one not in under_way]):
            return Refuse("nothing_left")
        # Until staff have its card, nothing else may stop it.
        if action.is_stored and order.disputed:
            return DISPUTED
        if action.is_stored and under_way and action.amount.minor > _room_for(action, order, decided):
            return Blocked(by=under_way[-1])
        unpriced = share_of(order, units_in(action.details)) is None
        return AskStaff(("for_return", *["no_prices"] * unpriced, *["ineligible"] * order.ineligible))

    def _balance_refusal(self, action: Action, record: Paid, situation: Situation) -> Refuse | None:
        amount, left = action.amount, record.total.of(left_to_refund(record, situation.on_record))
        unrefunded = record.total.minor - refunded_so_far(record, situation.on_record)
        if unrefunded <= 0:
            return Refuse("nothing_left")
        if amount is None or amount.minor <= 0:
            return Refuse("not_positive")
        if amount.currency != left.currency or amount.minor > unrefunded:
            return Refuse("more_than_is_left", {"left": left.of(unrefunded)})
        if isinstance(record, Order) and (named := units_in(action.details)) and share_of(record, named):
            paid = [refund for refund in refunds_on(record, situation.on_record) if refund.state == "done"]
            if unrefunded_share(record, named, paid) == 0:
                return Refuse("items_covered")
        if amount.minor > left.minor:
            return Blocked(by=[refund for refund in refunds_on(record, situation.on_record) if refund.is_open][-1])
        return None

    def reservations(self, action: Action, situation: Situation) -> dict[str, Reservation]:
        assert action.amount is not None
        rules, amount = self.settings.refunds, action.amount
        total = limit_in(rules.daily_auto_total, amount.currency, self.env.desk.currency) or Decimal(0)
        most = int(total / amount.of(1).amount)
        reservations = {
            "daily_total": Reservation(
                f"refunds:{amount.currency}", action.id, amount.minor, most, situation.today_began
            )
        }
        if rules.repeat_days:
            since = action.asked_at - timedelta(days=rules.repeat_days)
            reservations["second"] = Reservation(f"refunds:of:{action.customer.id}", action.id, most=1, since=since)
        return reservations

    def _amount_reasons(self, action: Action, amount: Money) -> Iterator[str]:
        limit = self._auto_limit(amount.currency, str(action.details.get("category")), action.customer.tier)
        if limit is None:
            yield "no_limit"
        elif amount.amount > limit:
            yield "over_the_limit"

    def _auto_limit(self, currency: str, reason: str, tier: str) -> Decimal | None:
        """Return the most that needs no staff, or None if no limit is set in this currency."""
        rules, home = self.settings.refunds, self.env.desk.currency
        usual = limit_in(rules.auto_limit, currency, home)
        special = [limit for name, limit in rules.by_reason.items() if name == reason]
        special += [limit for name, limit in rules.by_tier.items() if name == tier.casefold()]
        limits = [amount for limit in special if (amount := limit_in(limit, currency, home)) is not None]
        return Decimal(0) if 0 in (usual, *limits) else max(limits, default=usual)

    def _date_reasons(self, record: Paid, situation: Situation) -> Iterator[str]:
        began = record.dated if isinstance(record, Invoice) else record.delivered_on
        if isinstance(record, Order) and record.status != "delivered":
            yield "undelivered"
        elif began is None:
            yield "no_date"
        elif (situation.asked_on - began).days > self.settings.refunds.window_days:
            yield "too_late"

    def _history_reasons(self, action: Action, record: Paid, situation: Situation) -> Iterator[str]:
        since = action.asked_at - timedelta(days=self.settings.refunds.repeat_days)
        if any(other.kind == self.name and other.stands and other.asked_at > since for other in situation.others):
            yield "second"
        elif left_to_refund(record, situation.on_record) < record.total.minor:
            yield "refunded_before"
        if any(other.state == "denied" for other in same_record(record, situation.on_record)):
            yield "after_denial"
        if any(other.kind != self.name and other.stands for other in same_record(record, situation.on_record)):
            yield "after_remedy"
        if record.ineligible:
            yield "ineligible"
        if situation.escalated:
            yield "escalated"


def _room_for(refund: Action, order: Order, others: Sequence[Action]) -> int:
    """Return the most that a return's refund can be: what is left of the order, and of its own items' share."""
    share = unrefunded_share(order, units_in(refund.details), refunds_on(order, others))
    left = left_to_refund(order, others)
    return left if share is None else min(left, share)
