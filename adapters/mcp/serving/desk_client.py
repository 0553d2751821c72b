"""Handing a request to the desk, and waiting for the step that answers it."""

import asyncio

from helpkin.adapters.mcp.serving.tools import RefusalError
from helpkin.core.desk.client_requests import CLIENT, Response
from helpkin.core.desk.desk import Desk
from helpkin.core.ports.errors import UnavailableError
from helpkin.core.state.base import new_id
from helpkin.core.state.changes import InboxItem, Interruption
from helpkin.core.state.conversation import Conversation
from helpkin.core.state.events import ClientRequest
from helpkin.core.state.people import Customer, Person

_POLL_SECONDS = 0.02


class DeskClient:
    """Submits an MCP client's requests to the desk, and waits for each response."""

    def __init__(self, desk: Desk, seconds: float = 15) -> None:
        self.services, self._desk, self._seconds = desk.services, desk, seconds
        # One request at a time, so that two identical ones find the same ticket.
        self._lock = asyncio.Lock()

    async def submit_new(self, who: Customer | Person, request: ClientRequest) -> str:
        """Submit the request in a new conversation, which has no channel and stays closed unless something waits."""
        now, customer = self.services.clock.now(), who if isinstance(who, Customer) else None
        if isinstance(who, Customer):
            who = Person(platform=CLIENT, id=who.id, name=who.name, email=who.email or None)
        opened = Conversation(
            id=new_id("C"),
            person=who,
            customer=customer,
            language=self.services.rules.desk.language,
            opened_at=now,
            active_at=now,
            closed=True,
            private=True,
        )
        return await self.submit(opened.id, request, opened)

    async def submit(self, conversation: str, request: ClientRequest, opens: Conversation | None = None) -> str:
        """Submit the request in this conversation, and return the id of the action or the ticket."""
        urgency = Interruption.STOP if request.what == "escalate" else Interruption.NONE
        async with self._lock:
            await self._desk.submit(InboxItem(request.key, conversation, request, urgency, opens))
            response = await self._response(request.key)
        if response.refusal:
            raise RefusalError(response.refusal)
        return response.about

    async def _response(self, key: str) -> Response:
        """Poll the database for the response, since another process may handle the request."""
        for _ in range(round(self._seconds / _POLL_SECONDS)):
            await asyncio.sleep(_POLL_SECONDS)
            if response := await self.services.store.get(Response, key):
                return response
        raise UnavailableError(
            "The request is stored, and has not been handled yet. `helpkin run` will handle it: do not send it again."
        )
