"""Drain a conversation's inbox, one event at a time: load, decide, commit."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial

import structlog

from helpkin.core.agents.classifier import choose_team
from helpkin.core.agents.running import run_agents
from helpkin.core.agents.turn import AgentRuntime
from helpkin.core.desk.dispatch import handle
from helpkin.core.identity.places import keep_private
from helpkin.core.matters.matters import record_knowledge_gap
from helpkin.core.matters.receivers import mirror_tickets
from helpkin.core.matters.tickets import update_ticket
from helpkin.core.ports.store import ConflictError, InboxStore, Peers
from helpkin.core.state.action import Unknown
from helpkin.core.state.cards import ButtonId
from helpkin.core.state.changes import Changes, InboxItem, Interruption, Snapshot, lane_of
from helpkin.core.state.effects import Post
from helpkin.core.state.events import ActionFinished, ButtonClicked, Event, Failure, ReceiverReplied
from helpkin.core.step.buttons import ButtonRoute
from helpkin.core.step.services import Services
from helpkin.core.step.step import Step

log = structlog.get_logger()
_ATTEMPTS = 3
_RESTARTS = 2
_CONFLICTS = 50


class StepRunner:
    def __init__(
        self,
        services: Services,
        runtime: AgentRuntime,
        events: InboxStore,
        peers: Peers,
        buttons: Mapping[str, ButtonRoute],
        *,
        wake_lane: Callable[[str], None],
        wake_conversation: Callable[[str], None],
    ) -> None:
        self._services, self._runtime, self._buttons = services, runtime, buttons
        self._events, self._peers = events, peers
        self._wake_lane, self._wake_conversation = wake_lane, wake_conversation
        self._turns: dict[str, tuple[asyncio.Timeout, Interruption]] = {}

    def interrupt(self, conversation: str, urgency: Interruption) -> None:
        """Cancel the conversation's turn if an event this urgent would make its commit fail."""
        turn, interruptible_at = self._turns.get(conversation, (None, urgency))
        if turn and urgency >= interruptible_at and not turn.expired():
            turn.reschedule(0)

    async def drain(self, conversation: str) -> None:
        """Handle the conversation's due events, unless another process holds it. Rerun a step that conflicts."""
        async with self._peers.hold(conversation) as held:
            store, conflicts, restarts = self._services.store, 0, 0
            while held and (
                snapshot := await store.begin(conversation, self._services.clock.now(), counts=not conflicts)
            ):
                # After a few restarts, only a takeover interrupts, so that a fast typist still gets an answer.
                interruptible_at = Interruption.RESTART if restarts < _RESTARTS else Interruption.STOP
                take_turn = partial(self._take_turn, postpone=snapshot.more_waiting, interruptible_at=interruptible_at)
                step = Step(self._services, snapshot, take_turn, partial(choose_team, self._runtime))
                try:
                    await self._commit(await self._decide(step, snapshot))
                except ConflictError:
                    conflicts, restarts = conflicts + 1, restarts + bool(step.changes.interruptible_at)
                    if conflicts > _CONFLICTS:
                        raise
                else:
                    if snapshot.is_last and not step.changes.parked:
                        return  # Whatever has come since has woken this worker again.
                    conflicts, restarts = 0, 0 if step.changes.interruptible_at else restarts

    async def _decide(self, step: Step, snapshot: Snapshot) -> Changes:
        if snapshot.attempts > _ATTEMPTS:
            return await self._park(step, snapshot)
        keep_private(step)
        await handle(step, snapshot.event, self._buttons, self._runtime)
        if step.conversation.turn_postponed:
            await step.run_agents()
        if isinstance(snapshot.event, ButtonClicked):
            self._delay_decisive_buttons(step, snapshot.event)
        if not isinstance(snapshot.event, ReceiverReplied):
            for matter in step.matters:
                record_knowledge_gap(step, matter)
                update_ticket(step, matter)
            mirror_tickets(step)
        return step.finish()

    def _delay_decisive_buttons(self, step: Step, click: ButtonClicked) -> None:
        """Delay a new post with a decisive button, which could appear under the pointer during a double click."""
        clicked = self._buttons.get(ButtonId.parse(click.button).verb)
        side = "customer" if clicked and clicked.who == "customer" else "staff"
        not_before = step.now + self._services.double_click
        for number, effect in enumerate(step.changes.effects):
            if isinstance(effect, Post) and effect.side == side:
                routes = (self._buttons.get(ButtonId.parse(button.id).verb) for button in effect.card.buttons)
                if any(route and route.decisive for route in routes):
                    step.changes.effects[number] = effect.model_copy(update={"not_before": not_before})

    async def _take_turn(self, step: Step, *, postpone: bool, interruptible_at: Interruption) -> None:
        """Run the agents, unless later messages are in the inbox: one turn then answers them all."""
        step.conversation.turn_postponed = postpone
        if postpone:
            return
        conversation, step.changes.interruptible_at = step.conversation.id, interruptible_at
        turn = asyncio.timeout(None)
        try:
            async with turn:
                self._turns[conversation] = turn, interruptible_at
                await run_agents(step, self._runtime)
        except TimeoutError:
            if turn.expired():
                raise ConflictError from None
            raise
        finally:
            del self._turns[conversation]

    async def _park(self, step: Step, snapshot: Snapshot) -> Changes:
        """Give up on an event that keeps failing, and queue another that tells staff."""
        event = snapshot.event
        log.error("event.parked", conversation=step.conversation.id, type=event.type)
        sequel: Event = Failure(what="event", reason=event.type)
        running = {action.id for action in step.actions if action.state == "running"}
        if isinstance(event, ActionFinished) and event.action in running and not isinstance(event.outcome, Unknown):
            # Otherwise it would count as running for good, and nobody could settle it.
            sequel = ActionFinished(action=event.action, outcome=Unknown(reason="Its outcome could not be recorded."))
        if not isinstance(event, Failure):
            key = f"parked:{step.conversation.id}:{snapshot.number}"
            await self._events.admit(InboxItem(key, step.conversation.id, sequel), step.now)
        step.changes.parked, step.conversation.turn_postponed = True, False
        return step.finish()

    async def _commit(self, changes: Changes) -> None:
        await self._services.store.commit(changes)
        for lane in dict.fromkeys(lane_of(changes.conversation, effect) for effect in changes.effects):
            self._wake_lane(lane)
        for conversation, timer in changes.timers:
            if timer.when <= changes.at:
                self._wake_conversation(conversation)
