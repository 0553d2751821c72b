"""The running desk: platforms feed the inbox, steps drain it, and the courier empties the outbox."""

import asyncio
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import structlog

from helpkin.core.agents.turn import Crew
from helpkin.core.agents.wrappers import Notify
from helpkin.core.desk.catching_up import CatchUp
from helpkin.core.desk.courier import Courier
from helpkin.core.desk.intake import GET_HELP, Intake
from helpkin.core.desk.lanes import Lanes
from helpkin.core.desk.steps import Steps
from helpkin.core.desk.table import BUTTONS, may_try
from helpkin.core.ports.services import Mailer, Receiver
from helpkin.core.ports.store import Events, Outbox, Peers
from helpkin.core.state.base import mint
from helpkin.core.state.cards import Card, Form, Press
from helpkin.core.state.changes import Arrival, Urgency
from helpkin.core.state.conversation import DESK, Conversation
from helpkin.core.state.events import Clicked, Incoming, Noticed, Said
from helpkin.core.state.people import Person
from helpkin.core.step.setup import Setup
from helpkin.core.step.words import Voice

log = structlog.get_logger()
_TICK_SECONDS = 0.5
_GRACE_SECONDS = 10


@dataclass(frozen=True)
class Plumbing:
    events: Events
    outbox: Outbox
    peers: Peers
    mailer: Mailer | None
    receivers: Mapping[str, Receiver]


class Desk:
    """It is the platforms' `Inbox`."""

    def __init__(self, setup: Setup, plumbing: Plumbing, crew: Callable[[Notify], Crew], *, sends: bool = True) -> None:
        """Without `sends` it only takes steps, and leaves listening and sending to another process."""
        self.setup, self.store, self.crew = setup, setup.store, crew(self.notify)
        self._plumbing, self._sends = plumbing, sends
        self._buttons = {**BUTTONS, **self.crew.trade.card_routes}
        self._intake = Intake(setup, plumbing.events, self._urgency_of)
        wakers = {"event_for": self._event_for, "effect_in": self._effect_in}
        self._steps = Steps(setup, self.crew, plumbing.events, plumbing.peers, self._buttons, **wakers)
        courier = Courier(
            setup,
            plumbing.outbox,
            plumbing.mailer,
            plumbing.receivers,
            notify=self.notify,
            reread=lambda platform, since: self._catching_up[platform].reread(since),
            **wakers,
        )
        self._stepping, self._sending = Lanes(self._steps.drain), Lanes(courier.drain)
        self._catching_up = {
            name: CatchUp(platform, plumbing.events, setup.clock, self._receive_backlog)
            for name, platform in setup.platforms.items()
        }
        self._told: dict[str, bool] = {}
        self._held: set[str] = set()
        self._chores: set[asyncio.Task[None]] = set()

    async def serve(self) -> None:
        """Until cancelled. What is under way then gets a few seconds to finish."""
        try:
            if self._sends:
                await self._plumbing.outbox.doubt_posts(self.setup.clock.now())
                for catch_up in self._catching_up.values():
                    await catch_up.prepare()
            async with asyncio.TaskGroup() as group:
                for name, platform in self.setup.platforms.items() if self._sends else ():
                    group.create_task(platform.listen(self))
                    group.create_task(self._catching_up[name].run())
                group.create_task(self._plumbing.peers.listen(self._event_for, self._effect_in))
                group.create_task(self._keep_ticking())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        finally:
            await self.stop()

    async def stop(self, seconds: float = _GRACE_SECONDS) -> None:
        await self._stepping.stop(seconds)
        await self._sending.stop(seconds)

    async def tick(self) -> None:
        """Wake whatever is due: timers, retries, and what another process or an earlier run left."""
        now = self.setup.clock.now()
        for conversation in await self._plumbing.events.due(now):
            self._event_for(conversation)
        for lane in await self._plumbing.outbox.due(now) if self._sends else ():
            self._effect_in(lane)

    async def idle(self) -> None:
        """Wait until no step or delivery is under way."""
        while self._stepping or self._sending or self._chores:
            await self._stepping.idle()
            await self._sending.idle()
            await asyncio.gather(*self._chores)
            await asyncio.sleep(0)

    async def submit(self, arrival: Arrival) -> None:
        """An event that comes from no platform."""
        if await self._plumbing.events.admit(arrival, self.setup.clock.now()):
            self._event_for(arrival.conversation)

    async def notify(self, topic: str, on: bool, detail: str) -> None:
        if self._told.get(topic) != on:
            await self.submit(Arrival(mint("N"), DESK, Noticed(topic=topic, on=on, detail=detail)))
            self._told[topic] = on

    # The inbox

    async def receive(self, event: Incoming) -> None:
        if arrival := await self._intake.admit(event):
            self._arrived(arrival)
        if isinstance(event, Said) and (catch_up := self._catching_up.get(event.at.platform)):
            catch_up.heard(event)

    async def form(self, button: str, by: Person) -> Form | None:
        press = Press.parse(button)
        route = self._buttons.get(press.verb)
        conversation = await self.store.get(Conversation, press.conversation) if route and route.asks else None
        if route is None or conversation is None or not may_try(self.setup.rules, route.who, by, conversation.person):
            return None
        language = conversation.language if route.who == "customer" else self.setup.rules.desk.language
        return await route.form(press, Voice(self.setup.words, language), self.store)

    def connected(self, platform: str) -> None:
        self._catching_up[platform].connected()

    def invitation(self) -> Card:
        say = Voice(self.setup.words, self.setup.rules.desk.language)
        return Card(text=say("place.invitation"), buttons=(say.button(GET_HELP, style="primary"),))

    async def _receive_backlog(self, batch: Sequence[Said]) -> None:
        """All of it is stored before any is answered."""
        arrivals: list[Arrival] = []
        try:
            for said in batch:
                if arrival := await self._intake.admit(said):
                    arrivals.append(arrival)
                    self._held.add(arrival.conversation)
        finally:
            self._held -= {arrival.conversation for arrival in arrivals}
        for arrival in arrivals:
            self._arrived(arrival)

    def _arrived(self, arrival: Arrival) -> None:
        self._steps.interrupt(arrival.conversation, arrival.urgency)
        self._event_for(arrival.conversation)
        if isinstance(arrival.event, Said) and arrival.urgency == Urgency.RESTARTS:
            self._beside(self._acknowledge(arrival.event))

    async def _acknowledge(self, said: Said) -> None:
        with suppress(Exception):
            await self.setup.platforms[said.at.platform].acknowledge(said.at)

    def _urgency_of(self, click: Clicked, customer: Person) -> Urgency | None:
        route = self._buttons.get(Press.parse(click.button).verb)
        if route is None:
            return None
        return route.urgency if may_try(self.setup.rules, route.who, click.by, customer) else Urgency.WAITS

    def _event_for(self, conversation: str) -> None:
        if conversation not in self._held:
            self._stepping.wake(conversation)

    def _effect_in(self, lane: str) -> None:
        if self._sends:
            self._sending.wake(lane)

    def _beside(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)

    async def _keep_ticking(self) -> None:
        while True:
            try:
                await self.tick()
            except Exception as error:
                log.warning("tick.failed", error=type(error).__name__)
            await asyncio.sleep(_TICK_SECONDS)
