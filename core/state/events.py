"""Events: everything that a step handles. Each is stored in the inbox under a key that drops duplicates."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from helpkin.core.state.action import Outcome
from helpkin.core.state.base import Value, new_id
from helpkin.core.state.cards import Mention
from helpkin.core.state.matter import Priority, TicketStatus
from helpkin.core.state.people import Address, Person

Timer = Literal[
    "silence",
    "expire",
    "watch",
    "picking",
    "remind",
    "overdue",
    "ended",
    "draft",
    "incident",
    "unsorted",
    "held",
    "unreferred",
    "backlog",
]
"""`TIMERS` in `core/desk/dispatch.py` has the handler of each."""
ReceiverName = Literal["webhook", "tickets", "articles"]
"""The outside systems that are told what happened."""
NoticeTopic = Literal["outage", "spend", "cap", "mail", "records", "channel"] | ReceiverName
"""The problems that staff are notified of. The templates `notice.TOPIC_on` and `notice.TOPIC_off` tell staff."""


class Attachment(Value):
    """Something in a message that is not text: a file, a sticker, a voice note."""

    name: str
    media_type: str = ""
    size: int = 0
    handle: str = ""
    """What its platform needs to fetch it. Empty when there is nothing to fetch."""


class MessagePosted(Value):
    """A person's message. Bots, the desk itself and system notices never get this far."""

    type: Literal["said"] = "said"
    by: Person
    at: Address
    """With `message` set. Its `thread` is None at the top level of a channel or DM."""
    roots: Address | None = None
    """The thread that this message starts, in a Slack channel or a Discord forum, where every post has one."""
    text: str
    """As a reader sees it, without the platform's markup or the mention of the desk."""
    sent: datetime
    calls_desk: bool = False
    """It mentions the desk."""
    calls_other: bool = False
    """It answers or mentions another person."""
    attachments: tuple[Attachment, ...] = ()
    received: datetime | None = None
    refused: Literal["too_long", "too_fast", "too_old"] | None = None
    """Set by the desk, like `received`. The text of a refused message is not kept."""


class MessageChanged(Value):
    """A message was edited or deleted. With no `at.message`, the whole thread was deleted."""

    type: Literal["amended"] = "amended"
    key: str
    at: Address
    text: str | None
    """None for a deletion."""


class ButtonClicked(Value):
    """A button was pressed, or the form that it opened was sent."""

    type: Literal["clicked"] = "clicked"
    key: str
    by: Person
    at: Address
    button: str
    reply: str
    """What the platform needs to answer this person alone."""
    answers: dict[str, str] = Field(default_factory=dict)
    picked: Person | None = None
    """The answer to a field of the kind `person`."""


class SlashCommand(Value):
    """`/helpkin NAME TEXT`, or the desk's home tab being opened, which has the name `home`."""

    type: Literal["commanded"] = "commanded"
    key: str
    by: Person
    name: str
    text: str = ""
    reply: str
    picked: Person | None = None
    """The first person whom the command names."""


class TimerDue(Value):
    """A timer ran out. Its handler checks that it still applies."""

    type: Literal["due"] = "due"
    name: Timer
    ref: str
    when: datetime


class ActionFinished(Value):
    """An attempt to carry out an action ended."""

    type: Literal["finished"] = "finished"
    action: str
    outcome: Outcome


class ReceiverReplied(Value):
    """An outside system answered a `CallReceiver`."""

    type: Literal["replied"] = "replied"
    receiver: ReceiverName
    ref: str
    answer: dict[str, str]


class Failure(Value):
    """An effect failed for good, or an event could not be handled. It is parked."""

    type: Literal["failed"] = "failed"
    what: Literal["customer", "staff", "event"]
    reason: str
    gone: bool = False
    """The place does not exist, or is closed to the desk."""
    waits: bool = False
    """It is tried again, until the bot is let back into the channel."""
    to: Address | Mention | str | None = None
    post: str | None = None


class Notice(Value):
    """A problem of the whole desk began or ended. Staff are told once."""

    type: Literal["noticed"] = "noticed"
    topic: NoticeTopic
    on: bool
    detail: str = ""


class ClientRequest(Value):
    """An MCP client asks for an action, or for a change to a ticket."""

    type: Literal["requested"] = "requested"
    key: str = Field(default_factory=lambda: new_id("Q"))
    what: Literal["action", "create", "update", "escalate", "resolve"]
    kind: str = ""
    """The kind of action."""
    text: str = ""
    """The reason, description, note or resolution."""
    reference: str | None = None
    amount: str | None = None
    ticket: str = ""
    status: TicketStatus | None = None
    intent: str = ""
    subject: str = ""
    priority: Priority = "medium"


Incoming = MessagePosted | MessageChanged | ButtonClicked | SlashCommand
Event = Annotated[
    Incoming | TimerDue | ActionFinished | ReceiverReplied | Failure | Notice | ClientRequest,
    Field(discriminator="type"),
]
