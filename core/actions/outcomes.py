"""What the desk does when it learns how an action went."""

from datetime import timedelta

from pydantic import JsonValue

from core.actions.cards import progress, receipt_card, redraw, word
from core.actions.confirming import action_at
from core.actions.judging import judge_again
from core.actions.lifecycle import end, hand_over, refer_to_staff, refuse_late
from core.matters.closing import watch_silence
from core.matters.escalation import escalate
from core.matters.matters import revive_matter
from core.matters.solutions import propose_solution
from core.ports.actions import AskStaff, Refuse
from core.state.action import Action, Changed, Done, Rejected, Unknown
from core.state.cards import Card
from core.state.effects import Perform
from core.state.events import Finished
from core.step.step import Step

# Stripe gives a bank up to 30 days to send a refund back.
_WATCHED_FOR = timedelta(days=32)


async def on_finished(step: Step, finished: Finished) -> None:
    action, _ = action_at(step, finished.action)
    if action is None or action.status not in ("running", "done"):
        return
    first_news = action.status == "running" and not action.pending
    match finished.outcome:
        case Rejected(reason=reason):
            await fail(step, action, reason)
        case Done() as done if first_news or (action.pending and not done.pending):
            await succeed(step, action, done)
        case Unknown(reason=reason) if first_news:
            action.status, action.remark, action.waiting_since = "unknown", reason, step.now
            hand_over(step, action)
        case Changed(record=record) if first_news:
            await changed(step, action, record)
    _keep_watching(step, action)


async def succeed(step: Step, action: Action, done: Done) -> None:
    action.receipt = action.receipt | done.receipt
    if done.pending:
        action.pending = True
        redraw(step, action)
        watch_silence(step)
    else:
        end(step, action, "done")
    matter = next((matter for matter in step.matters if matter.id == action.matter), None)
    propose_solution(step, matter, receipt_card(step, action))


async def fail(step: Step, action: Action, reason: str) -> None:
    matter = await revive_matter(step, action.matter)
    end(step, action, "failed", reason)
    step.tell(Card(text=progress(step, action)))
    what = word(step, step.staff_voice, action, "what")
    await escalate(step, "action_failed", matter=matter, priority="high", reason=f"{what}: {reason}")


async def changed(step: Step, action: Action, record: JsonValue) -> None:
    """Staff decide again, on the record as it is now."""
    if record is None:
        await refuse_late(step, action, Refuse("not_found"))
        return
    action.record = record
    match await judge_again(step, action):
        case Refuse() as refusal:
            await refuse_late(step, action, refusal)
        case verdict:
            refer_to_staff(step, action, ("changed", *(verdict.why if isinstance(verdict, AskStaff) else ())))


async def on_ended_elsewhere(step: Step, action_id: str) -> None:
    """They asked again here, and were told that they would hear here."""
    action, customer = await step.store.get(Action, action_id), step.conversation.customer
    if action and customer and customer.id == action.customer.id and step.conversation.private:
        step.tell(receipt_card(step, action) if action.status == "done" else Card(text=progress(step, action)))


async def on_watch(step: Step, action_id: str) -> None:
    step.send(Perform(action=action_id, look_only=True))


def _keep_watching(step: Step, action: Action) -> None:
    """Nobody calls us when a refund fails later, so ask, at growing intervals."""
    kind = step.setup.kinds.get(action.kind)
    performer = kind.performer_of(action) if kind and kind.may_fail_later else None
    age = step.now - (action.decided_at or step.now)
    if action.pending:
        step.set_timer("watch", action.id, step.now + min(max(age, timedelta(minutes=10)), timedelta(hours=12)))
    elif action.status == "done" and performer and performer.idempotent and age < _WATCHED_FOR:
        step.set_timer("watch", action.id, step.now + min(max(age, timedelta(days=1)), timedelta(days=4)))
