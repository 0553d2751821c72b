"""What staff decide: approvals, tasks, and outcomes that nobody knows."""

from collections.abc import Callable

from helpkin.core.actions.cards import approve_verb, progress_text, redraw_action, refusal_text, status_line
from helpkin.core.actions.confirming import action_at
from helpkin.core.actions.judging import judge_again
from helpkin.core.actions.lifecycle import end_action, refer_to_staff, refuse_late
from helpkin.core.actions.outcomes import fail, still_holds, succeed
from helpkin.core.actions.proposing import go_ahead
from helpkin.core.actions.rights import is_within_ceiling
from helpkin.core.ports.actions import AskStaff, Blocked, Refuse, parse_amount
from helpkin.core.ports.errors import UnavailableError
from helpkin.core.state.action import Action, Done
from helpkin.core.state.cards import Card
from helpkin.core.state.events import ButtonClicked
from helpkin.core.state.money import Money
from helpkin.core.step.buttons import form_answer, unmasked_form_answer
from helpkin.core.step.step import Step


async def click_approve(step: Step, click: ButtonClicked, ref: str) -> None:
    if action := _current(step, click, ref, lambda action: _undecided(action) and bool(approve_verb(step, action))):
        await _approve(step, click, action, action.amount)


async def click_change_amount(step: Step, click: ButtonClicked, ref: str) -> None:
    action = _current(step, click, ref, _undecided)
    if action is None or action.amount is None:
        return
    amount = parse_amount(form_answer(click, "amount"), action.amount.currency)
    if isinstance(amount, Refuse):
        step.reply_ephemeral(click, refusal_text(step, step.staff_wording, amount))
    elif 0 < amount.minor <= action.amount.minor:
        await _approve(step, click, action, amount)
    else:
        step.reply_ephemeral(click, step.staff_wording("action.lower_only", amount=action.amount))


async def _approve(step: Step, click: ButtonClicked, action: Action, amount: Money | None) -> None:
    if not is_within_ceiling(step, click.by, action, amount):
        step.reply_ephemeral(click, step.staff_wording("rights.over_ceiling", amount=amount))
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
        step.reply_ephemeral(click, refusal_text(step, step.staff_wording, verdict))
    elif isinstance(verdict, Refuse):
        await refuse_late(step, action, verdict)
    elif action.amount != amount or any(action.details[name] != term for name, term in details.items()):
        # Only what the card showed is ever paid.
        refer_to_staff(step, action, ("changed", *(verdict.why if isinstance(verdict, AskStaff) else ())))
    else:
        action.decided_by = click.by
        await go_ahead(step, action)


async def click_deny(step: Step, click: ButtonClicked, ref: str) -> None:
    if action := _current(step, click, ref, _undecided):
        action.decided_by, action.decided_at = click.by, step.now
        end_action(step, action, "denied", form_answer(click, "reason"))
        reason = (step.wording("label.reason"), unmasked_form_answer(click, "reason"))
        step.tell(
            Card(
                text=progress_text(step, action),
                quotes=(reason,),
                buttons=(step.wording.button("person", action.matter),),
            )
        )


async def click_claim(step: Step, click: ButtonClicked, ref: str) -> None:
    action = _current(step, click, ref, lambda action: action.state == "awaiting_task" and not action.claimed_by)
    if action is None:
        return
    kind = step.services.action_kinds[action.kind]
    try:
        record = await kind.read(action)
    except UnavailableError:
        step.reply_ephemeral(click, step.staff_wording("action.unreadable"))
        return
    same = record is not None and kind.basis(record) == kind.basis(kind.record_of(action))
    if same or await still_holds(step, action, record.model_dump(mode="json") if record else None):
        action.claimed_by = click.by
        redraw_action(step, action)


async def click_mark_done(step: Step, click: ButtonClicked, ref: str) -> None:
    if action := _current(step, click, ref, lambda action: action.state == "awaiting_task" and bool(action.claimed_by)):
        action.settled_by = click.by
        await succeed(step, action, Done(), unmasked_form_answer(click, "text"))


async def click_cannot_do(step: Step, click: ButtonClicked, ref: str) -> None:
    if action := _current(step, click, ref, lambda action: action.state == "awaiting_task"):
        action.settled_by = click.by
        await fail(step, action, form_answer(click, "reason"))


async def click_happened(step: Step, click: ButtonClicked, ref: str) -> None:
    if action := _current(step, click, ref, _unknown):
        action.settled_by = click.by
        await succeed(step, action, Done())


async def click_did_not_happen(step: Step, click: ButtonClicked, ref: str) -> None:
    if action := _current(step, click, ref, _unknown):
        action.settled_by = click.by
        await fail(step, action, step.staff_wording("action.did_not_happen", name=click.by.name))


def _undecided(action: Action) -> bool:
    return action.state == "awaiting_staff"


def _unknown(action: Action) -> bool:
    return action.state == "unknown"


def _current(step: Step, click: ButtonClicked, ref: str, applies: Callable[[Action], bool]) -> Action | None:
    """The first decision wins. A later one is told what happened."""
    action, latest = action_at(step, ref)
    if action and latest and applies(action) and (_unknown(action) or action.kind in step.services.action_kinds):
        return action
    t = step.staff_wording
    step.reply_ephemeral(click, t("stale.action", status=status_line(step, action)) if action else t("stale.gone"))
    return None
