"""Returns, exchanges, and the discount that may be offered when it is too late for either."""

from abc import abstractmethod
from datetime import timedelta

from helpkin import Customer
from helpkin.policies import (
    Action,
    ActionRequest,
    AskCustomer,
    AskStaff,
    Blocked,
    FollowUp,
    Refuse,
    Relation,
    Reservation,
    Situation,
    Terms,
    Verdict,
)
from helpkin.shop import example_facts
from helpkin.shop.balance import (
    Units,
    due_for,
    left_to_refund,
    minor_amount,
    promised,
    refunded_so_far,
    refunds_on,
    same_record,
    share_of,
    units,
    units_in,
)
from helpkin.shop.items import fit_together, is_refund_of, named_items
from helpkin.shop.payments import DISPUTED, PaymentKind
from helpkin.shop.records import Order, Paid


def _is_extra_refund(order: Order, other: Action, returning: Action) -> bool:
    """Return whether `other` refunds something else, such as shipping, and was asked for with the return or since."""
    is_unnamed = other.kind == "refund" and not units_in(other.details)
    return is_unnamed and other.asked_at >= returning.asked_at and not is_refund_of(order, other, returning)


class _DeliveredOrderKind(PaymentKind):
    """A kind of action on a delivered order."""

    async def find(self, customer: Customer, reference: str) -> Paid | Refuse:
        return await super().find(customer, f"order {reference.removeprefix('order ')}")

    def days_since_delivery(self, record: Paid, situation: Situation) -> int | Refuse | None:
        """Return the days since delivery, None if the date is unknown, or a refusal if the order does not qualify."""
        if not isinstance(record, Order):
            return Refuse("not_an_order")
        if record.disputed:
            return DISPUTED
        if record.status == "refunded":
            return Refuse("nothing_left")
        if record.status != "delivered":
            return Refuse("not_delivered", {"status": record.status})
        return (situation.asked_on - record.delivered_on).days if record.delivered_on else None


class _SendBackKind(_DeliveredOrderKind):
    """What returns and exchanges share: the items, the window, and no unit going back twice."""

    def terms(self, request: ActionRequest, record: Paid) -> Terms | Refuse:
        """Read the items. A request that names none is for all of them."""
        items = named_items(request, record)
        if isinstance(items, Refuse):
            return items
        ordered = record.items if isinstance(record, Order) else ()
        return Terms(
            record.id, details=request.details | {"items": items or [i.model_dump(mode="json") for i in ordered]}
        )

    def relation(self, action: Action, other: Action) -> Relation:
        order = self.record_of(action)
        if not isinstance(order, Order) or not same_record(order, [other]):
            return "beside"
        if other.kind == Discount.name:
            return "rivals"
        if other.kind == "refund" and not other.follows:
            return self.relation_to_refund(action, order, other)
        same_kind = (Return.name if other.follows else other.kind) == action.kind
        ours, theirs = units_in(action.details), units_in(other.details)
        fits = fit_together(order, action, other)
        # Until a card is confirmed, asking for its items again restates it. After that, it asks for more of them.
        alike = same_kind and other.details.get("wanted") == action.details.get("wanted")
        restates = alike and other.state == "awaiting_customer" and ours & theirs
        # For "the rest of it", the policy says which items those are.
        if (fits and not restates) or (ours > theirs and other.state != "awaiting_customer"):
            return "beside"
        return "repeats" if alike and ours == theirs else "rivals"

    @abstractmethod
    def relation_to_refund(self, action: Action, order: Order, refund: Action) -> Relation: ...

    def revise(self, action: Action, record: Paid, situation: Situation) -> None:
        """Set `besides` to the units of the same items that are going back already, for the card to say so."""
        if "besides" not in action.details:
            taken = sum((units_in(other.details) for other in self._sent_back(situation)), Units())
            action.details = action.details | {"besides": sum(taken[sku] for sku in units_in(action.details))}

    def judge(self, action: Action, record: Paid, situation: Situation) -> Verdict:
        days, window = self.days_since_delivery(record, situation), self.settings.returns.window_days
        if isinstance(days, Refuse):
            return days
        if days is not None and days > window:
            return Refuse("window_closed", {"days": window})
        assert isinstance(record, Order)
        if refusal := self._units_refusal(action, record, situation):
            return refusal
        why = ("no_date",) * (days is None) + ("after_remedy",) * self._had_remedy(action, record, situation)
        return AskStaff(why) if why else AskCustomer()

    def _sent_back(self, situation: Situation) -> list[Action]:
        """Return the actions that use up the order's units.

        A finished exchange does not, since its replacement can come back. Nor does a return that was never
        refunded, since it may not have been sent.
        """
        void = {other.follows for other in situation.on_record if not other.stands}
        return [
            other
            for other in situation.on_record
            if (other.kind == Return.name and other.stands and other.id not in void)
            or (other.kind == Exchange.name and other.is_open)
        ]

    def _units_refusal(self, action: Action, order: Order, situation: Situation) -> Refuse | None:
        earlier = self._sent_back(situation)
        wanted = units_in(action.details)
        taken = sum((units_in(other.details) for other in earlier), Units())
        if taken + wanted <= units(order.items) and (wanted or not earlier):
            return None
        if wanted == units(order.items) and (left := wanted - taken) and not any(other.undecided for other in earlier):
            return Refuse("only_these_left", {"items": ", ".join(f"{count} × {sku}" for sku, count in left.items())})
        rivals = [other for other in earlier if other.is_open and not fit_together(order, action, other)]
        return Blocked(by=rivals[-1]) if rivals else Refuse("returned_already")

    def _had_remedy(self, action: Action, order: Order, situation: Situation) -> bool:
        """Return whether these items have had a remedy already. One that is still undecided does not count."""
        given = [other for other in same_record(order, situation.on_record) if other.stands and not other.undecided]
        apart = [other for other in given if fit_together(order, action, other)]
        for_others = sum(map(minor_amount, refunds_on(order, apart)))
        return len(apart) < len(given) or refunded_so_far(order, given) > for_others


