"""The real adapter, listening to the stand-in."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from helpkin.adapters.slack.platform import Slack
from helpkin.core.state.cards import Card, Form
from helpkin.core.state.events import Incoming
from helpkin.core.state.people import Person
from tests.standins.slack import SlackStage
from tests.standins.stage import until

DATA = Path(__file__).parents[4] / "shared/data/slack"
needs_data = pytest.mark.skipif(not DATA.exists(), reason="the recorded Slack data is absent")


@dataclass
class Rig:
    """Also the adapter's inbox."""

    stage: SlackStage
    slack: Slack
    events: list[Incoming] = field(default_factory=list)
    forms: dict[str, Form] = field(default_factory=dict)
    connections: int = 0
    refusals: int = 0
    """How many events to fail to store."""

    async def receive(self, event: Incoming) -> None:
        if self.refusals:
            self.refusals -= 1
            raise OSError("the disk is full")
        self.events.append(event)

    async def form(self, button: str, by: Person) -> Form | None:
        return self.forms.get(button)

    def connected(self, platform: str) -> None:
        self.connections += 1

    def invitation(self) -> Card:
        return Card(text="Get help")

    async def next[E](self, kind: type[E]) -> E:
        await until(lambda: self.events, "an event")
        event = self.events.pop(0)
        assert isinstance(event, kind)
        return event

    async def settled(self) -> list[Incoming]:
        """What has arrived once everything is acknowledged."""
        await until(lambda: not self.stage.server.unacknowledged, "acknowledgements")
        events, self.events = self.events, []
        return events

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[asyncio.Task[None]]:
        task = asyncio.create_task(self.slack.listen(self))
        try:
            await until(lambda: self.slack.healthy and self.stage.connected, "a connection")
            # Otherwise a read of the staff's profiles could meet the failure that a test has in store for another.
            await until(lambda: self.stage.server.answered["users.info"] >= 2, "the staff's profiles")
            yield task
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
