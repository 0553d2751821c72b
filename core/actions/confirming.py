"""The customer's Confirm and Cancel, and the expiry of an action that nobody decided."""

from datetime import datetime, timedelta

from helpkin.core.actions.cards import action_text, progress_text
from helpkin.core.actions.judging import rejudge_and_reserve
from helpkin.core.actions.lifecycle import end_action, refuse_late, request_approval
from helpkin.core.actions.proposing import start_decided
from helpkin.core.matters.escalation import escalate
from helpkin.core.matters.matters import reopen_matter
from helpkin.core.ports.actions import AskStaff, Refuse
from helpkin.core.state.action import Action
from helpkin.core.state.cards import Card
from helpkin.core.state.events import ButtonClicked, MessagePosted
from helpkin.core.step.step import Step

# How far a platform's clock may be behind ours.
_CLOCK_SKEW = timedelta(seconds=2)


def action_for_button(step: Step, ref: str) -> tuple[Action | None, bool]:
    """Return the action that a button refers to, and whether the button is from its latest card."""
    action_id, _, number = ref.partition(".")
    action = next((action for action in step.actions if action.id == action_id), None)
    return action, action is not None and str(action.round) == number


async def click_confirm(step: Step, click: ButtonClicked, ref: str) -> None:
    if action := await _waiting_or_reply_stale(step, click, ref):
        await confirm(step, action)


async def click_cancel(step: Step, click: ButtonClicked, ref: str) -> None:
    if action := await _waiting_or_reply_stale(step, click, ref):
        cancel(step, action)


async def action_for_yes_or_no(step: Step, message: MessagePosted) -> Action | None:
    """Return the action that a bare yes or no answers.

    Its card must be the last post, the only one open, and delivered before the customer typed.
    """
    offered = step.conversation.offered
    waiting = [action for action in step.actions if action.state == "awaiting_customer"]
    if not offered or [action.id for action in waiting] != [offered]:
        return None
    shown_at = await step.store.delivered_at(waiting[0].customer_card or "")
    typed_at = min(message.received or step.now, message.sent + _CLOCK_SKEW)
    return waiting[0] if shown_at and typed_at >= shown_at else None


async def confirm(step: Step, action: Action) -> None:
    """Judge the action again now that the customer has confirmed it, and start it if it is still allowed."""
    customer = step.conversation.customer
    if (deadline := _deadline(step, action)) and step.now >= deadline:
        await on_expiry(step, action.id)
    elif customer is None or customer.id != action.customer.id:
        await refuse_late(step, action, Refuse("unlinked"))
    elif isinstance(verdict := await rejudge_and_reserve(step, action), Refuse):
        await refuse_late(step, action, verdict)
    elif isinstance(verdict, AskStaff):
        request_approval(step, action, verdict.why)
    else:
        action.decided_by, action.automatic = step.conversation.person, True
        await start_decided(step, action)


def cancel(step: Step, action: Action) -> None:
    end_action(step, action, "declined")
    step.post_to_customer(
        Card(text=action_text(step, step.wording, action, "withdrawn") or progress_text(step, action))
    )


async def on_expiry(step: Step, action_id: str) -> None:
    action, _ = action_for_button(step, action_id)
    if action is None or (deadline := _deadline(step, action)) is None:
        return
    if step.now < deadline:
        # The operator has lengthened the wait since the timer was set.
        step.set_timer("expire", action.id, deadline)
        return
    was_with_staff = action.state == "awaiting_staff"
    end_action(step, action, "expired")
    if was_with_staff:
        reason = f"{action_text(step, step.staff_wording, action, 'what')} ({action.id})"
        await escalate(step, "undecided", matter=await reopen_matter(step, action.matter), reason=reason)


def _deadline(step: Step, action: Action) -> datetime | None:
    """Return when the action expires, if it waits for a decision."""
    if not action.undecided or action.waiting_since is None:
        return None
    timers, for_staff = step.rules.timers, action.state == "awaiting_staff"
    return action.waiting_since + timedelta(hours=timers.approval_days * 24 if for_staff else timers.confirm_hours)


async def _waiting_or_reply_stale(step: Step, click: ButtonClicked, ref: str) -> Action | None:
    """Return the button's action if it waits for the customer. Otherwise tell them where it stands."""
    action, latest = action_for_button(step, ref)
    if action and latest and action.state == "awaiting_customer":
        return action
    step.reply_ephemeral(click, progress_text(step, action) if action else step.wording("stale.moved_on"))
    return None
