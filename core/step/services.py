"""What every step of one desk shares."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from helpkin.core.ports.actions import ActionKind
from helpkin.core.ports.platform import Platform
from helpkin.core.ports.services import Clock, Customers
from helpkin.core.ports.store import Store
from helpkin.core.state.events import ReceiverName
from helpkin.core.state.matter import Intent
from helpkin.core.state.rules import Rules
from helpkin.core.step.wording import Templates

DOUBLE_CLICK = timedelta(milliseconds=500)


@dataclass(frozen=True)
class Services:
    rules: Rules
    templates: Templates
    clock: Clock
    store: Store
    customers: Customers
    has_mail: bool
    intents: Mapping[str, Intent]
    kinds: Mapping[str, ActionKind[Any]]
    titles: Mapping[str, str]
    """How each agent's badge reads."""
    platforms: Mapping[str, Platform]
    """A step uses them only to download."""
    receivers: frozenset[ReceiverName] = frozenset()
    for_employees: bool = False
    """Full members of the workspace are the customers, and may read internal articles."""
    can_verify: bool = True
    """An email address can lead to an account."""
    top_tiers: Collection[str] = ()
    card_verbs: tuple[str, ...] = ()
    """Buttons that this kind of desk adds to an escalation's card."""
    double_click: timedelta = DOUBLE_CLICK
    """How long after a click no decisive button is posted. The playground's page and the terminal need no such wait."""
