"""Actions as the desk hands them to a back end."""

from datetime import UTC, datetime
from typing import Any

from helpkin.core.state.action import Action
from helpkin.core.state.base import new_id
from helpkin.core.state.money import Money
from helpkin.core.state.people import Customer, Person


def usd(amount: str) -> Money:
    return Money.parse(amount, "USD")


def action(kind: str, customer_id: str, reference: str, amount: Money | None = None, **more: Any) -> Action:
    return Action(
        id=new_id("A"),
        kind=kind,
        conversation="C-1",
        matter="M-1",
        asker=Person(platform="slack", id="U1", name="Jane"),
        customer=Customer(id=customer_id, name="Jane Doe", email="jane@example.com"),
        reference=reference,
        amount=amount,
        reason="Charged twice",
        asked_at=datetime.now(UTC),
        state="running",
        **more,
    )
