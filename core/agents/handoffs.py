"""Handing a matter from one agent to another, and the limits on doing so."""

from collections.abc import Collection

from helpkin.core.agents.briefing import unanswered, unanswered_text
from helpkin.core.agents.controls import Escalate, NewMatter, Transfer
from helpkin.core.matters.escalation import hand_to_staff
from helpkin.core.matters.matters import (
    classify,
    current_matter,
    has_outstanding_action,
    open_unrelated_matter,
    raise_priority,
    withdraw_solution,
)
from helpkin.core.matters.teams import move_entries
from helpkin.core.staff.drafts import post_reply
from helpkin.core.state.cards import Card
from helpkin.core.state.conversation import FIRST_AGENT
from helpkin.core.state.journal import Author, Handoff, TurnSummary
from helpkin.core.state.matter import Cause
from helpkin.core.step.step import Step
from helpkin.core.step.views import is_typed, one_line

AUTO = "auto"


def transfer_refusal(
    step: Step, transfer: Transfer, agents_asked: Collection[str], handoffs_so_far: int, one_chosen: bool
) -> str | None:
    """Return why the transfer may not happen, in words for the model, or None if it may."""
    if one_chosen:
        return "Only the first transfer happens. That agent sees the whole message, and passes on the rest."
    if transfer.target in agents_asked:
        return "That agent has had this message already. Answer the customer yourself, or escalate."
    if handoffs_so_far >= step.rules.limits.max_handoffs:
        return "There have been too many transfers. Answer the customer yourself, or escalate."
    return None


def changes_team(step: Step, transfer: Transfer) -> bool:
    """Return whether the transfer takes the matter from one staff channel to another."""
    source, channel_of = step.conversation.agent, step.rules.channel_of
    has_team = source != FIRST_AGENT or current_matter(step).escalated_at is not None
    return has_team and channel_of(source) != channel_of(transfer.target)


async def leave_team(step: Step, reply: str) -> None:
    """Start a new matter, so that one team does not read what was said for another. `reply` ends the old one."""
    old, agent = current_matter(step), step.conversation.agent
    if step.rules.drafts(agent) and (reply or not old.replied_at) and _has_history(step):
        # A conversation holds one draft, which is now the next agent's.
        await hand_to_staff(step, old, "draft_unread", reason=reply)
    elif reply and not step.rules.drafts(agent):
        post_reply(step, Card(badge=step.take_badge(), markdown=reply), agent, solves=False)
    # Even their latest message may be partly for a team that keeps confidences. Only the agent's summary goes on.
    _split(step, move_messages=agent not in step.rules.agent_channels)


def hand_off(step: Step, transfer: Transfer, *, first: bool, by: Author) -> Escalate | None:
    """Make the target the current agent. Return an escalation if the matter must go to a person instead."""
    conversation = step.conversation
    source, intent = conversation.agent, step.services.intents[transfer.intent]
    matter = current_matter(step)
    step.write(
        Handoff(at=step.now, source=source, target=transfer.target, reason=transfer.reason, summary=transfer.context)
    )
    conversation.trail.append(AUTO if by == "router" else source)
    conversation.agent = transfer.target
    matter.handoffs.append(f"{source}->{transfer.target}")
    matter.handoff_turns += first
    classify(step, matter, transfer.intent, one_line(transfer.reason))
    raise_priority(matter, "urgent" if transfer.urgent else "low" if transfer.mood == "calm" else "high")
    causes: dict[Cause, bool] = {
        "angry": transfer.mood == "angry",
        "urgent": transfer.urgent,
        # Someone who waits for a person already, and chose to go on, is not sent back for these.
        "for_staff": intent.for_staff and (intent.priority == "urgent" or not matter.escalation),
        "too_many_handoffs": matter.handoff_turns > step.rules.limits.handoff_turns and not matter.escalation,
    }
    cause = next((cause for cause, holds in causes.items() if holds), None)
    return Escalate(cause, reason=transfer.reason, summary=transfer.context) if cause else None


def start_new_matter(step: Step, new: NewMatter) -> None:
    _split(step, move_messages=True)
    classify(step, current_matter(step), new.intent, one_line(new.subject))


def _has_history(step: Step) -> bool:
    """Return whether the matter had a turn before this one."""
    return current_matter(step).replied_at is not None or any(isinstance(entry, TurnSummary) for entry in step.window)


def _split(step: Step, *, move_messages: bool) -> None:
    """Open another matter, and optionally move the unanswered messages to it. The old matter stays open.

    A matter that has only just begun is reused, since all of its messages would move.
    """
    old, window = current_matter(step), step.numbered_window()
    if move_messages and not _has_history(step) and not has_outstanding_action(step, old):
        return
    # A topic that was picked from a menu goes with the words that it was picked for.
    typed = max((place for place, (_, entry) in enumerate(window) if is_typed(entry)), default=len(window))
    latest = window[min(typed, len(window) - len(unanswered(step.window))) :] if move_messages else []
    withdraw_solution(step, old)
    fresh = open_unrelated_matter(step, step.conversation.agent)
    move_entries(step, [(number, entry) for number, entry in latest if entry.matter == old.id], fresh.id)
    fresh.question = one_line(unanswered_text(step.window), 300)
