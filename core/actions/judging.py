"""Checks an action against its kind's policy and the desk's limits."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import timedelta

import structlog

from helpkin.core.actions.cards import action_text
from helpkin.core.matters.hours import start_of_day
from helpkin.core.ports.actions import AskCustomer, AskStaff, Refuse, Situation, Verdict
from helpkin.core.state.action import Action
from helpkin.core.state.base import new_id
from helpkin.core.state.changes import Reservation
from helpkin.core.step.step import Step

log = structlog.get_logger()
_EARLIER_SHOWN = 5


async def customers_actions(step: Step, customer_id: str) -> list[Action]:
    """Return the customer's actions from every conversation, with this step's changes."""
    return _with_changes(
        step, await step.store.actions_of(customer_id), lambda action: action.customer.id == customer_id
    )


async def guard_and_read_situation(step: Step, action: Action) -> Situation:
    """Gather what the policy needs. The step then commits only if no other has judged the same record meanwhile."""
    has_record = step.services.kind_of(action).has_record
    await _guard_record(step, action.reference if has_record else f"{action.customer.id}:{action.reference}")
    others = await customers_actions(step, action.customer.id)
    by_anyone = await step.store.actions_on(action.reference) if has_record else ()
    stored = [*others, *(other for other in by_anyone if other.sample == action.sample)]
    reference = action.reference.casefold()
    on_record = _with_changes(step, stored, lambda other: other.reference.casefold() == reference)
    tickets = await step.store.tickets_of(action.asker.key, action.customer.id, step.now)
    situation = Situation(
        others=others,
        on_record=sorted(on_record, key=lambda other: other.asked_at),
        escalated=any(matter.escalation for matter in step.matters) or any(t.escalated_by for t in tickets),
        asked_on=action.asked_at.astimezone(step.rules.desk.timezone).date(),
        today_began=start_of_day(step.rules, step.now),
    )
    return without(situation, [action])


def without(situation: Situation, actions: Iterable[Action]) -> Situation:
    """Return the situation with these actions left out."""
    left_out = {action.id for action in actions}
    return replace(
        situation,
        others=[other for other in situation.others if other.id not in left_out],
        on_record=[other for other in situation.on_record if other.id not in left_out],
    )


async def judge_and_reserve(step: Step, action: Action, situation: Situation, forced: Sequence[str] = ()) -> Verdict:
    """Let the kind update the action's terms, judge it, and reserve its share of the limits if it needs no staff.

    `forced` gives reasons to send it to staff whatever the policy says.
    """
    kind = step.services.kind_of(action)
    record = kind.record_of(action)
    step.release(action.id)
    if step.rules.drafts(step.agent):
        forced = (*forced, "draft_mode")
    if (await step.desk_state()).paused:
        forced = (*forced, "paused")
    kind.revise(action, record, situation)
    action.earlier = _earlier_lines(step, action, situation)
    match kind.judge(action, record, situation):
        case AskStaff(why):
            return AskStaff((*why, *forced))
        case AskCustomer() if forced:
            return AskStaff(tuple(forced))
        case AskCustomer():
            reservations = kind.reservations(action, situation)
            if full := tuple(
                [why for why, reservation in reservations.items() if not await step.try_reserve(reservation)]
            ):
                step.release(action.id)
                return AskStaff(full)
            return AskCustomer()
        case Refuse() as refusal:
            return refusal
    # An extension's mistake must not let an action through.
    log.error("policy.no_verdict", kind=action.kind)
    return AskStaff(("no_verdict", *forced))


async def rejudge_and_reserve(step: Step, action: Action) -> Verdict:
    """Judge the action against today's history, ignoring later requests of its kind that still wait for staff.

    Like `judge_and_reserve`, this updates its terms and replaces its reservations.
    """
    situation = await guard_and_read_situation(step, action)
    alike = (other for other in (*situation.others, *situation.on_record) if other.kind == action.kind)
    later = [other for other in alike if other.state == "awaiting_staff" and other.asked_at >= action.asked_at]
    return await judge_and_reserve(step, action, without(situation, later))


def _with_changes(step: Step, stored: Iterable[Action], wanted: Callable[[Action], bool]) -> list[Action]:
    """Return the wanted ones of the stored actions and this step's own, with this step's changes."""
    by_id = {action.id: step.tracked_copy(action) for action in (*stored, *step.actions)}
    return [action for action in by_id.values() if wanted(action)]


async def _guard_record(step: Step, record: str) -> None:
    """Reserve the record's next sequence number. If another step takes it first, this one runs again."""
    key, since = f"record:{record.casefold()}", start_of_day(step.rules, step.now) - timedelta(days=1)
    step.reserve(Reservation(key, new_id("G"), most=await step.reserved(key, since) + 1, since=since))


def _earlier_lines(step: Step, action: Action, situation: Situation) -> tuple[str, ...]:
    """Describe for staff the customer's other actions of this kind, and all others on this record."""
    t = step.staff_wording
    alike = [other for other in situation.others if other.kind == action.kind]
    relevant = {other.id: other for other in (*alike, *situation.on_record) if other.stands or other.state == "denied"}
    return tuple(
        t("action.earlier", what=action_text(step, t, other, "what"), at=other.asked_at, status=other.status)
        for other in relevant.values()
        if other.id != action.follows
    )[-_EARLIER_SHOWN:]
