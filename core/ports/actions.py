"""The interfaces of a kind of action, and of the back end that performs it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import ClassVar, Literal, Protocol

from babel.numbers import get_currency_precision
from pydantic import JsonValue

from helpkin.core.ports.environment import Environment
from helpkin.core.state.action import Action, Done, Rejected, Unknown
from helpkin.core.state.base import Value
from helpkin.core.state.changes import Reservation
from helpkin.core.state.matter import Priority
from helpkin.core.state.money import BadAmountError, Money, TooPreciseError
from helpkin.core.state.people import Customer

Relation = Literal["beside", "repeats", "absorbs", "rivals"]
"""What a new request is to an open one on the same record.

- `beside`: both can go ahead.
- `repeats`: the open one already gives what is asked for.
- `absorbs`: the new one gives all that the open one would, and takes its place once it goes ahead.
- `rivals`: only one of them can be meant.
"""
_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")


@dataclass(frozen=True)
class Refuse:
    """The request cannot go ahead."""

    why: str
    """The template `refused.WHY` tells the customer, from `facts`."""
    facts: dict[str, object] = field(default_factory=dict)
    escalates: Literal["never", "if_agreed", "always"] = "never"
    """Whether staff must step in when this refuses an action that was allowed when it was asked for."""


@dataclass(frozen=True)
class Blocked(Refuse):
    """Another request, which is still open, is in the way."""

    why: str = "in_the_way"
    by: Action = field(kw_only=True)


def parse_amount(written: str, currency: str) -> Money | Refuse:
    """Read an amount that a person or a model typed. `1.000` is a thousand to many, so it is never taken for one."""
    if _THOUSANDS.fullmatch(written.strip()) and get_currency_precision(currency) != 3:
        return Refuse("bad_amount")
    try:
        return Money.parse(written, currency)
    except TooPreciseError:
        return Refuse("too_precise", {"currency": currency})
    except BadAmountError:
        return Refuse("bad_amount")


@dataclass(frozen=True)
class AskCustomer:
    """The customer's Confirm is enough."""


@dataclass(frozen=True)
class AskStaff:
    """It needs Approve. Each of `why` names a template `why.NAME`, which tells staff the reason."""

    why: tuple[str, ...]

    def __post_init__(self) -> None:
        if isinstance(self.why, str):
            object.__setattr__(self, "why", (self.why,))


Verdict = Refuse | AskCustomer | AskStaff


@dataclass(frozen=True)
class ActionRequest:
    """What is asked for, before anything has been checked."""

    kind: str
    reference: str
    amount: str | None = None
    reason: str = ""
    details: dict[str, JsonValue] = field(default_factory=dict)
    instead: bool = False
    """It replaces a request that the customer has not confirmed, if only one can be meant."""


@dataclass(frozen=True)
class Terms:
    """Exactly what will be done, once a request has been checked against its record."""

    reference: str
    amount: Money | None = None
    details: dict[str, JsonValue] = field(default_factory=dict)


@dataclass(frozen=True)
class Situation:
    """What a policy may need besides the action and its record."""

    others: Sequence[Action]
    """This customer's other actions."""
    on_record: Sequence[Action]
    """The other actions on the same record, oldest first, whichever customer it belonged to then."""
    escalated: bool
    asked_on: date
    """In the desk's time zone. Windows are judged by it."""
    today_began: datetime


@dataclass(frozen=True)
class FollowUp:
    """An action for staff to decide, which another brings about on the same record once it is done."""

    kind: str
    amount: Money | None
    details: dict[str, JsonValue]
    due_in: timedelta
    """How long until staff can be expected to decide it."""


class Performer(Protocol):
    """A back end. Any exception leaves the outcome unknown."""

    @property
    def idempotent(self) -> bool:
        """Whether it performs an action with the same id only once, for at least 23 hours."""

    def performs(self, kind: str) -> bool: ...

    async def perform(self, action: Action) -> Done | Rejected | Unknown: ...

    async def look_up(self, action: Action) -> Done | Rejected | None:
        """Return the action's outcome, or None if the back end does not know its id."""


class NoRecord(Value):
    """Stands for the record of an action that is about none."""


