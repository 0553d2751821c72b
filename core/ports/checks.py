"""The checks that a part of the desk makes of its own setup."""

from typing import Protocol, runtime_checkable

from helpkin.core.state.base import Value


class Finding(Value):
    subject: str
    """What was checked, such as "Slack bot token"."""
    problem: str | None = None
    """What is wrong and how to fix it, in full sentences. None when all is well."""
    fatal: bool = False
    """The desk must not start like this."""


@runtime_checkable
class Checked(Protocol):
    async def check(self) -> list[Finding]:
        """Check the setup without changing anything."""
