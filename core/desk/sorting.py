"""Decide who reads a message while staff have one of the customer's matters. Staff see only what is about theirs."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from itertools import takewhile
from typing import Literal

from helpkin.core.agents.classifier import sort_message
from helpkin.core.agents.turn import AgentRuntime
from helpkin.core.matters.escalation import (
    end_escalation,
    escalate,
    escalate_summary_only,
    mark_waiting_for_staff,
    raise_waiting_priority,
    relay_to_staff,
)
from helpkin.core.matters.matters import (
    alarm_priority,
    current_matter,
    ensure_matter,
    escalated_matters,
    matters_with_staff,
    open_unrelated_matter,
    quoted,
    reopen_matter,
    typed_in,
)
from helpkin.core.matters.teams import (
    UNANSWERED_FOR,
    move_to_team,
    refile,
    team_buttons,
    team_named,
    team_titles,
    withdraw_referral,
)
from helpkin.core.matters.tickets import end_ticket
from helpkin.core.state.base import new_id
from helpkin.core.state.cards import Card
from helpkin.core.state.conversation import FIRST_AGENT
from helpkin.core.state.events import ButtonClicked
from helpkin.core.state.journal import UNSORTED, CustomerMessage, SentMessage, StaffNote
from helpkin.core.state.matter import Cause, Matter, Priority, Referral
from helpkin.core.step.step import Step
from helpkin.core.step.views import clip, one_line
from helpkin.core.text.phrases import gist

# If staff wrote this recently, it is a live chat, and an acknowledgement would only interrupt it.
_LIVE_CHAT = timedelta(minutes=15)
_MAX_TICKETS = 8


@dataclass(frozen=True)
class ForStaff:
    """The message goes to the staff who have this matter."""

    matter: Matter
    priority: Priority | None = None
    also_about: tuple[Matter, ...] = ()
    """Other matters of the same team that the message may also be about."""


@dataclass(frozen=True)
class ForAgents:
    """The message goes to the agents."""

    also_about: tuple[Matter, ...] = ()
    """Matters with staff that the message is also about."""


Destination = ForStaff | ForAgents | Literal["ask", "mixed"]


def set_aside_old_referral(step: Step, text: str) -> None:
    """Start a new matter for words that come long after a question about the team, which keeps its own buttons."""
    matter = _unescalated_matter(step)
    if matter is None or matter.referral is None or gist(text) not in (None, "person") or team_named(step, text):
        return
    typed = typed_in(step, matter)
    if typed and step.now - typed[-1].at >= UNANSWERED_FOR:
        step.post_template("sorting.still_held")
        open_unrelated_matter(step)


async def choose_destination(step: Step, runtime: AgentRuntime, text: str, *, has_files: bool = False) -> Destination:
    """Decide who reads the message. With `ask` (unclear) or `mixed` (for two teams), the customer must choose."""
    waiting = [matter for matter in escalated_matters(step) if not _is_bare_alert(step, matter)]
    current, one_team = _unescalated_matter(step), len(step.rules.staff_channels) == 1
    if not waiting:
        return ForAgents()
    if one_team and not matters_with_staff(step) and step.matter in waiting:
        return ForStaff(current_matter(step), alarm_priority(text))
    last_post = next((entry for entry in reversed(step.journal) if isinstance(entry, SentMessage)), None)
    answers_agent = bool(current and last_post and last_post.matter == current.id)
    # These few words give nothing away, but a yes or no must still reach whoever asked.
    meaning, one_matter = None if has_files else gist(text), len(waiting) == 1 and not current
    if meaning in ("greeting", "thanks") or (meaning in ("yes", "no", "solved") and (one_matter or answers_agent)):
        return ForAgents() if answers_agent else ForStaff(waiting[0])
    if text.strip() and (verdict := await sort_message(step, runtime, waiting, current, text)):
        matter = waiting[verdict.matter - 1]
        if verdict.mixed and not one_team:
            return "mixed"
        if verdict.new_matter:
            return ForAgents((matter,) if verdict.mixed else ())
        others = tuple(other for other in waiting if verdict.mixed and other is not matter)
        return ForStaff(matter, "urgent" if verdict.urgent else alarm_priority(text), others)
    if answers_agent and (step.conversation.choices or step.conversation.last_asked == "question"):
        return ForAgents()
    return ForStaff(waiting[0], alarm_priority(text)) if one_matter and one_team else "ask"


def relay_message(step: Step, message: CustomerMessage, to: ForStaff) -> None:
    """Relay the message to staff. If the customer chose to keep trying with the agents, make its matter current."""
    relay_copies(step, to.also_about, message.text)
    matter = step.event_matter = to.matter
    step.write(message.model_copy(update={"matter": matter.id}))
    relay_to_staff(step, matter, message.text, message.files)
    raise_waiting_priority(step, matter, to.priority)
    if not matter.with_staff:
        step.switch_matter(matter)


def relay_copies(step: Step, matters: Iterable[Matter], text: str) -> None:
    """Show a message under the cards of matters that it is only partly about."""
    for matter in matters:
        step.event_matter = matter
        relay_to_staff(step, matter, text)
    step.event_matter = None


def ensure_matter_for_agents(step: Step) -> Matter:
    """Find or open the matter for a message that staff are not to see yet, and clear its choice of team."""
    matter = _unescalated_matter(step) or (
        open_unrelated_matter(step) if escalated_matters(step) else ensure_matter(step)
    )
    step.switch_matter(matter)
    matter.team_chosen = False
    return matter


def acknowledge(step: Step, matter: Matter) -> None:
    """Tell the customer that their message was passed on, unless they are in a live chat with staff."""
    from_staff = (entry for entry in step.journal if isinstance(entry, SentMessage) and entry.by == "staff")
    in_live_chat = any(entry.matter == matter.id and step.now - entry.at < _LIVE_CHAT for entry in from_staff)
    if len(matters_with_staff(step)) > 1 or not in_live_chat:
        step.post_to_customer(Card(text=step.wording("escalation.passed_on", ticket=matter.ticket)), routine=True)


async def hold(step: Step, message: CustomerMessage, why: Literal["ask", "mixed"]) -> None:
    """Keep the message from all staff, and ask the customer whom it is for. Each message gets its own question."""
    t, waiting, ref = step.wording, escalated_matters(step), new_id("K", 6)
    step.write(message.model_copy(update={"matter": UNSORTED}))
    if alarm_priority(message.text) == "urgent":
        await _alert_main_channel(step, "urgent", "urgent")  # An emergency cannot wait for a button.
    step.event_matter = waiting[0]
    buttons = (
        *(t.labelled(_label(step, matter), "sort", f"{ref}.{matter.id}") for matter in waiting[:_MAX_TICKETS]),
        *team_buttons(step, "sort", ref),
        t.labelled(t("sorting.other"), "sort", f"{ref}.{FIRST_AGENT}"),
    )
    card = Card(text=t(f"sorting.{why}"), quotes=quoted(step, [message]), buttons=buttons)
    step.conversation.held[message.message or ref] = step.post_to_customer(card, recorded=card.text, routine=True)
    step.set_timer("unsorted", "", step.now + UNANSWERED_FOR)
    step.set_timer("held", message.message or ref, step.now + timedelta(days=step.rules.timers.approval_days))


async def release(step: Step, message_key: str, footer: str) -> list[CustomerMessage]:
    """Close the question about a held message, and move the message out of the journal for the caller to refile."""
    if question := step.conversation.held.pop(message_key, None):
        step.edit(question.id, question.card.but(buttons=(), quotes=(), footer=footer))
    held = []
    for number, entry in enumerate(await step.whole_journal() if question else ()):
        if isinstance(entry, CustomerMessage) and (entry.matter, entry.message) == (UNSORTED, message_key):
            held.append(entry.model_copy(update={"matter": None}))
            step.rewrite(number, StaffNote(at=entry.at, matter=UNSORTED, text=""))
    return held


async def click_sort(step: Step, click: ButtonClicked, ref: str) -> None:
    """File a held message under the escalated matter that the button names, or start one with the agent it names."""
    questions, chosen = step.conversation.held.items(), ref.partition(".")[2]
    clicked = [(key, button) for key, asked in questions for button in asked.card.buttons if button.id == click.button]
    if not clicked:
        step.reply_ephemeral(click, step.wording("stale.moved_on"))
        return
    key, button = clicked[0]
    released = await release(step, key, f"→ {button.label}")
    for_agents = [await _file_held_message(step, message, chosen) for message in released]
    if step.conversation.held:
        step.post_to_customer(Card(text=step.wording("sorting.still_held")), routine=True)
    if any(for_agents):
        await step.run_agents()


async def _file_held_message(step: Step, message: CustomerMessage, chosen: str) -> bool:
    """File a held message where the customer chose. Return whether the agents are to answer it."""
    channel_of, priority = step.rules.channel_of, alarm_priority(message.text)
    if chosen == FIRST_AGENT:
        current = _unescalated_matter(step)
        matter = current if current and not _is_confidential(step, current) else open_unrelated_matter(step)
        step.switch_matter(matter)
        # "Something else" names no team, so only an emergency goes to the main one unasked.
        matter.team_chosen = priority == "urgent"
        step.write(message)
        return True
    if chosen in step.rules.agent_channels:
        team_matter = (one for one in escalated_matters(step) if channel_of(one.agent) == channel_of(chosen))
        matter = next(team_matter, None) or open_unrelated_matter(step, chosen)
    else:
        matter = await reopen_matter(step, chosen)
    if matter.escalation is None:
        # The matter is new, or staff have handed it back without having seen this message.
        step.write(message)
        matter.team_chosen = True
        await escalate(step, "asked", matter=matter, priority=priority)
        return False
    relay_message(step, message, ForStaff(matter, priority))
    if matter.with_staff:
        acknowledge(step, matter)
    return not matter.with_staff


async def on_unsorted(step: Step, _: str) -> None:
    """Tell staff that the customer wrote but has not chosen a recipient, and may be waiting for an answer."""
    for matter in step.matters if step.conversation.held else ():
        if matter.escalation:
            step.event_matter = matter
            step.post_to_staff(Card(text=step.staff_wording("staff.unsorted")), under=matter.escalation.card)
            mark_waiting_for_staff(step, matter, matter.escalation)


async def on_held_too_long(step: Step, message_key: str) -> None:
    """Give up on a held message that never got a recipient, and tell the customer which one."""
    if question := step.conversation.held.get(message_key):
        await release(step, message_key, "")
        step.post_to_customer(Card(text=step.wording("sorting.not_sent"), quotes=question.card.quotes))


async def click_team(step: Step, click: ButtonClicked, ref: str) -> None:
    if (matter := step.event_matter) and (referral := _referral_or_reply_stale(step, click, matter)):
        await send_to_team(step, matter, referral, ref.partition(".")[2])


async def send_to_team(step: Step, matter: Matter, referral: Referral, agent: str) -> None:
    """Escalate a referred matter to the team that the customer chose."""
    was_confidential = step.agent in step.rules.agent_channels
    withdraw_referral(step, matter)
    team_matter = await move_to_team(step, matter, agent, referral.since)
    team_matter.team_chosen = True
    # An agent wrote these from the whole matter, so they must not follow a part of it to another.
    reason, summary = (referral.reason, referral.summary) if team_matter is matter else ("", "")
    await escalate(step, referral.cause, matter=team_matter, reason=reason, summary=summary)
    if was_confidential and team_matter is not matter and team_matter.escalation:
        step.post_template("sorting.only_latest")
    _close_bare_alerts(step)


async def click_send_nothing(step: Step, click: ButtonClicked, _: str) -> None:
    """Cancel the referral, and hide the messages that it was about from all staff."""
    if (matter := step.event_matter) and (referral := _referral_or_reply_stale(step, click, matter)):
        withdraw_referral(step, matter)
        await refile(step, matter, referral.since, UNSORTED)
        if not referral.since:
            matter.subject = matter.question = ""
        step.post_template("sorting.not_sent")
        open_unrelated_matter(step)
        _close_bare_alerts(step)


def _referral_or_reply_stale(step: Step, click: ButtonClicked, matter: Matter) -> Referral | None:
    """Return the matter's open referral. If it has none, tell the customer that the button is stale."""
    if matter.referral and not matter.ending:
        return matter.referral
    step.reply_ephemeral(click, step.wording("stale.moved_on"))
    return None


