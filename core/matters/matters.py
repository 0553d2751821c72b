"""Opening and classifying a matter, and whom it waits for."""

from helpkin.core.state.base import new_id
from helpkin.core.state.conversation import FIRST_AGENT
from helpkin.core.state.journal import CustomerMessage, SentMessage
from helpkin.core.state.matter import Matter, Priority, Ticket, higher
from helpkin.core.step.step import Step
from helpkin.core.step.views import first_line
from helpkin.core.text.phrases import alarming


def open_matter(step: Step, agent: str = FIRST_AGENT) -> Matter:
    conversation = step.conversation
    if all(matter.ending for matter in step.matters):
        step.start_window()
    matter = Matter(
        id=new_id("M"), conversation=conversation.id, person=conversation.person, opened_at=step.now, agent=agent
    )
    step.matters.append(step.track(matter))
    step.turn_to(matter)
    return matter


def open_another(step: Step, agent: str = FIRST_AGENT) -> Matter:
    """The customer has turned to something unrelated. The old matter stays open, and shares nothing with this one."""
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


async def revive_matter(step: Step, matter_id: str) -> Matter:
    """Something has come up on a matter that may have ended."""
    matter = await step.get(Matter, matter_id) or open_matter(step)
    if matter not in step.matters:
        step.matters.append(matter)
    matter.ending = matter.ended_at = None
    await step.get(Ticket, matter.ticket or "")
    if step.matter is None:
        step.turn_to(matter)
    step.about = matter
    return matter


def classify(step: Step, matter: Matter, intent: str, subject: str) -> None:
    """The first intent that needs a ticket sticks, since the ticket is filed under it."""
    if not (matter.ticket and matter.intent):
        matter.intent, matter.subject = intent, subject or first_line(matter.question)
    raise_priority(matter, step.services.intents[intent].priority)


def note_gap(step: Step, matter: Matter) -> None:
    """Search nearly always finds something, so a question that still needed a person counts too."""
    intent = step.services.intents.get(matter.intent or "")
    needs_article = not (matter.reference or (intent and (intent.account or intent.for_staff)))
    unanswered = not matter.sourced or matter.escalated_for in ("asked", "agent", "not_solved")
    matter.gap = matter.question if needs_article and unanswered else ""


def alarm_priority(text: str) -> Priority | None:
    alarm = alarming(text)
    return alarm and ("urgent" if alarm == "urgent" else "high")


def raise_priority(matter: Matter, priority: Priority) -> None:
    matter.priority = higher(matter.priority, priority)


def has_open_action(step: Step, matter: Matter) -> bool:
    return any(action.is_outstanding and action.matter == matter.id for action in step.actions)


def waits_on_us(step: Step, matter: Matter) -> bool:
    verification = step.conversation.verification
    return (
        bool(matter.escalation and not matter.escalation.waits_for_customer)
        or bool(verification and verification.stage == "picking")
        or bool(matter.incident)
        or bool(step.conversation.draft and step.conversation.matter == matter.id)
        or any(a.is_outstanding and a.matter == matter.id and a.state != "awaiting_customer" for a in step.actions)
    )


def escalated(step: Step) -> list[Matter]:
    """The matters that have a card with staff, the one that was last spoken of first."""
    last = {
        entry.matter: number
        for number, entry in enumerate(step.journal)
        if isinstance(entry, CustomerMessage | SentMessage)
    }
    return sorted((matter for matter in step.matters if matter.escalation), key=lambda matter: -last.get(matter.id, -1))


def with_staff(step: Step) -> list[Matter]:
    """Those of them on which the agents are silent."""
    return [matter for matter in escalated(step) if matter.with_staff]


def with_agents(step: Step) -> Matter | None:
    """The matter being talked about, unless staff have it."""
    matter = step.matter
    return matter if matter and not matter.with_staff else None
