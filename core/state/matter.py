"""A matter is one problem of a customer's. It may have an escalation and a ticket."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Literal, get_args

from pydantic import Field

from helpkin.core.state.base import Entity, Mutable, Value
from helpkin.core.state.conversation import FIRST_AGENT, PostedCard
from helpkin.core.state.people import Person

Priority = Literal["low", "medium", "high", "urgent"]
PRIORITIES: tuple[Priority, ...] = get_args(Priority)
TicketStatus = Literal["open", "in-progress", "waiting-on-customer", "escalated", "resolved", "closed"]
Ending = Literal["solved", "resolved", "silent"]
"""The customer said so, staff said so, or the customer stopped answering."""
Cause = Literal[
    "asked",
    "agent",
    "angry",
    "urgent",
    "for_staff",
    "not_solved",
    "too_many_handoffs",
    "no_answer",
    "failed_check",
    "model_refused",
    "unverified",
    "unpicked",
    "records_down",
    "action_failed",
    "undecided",
    "paused",
    "staff_spoke",
    "draft_discarded",
    "draft_unread",
    "error",
]
"""Why a matter went to staff. The template `cause.NAME` says each in words."""


def higher(one: Priority, other: Priority) -> Priority:
    return max(one, other, key=PRIORITIES.index)


class Intent(Value):
    """A category that triage sorts matters into."""

    name: str
    meaning: str
    """The description that the model reads."""
    ticket: bool = True
    """Such a matter gets a ticket even if it never reaches staff."""
    account: bool = False
    """It plainly needs the account, so verification comes before the specialist."""
    priority: Priority = "medium"
    for_staff: bool = False
    """No agent handles it."""


GENERAL_INQUIRY = Intent(name="general-inquiry", meaning="policies, how things work", ticket=False)


class Escalation(Mutable):
    """A matter's handover to staff."""

    cause: Cause
    reason: str = ""
    summary: str = ""
    tried: str = ""
    agent: str
    card: str
    owner: Person | None = None
    waiting_since: datetime | None
    """Since when the customer has been owed an answer."""
    waits_for_customer: bool = False
    keep_trying: bool = False
    """The customer went back to the agents, and keeps their place."""
    notice: PostedCard | None = None
    outside_id: str = ""
    """What the webhook's system calls it."""


@dataclass(frozen=True)
class TeamChoice:
    """A model's decision on which team a matter is for."""

    agent: str
    """The agent whose staff the matter is for. Triage stands for the main channel."""
    general_request: str = ""
    """A part of it that is for the main channel all the same, in the model's words."""
    general_only: bool = False
    """The customer wants nothing from the agent's own staff."""


class Referral(Mutable):
    """An escalation that waits for the customer to say which team it is for."""

    cause: Cause
    reason: str
    summary: str
    since: int
    """The number of the first journal entry that the question is about."""
    question: PostedCard


class Matter(Entity):
    conversation: str
    person: Person
    opened_at: datetime
    intent: str | None = None
    subject: str = ""
    reference: str | None = None
    priority: Priority = "medium"
    ticket: str | None = None
    agent: str = FIRST_AGENT
    """The agent that had it last, whose staff channel its cards go to."""
    unrelated: bool = False
    """An agent judged it a new problem, so it joins an existing ticket only if both are about the same record."""

    handoffs: list[str] = Field(default_factory=list)
    handoff_turns: int = 0
    not_yets: int = 0
    nudged: bool = False
    solution: PostedCard | None = None
    referral: Referral | None = None
    team_chosen: bool = False
    """The customer has said which team it is for, and has not written since."""
    escalation: Escalation | None = None

    incident: str | None = None
    updates_seen: int = 0
    """How many of an incident's updates the customer has had."""
    sourced: bool = False
    """An article, a record or a tool gave information on it."""
    question: str = ""
    gap: str = ""
    """The question, if no article answered it."""
    drafts: dict[str, int] = Field(default_factory=dict)
    """How many were `sent` unchanged, `edited` and `discarded`."""

    cost: Decimal = Decimal(0)
    replied_at: datetime | None = None
    escalated_at: datetime | None = None
    escalated_for: Cause | None = None
    staff_replied_at: datetime | None = None
    ending: Ending | None = None
    ended_at: datetime | None = None
    last_word: str = ""
    """What most recently happened to it, for whoever clicks a stale button."""
    survey: str | None = None
    rating: int | None = None

    @property
    def with_staff(self) -> bool:
        """Whether staff have it, so that the agents do not answer."""
        return self.escalation is not None and not self.escalation.keep_trying


class Note(Value):
    at: datetime
    by: str
    text: str


class Ticket(Entity):
    conversation: str
    person: str
    customer_id: str | None = None
    intent: str
    subject: str
    reference: str | None = None
    status: TicketStatus = "open"
    priority: Priority = "medium"
    escalated_by: list[str] = Field(default_factory=list)
    """The matters that hold it open for a person."""
    live: dict[str, bool] = Field(default_factory=dict)
    """Its matters that have not ended, and whether each waits on us."""
    channel: str | None = None
    """The staff channel that it belongs to, where that is an agent's own."""
    assignee: str | None = None
    notes: list[Note] = Field(default_factory=list)
    resolution: str = ""
    mirror: str | None = None
    """Its id in the system that tickets are mirrored to."""
    notes_mirrored: int = 0
    opened_at: datetime
    ended_at: datetime | None = None
