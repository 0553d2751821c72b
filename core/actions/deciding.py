"""What staff decide: approvals, tasks, and outcomes that nobody knows."""

from collections.abc import Callable

from helpkin.core.actions.cards import approve_verb, progress_text, redraw_action, refusal_text, status_line
from helpkin.core.actions.confirming import action_for_button
from helpkin.core.actions.judging import rejudge_and_reserve
from helpkin.core.actions.lifecycle import end_action, refuse_late, request_approval
from helpkin.core.actions.outcomes import fail, rejudge_changed_record, succeed
from helpkin.core.actions.proposing import start_decided
from helpkin.core.actions.rights import is_within_ceiling
from helpkin.core.ports.actions import AskStaff, Blocked, Refuse, parse_amount
from helpkin.core.ports.errors import UnavailableError
from helpkin.core.state.action import Action, Done, State
from helpkin.core.state.cards import Card
from helpkin.core.state.events import ButtonClicked
from helpkin.core.state.money import Money
from helpkin.core.step.buttons import form_answer, unmasked_form_answer
from helpkin.core.step.step import Step


async def click_approve(step: Step, click: ButtonClicked, ref: str) -> None:
    if action := _action_or_reply_stale(step, click, ref, "awaiting_staff", lambda action: approve_verb(step, action)):
        await _approve(step, click, action, action.amount)


async def click_change_amount(step: Step, click: ButtonClicked, ref: str) -> None:
    action = _action_or_reply_stale(step, click, ref, "awaiting_staff")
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
    shown, details = (action.amount, action.asked_amount, action.details), action.details
    if amount != action.amount and approve_verb(step, action):
        action.asked_amount = action.asked_amount or action.amount
    action.amount = amount
    verdict = await rejudge_and_reserve(step, action)
    step.release(action.id)
    if isinstance(verdict, Blocked):
        # The other request may yet come to nothing, so this one goes on waiting.
        action.amount, action.asked_amount, action.details = shown
        step.reply_ephemeral(click, refusal_text(step, step.staff_wording, verdict))
    elif isinstance(verdict, Refuse):
        await refuse_late(step, action, verdict)
    elif action.amount != amount or any(action.details[name] != term for name, term in details.items()):
        # Only what the card showed is ever paid.
        request_approval(step, action, ("changed", *(verdict.why if isinstance(verdict, AskStaff) else ())))
    else:
        action.decided_by = click.by
        await start_decided(step, action)


async def click_deny(step: Step, click: ButtonClicked, ref: str) -> None:
    if action := _action_or_reply_stale(step, click, ref, "awaiting_staff"):
        action.decided_by, action.decided_at = click.by, step.now
        end_action(step, action, "denied", form_answer(click, "reason"))
        reason = (step.wording("label.reason"), unmasked_form_answer(click, "reason"))
        person = step.wording.button("person", action.matter)
        step.post_to_customer(Card(text=progress_text(step, action), quotes=(reason,), buttons=(person,)))


async def click_claim(step: Step, click: ButtonClicked, ref: str) -> None:
    action = _action_or_reply_stale(step, click, ref, "awaiting_task", lambda action: not action.claimed_by)
    if action is None:
        return
    kind = step.services.kind_of(action)
    try:
        record = await kind.read(action)
    except UnavailableError:
        step.reply_ephemeral(click, step.staff_wording("action.unreadable"))
        return
    same = record is not None and kind.basis(record) == kind.basis(kind.record_of(action))
    if same or await rejudge_changed_record(step, action, record.model_dump(mode="json") if record else None):
        action.claimed_by = click.by
        redraw_action(step, action)


async def click_mark_done(step: Step, click: ButtonClicked, ref: str) -> None:
    if action := _action_or_reply_stale(step, click, ref, "awaiting_task", lambda action: action.claimed_by):
        action.settled_by = click.by
        await succeed(step, action, Done(), unmasked_form_answer(click, "text"))


async def click_cannot_do(step: Step, click: ButtonClicked, ref: str) -> None:
    if action := _action_or_reply_stale(step, click, ref, "awaiting_task"):
        action.settled_by = click.by
        await fail(step, action, form_answer(click, "reason"))


async def click_happened(step: Step, click: ButtonClicked, ref: str) -> None:
    if action := _action_or_reply_stale(step, click, ref, "unknown"):
        action.settled_by = click.by
        await succeed(step, action, Done())


async def click_did_not_happen(step: Step, click: ButtonClicked, ref: str) -> None:
    if action := _action_or_reply_stale(step, click, ref, "unknown"):
        action.settled_by = click.by
        await fail(step, action, step.staff_wording("action.did_not_happen", name=click.by.name))


def _action_or_reply_stale(
    step: Step, click: ButtonClicked, ref: str, state: State, applies: Callable[[Action], object] = lambda _: True
) -> Action | None:
    """Return the button's action if it is still in `state`. The first decision wins; a later one is told of it."""
    action, latest = action_for_button(step, ref)
    if action and latest and action.state == state and applies(action):
        return action
    t = step.staff_wording
    step.reply_ephemeral(click, t("stale.action", status=status_line(step, action)) if action else t("stale.gone"))
    return None
