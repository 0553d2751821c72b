"""The smaller ports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol

from pydantic import JsonValue

from helpkin.core.ports.model import ToolSpec
from helpkin.core.state.people import Customer


class Clock(Protocol):
    def now(self) -> datetime:
        """Return the time in UTC."""


class Mailer(Protocol):
    async def send(self, to: str, subject: str, body: str) -> None:
        """Send plain text. Raises `UndeliverableError` when trying again cannot help."""


class Customers(Protocol):
    """Looks up customer accounts. Each method raises `UnavailableError` when the records cannot be read."""

    async def customer(self, customer_id: str) -> Customer | None: ...

    async def with_email(self, email: str) -> Sequence[Customer]:
        """Return the customers with this address, ignoring letter case."""


class Receiver(Protocol):
    """An outside system that is told what happened: the escalation webhook, or a mirror of the tickets."""

    async def send(self, key: str, payload: Mapping[str, JsonValue]) -> Mapping[str, str]:
        """Send the payload, and return the reply's `id` and `minutes`, if any. It fails and is retried like a post."""


class StatusPage(Protocol):
    async def components(self) -> Mapping[str, str]:
        """Return each service's status by name, such as "partial outage". Raise `UnavailableError` on failure."""


@dataclass(frozen=True)
class ToolReply:
    """What an outside tool answered."""

    text: str
    status: Literal["ok", "refused", "error", "unclear"] = "ok"
    """`refused`: it says that it did nothing. `error`: it broke, perhaps after acting. `unclear`: the answer speaks of
    a failure, which may be the tool's own or that of a record that it shows."""
    error: str = ""
    """What went wrong, in the tool's words, shortened and with secrets masked."""


class ToolServers(Protocol):
    """The operator's MCP servers. A tool is named `<server>__<tool>`."""

    @property
    def tools(self) -> Mapping[str, ToolSpec]:
        """The tools by name. A server's are added when it first answers, and are never changed or removed."""

    async def call(self, name: str, arguments: Mapping[str, JsonValue], *, reading: bool = False) -> ToolReply:
        """Call a tool. With `reading`, it may be sent twice. `UnavailableError` leaves the outcome unknown."""
