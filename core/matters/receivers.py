"""What outside systems are told of escalations and tickets."""

from collections.abc import Sequence

from pydantic import JsonValue

from helpkin.core.state.effects import CallReceiver
from helpkin.core.state.events import ReceiverName
from helpkin.core.state.journal import Entry
from helpkin.core.state.matter import Escalation, Matter, Ticket
from helpkin.core.step.step import Step
from helpkin.core.step.views import transcript

WEBHOOK: ReceiverName = "webhook"
MIRROR: ReceiverName = "tickets"


def announce_escalation(step: Step, matter: Matter, escalation: Escalation, journal: Sequence[Entry]) -> None:
    if WEBHOOK not in step.services.receivers:
        return
    conversation = step.conversation
    lines = transcript(journal, conversation.person.name)
    payload: dict[str, JsonValue] = {
        "subject": f"AI Escalation: {escalation.reason or step.staff_wording(f'cause.{escalation.cause}')}",
        "priority": matter.priority,
        "description": "\n\n".join(f"{name}: {text}" for name, text in lines),
        "customer_id": conversation.customer.id if conversation.customer else None,
        "tags": ["ai-escalated"],
        "custom_fields": {
            "ticket": matter.ticket,
            "conversation": conversation.id,
            "person": conversation.person.key,
            "agent": escalation.agent,
            "intent": matter.intent,
            "summary": escalation.summary,
            "handoffs": list(matter.handoffs),
        },
    }
    step.send(CallReceiver(receiver=WEBHOOK, ref=matter.id, payload=payload))


def mirror_tickets(step: Step) -> None:
    if MIRROR not in step.services.receivers:
        return
    for ticket in step.changed(Ticket):
        payload = {
            "ticket": ticket.model_dump(mode="json"),
            "mirror": ticket.mirror,
            "notes_sent": ticket.notes_mirrored,
        }
        step.send(CallReceiver(receiver=MIRROR, ref=ticket.id, payload=payload))
        ticket.notes_mirrored = len(ticket.notes)
