"""The running desk: platforms fill the inbox, steps drain it, and the sender empties the outbox."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import structlog

from helpkin.core.actions.rights import has_role
from helpkin.core.agents.model_wrappers import Notify
from helpkin.core.agents.turn import AgentRuntime
from helpkin.core.desk.catch_up import CatchUp
from helpkin.core.desk.dispatch import buttons_of
from helpkin.core.desk.intake import GET_HELP, Intake
from helpkin.core.desk.outbox_sender import OutboxSender
from helpkin.core.desk.step_runner import StepRunner
from helpkin.core.desk.workers import KeyedWorkers
from helpkin.core.ports.services import Mailer, Receiver
from helpkin.core.ports.store import InboxStore, Outbox, Peers
from helpkin.core.ports.wording import Wording
from helpkin.core.state.base import new_id
from helpkin.core.state.cards import ButtonId, Card, Form
from helpkin.core.state.changes import InboxItem, Interruption
from helpkin.core.state.conversation import DESK, Conversation
from helpkin.core.state.events import Incoming, MessagePosted, Notice, NoticeTopic, ReceiverName
from helpkin.core.state.people import Person
from helpkin.core.step.services import Services

log = structlog.get_logger()
_TICK_SECONDS = 0.5
_GRACE_SECONDS = 10


@dataclass(frozen=True)
class DeskIO:
    """The queues and outside systems that the desk uses, and that a step must not touch."""

    events: InboxStore
    outbox: Outbox
    peers: Peers
    mailer: Mailer | None
    receivers: Mapping[ReceiverName, Receiver]


class Desk:
    """Runs the intake, the steps and the outbox. It implements `Inbox` for the platforms."""

    def __init__(
        self, services: Services, io: DeskIO, runtime: Callable[[Notify], AgentRuntime], *, sends: bool = True
    ) -> None:
        """Pass `sends=False` to run steps only, and leave listening and sending to another process."""
        self.services, self.store, self.runtime = services, services.store, runtime(self.notify)
        self._io, self._sends = io, sends
        self._buttons = buttons_of(services)
        self._intake = Intake(services, io.events, self._buttons)
        wakers = {"wake_conversation": self._wake_conversation, "wake_lane": self._wake_lane}
        self._steps = StepRunner(services, self.runtime, io.events, io.peers, self._buttons, **wakers)
        sender = OutboxSender(
            services,
            io.outbox,
            io.mailer,
            io.receivers,
            notify=self.notify,
            reread=lambda platform, since: self._catching_up[platform].reread(since),
            **wakers,
        )
        self._step_workers, self._send_workers = KeyedWorkers(self._steps.drain), KeyedWorkers(sender.drain)
        self._catching_up = {
            name: CatchUp(platform, io.events, services.clock, self._receive_backlog)
            for name, platform in services.platforms.items()
        }
        self._notified: dict[NoticeTopic, bool] = {}
        self._held: set[str] = set()
        self._background: set[asyncio.Task[None]] = set()

    async def serve(self) -> None:
        """Run until cancelled, then give the work in progress a few seconds to finish."""
        try:
            if self._sends:
                await self._io.outbox.mark_posts_in_doubt(self.services.clock.now())
                for catch_up in self._catching_up.values():
                    await catch_up.prepare()
            async with asyncio.TaskGroup() as group:
                for name, platform in self.services.platforms.items() if self._sends else ():
                    group.create_task(platform.listen(self))
                    group.create_task(self._catching_up[name].run())
                group.create_task(self._io.peers.listen(self._wake_conversation, self._wake_lane))
                group.create_task(self._keep_ticking())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        finally:
            await self.stop()

    async def stop(self, seconds: float = _GRACE_SECONDS) -> None:
        await self._step_workers.stop(seconds)
        await self._send_workers.stop(seconds)

    async def tick(self) -> None:
        """Wake whatever is due: timers, retries, and what another process or an earlier run left."""
        now = self.services.clock.now()
        for conversation in await self._io.events.due(now):
            self._wake_conversation(conversation)
        for lane in await self._io.outbox.due(now) if self._sends else ():
            self._wake_lane(lane)

    async def idle(self) -> None:
        """Wait until no step or delivery is under way."""
        while self._step_workers or self._send_workers or self._background:
            await self._step_workers.idle()
            await self._send_workers.idle()
            await asyncio.gather(*self._background)
            await asyncio.sleep(0)

    async def submit(self, item: InboxItem) -> None:
        """Add an event that comes from no platform to the inbox."""
        if await self._io.events.admit(item, self.services.clock.now()):
            self._wake_conversation(item.conversation)

    async def notify(self, topic: NoticeTopic, on: bool, detail: str) -> None:
        """Tell staff that a problem began or ended, unless this process has told them already."""
        if self._notified.get(topic) != on:
            await self.submit(InboxItem(new_id("N"), DESK, Notice(topic=topic, on=on, detail=detail)))
            self._notified[topic] = on

    # The inbox

    async def receive(self, event: Incoming) -> None:
        if item := await self._intake.admit(event):
            self._arrived(item)
        if isinstance(event, MessagePosted) and (catch_up := self._catching_up.get(event.at.platform)):
            catch_up.record_message(event)

    async def form(self, button: str, by: Person) -> Form | None:
        button_id, rules = ButtonId.parse(button), self.services.rules
        route = self._buttons.get(button_id.verb)
        if route is None or not route.asks:
            return None
        conversation = await self.store.get(Conversation, button_id.conversation)
        if conversation is None or not has_role(rules, route.who, by, conversation.person):
            return None
        language = conversation.language if route.who == "customer" else rules.desk.language
        return await route.form(button_id, Wording(self.services.templates, language), self.store)

    def connected(self, platform: str) -> None:
        self._catching_up[platform].connected()

    def invitation(self) -> Card:
        t = Wording(self.services.templates, self.services.rules.desk.language)
        return Card(text=t("place.invitation"), buttons=(t.button(GET_HELP, style="primary"),))

    async def _receive_backlog(self, batch: Sequence[MessagePosted]) -> None:
        """Store the whole batch before any message in it is answered."""
        items: list[InboxItem] = []
        try:
            for message in batch:
                if item := await self._intake.admit(message):
                    items.append(item)
                    self._held.add(item.conversation)
        finally:
            self._held -= {item.conversation for item in items}
        for item in items:
            self._arrived(item)

    def _arrived(self, item: InboxItem) -> None:
        self._steps.interrupt(item.conversation, item.urgency)
        self._wake_conversation(item.conversation)
        if isinstance(item.event, MessagePosted) and item.urgency == Interruption.RESTART:
            task = asyncio.create_task(self._acknowledge(item.event))
            self._background.add(task)
            task.add_done_callback(self._background.discard)

    async def _acknowledge(self, message: MessagePosted) -> None:
        with suppress(Exception):
            await self.services.platforms[message.at.platform].acknowledge(message.at)

    def _wake_conversation(self, conversation: str) -> None:
        if conversation not in self._held:
            self._step_workers.wake(conversation)

    def _wake_lane(self, lane: str) -> None:
        if self._sends:
            self._send_workers.wake(lane)

    async def _keep_ticking(self) -> None:
        while True:
            try:
                await self.tick()
            except Exception as error:
                log.warning("tick.failed", error=type(error).__name__)
            await asyncio.sleep(_TICK_SECONDS)
