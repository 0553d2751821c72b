"""What a kind of action must say about itself, and what carries it out."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import ClassVar, Generic, Protocol, TypeVar

from pydantic import JsonValue

from core.state.action import Action, Done, Rejected
from core.state.base import Value
from core.state.changes import Claim
from core.state.matter import Priority
from core.state.money import BadAmountError, Money, TooPreciseError
from core.state.people import Customer

R = TypeVar("R", bound=Value)


@dataclass(frozen=True)
class Refuse:
    why: str
    facts: dict[str, object] = field(default_factory=dict)


def amount_of(written: str, currency: str) -> Money | Refuse:
    try:
        return Money.parse(written, currency)
    except TooPreciseError:
        return Refuse("too_precise", {"currency": currency})
    except BadAmountError:
        return Refuse("bad_amount")


@dataclass(frozen=True)
class AskCustomer:
    pass


@dataclass(frozen=True)
class AskStaff:
    why: tuple[str, ...]


Verdict = Refuse | AskCustomer | AskStaff


@dataclass(frozen=True)
class Wish:
    """What is asked for, before anything has been checked."""

    kind: str
    reference: str
    amount: str | None = None
    reason: str = ""
    details: dict[str, JsonValue] = field(default_factory=dict)


@dataclass(frozen=True)
class Terms:
    reference: str
    amount: Money | None = None
    details: dict[str, JsonValue] = field(default_factory=dict)


@dataclass(frozen=True)
class Situation:
    others: Sequence[Action]
    """This customer's other actions."""
    escalated: bool
    asked_on: date
    """In the desk's time zone. Windows are judged by it."""
    today_began: datetime


class Performer(Protocol):
    """A back end. Any exception leaves the outcome unknown."""

    @property
    def idempotent(self) -> bool:
        """It does an action with the same id only once, for at least 23 hours."""

    def performs(self, kind: str) -> bool: ...

    async def perform(self, action: Action) -> Done | Rejected: ...

    async def look_up(self, action: Action) -> Done | Rejected | None:
        """What became of the action, if the back end holds its id."""


class ActionKind(ABC, Generic[R]):
    """Its wording is the templates' section of the same name. Without a performer it is a task for staff."""

    name: ClassVar[str]
    performer: Performer | None = None
    may_fail_later: ClassVar[bool] = False
    """The back end can still fail it after calling it done."""

    @abstractmethod
    async def read(self, customer: Customer, reference: str) -> R | None:
        """The record, uncached, if it is this customer's."""

    @abstractmethod
    def judge(self, action: Action, record: R, situation: Situation) -> Verdict: ...

    @abstractmethod
    def basis(self, record: R) -> object:
        """What must not have changed between the decision and the act."""

    def terms(self, wish: Wish, record: R) -> Terms | Refuse:
        return Terms(wish.reference, details=wish.details)

    def shares(self, action: Action, situation: Situation) -> dict[str, Claim]:
        """What it takes of the limits on actions that need no staff, each by the reason to give when it has no room."""
        return {}

    def approvers(self, action: Action) -> Sequence[str]:
        """The people who decide it, where that is not the staff."""
        return ()

    def priority(self, record: R) -> Priority:
        return "medium"

    def performer_of(self, action: Action) -> Performer | None:
        return self.performer if self.performer and self.performer.performs(self.name) else None

    @abstractmethod
    def record_of(self, action: Action) -> R:
        """The record as it was when the action was judged."""


class NoRecord(Value):
    pass


class Unrecorded(ActionKind[NoRecord]):
    """A kind that is about nothing in the records."""

    async def read(self, customer: Customer, reference: str) -> NoRecord:
        return NoRecord()

    def basis(self, record: NoRecord) -> None:
        return None

    def record_of(self, action: Action) -> NoRecord:
        return NoRecord()
