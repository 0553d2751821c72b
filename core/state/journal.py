"""One conversation's record. The model's history, the transcript and the trace are views of it."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import Field, JsonValue

from helpkin.core.state.base import Value
from helpkin.core.state.cards import Card
from helpkin.core.state.files import FileRef

Speaker = Literal["agent", "desk", "staff"]
Author = Literal["model", "router", "guided"]
BriefingTopic = Literal[
    "situation",
    "records",
    "articles",
    "check",
    "triage",
    "summary",
    "not_yet",
    "staff",
    "handed_back",
    "draft",
    "incident",
]
UNSORTED = "unsorted"
"""In place of a matter's id, until the customer says which matter a message is about."""


class ToolCall(Value):
    id: str
    tool: str
    arguments: dict[str, JsonValue]


class ToolResult(Value):
    """A call with its result. They are stored together, so that no crash leaves half of the pair."""

    call: ToolCall
    result: str
    failed: bool = False
    proposed: bool = False
    """The call proposed an action, whose card is the reply to the customer."""
    held: bool = False
    """It was not run, and may be made again once the customer is verified."""


class Usage(Value):
    model: str
    input: int = 0
    """Tokens that were neither read from the cache nor written to it."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: Decimal = Decimal(0)
    """In US dollars."""


class TraceSpan(Value):
    """One line of a turn's trace."""

    type: Literal["model", "router", "guided", "tool", "handoff", "check", "gate"]
    name: str
    agent: str
    milliseconds: int = 0
    detail: str = ""


class _Entry(Value):
    at: datetime
    matter: str | None = None
    """The id of the matter that it is part of, or "" before the first. With None, that of the entry before it."""


class CustomerMessage(_Entry):
    """The customer's words, or the menu choice that they clicked."""

    type: Literal["heard"] = "heard"
    text: str
    message: str | None = None
    choice: str | None = None
    """The step of guided mode's menu that it leads to, as JSON."""
    free_text: bool = False
    """It answers a menu's question in the customer's own words."""
    files: tuple[FileRef, ...] = ()
    ids_in_files: tuple[str, ...] = ()


class SentMessage(_Entry):
    """Something posted to the customer."""

    type: Literal["told"] = "told"
    by: Speaker
    name: str = ""
    text: str
    routine: bool = False
    """Part of verification, or an acknowledgement, which agents need not read."""
    message: str | None = None


class Briefing(_Entry):
    """What the desk told the agent. The customer does not see it."""

    type: Literal["briefed"] = "briefed"
    topic: BriefingTopic
    text: str
    agent: str | None = None
    """The only agent that sees it."""


class ModelReply(_Entry):
    """One reply of the model."""

    type: Literal["answered"] = "answered"
    agent: str
    text: str
    used: tuple[ToolResult, ...] = ()
    """Its tool calls, each with its result."""
    usage: Usage | None = None
    by: Author = "model"
    native: JsonValue = None
    """Whatever the model's adapter needs to send the reply back exactly as it came."""


class Handoff(_Entry):
    type: Literal["handoff"] = "handoff"
    source: str
    target: str
    reason: str
    summary: str


class StaffNote(_Entry):
    """For staff only: neither the customer nor the model sees it."""

    type: Literal["noted"] = "noted"
    text: str


class StaffCopy(_Entry):
    """A staff card that quotes someone, or a file that staff were shown. It is kept so that a deletion can reach it."""

    type: Literal["copied"] = "copied"
    post: str
    card: Card = Card()
    file: str | None = None


class TurnSummary(_Entry):
    """The end of a turn."""

    type: Literal["turn"] = "turn"
    reply: str
    agent: str
    handoffs: tuple[str, ...]
    """Each like `triage->billing`."""
    trace: tuple[TraceSpan, ...]
    milliseconds: int
    cost: Decimal


Entry = Annotated[
    CustomerMessage | SentMessage | Briefing | ModelReply | Handoff | StaffNote | StaffCopy | TurnSummary,
    Field(discriminator="type"),
]
