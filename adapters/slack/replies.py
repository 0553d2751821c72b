"""What is kept of a click or a command, so that it can be answered later."""

from helpkin.core.state.base import Value
from helpkin.core.state.people import Address


class Reply(Value):
    """Where an ephemeral reply goes. With neither `channel` nor `url`, to the user's Home tab."""

    user: str
    channel: str | None = None
    thread: str | None = None
    url: str | None = None
    """Slack's `response_url`, which also works in channels that the desk is not in."""

    def __str__(self) -> str:
        return self.model_dump_json(exclude_none=True)


class Origin(Value):
    """The click that opened a form. It is stored in the form, so that the form still works after a restart."""

    button: str
    at: Address
    reply: str
