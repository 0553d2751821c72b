"""What a part of the desk finds when it checks its own set-up."""

from core.state.base import Value


class Finding(Value):
    subject: str
    """What was checked, such as "Slack bot token"."""
    problem: str | None = None
    """What is wrong and how to fix it, in full sentences. None when all is well."""
    fatal: bool = False
    """The desk must not start like this."""
