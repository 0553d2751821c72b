"""Handle an MCP client's requests for actions and tickets. No customer is present to confirm them."""

from helpkin.core.actions.cards import action_text, refusal_text, status_line
from helpkin.core.actions.judging import customers_actions
from helpkin.core.actions.lifecycle import show_action
from helpkin.core.actions.proposing import Proposer, propose
from helpkin.core.matters.closing import end_matter, restart_silence_timer
from helpkin.core.matters.escalation import escalate, hand_to_staff
from helpkin.core.matters.matters import classify, open_matter
from helpkin.core.matters.tickets import add_note, end_ticket, ensure_ticket
from helpkin.core.ports.actions import ActionRequest, Blocked, Refuse
from helpkin.core.ports.errors import UnavailableError
from helpkin.core.state.action import Action
from helpkin.core.state.base import Entity, new_id
from helpkin.core.state.events import ClientRequest
from helpkin.core.state.matter import Matter, Ticket, TicketStatus, higher
from helpkin.core.step.step import Step
from helpkin.core.step.views import one_line

CLIENT = "mcp"
"""The author of an MCP client's notes, and the platform of a customer who is in no chat."""


class Response(Entity):
    """The result of a request, stored under its key for the process that waits for it. It holds no message text."""

    tag = "client_response"

    conversation: str
    about: str = ""
    """The id of the action or the ticket."""
    refusal: str = ""


async def on_client_request(step: Step, request: ClientRequest) -> None:
    match request.what:
        case "action":
            result: Action | Ticket | str = await _propose(step, request)
        case "create":
            result = await _create_ticket(step, request)
        case _:
            result = await _change_ticket(step, request)
    about, refusal = ("", result) if isinstance(result, str) else (result.id, "")
    step.track(Response(id=request.key, conversation=step.conversation.id, about=about, refusal=refusal))


async def _propose(step: Step, request: ClientRequest) -> Action | str:
    """Propose the requested action. Return it, or the reason for refusing."""
    t, customer = step.staff_wording, step.conversation.customer
    assert customer is not None
    matter = _unsaved_matter(step)
    classify(step, matter, request.intent or request.kind, one_line(request.text))
    step.matters.append(matter)
    step.switch_matter(matter)
    requested = ActionRequest(request.kind, request.reference or "", request.amount, request.text)
    try:
        action = await propose(step, customer, requested, Proposer("no_customer"))
    except UnavailableError:
        return t("action.unreadable")
    if isinstance(action, Refuse):
        return _blocked_text(step, action.by) if isinstance(action, Blocked) else refusal_text(step, t, action)
    if action.matter != matter.id:
        return action if _is_same_request(step, action, requested) else _blocked_text(step, action)
    step.track(matter)
    show_action(step, action)
    restart_silence_timer(step)
    return action


def _is_same_request(step: Step, action: Action, requested: ActionRequest) -> bool:
    """Return whether the open action is what was requested. One that the customer may still confirm never is."""
    if action.kind != requested.kind or action.state == "awaiting_customer":
        return False
    kind = step.services.kind_of(action)
    terms = kind.terms(requested, kind.record_of(action))
    return not isinstance(terms, Refuse) and terms.amount == (action.asked_amount or action.amount)


def _blocked_text(step: Step, action: Action) -> str:
    what = action_text(step, step.staff_wording, action, "what")
    return step.staff_wording("mcp.action_open", id=action.id, what=what, status=status_line(step, action))


async def _create_ticket(step: Step, request: ClientRequest) -> Ticket:
    customer, matter = step.conversation.customer, _unsaved_matter(step)
    matter.reference = request.reference
    classify(step, matter, request.intent, request.subject)
    # "Low" may lower the default, but nothing that a rule has raised.
    matter.priority = request.priority if matter.priority == "medium" else higher(matter.priority, request.priority)
    ticket = await ensure_ticket(step, matter)
    ticket.priority, ticket.reference = higher(ticket.priority, matter.priority), matter.reference
    ticket.customer_id = ticket.customer_id or (customer.id if customer else None)
    if not any(note.text == request.text for note in ticket.notes):
        add_note(step, matter, request.text, by=CLIENT)
    return ticket


async def _change_ticket(step: Step, request: ClientRequest) -> Ticket | str:
    """Update, escalate or resolve a ticket. Return it, or the reason for refusing."""
    ticket = await step.get(Ticket, request.ticket)
    if ticket is None:
        return step.staff_wording("stale.gone")
    live = next((matter for matter in step.matters if matter.ticket == ticket.id), None)
    if request.what == "escalate":
        await _escalate(step, ticket, live, step.staff_wording("mcp.reason", reason=request.text))
        return ticket
    status = None if request.status == ticket.status else request.status
    if status and (objection := await _status_refusal(step, ticket, status, live)):
        return objection
    matter = live or _unsaved_matter(step, ticket.id)
    if request.what == "update" and request.text:
        add_note(step, matter, request.text, by=CLIENT)
    if status:
        await _set_status(
            step, ticket, matter, status, one_line(request.text, 600) if request.what == "resolve" else ""
        )
    return ticket


async def _status_refusal(step: Step, ticket: Ticket, status: TicketStatus, live: Matter | None) -> str | None:
    """Return the reason why the ticket cannot take this status, if there is one."""
    if ticket.escalated_by:
        return step.staff_wording("mcp.escalated", ticket=ticket.id)
    if status not in ("resolved", "closed"):
        return step.staff_wording("mcp.follows", ticket=ticket.id, status=ticket.status) if live else None
    for action in await customers_actions(step, ticket.customer_id) if ticket.customer_id else step.actions:
        matter = await step.store.get(Matter, action.matter) if action.is_outstanding else None
        if matter and matter.ticket == ticket.id:
            return _blocked_text(step, action)
    return None


async def _set_status(step: Step, ticket: Ticket, matter: Matter, status: TicketStatus, resolution: str) -> None:
    add_note(step, matter, step.staff_wording("mcp.moved", status=status, resolution=resolution), by=CLIENT)
    resolution = resolution or ticket.resolution
    ticket.status, ticket.ended_at, ticket.resolution = status, None, ""
    if status in ("resolved", "closed"):
        end_ticket(step, matter, status, resolution)
        if matter in step.matters:
            await end_matter(step, matter, "resolved", resolution)


async def _escalate(step: Step, ticket: Ticket, matter: Matter | None, reason: str) -> None:
    if matter is None:
        talked_about, matter = step.matter, open_matter(step)
        step.switch_matter(talked_about or matter)
        matter.ticket, matter.intent, matter.subject = ticket.id, ticket.intent, ticket.subject
        matter.reference, matter.priority = ticket.reference, ticket.priority
    ticket.resolution = ""
    # Nothing else shows staff the description of a ticket that has no transcript.
    summary = "\n".join([ticket.subject, *(note.text for note in ticket.notes if note.by == CLIENT)])
    if step.conversation.home:
        await escalate(step, "agent", matter=matter, reason=reason, summary=summary)
    else:
        await hand_to_staff(step, matter, "agent", reason=reason, summary=summary)
    restart_silence_timer(step)


def _unsaved_matter(step: Step, ticket: str | None = None) -> Matter:
    """Return an untracked matter. A saved one would set its ticket's status, close it on silence and be reported."""
    conversation = step.conversation
    return Matter(
        id=new_id("M"), conversation=conversation.id, person=conversation.person, opened_at=step.now, ticket=ticket
    )
