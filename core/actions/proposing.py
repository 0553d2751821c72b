"""Turns a request into an action that waits for a decision, or into a refusal."""

from dataclasses import dataclass

from helpkin.core.actions.cards import progress_text, redraw_action
from helpkin.core.actions.judging import (
    customers_actions,
    guard_and_read_situation,
    judge_and_reserve,
    rejudge_and_reserve,
    without,
)
from helpkin.core.actions.lifecycle import (
    end_action,
    mark_awaiting_customer,
    mark_awaiting_staff,
    post_staff_card,
    start_action,
)
from helpkin.core.matters.matters import current_matter, raise_priority
from helpkin.core.matters.tickets import ensure_ticket, reserve_ticket
from helpkin.core.ports.actions import ActionRequest, AskStaff, Blocked, Refuse, Relation, Situation
from helpkin.core.state.action import Action
from helpkin.core.state.base import new_id
from helpkin.core.state.cards import Card
from helpkin.core.state.people import Customer, Person
from helpkin.core.step.step import Step
from helpkin.core.step.views import clip


@dataclass(frozen=True)
class Proposer:
    """Someone other than the customer's agent. What they propose always waits for approval."""

    why: str
    person: Person | None = None


async def propose(
    step: Step, customer: Customer, request: ActionRequest, by: Proposer | None = None
) -> Action | Refuse:
    """Return the action that answers the request, which may be one that was open already.

    The caller shows the action. Raises `UnavailableError` if the record cannot be read.
    """
    action = await _build_action(step, customer, request)
    if isinstance(action, Refuse):
        return action
    action.started_by, forced = by.person if by else None, [by.why] if by else []
    situation = await guard_and_read_situation(step, action)
    replaced = _find_overlap(step, action, situation, by, instead=request.instead)
    if isinstance(replaced, Action):
        return _attach_to_conversation(step, replaced, action.matter)
    if isinstance(replaced, Refuse):
        return replaced
    if request.instead and not replaced and (meant := _corrected_elsewhere(step, action)):
        if meant.state != "awaiting_customer":
            return Blocked(by=meant)
        replaced = [meant]
    situation = without(situation, replaced)
    if isinstance(verdict := await judge_and_reserve(step, action, situation, forced), Refuse):
        return verdict
    matter = current_matter(step)
    if not by and not await reserve_ticket(step, matter):
        step.release(action.id)
        return Refuse("too_many")
    if replaced:
        for other in replaced:
            _replace(step, other)
        # Their reservations are released now, so the verdict may differ.
        verdict = await judge_and_reserve(step, action, situation, forced)
    if isinstance(verdict, AskStaff):
        mark_awaiting_staff(step, action, verdict.why)
    else:
        mark_awaiting_customer(step, action)
    unconfirmed = (other for other in step.actions if other.state == "awaiting_customer" and other.is_stored)
    if request.instead and not replaced and any(unconfirmed):
        step.post_template("action.still_open")
    step.actions.append(step.track(action))
    matter.reference, matter.sourced = matter.reference or action.reference, True
    await ensure_ticket(step, matter)
    await _rejudge_others(step, action)
    return action


async def start_decided(step: Step, action: Action) -> None:
    """Start an action that has just been judged and decided, in place of any request that it makes needless."""
    kind = step.services.kind_of(action)
    for other in await customers_actions(step, action.customer.id):
        on_record = other.id != action.id and other.reference.casefold() == action.reference.casefold()
        if on_record and other.is_open and kind.relation(action, other) == "absorbs":
            _replace(step, other)
            step.post_to_customer(Card(text=progress_text(step, step.tracked_copy(other))))
    start_action(step, action)


async def propose_follow_up(step: Step, done: Action) -> Action | Refuse | None:
    """Put before staff what this action brings about, if anything. Return the refusal if that is no longer due."""
    if (sequel := step.services.kind_of(done).follow_up(done)) is None:
        return None
    same = {"conversation", "matter", "asker", "customer", "reference", "reason", "record", "sample"}
    action = Action(
        **done.model_dump(include=same),
        id=new_id("A"),
        kind=sequel.kind,
        amount=sequel.amount,
        details=sequel.details,
        asked_at=step.now,
        follows=done.id,
    )
    situation = await guard_and_read_situation(step, action)
    verdict = await judge_and_reserve(step, action, situation)
    if isinstance(verdict, Refuse):
        return verdict
    mark_awaiting_staff(
        step, action, verdict.why if isinstance(verdict, AskStaff) else (), since=step.now + sequel.due_in
    )
    step.actions.append(step.track(action))
    post_staff_card(step, action)
    return action


