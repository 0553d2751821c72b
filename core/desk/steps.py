"""Draining a conversation's inbox: load, decide, commit, one event at a time."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial

import structlog

from helpkin.core.agents.serving import serve
from helpkin.core.agents.sorting import choose_team
from helpkin.core.agents.turn import Crew
from helpkin.core.desk.table import handle
from helpkin.core.identity.places import keep_private
from helpkin.core.matters.matters import note_gap
from helpkin.core.matters.outside import mirror_tickets
from helpkin.core.matters.tickets import update_ticket
from helpkin.core.ports.store import ConflictError, Events, Peers
from helpkin.core.state.cards import Press
from helpkin.core.state.changes import Arrival, Changes, Snapshot, Urgency, lane_of
from helpkin.core.state.effects import Post
from helpkin.core.state.events import Clicked, Failed, Replied
from helpkin.core.step.routes import Route
from helpkin.core.step.setup import Setup
from helpkin.core.step.step import Step

log = structlog.get_logger()
_ATTEMPTS = 3
_RESTARTS = 2
_CONFLICTS = 50


class Steps:
    def __init__(
        self,
        setup: Setup,
        crew: Crew,
        events: Events,
        peers: Peers,
        buttons: Mapping[str, Route],
        *,
        effect_in: Callable[[str], None],
        event_for: Callable[[str], None],
    ) -> None:
        self._setup, self._crew, self._events, self._peers, self._buttons = setup, crew, events, peers, buttons
        self._effect_in, self._event_for = effect_in, event_for
        self._turns: dict[str, tuple[asyncio.Timeout, Urgency]] = {}

    def interrupt(self, conversation: str, urgency: Urgency) -> None:
        """Stop paying for a turn whose commit would fail."""
        turn, yields_to = self._turns.get(conversation, (None, urgency))
        if turn and urgency >= yields_to and not turn.expired():
            turn.reschedule(0)

    async def drain(self, conversation: str) -> None:
        async with self._peers.hold(conversation) as held:
            store, conflicts, restarts = self._setup.store, 0, 0
            while held and (snapshot := await store.begin(conversation, self._setup.clock.now(), counts=not conflicts)):
                step = Step(self._setup, snapshot, partial(choose_team, self._crew))
                try:
                    await self._commit(await self._decide(step, snapshot, patient=restarts < _RESTARTS))
                except ConflictError:
                    conflicts, restarts = conflicts + 1, restarts + bool(step.changes.yields_to)
                    if conflicts > _CONFLICTS:
                        raise
                else:
                    conflicts, restarts = 0, 0 if step.changes.yields_to else restarts

    async def _decide(self, step: Step, snapshot: Snapshot, *, patient: bool) -> Changes:
        if snapshot.attempts > _ATTEMPTS:
            return await self._park(step, snapshot)
        keep_private(step)
        await handle(step, snapshot.event, self._buttons, self._crew)
        if step.conversation.turn_due and not snapshot.more_waiting:
            await self._take_turn(step, Urgency.RESTARTS if patient else Urgency.SILENCES)
        if isinstance(snapshot.event, Clicked):
            self._outlast_double_click(step, snapshot.event)
        if not isinstance(snapshot.event, Replied):
            for matter in step.matters:
                note_gap(step, matter)
                update_ticket(step, matter)
            mirror_tickets(step)
        return step.finish()

    def _outlast_double_click(self, step: Step, click: Clicked) -> None:
        """Hold back a new post with a decisive button, which would slide to where the pressed one was."""
        pressed = self._buttons.get(Press.parse(click.button).verb)
        side = "customer" if pressed and pressed.who == "customer" else "staff"
        not_before = step.now + self._setup.double_click
        for number, effect in enumerate(step.changes.effects):
            if isinstance(effect, Post) and effect.side == side:
                routes = (self._buttons.get(Press.parse(button.id).verb) for button in effect.card.buttons)
                if any(route and route.decisive for route in routes):
                    step.changes.effects[number] = effect.model_copy(update={"not_before": not_before})

    async def _take_turn(self, step: Step, yields_to: Urgency) -> None:
        conversation, step.changes.yields_to = step.conversation.id, yields_to
        turn = asyncio.timeout(None)
        try:
            async with turn:
                self._turns[conversation] = turn, yields_to
                await serve(step, self._crew)
        except TimeoutError:
            if turn.expired():
                raise ConflictError from None
            raise
        finally:
            del self._turns[conversation]

    async def _park(self, step: Step, snapshot: Snapshot) -> Changes:
        event = snapshot.event
        log.error("event.parked", conversation=step.conversation.id, type=event.type)
        if not isinstance(event, Failed):
            failed = Failed(what="event", reason=event.type)
            await self._events.admit(
                Arrival(f"parked:{step.conversation.id}:{snapshot.number}", step.conversation.id, failed), step.now
            )
        step.changes.parked, step.conversation.turn_due = True, False
        return step.finish()

    async def _commit(self, changes: Changes) -> None:
        await self._setup.store.commit(changes)
        for lane in dict.fromkeys(lane_of(changes.conversation, effect) for effect in changes.effects):
            self._effect_in(lane)
        for conversation, timer in changes.timers:
            if timer.when <= changes.at:
                self._event_for(conversation)
