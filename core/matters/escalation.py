"""Giving a matter to people, and getting it back."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from statistics import median

import structlog

from helpkin.core.matters.cards import escalation_card, mention, transcript_card
from helpkin.core.matters.hours import next_working_moment
from helpkin.core.matters.matters import (
    ensure_matter,
    matter_with_agents,
    open_unrelated_matter,
    raise_priority,
    withdraw_solution,
)
from helpkin.core.matters.receivers import announce_escalation
from helpkin.core.matters.teams import move_to_team, settle_team
from helpkin.core.matters.tickets import add_note, ensure_ticket, reserve_ticket, update_ticket
from helpkin.core.state.cards import Button, Card, Mention
from helpkin.core.state.conversation import DESK
from helpkin.core.state.effects import Upload
from helpkin.core.state.files import FileRef
from helpkin.core.state.journal import CustomerMessage, Entry, ModelReply, SentMessage
from helpkin.core.state.matter import Cause, Escalation, Matter, Priority, higher
from helpkin.core.step.step import Step
from helpkin.core.step.views import entries_of_matter, one_line
from helpkin.core.text.markup import to_plain_text

log = structlog.get_logger()
_ENOUGH_WAITS = 3


async def escalate(
    step: Step,
    cause: Cause,
    *,
    matter: Matter | None = None,
    priority: Priority | None = None,
    reason: str = "",
    summary: str = "",
) -> None:
    """Hand the matter to the right team, tell the customer what to expect, and stop the agents answering."""
    matter = step.event_matter = matter or ensure_matter(step)
    _set_priority(matter, priority)
    if (team := await settle_team(step, matter, cause, reason, summary)) is None:
        _silence_agents(step, matter)
        return
    if team.general_only:
        _silence_agents(step, matter)
        await escalate_summary_only(step, cause, matter.priority, team.general_request)
        return
    matter = step.event_matter = await move_to_team(step, matter, team.agent)
    if not await reserve_ticket(step, matter):
        _silence_agents(step, matter)
        step.post_template("refused.too_many")
        return
    escalation = await hand_to_staff(step, matter, cause, priority=priority, reason=reason, summary=summary)
    t = step.wording
    if escalation.owner:
        step.post_template("escalation.with_owner", name=escalation.owner.name, ticket=matter.ticket)
        return
    text = f"{t('escalation.told', ticket=matter.ticket)} {await _expected_wait(step)}"
    step.remove_buttons(escalation.notice)
    buttons = () if (await step.desk_state()).paused else (t.button("keep_trying", matter.id),)
    escalation.notice = step.post_to_customer(step.with_greeting(Card(text=text, buttons=buttons)))
    if team.general_request:
        await escalate_summary_only(step, cause, matter.priority, team.general_request)


async def escalate_summary_only(step: Step, cause: Cause, priority: Priority, summary: str) -> None:
    """Give the main channel a matter of its own that holds only this summary, and nothing that the customer wrote."""
    current = matter_with_agents(step)
    matter = open_unrelated_matter(step)
    matter.subject = one_line(summary)
    step.brief("summary", f"Staff were told: {summary}")
    if current:
        step.switch_matter(current)
    await escalate(step, cause, matter=matter, priority=priority, summary=summary)


async def hand_to_staff(
    step: Step, matter: Matter, cause: Cause, *, priority: Priority | None = None, reason: str = "", summary: str = ""
) -> Escalation:
    """Escalate without telling the customer. A matter that has a card already keeps it, and its place in the queue."""
    step.event_matter = matter
    _set_priority(matter, priority)
    await ensure_ticket(step, matter)
    _silence_agents(step, matter)
    withdraw_solution(step, matter)
    why = " ".join(filter(None, [step.staff_wording(f"cause.{cause}"), reason]))
    add_note(step, matter, step.staff_wording("note.escalated", why=why))
    log.info("escalated", conversation=step.conversation.id, cause=cause, priority=matter.priority)
    if escalation := matter.escalation:
        escalation.keep_trying = False
        parts = (("label.reason", why), ("label.summary", summary))
        quotes = tuple((step.staff_wording(label), text) for label, text in parts if text)
        alert_staff(step, matter, escalation, Card(mentions=_urgent_mentions(step, matter), quotes=quotes))
        return escalation
    return await _open_escalation(step, matter, cause, reason, summary)


def _set_priority(matter: Matter, priority: Priority | None) -> None:
    if priority:
        # "Low" may lower the default, but nothing that a rule has raised.
        matter.priority = priority if matter.priority == "medium" else higher(matter.priority, priority)


def _silence_agents(step: Step, matter: Matter) -> None:
    conversation = step.conversation
    if conversation.matter != matter.id:
        return
    conversation.turn_postponed = False
    withdraw_draft(step, step.staff_wording("draft.escalated"))
    if not (conversation.verification and conversation.verification.stage == "picking"):
        conversation.verification = None
        step.set_prompt(None)


def withdraw_draft(step: Step, footer: str) -> None:
    """Drop the reply that waits for staff, and put `footer` on its card in place of the buttons."""
    if draft := step.conversation.draft:
        step.edit(draft.staff_card.id, draft.staff_card.card.but(buttons=(), footer=footer), "staff")
        step.conversation.draft = None


async def _open_escalation(step: Step, matter: Matter, cause: Cause, reason: str, summary: str) -> Escalation:
    journal = entries_of_matter(matter.id, await step.whole_journal())
    messages = [entry for entry in journal if isinstance(entry, CustomerMessage)]
    escalation = matter.escalation = Escalation(
        cause=cause,
        reason=reason,
        summary=summary or matter.subject or one_line(messages[-1].text if messages else "", 600),
        tried=_what_was_tried(journal),
        agent=step.agent,
        card="",
        waiting_since=None,
    )
    matter.escalated_at, matter.escalated_for = matter.escalated_at or step.now, matter.escalated_for or cause
    mark_waiting_for_staff(step, matter, escalation)
    escalation.card = step.post_to_staff(
        escalation_card(step, matter, escalation).but(mentions=_urgent_mentions(step, matter))
    )
    if (transcript := transcript_card(step, journal)).quotes:
        step.post_to_staff(transcript, under=escalation.card)
    _show_files(step, escalation, [file for message in messages for file in message.files])
    announce_escalation(step, matter, escalation, journal)
    return escalation


def _urgent_mentions(step: Step, matter: Matter) -> tuple[Mention, ...]:
    return step.rules.members if matter.priority == "urgent" else ()


def _show_files(step: Step, escalation: Escalation, files: Sequence[FileRef]) -> None:
    for file in files[-step.rules.limits.files_a_message :]:
        step.send(Upload(side="staff", to=escalation.card, file=file.id))


def end_escalation(step: Step, matter: Matter, last_word: str, *buttons: Button) -> None:
    escalation, matter.escalation, matter.last_word = matter.escalation, None, last_word
    if escalation:
        step.remove_buttons(escalation.notice)
        step.edit(escalation.card, escalation_card(step, matter, escalation).but(buttons=buttons), "staff")
        update_ticket(step, matter)


def redraw_escalation(step: Step, matter: Matter) -> None:
    if escalation := matter.escalation:
        step.edit(escalation.card, escalation_card(step, matter, escalation), "staff")


def relay_to_staff(
    step: Step, matter: Matter, text: str, files: Sequence[FileRef] = (), *, edited: bool = False
) -> None:
    """Post what the customer wrote under the escalation's card, and mention its owner."""
    if escalation := matter.escalation:
        mentions = (mention(escalation.owner),) if escalation.owner else ()
        name = step.staff_wording("staff.edited", name=matter.person.name) if edited else matter.person.name
        step.post_to_staff(Card(mentions=mentions, quotes=((name, text),)), under=escalation.card)
        _show_files(step, escalation, files)
        was_waiting = escalation.waits_for_customer
        mark_waiting_for_staff(step, matter, escalation)
        if was_waiting:
            redraw_escalation(step, matter)


