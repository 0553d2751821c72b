"""The smaller ports."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Protocol

from pydantic import JsonValue

from core.ports.model import ToolSpec
from core.state.people import Customer


class Clock(Protocol):
    def now(self) -> datetime:
        """In UTC."""


class Mailer(Protocol):
    async def send(self, to: str, subject: str, body: str) -> None:
        """Send plain text. Raises `UndeliverableError` when trying again cannot help."""


class Customers(Protocol):
    """Raises `UnavailableError` when the records cannot be read."""

    async def customer(self, customer_id: str) -> Customer | None: ...

    async def with_email(self, email: str) -> Sequence[Customer]:
        """Addresses match ignoring case."""


class Receiver(Protocol):
    """An outside system that is told what happened: the escalation webhook, or a mirror of the tickets."""

    async def tell(self, key: str, payload: Mapping[str, JsonValue]) -> Mapping[str, str]:
        """Returns `id` and `minutes`, where it gave them. Fails like a platform's `post`, and is tried again."""


class StatusPage(Protocol):
    async def components(self) -> Mapping[str, str]:
        """Each service's status by name, such as "operational" or "partial outage". Raises `UnavailableError`."""


class ToolServers(Protocol):
    """The operator's MCP servers. A tool is named `<server>__<tool>`."""

    @property
    def tools(self) -> Mapping[str, ToolSpec]: ...

    async def call(self, name: str, arguments: Mapping[str, JsonValue]) -> tuple[str, bool]:
        """The result's text, and whether it is an error. `UnavailableError` leaves the outcome unknown."""
