"""An inbox that only takes notes, for testing what is built on the local chat."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from helpkin.core.state.cards import Button, Card, Field, Form
from helpkin.core.state.events import Incoming
from helpkin.core.state.people import Person

JANE = Person(platform="local", id="jane", name="Jane")
SAM = Person(platform="local", id="staff", name="Sam")
APPROVAL = Card(
    title="Refund $240.00",
    facts=(("Customer", "Jane"),),
    buttons=(Button(label="Approve", id="yes:1", style="primary"), Button(label="Deny", id="no:1", style="danger")),
)
DENIAL = Form(
    title="Deny",
    submit="Send denial",
    fields=(
        Field(name="reason", label="Reason", kind="paragraph", longest=40),
        Field(name="tell", label="Tell", kind="person", required=False),
    ),
)


@dataclass
class Notes:
    events: list[Incoming] = field(default_factory=list)
    answer: Callable[[Incoming], Awaitable[None]] | None = None

    async def receive(self, event: Incoming) -> None:
        self.events.append(event)
        if self.answer:
            await self.answer(event)

    async def form(self, button: str, by: Person) -> Form | None:
        return DENIAL if button.startswith("no:") else None

    def connected(self, platform: str) -> None:
        pass

    def invitation(self) -> Card:
        return Card()
