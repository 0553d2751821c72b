"""A matter has at most one ticket, which may outlive it."""

from datetime import timedelta

from helpkin.core.matters.matters import has_outstanding_action, raise_priority, waits_on_us
from helpkin.core.state.base import new_id
from helpkin.core.state.changes import Reservation
from helpkin.core.state.journal import CustomerMessage
from helpkin.core.state.matter import GENERAL_INQUIRY, Matter, Note, Ticket, TicketStatus, higher
from helpkin.core.step.step import Step
from helpkin.core.step.views import entries_of_matter, one_line


async def ticket_if_needed(step: Step, matter: Matter) -> None:
    intent = step.services.intents.get(matter.intent or "")
    if intent and intent.ticket and not matter.ending and await reserve_ticket(step, matter):
        await ensure_ticket(step, matter)


async def reserve_ticket(step: Step, matter: Matter) -> bool:
    """Count the matter against its person's hourly tickets, unless it has one. Return whether there was room."""
    most, since = step.rules.limits.tickets_an_hour, step.now - timedelta(hours=1)
    reservation = Reservation(f"tickets:{matter.person.key}", f"{matter.id}:ticket", most=most, since=since)
    return matter.ticket is not None or await step.try_reserve(reservation)


async def ensure_ticket(step: Step, matter: Matter) -> Ticket:
    customer = step.conversation.customer
    if customer:
        raise_priority(matter, step.services.kind.priority_of(customer))
    if ticket := step.ticket_of(matter):
        return ticket
    ticket = await _ticket_for_same_problem(step, matter) or _new_ticket(step, matter)
    matter.ticket = ticket.id
    if ticket.ended_at:
        ticket.status, ticket.ended_at, ticket.resolution = "open", None, ""
        add_note(step, matter, step.staff_wording("note.reopened"))
    return ticket


def add_note(step: Step, matter: Matter, text: str, by: str = "helpkin") -> None:
    step.note(text if by == "helpkin" else f"{by}: {text}")
    if ticket := step.ticket_of(matter):
        ticket.notes.append(Note(at=step.now, by=by, text=text))


def end_ticket(step: Step, matter: Matter, status: TicketStatus, resolution: str) -> bool:
    """End the matter's ticket, and return whether it ended.

    A shared ticket stays open while another matter waits on us, and is not closed for this one's silence.
    """
    ticket = step.ticket_of(matter)
    if ticket is None or ticket.escalated_by or ticket.ended_at:
        return False
    if any(waits or status == "closed" for other, waits in ticket.live.items() if other != matter.id):
        return False
    ticket.status, ticket.resolution, ticket.ended_at = status, resolution, step.now
    return True


def update_ticket(step: Step, matter: Matter) -> None:
    """Bring the ticket into line with its matter."""
    ticket = step.ticket_of(matter)
    if ticket is None:
        return
    escalation, customer = matter.escalation, step.conversation.customer
    ticket.escalated_by = sorted({*ticket.escalated_by} - {matter.id} | ({matter.id} if escalation else set()))
    others = {other: waits for other, waits in ticket.live.items() if other != matter.id}
    ticket.live = others if matter.ending else ticket.live | {matter.id: waits_on_us(step, matter)}
    ticket.priority = higher(ticket.priority, matter.priority)
    ticket.reference = ticket.reference or matter.reference
    ticket.customer_id = ticket.customer_id or (customer.id if customer else None)
    if escalation:
        ticket.assignee = escalation.owner.name if escalation.owner else None
    if matter.ending or (ticket.ended_at and not escalation and not has_outstanding_action(step, matter)):
        return
    ticket.status, ticket.ended_at = _status(step, matter, ticket), None


def _status(step: Step, matter: Matter, ticket: Ticket) -> TicketStatus:
    if matter.escalation and matter.escalation.waits_for_customer:
        return "waiting-on-customer"
    if ticket.escalated_by:
        return "escalated"
    if matter.replied_at is None:
        return "open"
    return "in-progress" if any(ticket.live.values()) or step.conversation.turn_postponed else "waiting-on-customer"


async def _ticket_for_same_problem(step: Step, matter: Matter) -> Ticket | None:
    """Return the customer's recent ticket for the same intent, record and team, preferring an open one."""
    # Two general questions have nothing in common but their intent.
    if matter.intent is None or ((matter.unrelated or matter.intent == GENERAL_INQUIRY.name) and not matter.reference):
        return None
    conversation = step.conversation
    recently = step.now - timedelta(days=step.rules.timers.reopen_days)
    customer_id = conversation.customer.id if conversation.customer else None
    tickets = await step.store.tickets_of(conversation.person.key, customer_id, recently)
    problem = matter.intent, matter.reference, step.rules.agent_channels.get(step.agent)
    same = [ticket for ticket in tickets if (ticket.intent, ticket.reference, ticket.channel) == problem]
    return step.track(min(same, key=lambda ticket: bool(ticket.ended_at))) if same else None


def _new_ticket(step: Step, matter: Matter) -> Ticket:
    opening = next(
        (entry.text for entry in entries_of_matter(matter.id, step.journal) if isinstance(entry, CustomerMessage)), ""
    )
    ticket = Ticket(
        id=new_id("T", 6),
        conversation=matter.conversation,
        person=matter.person.key,
        intent=matter.intent or GENERAL_INQUIRY.name,
        subject=one_line(matter.subject or opening),
        priority=matter.priority,
        channel=step.rules.agent_channels.get(step.agent),
        opened_at=step.now,
    )
    return step.track(ticket)
