"""A copy of each ticket on the `tickets` MCP server."""

from collections.abc import Mapping

from pydantic import JsonValue

from helpkin.adapters.mcp.results import RefusedError, Result, read, write
from helpkin.adapters.mcp.servers import Servers, check_server
from helpkin.core.ports.checks import Finding
from helpkin.core.ports.errors import UndeliverableError
from helpkin.core.state.base import Value
from helpkin.core.state.matter import Ticket

_TOOLS = ("create_ticket", "get_ticket", "list_tickets", "update_ticket", "escalate_ticket", "resolve_ticket")
_GENERAL = "general-inquiry"


class _Update(Value):
    ticket: Ticket
    mirror: str | None = None
    notes_sent: int = 0


class _Copy(Result):
    ticket_id: str
    subject: str | None = None
    status: str | None = None
    notes: object = None


class _One(Result):
    ticket: _Copy


class _Many(Result):
    tickets: list[_Copy]


class TicketMirror:
    """Copies tickets. The tools take no idempotency key, so subjects and notes carry a tag that a retry finds."""

    def __init__(self, servers: Servers) -> None:
        self._server = servers["tickets"]

    async def send(self, key: str, payload: Mapping[str, JsonValue]) -> Mapping[str, str]:
        update = _Update.model_validate(payload)
        ticket = update.ticket
        try:
            mirror, sent = update.mirror or await self._find(ticket), update.notes_sent
            if mirror is None:
                # Earlier updates may have failed, or come before there was a mirror.
                mirror, sent = await self._create(ticket), 0
            copy = (await read(self._server, "get_ticket", _One, ticket_id=mirror)).ticket
            await self._add_notes(ticket, copy, sent)
            if copy.status != ticket.status:
                await self._set_status(ticket, mirror)
        except RefusedError as error:
            raise UndeliverableError(str(error)) from None
        return {"id": mirror}

    async def check(self) -> list[Finding]:
        # The desk works without its mirror.
        return [(await check_server(self._server, _TOOLS)).model_copy(update={"fatal": False})]

    async def close(self) -> None:
        await self._server.close()

    async def _find(self, ticket: Ticket) -> str | None:
        # An earlier try may have filed it under the chat id, before the person was verified.
        for owner in filter(None, [ticket.customer_id, ticket.person]):
            try:
                copies = (await read(self._server, "list_tickets", _Many, customer_id=owner)).tickets
            except RefusedError:
                if owner == _owner(ticket):
                    raise
                continue
            for copy in copies:
                if (copy.subject or "").startswith(f"[{ticket.id}]"):
                    return copy.ticket_id
        return None

    async def _create(self, ticket: Ticket) -> str:
        """Create the copy. A server may accept only its own categories, so fall back to a general one if refused."""
        try:
            return await self._create_as(ticket, ticket.intent, ticket.subject or ticket.intent)
        except RefusedError:
            if ticket.intent == _GENERAL:
                raise
        return await self._create_as(ticket, _GENERAL, f"{ticket.intent}: {ticket.subject}")

    async def _create_as(self, ticket: Ticket, category: str, description: str) -> str:
        made = await write(
            self._server,
            "create_ticket",
            _One,
            customer_id=_owner(ticket),
            category=category,
            subject=f"[{ticket.id}] {ticket.subject}",
            description=description,
            priority=ticket.priority,
            order_id=ticket.reference,
        )
        return made.ticket.ticket_id

    async def _add_notes(self, ticket: Ticket, copy: _Copy, sent: int) -> None:
        held = str(copy.notes)
        for number, note in enumerate(ticket.notes[sent:], sent + 1):
            tag = f"[{ticket.id} note {number}]"
            if tag not in held:
                text = f"{tag} {note.by}: {note.text}"
                await write(self._server, "update_ticket", Result, ticket_id=copy.ticket_id, add_note=text)

    async def _set_status(self, ticket: Ticket, mirror: str) -> None:
        if ticket.status == "escalated":
            reason = ticket.notes[-1].text if ticket.notes else ticket.subject
            await write(self._server, "escalate_ticket", Result, ticket_id=mirror, reason=reason)
        elif ticket.status == "resolved":
            await write(self._server, "resolve_ticket", Result, ticket_id=mirror, resolution=ticket.resolution)
        else:
            await write(self._server, "update_ticket", Result, ticket_id=mirror, status=ticket.status)


def _owner(ticket: Ticket) -> str:
    return ticket.customer_id or ticket.person