def raise_waiting_priority(step: Step, matter: Matter, priority: Priority | None) -> None:
    """Raise the priority of a matter that waits for staff, and tell them."""
    escalation = matter.escalation
    if escalation and priority and higher(matter.priority, priority) != matter.priority:
        raise_priority(matter, priority)
        text = step.staff_wording("staff.raised", priority=step.staff_wording(f"priority.{priority}"))
        add_note(step, matter, text)
        alert_staff(step, matter, escalation, Card(mentions=_urgent_mentions(step, matter), text=text))


def alert_staff(step: Step, matter: Matter, escalation: Escalation, card: Card) -> None:
    """Post under the escalation's card, and mark it as waiting for staff."""
    step.post_to_staff(card, under=escalation.card)
    mark_waiting_for_staff(step, matter, escalation)
    redraw_escalation(step, matter)


def mark_waiting_for_staff(step: Step, matter: Matter, escalation: Escalation) -> None:
    """Mark the escalation as waiting for staff, and set their reminder."""
    escalation.waits_for_customer = False
    escalation.waiting_since = escalation.waiting_since or step.now
    remind_staff(step, matter.id, matter.priority, escalation.waiting_since)


def remind_staff(step: Step, ref: str, priority: Priority, since: datetime) -> None:
    step.set_timer("remind", ref, since + timedelta(minutes=step.rules.staff.minutes_until_reminder(priority)), DESK)


async def _expected_wait(step: Step) -> str:
    """Say when to expect staff: when they are back at work, or the usual wait if enough is known."""
    back = next_working_moment(step.rules, step.now)
    if back > step.now:
        return step.wording("expect.away", back=back)
    waits = [replied - next_working_moment(step.rules, asked) for asked, replied in await step.store.recent_waits()]
    if len(waits) < _ENOUGH_WAITS:
        return step.wording("expect.unknown")
    return step.wording("expect.usual", wait=timedelta(seconds=max(60, median(wait.total_seconds() for wait in waits))))


def _what_was_tried(journal: Sequence[Entry]) -> str:
    tools = {
        result.call.tool: None
        for entry in journal
        if isinstance(entry, ModelReply)
        for result in entry.used
        if not result.call.tool.startswith(("transfer_to_", "escalate_", "start_new_matter"))
    }
    replies = [entry.text for entry in journal if isinstance(entry, SentMessage) and entry.by == "agent"]
    return "\n".join(filter(None, [*(one_line(to_plain_text(reply)) for reply in replies[-3:]), ", ".join(tools)]))
