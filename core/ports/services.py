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
        """A server's tools are added when it first answers. None is ever changed or removed."""

    async def call(self, name: str, arguments: Mapping[str, JsonValue], *, reading: bool = False) -> ToolReply:
        """With `reading`, the call may be sent twice. `UnavailableError` leaves the outcome unknown."""
