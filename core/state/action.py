"""Actions and their outcomes. An action is stored before it is performed, and its id is the idempotency key."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, JsonValue

from helpkin.core.state.base import Entity, Value
from helpkin.core.state.money import Money
from helpkin.core.state.people import Customer, Person

State = Literal[
    "proposed",
    "awaiting_customer",
    "awaiting_staff",
    "awaiting_task",
    "running",
    "submitted",
    "unknown",
    "done",
    "declined",
    "denied",
    "replaced",
    "expired",
    "failed",
]
"""Where an action stands.

- `proposed`: it has not been judged yet.
- `awaiting_customer`, `awaiting_staff`: it waits for Confirm, or for Approve.
- `awaiting_task`: it is decided, and staff must carry it out by hand.
- `running`: it is being sent to the back end. `submitted`: the back end has taken it, and may still fail it.
- `unknown`: it was sent, and no clear answer came. Staff say what happened.
- `declined`: the customer cancelled it, or the policy no longer allows it. `denied`: staff said no.
- `replaced`: a later request took its place.
"""
Status = Literal["waiting", "running", "done", "declined", "expired", "failed", "unknown"]
"""The coarser view of a `State` that exports, reports and scenarios use."""
OPEN: tuple[Status, ...] = ("waiting", "running", "unknown")
_STATUS: dict[State, Status] = {
    **dict.fromkeys(("proposed", "awaiting_customer", "awaiting_staff", "awaiting_task"), "waiting"),
    **dict.fromkeys(("running", "submitted"), "running"),
    **dict.fromkeys(("declined", "denied", "replaced"), "declined"),
    **{same: same for same in ("unknown", "done", "expired", "failed")},
}


class Done(Value):
    """The back end carried out the action, or accepted it."""

    type: Literal["done"] = "done"
    receipt: dict[str, JsonValue] = Field(default_factory=dict)
    """What the back end gave for the customer: an `id`, a `code`, a `url`."""
    pending: bool = False
    """The back end took it, and may still fail it."""


class Rejected(Value):
    """The back end definitely did nothing."""

    type: Literal["rejected"] = "rejected"
    reason: str


class Unknown(Value):
    """Neither a definite success nor a definite refusal."""

    type: Literal["unknown"] = "unknown"
    reason: str


class Changed(Value):
    """The record is no longer what was decided on, so nothing was sent."""

    type: Literal["changed"] = "changed"
    record: JsonValue
    """As it is now. None if it is no longer this customer's."""


Outcome = Annotated[Done | Rejected | Unknown | Changed, Field(discriminator="type")]


class Action(Entity):
    kind: str
    conversation: str
    matter: str
    asker: Person
    customer: Customer
    reference: str
    """The record that it is about."""
    amount: Money | None = None
    asked_amount: Money | None = None
    """What the customer expected, where it was lowered."""
    reason: str = ""
    """In the model's or the customer's words."""
    details: dict[str, JsonValue] = Field(default_factory=dict)
    """The rest of the request, in the shape that its kind gives it."""
    asked_at: datetime
    follows: str | None = None
    """The action that brought this one about."""
    sample: bool = False
    """Its record is a sample, whose id a real record may also have."""

    state: State = "proposed"
    waiting_since: datetime | None = None
    """Reminders and expiry count from here. It lies ahead while staff cannot be expected to decide yet."""
    why: tuple[str, ...] = ()
    """The policy's reasons for requiring approval."""
    record: JsonValue = None
    """The record as it was when the action was judged."""
    earlier: tuple[str, ...] = ()
    """The customer's earlier actions of this kind, as staff are shown them."""
    round: int = 0
    """Goes up when the terms change, so that a click on an older card decides nothing."""

    started_by: Person | None = None
    """The staff member who proposed it, if one did."""
    decided_by: Person | None = None
    decided_at: datetime | None = None
    automatic: bool = False
    """The customer's confirmation was enough."""
    claimed_by: Person | None = None
    settled_by: Person | None = None
    remark: str = ""
    """Why it was denied, failed or is unknown."""
    receipt: dict[str, JsonValue] = Field(default_factory=dict)
    ended_at: datetime | None = None

    customer_card: str | None = None
    badge: str = ""
    sent_to: list[str] = Field(default_factory=list)
    """The approvers who got its card by DM."""
    asked_again_in: list[str] = Field(default_factory=list)
    """Other conversations that requested it too, and are told its outcome."""
    staff_cards: list[str] = Field(default_factory=list)

    @property
    def status(self) -> Status:
        return _STATUS[self.state]

    @property
    def waits_for(self) -> str | None:
        """`customer`, `staff` or `task`, as exports and scenarios show it."""
        return self.state.partition("awaiting_")[2] or None

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    @property
    def is_outstanding(self) -> bool:
        """Whether it is open, and no back end has taken it yet."""
        return self.is_open and self.state != "submitted"

    @property
    def stands(self) -> bool:
        """Whether it happened, or still may."""
        return self.is_open or self.state == "done"

    @property
    def undecided(self) -> bool:
        return self.state in ("awaiting_customer", "awaiting_staff")

    @property
    def needs_staff(self) -> bool:
        return self.state in ("unknown", "awaiting_staff", "awaiting_task")
