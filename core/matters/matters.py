"""Opening and classifying a matter, and whom it waits for."""

from collections.abc import Iterable

from helpkin.core.state.base import new_id
from helpkin.core.state.conversation import FIRST_AGENT
from helpkin.core.state.journal import CustomerMessage, SentMessage
from helpkin.core.state.matter import Matter, Priority, Ticket, higher
from helpkin.core.step.step import Step
from helpkin.core.step.views import entries_of_matter, is_typed, one_line
from helpkin.core.text.phrases import detect_alarm


def open_matter(step: Step, agent: str = FIRST_AGENT) -> Matter:
    conversation = step.conversation
    if all(matter.ending for matter in step.matters):
        step.start_window()
    matter = Matter(
        id=new_id("M"), conversation=conversation.id, person=conversation.person, opened_at=step.now, agent=agent
    )
    step.matters.append(step.track(matter))
    step.switch_matter(matter)
    return matter


def open_unrelated_matter(step: Step, agent: str = FIRST_AGENT) -> Matter:
    """Open a matter for an unrelated problem. The old one stays open, and shares nothing with it."""
    matter = open_matter(step, agent)
    matter.unrelated, step.conversation.previous = True, ""
    return matter


def ensure_matter(step: Step) -> Matter:
    """Return the matter being talked about. If it has ended or there is none, open one with triage."""
    return step.matter or open_matter(step)


def current_matter(step: Step) -> Matter:
    """Return the matter being talked about, where there must be one, as during a turn."""
    assert step.matter is not None
    return step.matter


def find_matter(step: Step, matter_id: str) -> Matter | None:
    """Return the matter with this id, if it is among those that the step has loaded."""
    return next((matter for matter in step.matters if matter.id == matter_id), None)


def typed_in(step: Step, matter: Matter) -> list[CustomerMessage]:
    """Return what the customer typed in the matter, without their choices from menus."""
    return [entry for entry in entries_of_matter(matter.id, step.journal) if is_typed(entry)]


def quoted(step: Step, messages: Iterable[CustomerMessage]) -> tuple[tuple[str, str], ...]:
    """Return the start of each message, as a card's quotes that remind the customer which ones are meant."""
    return tuple((step.conversation.person.name, one_line(message.text, 80)) for message in messages if message.text)


def withdraw_solution(step: Step, matter: Matter) -> None:
    """Take the buttons off the matter's proposed solution."""
    step.remove_buttons(matter.solution)
    matter.solution = None


async def reopen_matter(step: Step, matter_id: str) -> Matter:
    """Load a matter, reopen it if it has ended, and make it the one that the event concerns."""
    matter = await step.get(Matter, matter_id) or open_matter(step)
    if matter not in step.matters:
        step.matters.append(matter)
    matter.ending = matter.ended_at = None
    await step.get(Ticket, matter.ticket or "")
    if step.matter is None:
        step.switch_matter(matter)
    step.event_matter = matter
    return matter


def classify(step: Step, matter: Matter, intent: str, subject: str) -> None:
    """Set the matter's intent and subject, unless a ticket is already filed under an intent."""
    if not (matter.ticket and matter.intent):
        matter.intent, matter.subject = intent, subject or one_line(matter.question)
    raise_priority(matter, step.services.intents[intent].priority)


def record_knowledge_gap(step: Step, matter: Matter) -> None:
    """Record the question as a gap in the articles if nothing was found, or if it still needed a person."""
    intent = step.services.intents.get(matter.intent or "")
    needs_article = not (matter.reference or (intent and (intent.account or intent.for_staff)))
    unanswered = not matter.sourced or matter.escalated_for in ("asked", "agent", "not_solved")
    matter.gap = matter.question if needs_article and unanswered else ""


def alarm_priority(text: str) -> Priority | None:
    """Return the priority that alarming words in the text call for, if it has any."""
    alarm = detect_alarm(text)
    return alarm and ("urgent" if alarm == "urgent" else "high")


def raise_priority(matter: Matter, priority: Priority) -> None:
    matter.priority = higher(matter.priority, priority)


def has_outstanding_action(step: Step, matter: Matter) -> bool:
    return any(action.is_outstanding and action.matter == matter.id for action in step.actions)


def waits_on_us(step: Step, matter: Matter) -> bool:
    """Return whether the next move is the desk's or the staff's, and not the customer's."""
    verification = step.conversation.verification
    return (
        bool(matter.escalation and not matter.escalation.waits_for_customer)
        or bool(verification and verification.stage == "picking")
        or bool(matter.incident)
        or bool(step.conversation.draft and step.conversation.matter == matter.id)
        or any(a.is_outstanding and a.matter == matter.id and a.state != "awaiting_customer" for a in step.actions)
    )


def escalated_matters(step: Step) -> list[Matter]:
    """Return the escalated matters, the one that was last spoken of first."""
    last = {
        entry.matter: number
        for number, entry in enumerate(step.journal)
        if isinstance(entry, CustomerMessage | SentMessage)
    }
    return sorted((matter for matter in step.matters if matter.escalation), key=lambda matter: -last.get(matter.id, -1))


def matters_with_staff(step: Step) -> list[Matter]:
    """Return the escalated matters on which the agents are silent."""
    return [matter for matter in escalated_matters(step) if matter.with_staff]


def matter_with_agents(step: Step) -> Matter | None:
    """Return the matter being talked about, unless staff have it."""
    matter = step.matter
    return matter if matter and not matter.with_staff else None
