"""A kind of desk, as the rest of the core sees it."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from helpkin.core.agents.menus import Menu
from helpkin.core.agents.tools import Tool
from helpkin.core.ports.actions import ActionKind
from helpkin.core.ports.services import Customers
from helpkin.core.state.matter import Intent
from helpkin.core.state.people import Customer
from helpkin.core.step.buttons import ButtonRoute


@dataclass(frozen=True)
class Trade:
    intents: Sequence[Intent]
    customers: Customers
    kinds: Sequence[ActionKind[Any]]
    tools: Sequence[Tool]
    menu: Menu
    policy: str
    """What agents are told of the operator's settings."""
    unserved: Collection[str] = ()
    """Tools that an agent file may name, and that this back end cannot serve."""
    records: Callable[[Customer, Collection[str], str], Awaitable[object]] | None = None
    """What to put before a specialist with these tools, on this question, so that it need not spend a call looking."""
    shows: Callable[[Customer, str, Collection[str]], Awaitable[bool]] | None = None
    """Whether the records show a kind of action as having happened to all of these ids."""
    top_tiers: Collection[str] = ()
    """Customers of these get high priority."""
    card_routes: Mapping[str, ButtonRoute] = field(default_factory=dict)
    """Buttons that it adds to an escalation's card."""
    for_employees: bool = False
    has_accounts: bool = True
    """An email address can lead to an account."""
