"""The six tools of the `tickets` server."""

import re
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import Field

from helpkin.adapters.mcp.serving.desk_client import DeskClient
from helpkin.adapters.mcp.serving.tools import Arguments, Fields, Id, RefusalError, ServedTool, Text
from helpkin.core.state.events import ClientRequest
from helpkin.core.state.matter import Priority, Ticket, higher
from helpkin.core.state.people import Customer, Person
from helpkin.core.text.spelling import suggest

_EVER = datetime(1970, 1, 1, tzinfo=UTC)
_CHAT_ID = re.compile(r"(slack|discord):(\w+)")
_MIRROR_TAG = re.compile(r"\[(T-\w+)\]")


class OneTicket(Arguments):
    ticket_id: Id


class OneCustomer(Arguments):
    customer_id: Annotated[Id, Field(description="Or, for someone not verified, a chat id such as slack:U012AB.")]


class Create(OneCustomer):
    category: Annotated[Id, Field(description="One of the desk's intents, such as general-inquiry.")]
    subject: Text
    description: Text
    priority: Priority | None = None
    order_id: Id | None = None


class Update(OneTicket):
    status: Literal["open", "in-progress", "waiting-on-customer", "resolved", "closed"] | None = None
    add_note: Text | None = None


class Escalate(OneTicket):
    reason: Text


class Resolve(OneTicket):
    resolution: Annotated[Text, Field(description="One line.")]


class Tickets:
    def __init__(
        self, asker: DeskClient, talked_about_in: Callable[[str], Awaitable[str | None]], *, has_records: bool
    ) -> None:
        """`talked_about_in` finds the conversation that is handling a ticket. Without records, ids go unchecked."""
        self._asker, self._services = asker, asker.services
        self._talked_about_in, self._has_records = talked_about_in, has_records
        self.tools = (
            ServedTool(self.create_ticket, Create),
            ServedTool(self.get_ticket, OneTicket, reads=True),
            ServedTool(self.list_tickets, OneCustomer, reads=True),
            ServedTool(self.update_ticket, Update),
            ServedTool(self.escalate_ticket, Escalate),
            ServedTool(self.resolve_ticket, Resolve),
        )

    async def create_ticket(self, arguments: Create) -> Fields:
        """Open a ticket. If the customer has an open or recently ended one on this category and order, it is reused."""
        intent, intents = arguments.category.lower(), self._services.intents
        if intent not in intents:
            raise RefusalError(f"`category` must be one of this desk's intents. {suggest(intent, intents)}")
        if (tag := _MIRROR_TAG.match(arguments.subject)) and await self._services.store.get(Ticket, tag[1]):
            raise RefusalError(f"{tag[1]} is this desk's own ticket, and a desk cannot copy tickets to itself.")
        who, reference, priority = (
            await self._requester(arguments.customer_id),
            arguments.order_id,
            arguments.priority or "medium",
        )
        if self._has_records and reference and isinstance(who, Customer):
            # Use the record's canonical id, so that its ticket is found again.
            if (found := await self._services.kind.find_record(who, reference)) is None:
                raise RefusalError(f"{who.id} has no order {reference}.")
            reference, priority = found[0], higher(priority, found[1])
        request = ClientRequest(
            what="create",
            intent=intent,
            subject=arguments.subject,
            text=arguments.description,
            priority=priority,
            reference=reference,
        )
        return await self._ticket_fields(await self._asker.submit_new(who, request))

    async def get_ticket(self, arguments: OneTicket) -> Fields:
        """One ticket, with its notes."""
        return await self._ticket_fields(arguments.ticket_id)

    async def list_tickets(self, arguments: OneCustomer) -> Fields:
        """A customer's tickets, newest first, with those that began in chat."""
        who = await self._requester(arguments.customer_id)
        person, customer = ("", who.id) if isinstance(who, Customer) else (who.key, None)
        tickets = await self._services.store.tickets_of(person, customer, _EVER)
        return {"tickets": [_ticket(ticket) for ticket in tickets]}

    async def update_ticket(self, arguments: Update) -> Fields:
        """Add a note for staff, change the status, or both. To escalate, use escalate_ticket."""
        if not (arguments.status or arguments.add_note):
            raise RefusalError("Give `status` or `add_note`.")
        return await self._change(
            arguments, ClientRequest(what="update", status=arguments.status, text=arguments.add_note or "")
        )

    async def escalate_ticket(self, arguments: Escalate) -> Fields:
        """Give the ticket to staff, who get a card in chat. From then on only they can resolve it."""
        return await self._change(arguments, ClientRequest(what="escalate", text=arguments.reason))

    async def resolve_ticket(self, arguments: Resolve) -> Fields:
        """Resolve a ticket, unless it is escalated or its refund is still open."""
        return await self._change(
            arguments, ClientRequest(what="resolve", status="resolved", text=arguments.resolution)
        )

    async def _change(self, arguments: OneTicket, request: ClientRequest) -> Fields:
        ticket = await self._stored(arguments.ticket_id)
        conversation = await self._talked_about_in(ticket.id) or ticket.conversation
        request = request.model_copy(update={"ticket": ticket.id})
        return await self._ticket_fields(await self._asker.submit(conversation, request))

    async def _ticket_fields(self, ticket_id: str) -> Fields:
        return {"ticket": _ticket(await self._stored(ticket_id))}

    async def _stored(self, ticket_id: str) -> Ticket:
        if ticket := await self._services.store.get(Ticket, ticket_id.upper()):
            return ticket
        raise RefusalError(f"There is no ticket {ticket_id}.")

    async def _requester(self, customer_id: str) -> Customer | Person:
        if chat := _CHAT_ID.fullmatch(customer_id):
            return Person(platform=chat[1], id=chat[2], name=customer_id)
        if self._services.kind.trusts_workspace and "@" in customer_id:
            return Customer(id=customer_id.casefold(), name=customer_id, email=customer_id)
        if not self._has_records:
            return Customer(id=customer_id, name=customer_id, email="")
        if customer := await self._services.customers.customer(customer_id):
            return customer
        raise RefusalError(f"There is no customer {customer_id}.")


def _ticket(ticket: Ticket) -> Fields:
    return {
        "ticket_id": ticket.id,
        "customer_id": ticket.customer_id or ticket.person,
        "category": ticket.intent,
        "subject": ticket.subject,
        "priority": ticket.priority,
        "status": ticket.status,
        "order_id": ticket.reference,
        "notes": [note.model_dump(mode="json") for note in ticket.notes],
        "resolution": ticket.resolution or None,
    }
