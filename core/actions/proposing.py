"""From a wish to an action that waits for someone, or to a refusal."""

from collections.abc import Sequence
from dataclasses import dataclass

from core.actions.cards import word
from core.actions.judging import customers_actions, judge
from core.actions.lifecycle import end, open_owner, wait_for_customer, wait_for_staff
from core.matters.matters import current_matter, raise_priority
from core.matters.tickets import ticket_for
from core.ports.actions import AskStaff, Refuse, Wish
from core.state.action import Action
from core.state.base import mint
from core.state.changes import Claim
from core.state.people import Customer, Person
from core.step.step import Step
from core.step.views import clip

_EARLIER_SHOWN = 5


@dataclass(frozen=True)
class Proposer:
    """Someone other than the customer's agent. What they propose always waits for approval."""

    why: str
    person: Person | None = None


async def propose(step: Step, customer: Customer, wish: Wish, by: Proposer | None = None) -> Action | Refuse:
    """Nothing is posted: the caller shows the action. Raises `UnavailableError` if the record cannot be read."""
    action = await _draw_up(step, customer, wish)
    if isinstance(action, Refuse):
        return action
    others = await customers_actions(step, customer.id)
    rival = next((other for other in others if other.is_open and other.reference == action.reference), None)
    if rival and not _replaces(step, action, rival, by):
        return _take_along(step, rival, action.matter)
    verdict = await judge(step, action, [other for other in others if other is not rival], [by.why] if by else [])
    if isinstance(verdict, Refuse):
        return verdict
    if rival:
        end(step, rival, "declined", step.staff_voice("action.replaced"))
        verdict = await judge(step, action, others, [by.why] if by else [])
    action.started_by, action.earlier = by.person if by else None, _earlier(step, action, others)
    if isinstance(verdict, AskStaff):
        wait_for_staff(step, action, verdict.why)
    else:
        wait_for_customer(step, action)
    await _keep(step, action)
    return action


async def _draw_up(step: Step, customer: Customer, wish: Wish) -> Action | Refuse:
    kind = step.setup.kinds[wish.kind]
    record = await kind.read(customer, wish.reference.strip())
    if record is None:
        return Refuse("not_found")
    terms = kind.terms(wish, record)
    if isinstance(terms, Refuse):
        return terms
    matter = current_matter(step)
    raise_priority(matter, kind.priority(record))
    return Action(
        id=mint("A"),
        kind=kind.name,
        conversation=step.conversation.id,
        matter=matter.id,
        asker=step.conversation.person,
        customer=customer,
        reference=terms.reference,
        amount=terms.amount,
        reason=clip(wish.reason, 2000),
        details=terms.details,
        asked_at=step.now,
        record=record.model_dump(mode="json"),
    )


async def _keep(step: Step, action: Action) -> None:
    step.actions.append(step.track(action))
    step.claim(Claim(f"open:{action.customer.id}:{action.reference}", open_owner(action), most=1))
    matter = current_matter(step)
    matter.reference, matter.sourced = matter.reference or action.reference, True
    await ticket_for(step, matter)


def _replaces(step: Step, action: Action, rival: Action, by: Proposer | None) -> bool:
    """The customer changed their mind before confirming, or staff have taken the matter up."""
    same = (rival.kind, rival.amount, rival.details) == (action.kind, action.amount, action.details)
    return rival.waits_for == "customer" and rival.conversation == step.conversation.id and (bool(by) or not same)


def _take_along(step: Step, action: Action, matter: str) -> Action:
    """A card that waits for the customer follows them to where they asked again. Of any other, they hear there."""
    conversation = step.conversation
    if action.conversation == conversation.id or not conversation.home:
        return action
    action = step.track(action)
    if action.waits_for != "customer":
        action.asked_again_in = sorted({*action.asked_again_in, conversation.id})
    else:
        action.conversation, action.matter, action.asker = conversation.id, matter, conversation.person
        action.round += 1
        step.actions.append(action)
        wait_for_customer(step, action)
    return action


def _earlier(step: Step, action: Action, others: Sequence[Action]) -> tuple[str, ...]:
    say = step.staff_voice
    alike = [other for other in others if other.kind == action.kind and (other.stands or other.denied)]
    return tuple(
        say("action.earlier", what=word(step, say, other, "what"), at=other.asked_at, status=other.status)
        for other in alike[-_EARLIER_SHOWN:]
    )
