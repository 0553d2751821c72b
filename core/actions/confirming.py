"""The customer's Confirm and Cancel, and the end of a wait that nobody ended."""

from datetime import timedelta

from helpkin.core.actions.cards import progress, word
from helpkin.core.actions.judging import judge_again
from helpkin.core.actions.lifecycle import end, refer_to_staff, refuse_late
from helpkin.core.actions.proposing import go_ahead
from helpkin.core.matters.escalation import escalate
from helpkin.core.matters.matters import revive_matter
from helpkin.core.ports.actions import AskStaff, Refuse
from helpkin.core.state.action import Action
from helpkin.core.state.cards import Card
from helpkin.core.state.events import Clicked, Said
from helpkin.core.step.step import Step

# How far a platform's clock may be behind ours.
_CLOCKS_DIFFER = timedelta(seconds=2)


def action_at(step: Step, ref: str) -> tuple[Action | None, bool]:
    """The action that a button refers to, and whether the button is from its latest card."""
    action_id, _, number = ref.partition(".")
    action = next((action for action in step.actions if action.id == action_id), None)
    return action, action is not None and str(action.round) == number


async def click_confirm(step: Step, click: Clicked, ref: str) -> None:
    if action := await _waiting(step, click, ref):
        await confirm(step, action)


async def click_cancel(step: Step, click: Clicked, ref: str) -> None:
    if action := await _waiting(step, click, ref):
        cancel(step, action)


async def answered_in_words(step: Step, said: Said) -> Action | None:
    """The card that a bare yes or no answers: the last thing posted, the only one open, and seen before they typed."""
    offered = step.conversation.offered
    waiting = [action for action in step.actions if action.waits_for == "customer"]
    if not offered or [action.id for action in waiting] != [offered]:
        return None
    shown_at = await step.store.arrival_of(waiting[0].customer_card or "")
    typed_at = min(said.received or step.now, said.sent + _CLOCKS_DIFFER)
    return waiting[0] if shown_at and typed_at >= shown_at else None


async def confirm(step: Step, action: Action) -> None:
    customer = step.conversation.customer
    if _overdue(step, action):
        await on_expiry(step, action.id)
    elif customer is None or customer.id != action.customer.id:
        await refuse_late(step, action, Refuse("unlinked"))
    elif isinstance(verdict := await judge_again(step, action), Refuse):
        await refuse_late(step, action, verdict)
    elif isinstance(verdict, AskStaff):
        refer_to_staff(step, action, verdict.why)
    else:
        action.decided_by, action.automatic = step.conversation.person, True
        await go_ahead(step, action)


def cancel(step: Step, action: Action) -> None:
    end(step, action, "declined")
    step.tell(Card(text=word(step, step.voice, action, "withdrawn") or progress(step, action)))


async def on_expiry(step: Step, action_id: str) -> None:
    action, _ = action_at(step, action_id)
    if action is None or not _overdue(step, action):
        return
    staff_owed_it = action.waits_for == "staff"
    end(step, action, "expired")
    if staff_owed_it:
        await escalate(step, "undecided", matter=await revive_matter(step, action.matter), reason=action.id)


def _overdue(step: Step, action: Action) -> bool:
    timers = step.rules.timers
    patience = {"customer": timedelta(hours=timers.confirm_hours), "staff": timedelta(days=timers.approval_days)}
    limit = patience.get(action.waits_for or "")
    if limit is None or action.waiting_since is None:
        return False
    # The operator may have lengthened the wait since the timer was set.
    if step.now < action.waiting_since + limit:
        step.set_timer("expire", action.id, action.waiting_since + limit)
        return False
    return True


async def _waiting(step: Step, click: Clicked, ref: str) -> Action | None:
    action, latest = action_at(step, ref)
    if action and latest and action.waits_for == "customer":
        return action
    step.whisper(click, progress(step, action) if action else step.voice("stale.moved_on"))
    return None
