"""The states of an action, and who is told of each."""

from datetime import datetime, timedelta

import structlog

from helpkin.core.actions.cards import action_text, confirm_card, progress_text, redraw_action, refusal_text, staff_card
from helpkin.core.matters.closing import restart_silence_timer
from helpkin.core.matters.escalation import escalate, remind_staff
from helpkin.core.matters.matters import find_matter, reopen_matter
from helpkin.core.matters.tickets import add_note
from helpkin.core.ports.actions import Refuse
from helpkin.core.state.action import Action, State
from helpkin.core.state.cards import Card, Mention
from helpkin.core.state.effects import PerformAction, Post
from helpkin.core.step.step import Step

log = structlog.get_logger()


def mark_awaiting_customer(step: Step, action: Action) -> None:
    action.state, action.waiting_since = "awaiting_customer", step.now
    step.set_timer("expire", action.id, step.now + timedelta(hours=step.rules.timers.confirm_hours))


def mark_awaiting_staff(step: Step, action: Action, why: tuple[str, ...], since: datetime | None = None) -> None:
    since = since or step.now
    action.state, action.waiting_since, action.why = "awaiting_staff", since, why
    action.decided_by = action.decided_at = action.claimed_by = None
    action.automatic = False
    action.round += 1
    step.release(action.id)
    step.set_timer("expire", action.id, since + timedelta(days=step.rules.timers.approval_days))


def show_action(step: Step, action: Action, badge: str = "") -> None:
    """Post its card for whoever it waits for, and tell the customer where it stands."""
    if action.state == "awaiting_customer":
        if action.customer_card:
            step.edit(action.customer_card, confirm_card(step, action).but(buttons=(), footer=""))
        action.badge = badge
        action.customer_card = step.post_to_customer(confirm_card(step, action)).id
        step.conversation.offered = action.id
        return
    if action.needs_staff and not action.staff_cards:
        post_staff_card(step, action)
    elif action.needs_staff and action in step.actions:
        # If its card has been deleted, this brings it back.
        redraw_action(step, action)
    step.post_to_customer(Card(badge=badge, text=progress_text(step, action)))


def post_staff_card(step: Step, action: Action) -> None:
    """Post a new card for the approvers, since nobody notices an edit to an old one."""
    card = staff_card(step, action)
    for old in action.staff_cards:
        step.edit(old, card.but(buttons=()), "staff")
    approvers = action.sent_to = named_approvers(step, action) if action.state == "awaiting_staff" else []
    people = (Mention(platform=platform, id=person) for platform, _, person in (a.partition(":") for a in approvers))
    posts = [step.send(Post(to=person, card=card, side="staff")) for person in people]
    action.staff_cards = posts or [step.post_to_staff(card)]
    remind_staff(step, action.id, "medium", action.waiting_since or step.now)
    log_and_note_action(step, action)


def named_approvers(step: Step, action: Action) -> list[str]:
    """Return the approvers whom the action's kind names in place of staff, other than whoever asked."""
    kind = step.services.kind_of(action)
    return [approver for approver in kind.approvers(action) if approver != action.asker.key]


def request_approval(step: Step, action: Action, why: tuple[str, ...]) -> None:
    mark_awaiting_staff(step, action, why)
    announce_with_staff(step, action)


def announce_with_staff(step: Step, action: Action) -> None:
    """Post the action for staff, and tell the customer that it now waits for a person."""
    post_staff_card(step, action)
    if action.customer_card:
        step.edit(action.customer_card, confirm_card(step, action))
        action.customer_card = None
    step.post_to_customer(Card(text=progress_text(step, action)))


def start_action(step: Step, action: Action) -> None:
    """Send a decided action to its back end, or make it a task for staff if it has none."""
    action.decided_at = step.now
    if step.services.kind_of(action).performer_of(action):
        action.state = "running"
        step.send(PerformAction(action=action.id))
        redraw_action(step, action)
    else:
        action.state, action.waiting_since = "awaiting_task", step.now
        announce_with_staff(step, action)


def end_action(step: Step, action: Action, state: State, remark: str = "") -> None:
    action.state, action.ended_at, action.remark = state, step.now, remark
    if state != "done":
        step.release(action.id)
    if state != "expired":
        restart_silence_timer(step)
    for conversation in action.asked_again_in:
        step.set_timer("ended", action.id, step.now, conversation)
    redraw_action(step, action)
    log_and_note_action(step, action)


async def refuse_late(step: Step, action: Action, refusal: Refuse) -> None:
    """Decline an action that was allowed when it was asked for and no longer is."""
    end_action(step, action, "declined", refusal_text(step, step.staff_wording, refusal))
    step.post_to_customer(Card(text=f"{progress_text(step, action)} {refusal_text(step, step.wording, refusal)}"))
    # The customer has been told that it is agreed, or has done their part of the action that it follows.
    was_agreed = bool(action.follows or action.decided_by)
    if refusal.escalates == "always" or (refusal.escalates == "if_agreed" and was_agreed):
        await escalate(step, "action_failed", matter=await reopen_matter(step, action.matter), reason=action.remark)


def log_and_note_action(step: Step, action: Action) -> None:
    """Log the action's state, and note it on its matter's ticket."""
    log.info("action", id=action.id, kind=action.kind, state=action.state)
    if matter := find_matter(step, action.matter):
        what = action_text(step, step.staff_wording, action, "what")
        add_note(step, matter, f"{action.id} {what}: {action.waits_for or action.status}")