class Return(_SendBackKind):
    """A return is for a refund, which follows once the return is registered."""

    name = "return"
    examples = example_facts.RETURNS

    def relation_to_refund(self, action: Action, order: Order, refund: Action) -> Relation:
        absorbed = refund.undecided and not refund.started_by and is_refund_of(order, refund, action)
        return "absorbs" if absorbed else "beside"

    def revise(self, action: Action, record: Paid, situation: Situation) -> None:
        """Set `refund` to what the customer is promised: an amount, or None where staff must work it out.

        It is fixed when the return is decided, and never added to one that was decided without it.
        """
        super().revise(action, record, situation)
        if isinstance(record, Order) and (not action.is_stored or (action.undecided and "changed" not in action.why)):
            earlier = [other for other in situation.on_record if not _is_extra_refund(record, other, action)]
            due = due_for(record, units_in(action.details), earlier)
            action.details = action.details | {"refund": None if due is None else record.total.of(due).model_dump()}

    def judge(self, action: Action, record: Paid, situation: Situation) -> Verdict:
        verdict = super().judge(action, record, situation)
        is_free = isinstance(record, Order) and not share_of(record, units_in(action.details))
        if isinstance(verdict, Refuse) or promised(action) != 0 or is_free:
            return verdict
        under_way = [refund for refund in refunds_on(record, situation.on_record) if refund.is_open]
        if under_way:
            return Blocked(by=under_way[-1])
        return Refuse("items_covered" if left_to_refund(record, situation.on_record) else "nothing_left")

    def follow_up(self, action: Action) -> FollowUp | None:
        if "refund" not in action.details or (due := promised(action)) == 0:
            return None
        amount = None if due is None else self.record_of(action).total.of(due)
        details = {"items": action.details["items"], "return": action.receipt.get("id", "")}
        return FollowUp("refund", amount, details, timedelta(days=self.settings.returns.transit_days))


class Exchange(_SendBackKind):
    """No back end does this, so it is always a task."""

    name = "exchange"
    examples = example_facts.EXCHANGES

    def relation_to_refund(self, action: Action, order: Order, refund: Action) -> Relation:
        return "rivals" if not refund.undecided and is_refund_of(order, refund, action) else "beside"

    def performer_of(self, action: Action) -> None:
        return None


class Discount(_DeliveredOrderKind):
    name = "discount"
    examples = example_facts.DISCOUNTS

    def terms(self, request: ActionRequest, record: Paid) -> Terms:
        return Terms(record.id, details={"percent": self.settings.returns.discount_percent})

    def relation(self, action: Action, other: Action) -> Relation:
        return "repeats" if other.kind == self.name else "rivals"

    def judge(self, action: Action, record: Paid, situation: Situation) -> Verdict:
        days = self.days_since_delivery(record, situation)
        if isinstance(days, Refuse):
            return days
        if days is not None and days <= self.settings.returns.window_days:
            return Refuse("can_still_return")
        discounts = [other for other in situation.others if other.kind == self.name]
        remedies = [other for other in (*discounts, *same_record(record, situation.on_record)) if other.stands]
        if remedies and all(other.is_open for other in remedies):
            return Blocked(by=remedies[-1])
        if remedies or refunded_so_far(record, ()):
            return Refuse("discounted_already")
        return AskCustomer() if days is not None else AskStaff(("no_date",))

    def reservations(self, action: Action, situation: Situation) -> dict[str, Reservation]:
        return {"second": Reservation(f"discounts:of:{action.customer.id}", action.id, most=1)}
