"""What staff decide: approvals, tasks, and outcomes that nobody knows."""

from collections.abc import Callable

from helpkin.core.actions.cards import approve_verb, explain, progress, redraw, status_line
from helpkin.core.actions.confirming import action_at
from helpkin.core.actions.judging import judge_again
from helpkin.core.actions.lifecycle import end, own_approvers, refer_to_staff, refuse_late
from helpkin.core.actions.outcomes import fail, still_holds, succeed
from helpkin.core.actions.proposing import go_ahead
from helpkin.core.ports.actions import AskStaff, Blocked, Refuse, amount_of
from helpkin.core.ports.errors import UnavailableError
from helpkin.core.state.action import Action, Done
from helpkin.core.state.cards import Card
from helpkin.core.state.events import Clicked
from helpkin.core.state.money import Money
from helpkin.core.state.people import Link, Person
from helpkin.core.step.routes import answer, answer_as_typed
from helpkin.core.step.step import Step


async def objection(step: Step, click: Clicked, ref: str) -> str | None:
    """Why this person may not decide the action, as the key of a template."""
    action, _ = action_at(step, ref)
    if action is None:
        return "rights.approver_only"
    if approvers := own_approvers(step, action) if action.waits_for == "staff" else []:
        if click.by.handles.isdisjoint(approvers):
            return "rights.approver_only"
    elif not step.rules.may_approve(click.by):
        return "rights.approver_only"
    return "rights.own_request" if not step.rules.rehearsal and await _is(step, click.by, action) else None


async def _is(step: Step, person: Person, action: Action) -> bool:
    link = await step.store.get(Link, person.key)
    emails = {(email or "").casefold() for email in (person.email, link and link.email)} - {""}
    theirs = {action.customer.email.casefold(), (action.asker.email or "").casefold()}
    return (
        person.key == action.asker.key or bool(emails & theirs) or bool(link and link.customer_id == action.customer.id)
    )


async def click_approve(step: Step, click: Clicked, ref: str) -> None:
    if action := _current(step, click, ref, lambda action: _undecided(action) and bool(approve_verb(step, action))):
        await _approve(step, click, action, action.amount)


async def click_change_amount(step: Step, click: Clicked, ref: str) -> None:
    action = _current(step, click, ref, _undecided)
    if action is None or action.amount is None:
        return
    amount = amount_of(answer(click, "amount"), action.amount.currency)
    if isinstance(amount, Refuse):
        step.whisper(click, explain(step, step.staff_voice, amount))
    elif 0 < amount.minor <= action.amount.minor:
        await _approve(step, click, action, amount)
    else:
        step.whisper(click, step.staff_voice("action.lower_only", amount=action.amount))


async def _approve(step: Step, click: Clicked, action: Action, amount: Money | None) -> None:
    if not own_approvers(step, action) and not step.rules.may_approve(click.by, amount):
        step.whisper(click, step.staff_voice("rights.over_ceiling", amount=amount))
        return
    shown, details = (action.amount, action.asked_amount), action.details
    if amount != action.amount and approve_verb(step, action):
        action.asked_amount = action.asked_amount or action.amount
    action.amount = amount
    verdict = await judge_again(step, action)
    step.release(action.id)
    if isinstance(verdict, Blocked):
        # The other request may yet come to nothing, so this one goes on waiting.
        action.amount, action.asked_amount = shown
        step.whisper(click, explain(step, step.staff_voice, verdict))
    elif isinstance(verdict, Refuse):
        await refuse_late(step, action, verdict)
    elif action.amount != amount or any(action.details[name] != term for name, term in details.items()):
        # Only what the card showed is ever paid.
        refer_to_staff(step, action, ("changed", *(verdict.why if isinstance(verdict, AskStaff) else ())))
    else:
        action.decided_by = click.by
        await go_ahead(step, action)


async def click_deny(step: Step, click: Clicked, ref: str) -> None:
    if action := _current(step, click, ref, _undecided):
        action.decided_by, action.decided_at, action.denied = click.by, step.now, True
        end(step, action, "declined", answer(click, "reason"))
        reason = (step.voice("label.reason"), answer_as_typed(click, "reason"))
        step.tell(
            Card(text=progress(step, action), quotes=(reason,), buttons=(step.voice.button("person", action.matter),))
        )


async def click_claim(step: Step, click: Clicked, ref: str) -> None:
    action = _current(step, click, ref, lambda action: action.waits_for == "task" and not action.claimed_by)
    if action is None:
        return
    kind = step.setup.kinds[action.kind]
    try:
        record = await kind.read(action)
    except UnavailableError:
        step.whisper(click, step.staff_voice("action.unreadable"))
        return
    same = record is not None and kind.basis(record) == kind.basis(kind.record_of(action))
    if same or await still_holds(step, action, record.model_dump(mode="json") if record else None):
        action.claimed_by = click.by
        redraw(step, action)


async def click_mark_done(step: Step, click: Clicked, ref: str) -> None:
    if action := _current(step, click, ref, lambda action: action.waits_for == "task" and bool(action.claimed_by)):
        action.settled_by = click.by
        await succeed(step, action, Done(), answer_as_typed(click, "text"))


async def click_cannot_do(step: Step, click: Clicked, ref: str) -> None:
    if action := _current(step, click, ref, lambda action: action.waits_for == "task"):
        action.settled_by = click.by
        await fail(step, action, answer(click, "reason"))


async def click_happened(step: Step, click: Clicked, ref: str) -> None:
    if action := _current(step, click, ref, _unknown):
        action.settled_by = click.by
        await succeed(step, action, Done())


async def click_did_not_happen(step: Step, click: Clicked, ref: str) -> None:
    if action := _current(step, click, ref, _unknown):
        action.settled_by = click.by
        await fail(step, action, step.staff_voice("action.did_not_happen", name=click.by.name))


def _undecided(action: Action) -> bool:
    return action.waits_for == "staff"


def _unknown(action: Action) -> bool:
    return action.status == "unknown"


def _current(step: Step, click: Clicked, ref: str, applies: Callable[[Action], bool]) -> Action | None:
    """The first decision wins. A later one is told what happened."""
    action, latest = action_at(step, ref)
    if action and latest and applies(action) and (_unknown(action) or action.kind in step.setup.kinds):
        return action
    say = step.staff_voice
    step.whisper(click, say("stale.action", status=status_line(step, action)) if action else say("stale.gone"))
    return None