async def _build_action(step: Step, customer: Customer, request: ActionRequest) -> Action | Refuse:
    """Check the request against its record, and build the action. This raises the matter's priority to the record's."""
    kind = step.services.action_kinds[request.kind]
    record = await kind.find(customer, request.reference.strip())
    if isinstance(record, Refuse):
        return record
    terms = kind.terms(request, record)
    if isinstance(terms, Refuse):
        return terms
    matter = current_matter(step)
    raise_priority(matter, kind.priority(record))
    return Action(
        id=new_id("A"),
        kind=kind.name,
        conversation=step.conversation.id,
        matter=matter.id,
        asker=step.conversation.person,
        customer=customer,
        reference=terms.reference,
        amount=terms.amount,
        reason=clip(request.reason, 2000),
        details=terms.details,
        asked_at=step.now,
        sample=step.rules.sample,
        record=record.model_dump(mode="json"),
    )


def _find_overlap(
    step: Step, action: Action, situation: Situation, by: Proposer | None, *, instead: bool
) -> list[Action] | Action | Refuse:
    """Return the open actions that this one replaces, or the one that it repeats, or a refusal naming its rival."""
    replaced = []
    theirs = (other for other in situation.on_record if other.is_open and other.customer.id == action.customer.id)
    related = [(other, _relation(step, action, other, instead=instead)) for other in theirs]
    if instead and (meant := _given_up_for(action, related)):
        related = [(other, "rivals" if other is meant else relation) for other, relation in related]
    for other, relation in sorted(related, key=lambda pair: pair[1] != "repeats"):
        unconfirmed = other.state == "awaiting_customer"
        if relation == "repeats" and not (by and unconfirmed and other.kind == action.kind and other in step.actions):
            return other
        if relation == "beside" or (relation == "absorbs" and other.is_stored and not unconfirmed):
            continue
        if relation == "rivals" and not other.is_stored:
            # Two requests in one message are not a change of mind. The policy says whether both fit.
            continue
        if relation == "rivals" and not unconfirmed:
            return Blocked(by=other)
        replaced.append(other)
    return replaced


def _relation(step: Step, action: Action, other: Action, *, instead: bool) -> Relation:
    relation = step.services.kind_of(action).relation(action, other)
    if instead and relation == "repeats":
        # Nobody asks for a request instead of itself, but they may for a part of it, such as its money.
        is_same = (other.kind == action.kind) != bool(other.follows)
        return "repeats" if is_same or not other.is_stored else "rivals"
    return relation


def _given_up_for(action: Action, related: list[tuple[Action, Relation]]) -> Action | None:
    """Return the open request that this one is made instead of, if only one can be meant."""
    unconfirmed = [pair for pair in related if pair[0].state == "awaiting_customer"]
    clashing = [other for other, relation in unconfirmed or related if relation != "beside"]
    alike = [other for other, _ in unconfirmed or related if other.kind == action.kind]
    meant = clashing or alike or [other for other, _ in unconfirmed]
    if len(meant) != 1 or (meant[0], "repeats") in related:
        return None
    return meant[0] if unconfirmed or not clashing else None


def _corrected_elsewhere(step: Step, action: Action) -> Action | None:
    """Return the only undecided request of this kind on another record, as in "sorry, I meant the other order"."""
    alike = [other for other in step.actions if other.kind == action.kind and other.undecided and not other.follows]
    others = [other for other in alike if other.is_stored and other.customer.id == action.customer.id]
    return others[0] if len(others) == 1 and others[0].reference != action.reference else None


def _replace(step: Step, other: Action) -> None:
    if other.is_stored:
        other = step.track(other)
        if other.conversation != step.conversation.id:
            other.asked_again_in = sorted({*other.asked_again_in, other.conversation})
        end_action(step, other, "replaced", step.staff_wording("action.replaced"))
    else:
        # It was made in this step, so nobody has seen it.
        step.release(other.id)
        step.actions.remove(other)
        step.untrack(other)


async def _rejudge_others(step: Step, action: Action) -> None:
    """Judge the other requests on the record again, since this one may mean that they now need staff."""
    for other in step.actions:
        beside = other.reference == action.reference and other.kind != action.kind and not other.follows
        # A card that the customer has been shown stays theirs to cancel, and is judged again at Confirm.
        beside = beside and not other.customer_card
        if beside and other.undecided and isinstance(verdict := await rejudge_and_reserve(step, other), AskStaff):
            if other.state == "awaiting_staff":
                other.why = tuple(dict.fromkeys((*other.why, *verdict.why)))
                redraw_action(step, other)
            else:
                mark_awaiting_staff(step, other, verdict.why)
        elif beside and other.state == "awaiting_staff":
            # Judging it has reserved a share of the limits, which are only for actions that need no staff.
            step.release(other.id)


def _attach_to_conversation(step: Step, action: Action, matter: str) -> Action:
    """Move an unconfirmed action to the conversation where it was asked for again. Others report back there."""
    conversation = step.conversation
    if action.conversation == conversation.id or not conversation.home:
        return action
    action = step.track(action)
    if action.state != "awaiting_customer":
        action.asked_again_in = sorted({*action.asked_again_in, conversation.id})
    else:
        action.conversation, action.matter, action.asker = conversation.id, matter, conversation.person
        action.round += 1
        step.actions.append(action)
        mark_awaiting_customer(step, action)
    return action