async def on_unreferred(step: Step, _: str) -> None:
    """Tell the main channel that a customer who has not chosen a team is waiting, without quoting them."""
    if (matter := step.event_matter) and matter.referral and not matter.ending:
        await _alert_main_channel(step, matter.referral.cause, matter.priority)


async def _alert_main_channel(step: Step, cause: Cause, priority: Priority) -> None:
    """Tell the main channel that words are being held, without quoting them. If it has no ticket, open one."""
    notice = step.staff_wording("staff.unsorted")
    matter = next((matter for matter in escalated_matters(step) if matter.agent not in step.rules.agent_channels), None)
    if matter and matter.escalation:
        step.event_matter = matter
        step.post_to_staff(Card(text=notice), under=matter.escalation.card)
        raise_waiting_priority(step, matter, priority)
    else:
        await escalate_summary_only(step, cause, priority, notice)
        step.post_to_customer(Card(text=step.wording("sorting.alerted")), routine=True)


def _is_bare_alert(step: Step, matter: Matter) -> bool:
    """Return whether the matter only tells staff that words are being held, and nobody has written in it."""
    escalation = matter.escalation
    if escalation is None or escalation.summary != step.staff_wording("staff.unsorted"):
        return False
    return not (escalation.owner or matter.staff_replied_at or typed_in(step, matter))