@dataclass(frozen=True)
class ExampleAction:
    """Made-up facts of an action. An operator's wording for its kind is tried on them at the start."""

    record: Value = field(default_factory=NoRecord)
    amount: Money | None = None
    details: Mapping[str, JsonValue] = field(default_factory=dict)


class ActionKind[R: Value](ABC):
    """A kind of action with a policy. `R` is the type of the record that it is about.

    Its wording is the templates' section of the same name. Without a performer, it is a task for staff.
    """

    name: str
    """It is stored with each action, so it must never change."""
    performer: Performer | None = None
    examples: ClassVar[Sequence[ExampleAction]] = (ExampleAction(),)
    watch_for: ClassVar[timedelta | None] = None
    """How long the back end can still fail it after calling it done."""
    staff_can_start: ClassVar[bool] = False
    """An escalation's card gets the button `start_NAME`, whose form asks for a reference, an amount and a reason."""
    start_fields: ClassVar[tuple[str, ...]] = ()
    """Up to two more fields of that form, which may stay empty. They become the request's details."""
    approve_verbs: ClassVar[tuple[str, ...]] = ()
    """The buttons other than Approve that `approve_verb` may return."""
    kept_when_forgotten: ClassVar[tuple[str, ...]] = ()
    """The details that the policy still needs after `helpkin forget`. `record.NAME` becomes the detail NAME."""
    has_record: ClassVar[bool] = True
    """A reference names the same record whoever asks."""

    def __init__(self, env: Environment) -> None:
        self.env = env

    @abstractmethod
    async def find(self, customer: Customer, reference: str) -> R | Refuse:
        """Return the record that a request names, uncached. Refuse if it is not this customer's."""

    async def read(self, action: Action) -> R | None:
        """Return the action's record as it is now, if it is still this customer's."""
        found = await self.find(action.customer, action.reference)
        return None if isinstance(found, Refuse) else found

    @abstractmethod
    def judge(self, action: Action, record: R, situation: Situation) -> Verdict:
        """Apply the policy: say who must agree, or refuse. It must be a pure function."""

    @abstractmethod
    def basis(self, record: R) -> object:
        """Return the part of the record that must not change between the decision and the action."""

    def terms(self, request: ActionRequest, record: R) -> Terms | Refuse:
        """Check the request against its record, and say exactly what would be done."""
        return Terms(request.reference, details=request.details)

    def revise(self, action: Action, record: R, situation: Situation) -> None:  # noqa: B027
        """Update the action's terms that depend on other actions. This runs each time before it is judged."""

    def relation(self, action: Action, other: Action) -> Relation:
        """Return how this new request relates to an open one with the same reference."""
        if other.kind != action.kind:
            return "beside"
        return "repeats" if (other.amount, other.details) == (action.amount, action.details) else "rivals"

    def explains(self, action: Action, record: R, situation: Situation) -> bool:
        """Return whether the desk's other actions explain every change in the record since this was judged."""
        return False

    def follow_up(self, action: Action) -> FollowUp | None:
        """Return the action that this one leads to once it is done, if any."""
        return None

    def approve_verb(self, action: Action) -> str | None:
        """Return the verb of the button that approves the action. With None, staff must give an amount."""
        return "approve"

    def reservations(self, action: Action, situation: Situation) -> dict[str, Reservation]:
        """Return what it uses of the limits on automatic actions, each under the `why` to give if it is full."""
        return {}

    def approvers(self, action: Action) -> Sequence[str]:
        """Return the people who decide the action, where that is not the staff."""
        return ()

    def priority(self, record: R) -> Priority:
        """Return the lowest priority that a matter about this record may have."""
        return "medium"

    def performer_of(self, action: Action) -> Performer | None:
        """Return the back end that performs the action. With None, it becomes a task for staff."""
        return self.performer if self.performer and self.performer.performs(self.name) else None

    @abstractmethod
    def record_of(self, action: Action) -> R:
        """Return the record as it was when the action was judged."""


class Unrecorded(ActionKind[NoRecord]):
    """A kind of action that is about no record."""

    has_record = False

    async def find(self, customer: Customer, reference: str) -> NoRecord:
        return NoRecord()

    def basis(self, record: NoRecord) -> None:
        return None

    def record_of(self, action: Action) -> NoRecord:
        return NoRecord()
