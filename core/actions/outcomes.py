"""What the desk does when it learns how an action went."""

from datetime import timedelta

from pydantic import JsonValue

from helpkin.core.actions.cards import action_text, progress_text, receipt_card, redraw_action, refusal_text
from helpkin.core.actions.confirming import action_for_button
from helpkin.core.actions.judging import guard_and_read_situation, rejudge_and_reserve
from helpkin.core.actions.lifecycle import announce_with_staff, end_action, refuse_late, request_approval, start_action
from helpkin.core.actions.proposing import propose_follow_up
from helpkin.core.matters.closing import restart_silence_timer
from helpkin.core.matters.escalation import escalate
from helpkin.core.matters.matters import find_matter, reopen_matter
from helpkin.core.matters.solutions import propose_solution
from helpkin.core.ports.actions import AskStaff, Blocked, Refuse
from helpkin.core.state.action import Action, Changed, Done, Rejected, Unknown
from helpkin.core.state.cards import Card
from helpkin.core.state.effects import PerformAction
from helpkin.core.state.events import ActionFinished
from helpkin.core.step.step import Step


async def on_finished(step: Step, finished: ActionFinished) -> None:
    action, _ = action_for_button(step, finished.action)
    if action is None or action.status not in ("running", "done"):
        return
    was_running = action.state == "running"
    match finished.outcome:
        case Rejected(reason=reason):
            await fail(step, action, reason)
        case Done() as done if was_running or (action.state == "submitted" and not done.pending):
            await succeed(step, action, done)
        case Unknown(reason=reason) if was_running:
            action.state, action.remark, action.waiting_since = "unknown", reason, step.now
            announce_with_staff(step, action)
        case Changed(record=record) if was_running:
            if await rejudge_changed_record(step, action, record):
                start_action(step, action)
    _keep_watching(step, action)


async def succeed(step: Step, action: Action, done: Done, note: str = "") -> None:
    """Record a success and post the receipt. `note` is from the staff member who did it by hand, such as a code."""
    action.receipt, sequel = action.receipt | done.receipt, None
    if done.pending:
        action.state = "submitted"
        redraw_action(step, action)
        restart_silence_timer(step)
    else:
        end_action(step, action, "done")
        sequel = await propose_follow_up(step, action)
    t, receipt = step.wording, receipt_card(step, action)
    if note and action.settled_by:
        receipt = receipt.but(quotes=((t("staff.badge", name=action.settled_by.name), note),))
    if isinstance(sequel, Refuse):
        warning = f"{action_text(step, t, action, 'no_follow_up')} {refusal_text(step, t, sequel)}"
        step.post_to_customer(receipt.but(text=f"{receipt.text} {warning}"))
        what = action_text(step, step.staff_wording, action, "what")
        reason = f"{what}: {refusal_text(step, step.staff_wording, sequel)}"
        await escalate(step, "action_failed", matter=await reopen_matter(step, action.matter), reason=reason)
    else:
        text = f"{receipt.text} {progress_text(step, sequel)}" if sequel else receipt.text
        propose_solution(step, find_matter(step, action.matter), receipt.but(text=text))


async def fail(step: Step, action: Action, reason: str) -> None:
    matter = await reopen_matter(step, action.matter)
    end_action(step, action, "failed", reason)
    step.post_to_customer(Card(text=progress_text(step, action)))
    what = action_text(step, step.staff_wording, action, "what")
    await escalate(step, "action_failed", matter=matter, priority="high", reason=f"{what}: {reason}")


async def rejudge_changed_record(step: Step, action: Action, record: JsonValue) -> bool:
    """Judge the action against its changed record, and return whether the decision holds.

    If it does not, the action is declined or goes back to staff.
    """
    if record is None:
        await refuse_late(step, action, Refuse("not_found", escalates="if_agreed"))
        return False
    kind, amount = step.services.kind_of(action), action.amount
    current = kind.record_of(action.model_copy(update={"record": record}))
    explained = kind.explains(action, current, await guard_and_read_situation(step, action))
    action.record = record
    verdict = await rejudge_and_reserve(step, action)
    if isinstance(verdict, Refuse) and not isinstance(verdict, Blocked):
        await refuse_late(step, action, verdict)
        return False
    why = verdict.why if isinstance(verdict, AskStaff) else ()
    if explained and action.amount == amount and not (action.automatic and why) and not isinstance(verdict, Blocked):
        return True
    request_approval(step, action, ("changed", *why))
    return False


async def on_ended_elsewhere(step: Step, action_id: str) -> None:
    """Tell the outcome in another conversation where the customer asked for the same action."""
    action, customer = await step.store.get(Action, action_id), step.conversation.customer
    if action and customer and customer.id == action.customer.id and step.conversation.private:
        step.post_to_customer(
            receipt_card(step, action) if action.state == "done" else Card(text=progress_text(step, action))
        )


async def on_watch(step: Step, action_id: str) -> None:
    step.send(PerformAction(action=action_id, look_only=True))


def _keep_watching(step: Step, action: Action) -> None:
    """Set a timer to ask the back end again, at growing intervals, since it does not report a late failure."""
    kind = step.services.kind_of(action)
    age = step.now - (action.decided_at or step.now)
    performer = kind.performer_of(action) if kind.watch_for and age < kind.watch_for else None
    if action.state == "submitted":
        step.set_timer("watch", action.id, step.now + min(max(age, timedelta(minutes=10)), timedelta(hours=12)))
    elif action.state == "done" and performer and performer.idempotent:
        step.set_timer("watch", action.id, step.now + min(max(age, timedelta(days=1)), timedelta(days=4)))