def _close_bare_alerts(step: Step) -> None:
    """Close those alerts once nothing is held any more. One about an emergency is left to staff."""
    if step.conversation.held or any(matter.referral and not matter.ending for matter in step.matters):
        return
    for matter in step.matters:
        if _is_bare_alert(step, matter) and matter.priority != "urgent":
            end_escalation(step, matter, why := step.staff_wording("staff.sorted"))
            end_ticket(step, matter, "closed", why)
            matter.ending, matter.ended_at = "silent", step.now


def _unescalated_matter(step: Step) -> Matter | None:
    """Return the matter that only the agents have: the current one, or one begun beside it while it waits for staff."""
    if (matter := step.matter) is None or not matter.escalation:
        return matter
    later = takewhile(lambda other: other is not matter, reversed(step.matters))
    return next((other for other in later if not (other.escalation or other.ending)), None)


def _is_confidential(step: Step, matter: Matter) -> bool:
    return (step.conversation.agent if matter is step.matter else matter.agent) in step.rules.agent_channels


def _label(step: Step, matter: Matter) -> str:
    subject = one_line(matter.subject or (matter.escalation.summary if matter.escalation else ""), 40)
    if team := team_titles(step).get(matter.agent):
        subject = f"{team}: {subject}"
    return clip(step.wording("sorting.ticket", ticket=matter.ticket, subject=subject), 70)
