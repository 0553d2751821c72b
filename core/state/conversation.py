"""A conversation has one customer, and may hold several matters in turn."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from helpkin.core.state.base import Entity, Mutable, Value
from helpkin.core.state.cards import Card
from helpkin.core.state.people import Address, Customer, Person

FIRST_AGENT = "triage"
DESK = "desk"
"""The id of the conversation without a customer, whose steps concern the desk as a whole."""


class PostedCard(Value):
    """A card whose buttons are to be taken off later."""

    id: str
    card: Card


class Verification(Mutable):
    """The progress of a person's proof that they own an account."""

    stage: Literal["email", "code", "picking"] = "email"
    email: str = ""
    digest: str = ""
    expires: datetime | None = None
    tries: int = 0
    candidates: tuple[Customer, ...] = ()
    staff_card: PostedCard | None = None


class Draft(Mutable):
    """An agent's reply that waits for staff."""

    id: str
    reply: Card
    matter: str = ""
    agent: str
    solves: bool
    staff_card: PostedCard


class Conversation(Entity):
    person: Person
    customer: Customer | None = None
    """The account that the person is known to own."""
    checked_at: datetime | None = None
    """When `customer` was last checked against the records."""
    language: str = "en"
    opened_at: datetime
    active_at: datetime
    closed: bool = False

    origin: Address | None = None
    """Where it began."""
    home: Address | str | None = None
    """Where the desk posts: a place, or the id of a thread that the desk opened. None if it cannot be reached."""
    private: bool = False
    unopened: bool = False
    """`home` is a thread that the first step has yet to open."""

    agent: str = FIRST_AGENT
    trail: list[str] = Field(default_factory=list)
    """Agents who handed off since the last badge."""
    matter: str | None = None
    previous: str = ""
    """A one-line summary of the previous matter."""
    greeted: bool = False
    turn_postponed: bool = False
    """The agents owe an answer, and give it once the messages that are still in the inbox have been read."""

    verification: Verification | None = None
    offered: str | None = None
    """The id of the proposed action whose card is the latest post, which a typed "yes" would confirm."""
    last_asked: Literal["question", "nudge"] | None = None
    """Whether the last post was an agent's question or a nudge. It decides what a short answer means."""
    draft: Draft | None = None
    prompt: PostedCard | None = None
    """The latest question with buttons."""
    held: dict[str, PostedCard] = Field(default_factory=dict)
    """For each message that is held back from staff, by its key, the card that asks whom it is for."""
    choices: dict[str, tuple[str, str]] = Field(default_factory=dict)
    """The label and value behind each button of a guided menu. The one with no label takes any typed text."""

    length: int = 0
    """Entries in the journal."""
    window: int = 0
    """The first entry that agents see."""
