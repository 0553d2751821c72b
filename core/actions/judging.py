"""Putting an action before its kind's policy and the desk's limits."""

from collections.abc import Sequence

from core.matters.hours import start_of_day
from core.ports.actions import AskCustomer, AskStaff, Situation, Verdict
from core.state.action import Action
from core.step.step import Step


async def customers_actions(step: Step, customer_id: str) -> list[Action]:
    """From every conversation, with this step's changes."""
    stored = {action.id: action for action in await step.store.actions_of(customer_id)}
    return list((stored | {action.id: action for action in step.actions if action.customer.id == customer_id}).values())


async def judge(step: Step, action: Action, others: Sequence[Action], forced: Sequence[str] = ()) -> Verdict:
    """If the customer may confirm it, it has also taken its shares of the limits."""
    kind = step.setup.kinds[action.kind]
    tickets = await step.store.tickets_of(action.asker.key, action.customer.id, step.now)
    situation = Situation(
        others=[other for other in others if other.id != action.id],
        escalated=any(matter.escalation for matter in step.matters) or any(t.escalated_by for t in tickets),
        asked_on=action.asked_at.astimezone(step.rules.desk.timezone).date(),
        today_began=start_of_day(step.rules, step.now),
    )
    step.release(action.id)
    if step.rules.drafts(step.conversation.agent):
        forced = (*forced, "draft_mode")
    match kind.judge(action, kind.record_of(action), situation):
        case AskStaff(why):
            return AskStaff((*why, *forced))
        case AskCustomer() if forced:
            return AskStaff(tuple(forced))
        case AskCustomer():
            shares = kind.shares(action, situation)
            if full := tuple([why for why, claim in shares.items() if not await step.try_claims(claim)]):
                step.release(action.id)
                return AskStaff(full)
            return AskCustomer()
        case refusal:
            return refusal


async def judge_again(step: Step, action: Action) -> Verdict:
    """Requests that were made after it, and still wait, do not count against it."""
    others = await customers_actions(step, action.customer.id)
    later = {other.id for other in others if other.waits_for == "staff" and other.asked_at >= action.asked_at}
    return await judge(step, action, [other for other in others if other.id not in later])
