"""What a kind of action must say about itself, and what carries it out."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import ClassVar, Generic, Protocol, TypeVar

from core.state.action import Action, Done, Rejected
from core.state.base import Value
from core.state.changes import Claim
from core.state.people import Customer

R = TypeVar("R", bound=Value)


@dataclass(frozen=True)
class Refuse:
    why: str
    facts: dict[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class AskCustomer:
    pass


@dataclass(frozen=True)
class AskStaff:
    why: tuple[str, ...]


Verdict = Refuse | AskCustomer | AskStaff


@dataclass(frozen=True)
class Situation:
    others: Sequence[Action]
    """This customer's other actions."""
    escalated: bool
    day_began: datetime
    automatic_today: int = 0
    """The desk's total of this kind and currency that needed no staff, in minor units."""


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
    record_type: type[R]
    performer: Performer | None = None

    @abstractmethod
    async def read(self, customer: Customer, reference: str) -> R | None:
        """The record, uncached, if it is this customer's."""

    @abstractmethod
    def judge(self, action: Action, record: R, situation: Situation) -> Verdict: ...

    @abstractmethod
    def basis(self, record: R) -> object:
        """What must not have changed between the decision and the act."""

    def claims(self, action: Action, situation: Situation) -> list[Claim]:
        """Its shares of limits that span conversations."""
        return []

    def record_of(self, action: Action) -> R:
        return self.record_type.model_validate(action.record)


def daily_key(action: Action) -> str:
    return f"automatic:{action.kind}:{action.amount.currency if action.amount else ''}"
