"""The end of a matter: solved, resolved by staff, or left in silence."""

from datetime import timedelta

from helpkin.core.matters.escalation import alert_staff, withdraw_draft
from helpkin.core.matters.matters import has_outstanding_action, quoted, typed_in, waits_on_us, withdraw_solution
from helpkin.core.matters.survey import ask_for_rating
from helpkin.core.matters.teams import withdraw_referral
from helpkin.core.matters.tickets import add_note, end_ticket, update_ticket
from helpkin.core.state.cards import Card
from helpkin.core.state.effects import LOWEST_RANK
from helpkin.core.state.matter import Ending, Matter
from helpkin.core.step.step import Step


async def end_matter(step: Step, matter: Matter, ending: Ending, resolution: str) -> None:
    conversation = step.conversation
    withdraw_solution(step, matter)
    add_note(step, matter, step.staff_wording(f"note.{ending}", resolution=resolution))
    update_ticket(step, matter)
    ended = end_ticket(step, matter, "closed" if ending == "silent" else "resolved", resolution)
    if ended or ending != "silent":
        step.post_template(f"matter.{ending}", ticket=matter.ticket if ended or ending == "resolved" else None)
        if conversation.held or any(other.referral and other is not matter for other in step.matters):
            step.post_template("sorting.still_held")
    matter.ending, matter.ended_at = ending, step.now
    if conversation.matter == matter.id:
        step.set_prompt(None)
        withdraw_draft(step, step.staff_wording("draft.superseded"))
        conversation.verification, conversation.turn_postponed = None, False
        may_be_shared = matter.intent and conversation.agent not in step.rules.agent_channels
        conversation.previous = f"{matter.subject} (intent: {matter.intent})" if may_be_shared else ""
    if ending != "silent":
        await ask_for_rating(step, matter)


def restart_silence_timer(step: Step) -> None:
    """Note activity, and restart the wait before the customer is nudged and the matter closed."""
    conversation = step.conversation
    conversation.active_at, conversation.closed = step.now, False
    timers = step.rules.timers
    step.set_timer("silence", conversation.id, step.now + timedelta(hours=min(timers.nudge_hours, timers.close_hours)))


async def on_silence(step: Step, _: str) -> None:
    """Nudge a silent customer, or close their matters once `close_hours` have passed."""
    conversation, timers = step.conversation, step.rules.timers
    closes = conversation.active_at + timedelta(hours=timers.close_hours)
    for matter in step.matters:
        step.event_matter = matter
        if waits_on_us(step, matter):
            continue
        if step.now >= closes:
            await _close_silent(step, matter)
        elif (ticket := step.ticket_of(matter)) and not (ticket.ended_at or matter.nudged):
            matter.nudged = True
            # Silence never closes a ticket that staff have.
            key = "matter.nudge_for_staff" if matter.escalation else "matter.nudge"
            nudge = Card(text=step.wording(key, ticket=matter.ticket, left=closes - step.now))
            step.post_to_customer(nudge, rank=LOWEST_RANK)
            conversation.last_asked = "nudge"
    conversation.closed = step.now >= closes and all(matter.ending for matter in step.matters)
    if not conversation.closed:
        again = closes if step.now < closes else step.now + timedelta(hours=timers.close_hours)
        step.set_timer("silence", conversation.id, again)


async def _close_silent(step: Step, matter: Matter) -> None:
    if escalation := matter.escalation:
        # An escalated ticket stays open until a person resolves it.
        alert_staff(step, matter, escalation, Card(text=step.staff_wording("staff.customer_silent")))
    elif matter.referral:
        # The customer was asked to pick a team, so those buttons last as long as an Approve button would.
        if step.now >= step.conversation.active_at + timedelta(days=step.rules.timers.approval_days):
            withdraw_referral(step, matter)
            _say_not_sent(step, matter)
            await end_matter(step, matter, "silent", "")
    elif not has_outstanding_action(step, matter):
        left_at_a_menu = step.conversation.choices and matter is step.matter and not matter.solution
        if left_at_a_menu and len(step.rules.staff_channels) > 1 and not step.ticket_of(matter):
            _say_not_sent(step, matter)
        await end_matter(step, matter, "silent", "")


def _say_not_sent(step: Step, matter: Matter) -> None:
    """Quote what was not sent, since other messages of theirs may have been."""
    card = Card(text=step.wording("sorting.not_sent"), quotes=quoted(step, typed_in(step, matter)[-1:]))
    step.post_to_customer(card, recorded=card.text)
