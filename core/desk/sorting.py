"""A message that arrives while staff have one of the customer's matters. They see it only if it is about theirs."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from helpkin.core.agents.classifying import sort_message
from helpkin.core.agents.turn import AgentRuntime
from helpkin.core.matters.escalation import (
    escalate,
    escalate_without_words,
    owe_answer,
    raise_waiting_priority,
    relay_to_staff,
)
from helpkin.core.matters.matters import (
    alarm_priority,
    current_matter,
    ensure_matter,
    escalated,
    open_another,
    revive_matter,
    with_staff,
)
from helpkin.core.matters.teams import (
    UNANSWERED_FOR,
    move_to_team,
    refile,
    team_buttons,
    team_titles,
    withdraw_referral,
)
from helpkin.core.state.base import new_id
from helpkin.core.state.cards import Card
from helpkin.core.state.conversation import FIRST_AGENT
from helpkin.core.state.events import ButtonClicked
from helpkin.core.state.journal import UNSORTED, CustomerMessage, SentMessage, StaffNote
from helpkin.core.state.matter import Cause, Matter, Priority, Referral
from helpkin.core.step.step import Step
from helpkin.core.step.views import clip, first_line
from helpkin.core.text.phrases import gist

# Staff who wrote this lately are in a live chat, where the desk would only be in the way.
_LIVE_CHAT = timedelta(minutes=15)
_MOST_TICKETS = 8


@dataclass(frozen=True)
class ForStaff:
    matter: Matter
    priority: Priority | None = None
    also_about: tuple[Matter, ...] = ()
    """Other matters of the same team that it may say something of."""


@dataclass(frozen=True)
class ForAgents:
    also_about: tuple[Matter, ...] = ()
    """Matters with staff that it says something of too."""


Destination = ForStaff | ForAgents | Literal["ask", "mixed"]


async def destination_of(step: Step, runtime: AgentRuntime, text: str, *, has_files: bool = False) -> Destination:
    """Decide who reads the message. Only the customer can tell with `ask`, and with `mixed`, which is for two teams."""
    waiting, talking, one_team = escalated(step), _only_with_agents(step), len(step.rules.staff_channels) == 1
    if not waiting:
        return ForAgents()
    if one_team and not with_staff(step) and step.matter in waiting:
        return ForStaff(current_matter(step), alarm_priority(text))
    last_post = next((entry for entry in reversed(step.journal) if isinstance(entry, SentMessage)), None)
    answers_agent = bool(talking and last_post and last_post.matter == talking.id)
    # These few words give nothing away, but a yes or no must still reach whoever asked.
    meaning, one_matter = None if has_files else gist(text), len(waiting) == 1 and not talking
    if meaning in ("greeting", "thanks") or (meaning in ("yes", "no", "solved") and (one_matter or answers_agent)):
        return ForAgents() if answers_agent else ForStaff(waiting[0])
    if text.strip() and (verdict := await sort_message(step, runtime, waiting, text)):
        matter = waiting[verdict.matter - 1]
        if verdict.mixed and not one_team:
            return "mixed"
        if verdict.new_matter:
            return ForAgents((matter,) if verdict.mixed else ())
        others = tuple(other for other in waiting if verdict.mixed and other is not matter)
        return ForStaff(matter, "urgent" if verdict.urgent else alarm_priority(text), others)
    if answers_agent and (step.conversation.choices or step.conversation.last_asked == "question"):
        return ForAgents()
    # What is written in public is kept from nobody.
    is_plain = one_matter and (one_team or not step.conversation.private)
    return ForStaff(waiting[0], alarm_priority(text)) if is_plain else "ask"


def pass_on(step: Step, heard: CustomerMessage, to: ForStaff) -> None:
    """If the customer chose to keep trying with the agents, it also becomes the matter being talked about."""
    pass_on_too(step, to.also_about, heard.text)
    matter = step.about = to.matter
    step.write(heard.model_copy(update={"matter": matter.id}))
    relay_to_staff(step, matter, heard.text, heard.files)
    raise_waiting_priority(step, matter, to.priority)
    if not matter.with_staff:
        step.turn_to(matter)


def pass_on_too(step: Step, matters: Iterable[Matter], text: str) -> None:
    """Show a message under the cards of matters that it is only partly about."""
    for matter in matters:
        step.about = matter
        relay_to_staff(step, matter, text)
    step.about = None


def matter_for_agents(step: Step) -> Matter:
    """Return the matter for words that staff are not to see yet. No team has been picked for them."""
    matter = _only_with_agents(step) or (open_another(step) if escalated(step) else ensure_matter(step))
    matter.team_chosen = False
    return matter


def acknowledge(step: Step, matter: Matter) -> None:
    from_staff = (entry for entry in step.journal if isinstance(entry, SentMessage) and entry.by == "staff")
    in_live_chat = any(entry.matter == matter.id and step.now - entry.at < _LIVE_CHAT for entry in from_staff)
    if len(with_staff(step)) > 1 or not in_live_chat:
        step.tell(Card(text=step.wording("escalation.passed_on", ticket=matter.ticket)), routine=True)


async def hold(step: Step, heard: CustomerMessage, why: Literal["ask", "mixed"]) -> None:
    """Keep the message from all staff, and ask the customer whom it is for. Each message gets its own question."""
    t, waiting, ref = step.wording, escalated(step), new_id("K", 6)
    step.write(heard.model_copy(update={"matter": UNSORTED}))
    if alarm_priority(heard.text) == "urgent":
        await _alert_main_channel(step)
    step.about = waiting[0]
    buttons = (
        *(t.labelled(_label(step, matter), "sort", f"{ref}.{matter.id}") for matter in waiting[:_MOST_TICKETS]),
        *team_buttons(step, "sort", ref),
        t.labelled(t("sorting.other"), "sort", f"{ref}.{FIRST_AGENT}"),
    )
    quotes = ((step.conversation.person.name, first_line(heard.text, 80)),) if heard.text else ()
    card = Card(text=t(f"sorting.{why}"), quotes=quotes, buttons=buttons)
    step.conversation.held[heard.message or ref] = step.tell(card, recorded=card.text, routine=True)
    step.set_timer("unsorted", "", step.now + UNANSWERED_FOR)


async def release(step: Step, message: str, footer: str) -> list[CustomerMessage]:
    """End the question about a held message. It is taken out of the journal, to be written where it belongs."""
    if question := step.conversation.held.pop(message, None):
        step.edit(question.id, question.card.but(buttons=(), quotes=(), footer=footer))
    held = []
    for number, entry in enumerate(await step.whole_journal() if question else ()):
        if isinstance(entry, CustomerMessage) and (entry.matter, entry.message) == (UNSORTED, message):
            held.append(entry.model_copy(update={"matter": None}))
            step.rewrite(number, StaffNote(at=entry.at, matter=UNSORTED, text=""))
    return held


async def click_sort(step: Step, click: ButtonClicked, ref: str) -> None:
    """The button names a matter that was with staff, or the agent with whom another is to start."""
    questions, chosen = step.conversation.held.items(), ref.partition(".")[2]
    clicked = [(key, button) for key, asked in questions for button in asked.card.buttons if button.id == click.button]
    if not clicked:
        step.reply_ephemeral(click, step.wording("stale.moved_on"))
        return
    key, button = clicked[0]
    released = await release(step, key, f"→ {button.label}")
    for_agents = [await _send_to(step, heard, chosen) for heard in released]
    if step.conversation.held:
        step.tell(Card(text=step.wording("sorting.still_held")), routine=True)
    if any(for_agents):
        await step.run_agents()


async def _send_to(step: Step, heard: CustomerMessage, chosen: str) -> bool:
    """File a held message where the customer chose. Return whether the agents are to answer it."""
    channel_of, priority = step.rules.channel_of, alarm_priority(heard.text)
    if chosen == FIRST_AGENT:
        talking = _only_with_agents(step)
        matter = talking if talking and step.conversation.agent not in step.rules.agent_channels else open_another(step)
        matter.team_chosen = True
        step.write(heard)
        return True
    if chosen in step.rules.agent_channels:
        theirs = (one for one in escalated(step) if channel_of(one.agent) == channel_of(chosen))
        matter = next(theirs, None) or open_another(step, chosen)
    else:
        matter = await revive_matter(step, chosen)
    if matter.escalation is None:
        # It is new, or staff have let go of it since without having seen this.
        step.write(heard)
        matter.team_chosen = True
        await escalate(step, "asked", matter=matter, priority=priority)
        return False
    pass_on(step, heard, ForStaff(matter, priority))
    if matter.with_staff:
        acknowledge(step, matter)
    return not matter.with_staff


async def on_unsorted(step: Step, _: str) -> None:
    """They have not pressed a button, and may think that staff have their answer."""
    for matter in step.matters if step.conversation.held else ():
        if matter.escalation:
            step.about = matter
            step.tell_staff(Card(text=step.staff_wording("staff.unsorted")), under=matter.escalation.card)
            owe_answer(step, matter, matter.escalation)


async def click_team(step: Step, click: ButtonClicked, ref: str) -> None:
    if (matter := step.about) and (referral := _open_referral(step, click, matter)):
        await send_to_team(step, matter, referral, ref.partition(".")[2])


async def send_to_team(step: Step, matter: Matter, referral: Referral, agent: str) -> None:
    was_confidential = step.agent in step.rules.agent_channels
    withdraw_referral(step, matter)
    theirs = await move_to_team(step, matter, agent, referral.since)
    theirs.team_chosen = True
    # An agent wrote these from all of the matter.
    reason, summary = (referral.reason, referral.summary) if theirs is matter else ("", "")
    await escalate(step, referral.cause, matter=theirs, reason=reason, summary=summary)
    if was_confidential and theirs is not matter and theirs.escalation:
        step.say("sorting.only_latest")


async def click_send_nothing(step: Step, click: ButtonClicked, _: str) -> None:
    if (matter := step.about) and (referral := _open_referral(step, click, matter)):
        withdraw_referral(step, matter)
        await refile(step, matter, referral.since, UNSORTED)
        if not referral.since:
            matter.subject = matter.question = ""
        step.say("sorting.not_sent")
        open_another(step)


def _open_referral(step: Step, click: ButtonClicked, matter: Matter) -> Referral | None:
    if matter.referral and not matter.ending:
        return matter.referral
    step.reply_ephemeral(click, step.wording("stale.moved_on"))
    return None


async def on_unreferred(step: Step, _: str) -> None:
    """They have not said which team they want. The main one hears that they wait, and none of their words."""
    if (matter := step.about) and matter.referral and not (matter.ending or with_staff(step)):
        await _alert_without_words(step, matter.referral.cause, matter.priority)


async def _alert_main_channel(step: Step) -> None:
    """An emergency cannot wait for a button. Its priority says nothing of what was written."""
    matter = next((matter for matter in escalated(step) if matter.agent not in step.rules.agent_channels), None)
    if matter and matter.escalation:
        step.about = matter
        step.tell_staff(Card(text=step.staff_wording("staff.unsorted")), under=matter.escalation.card)
        raise_waiting_priority(step, matter, "urgent")
    else:
        await _alert_without_words(step, "urgent", "urgent")


async def _alert_without_words(step: Step, cause: Cause, priority: Priority) -> None:
    await escalate_without_words(step, cause, priority, step.staff_wording("staff.unsorted"))
    step.tell(Card(text=step.wording("sorting.alerted")), routine=True)


def _only_with_agents(step: Step) -> Matter | None:
    """The matter being talked about, unless it has a card with staff."""
    matter = step.matter
    return matter if matter and not matter.escalation else None


def _label(step: Step, matter: Matter) -> str:
    subject = first_line(matter.subject or (matter.escalation.summary if matter.escalation else ""), 40)
    if team := team_titles(step).get(matter.agent):
        subject = f"{team}: {subject}"
    return clip(step.wording("sorting.ticket", ticket=matter.ticket, subject=subject), 70)
