"""A conversation has one customer, and may hold several matters in turn."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from core.state.base import Entity, Mutable, Value
from core.state.cards import Card
from core.state.people import Address, Customer, Person

FIRST_AGENT = "triage"
DESK = "desk"
"""The id of the conversation without a customer, whose steps concern the desk as a whole."""


class Posted(Value):
    """A card whose buttons are to be taken off later."""

    id: str
    card: Card


class Verification(Mutable):
    stage: Literal["email", "code", "picking"] = "email"
    email: str = ""
    digest: str = ""
    expires: datetime | None = None
    tries: int = 0
    candidates: tuple[Customer, ...] = ()
    staff_card: Posted | None = None


class Conversation(Entity):
    person: Person
    customer: Customer | None = None
    """The account that the person is known to own."""
    language: str = "en"
    opened_at: datetime
    active_at: datetime
    closed: bool = False

    origin: Address | None = None
    """Where it began."""
    home: Address | str | None = None
    """Where the desk posts: a place, or the id of a thread that the desk opened. None if it cannot be reached."""
    private: bool = False

    agent: str = FIRST_AGENT
    trail: list[str] = Field(default_factory=list)
    """Agents who handed off since the last badge."""
    matter: str | None = None
    previous: str = ""
    """A line on the matter before this one."""
    turn_due: bool = False

    verification: Verification | None = None
    codes: list[str] = Field(default_factory=list)
    """Digests of recent codes, to keep one out of the journal whenever it is typed."""
    just_offered: str | None = None
    """The action whose card is the last thing that anyone posted."""
    prompt: Posted | None = None
    """The latest question with buttons."""
    choices: dict[str, tuple[str, str]] = Field(default_factory=dict)
    """The label and value behind each button of a guided menu."""

    length: int = 0
    """Entries in the journal."""
    window: int = 0
    """The first entry that agents see."""


class Switch(Entity):
    """Something that is on or off for the whole desk: the pause, a block, an outage."""

    on: bool = False
    at: datetime | None = None
    by: str = ""


PAUSED = "paused"


def blocked(person_key: str) -> str:
    return f"blocked:{person_key}"
