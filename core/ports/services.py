"""The smaller ports."""

from collections.abc import Sequence
from datetime import datetime
from typing import Protocol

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
