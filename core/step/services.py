"""What every step of one desk shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any

from helpkin.core.extensions.desk_kind import DeskKind
from helpkin.core.ports.actions import ActionKind, NoRecord, Refuse, Situation, Unrecorded
from helpkin.core.ports.platform import Platform
from helpkin.core.ports.services import Clock, Customers
from helpkin.core.ports.store import Store
from helpkin.core.ports.wording import Templates
from helpkin.core.state.action import Action
from helpkin.core.state.events import ReceiverName
from helpkin.core.state.matter import Intent
from helpkin.core.state.people import Customer
from helpkin.core.state.rules import Rules

DOUBLE_CLICK = timedelta(milliseconds=500)


@dataclass(frozen=True)
class Services:
    rules: Rules
    templates: Templates
    clock: Clock
    store: Store
    kind: DeskKind
    action_kinds: Mapping[str, ActionKind[Any]]
    has_mail: bool
    titles: Mapping[str, str]
    """Each agent's display name."""
    platforms: Mapping[str, Platform]
    """A step uses them only to download."""
    receivers: frozenset[ReceiverName] = frozenset()
    double_click: timedelta = DOUBLE_CLICK
    """How long after a click no decisive button is posted. The playground's page and the terminal need no such wait."""

    @cached_property
    def intents(self) -> Mapping[str, Intent]:
        return {intent.name: intent for intent in self.kind.all_intents()}

    @cached_property
    def customers(self) -> Customers:
        return self.kind.customers or _NoCustomers()

    def kind_of(self, action: Action) -> ActionKind[Any]:
        """Return the action's kind, or a stand-in if that is gone or can no longer read the action's record."""
        kind = self.action_kinds.get(action.kind)
        try:
            if kind and action.record is not None:
                kind.record_of(action)
        except ValueError:
            kind = None
        return kind or RemovedKind(self.kind.env)

    @property
    def can_verify(self) -> bool:
        """Whether a code can lead to an account. With sample records and no mail server, it is shown in the chat."""
        return self.kind.customers is not None and (self.has_mail or self.rules.sample)


class RemovedKind(Unrecorded):
    """Stands in for a kind whose code has changed under a stored action, and refuses it."""

    def judge(self, action: Action, record: NoRecord, situation: Situation) -> Refuse:
        return Refuse("removed", escalates="always")


class _NoCustomers:
    async def customer(self, customer_id: str) -> None:
        return None

    async def with_email(self, email: str) -> Sequence[Customer]:
        return ()
