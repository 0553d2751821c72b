"""The desk's memory, in three parts: the inbox, the state that steps change, and the outbox."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol, TypeVar

from helpkin.core.ports.knowledge import Article
from helpkin.core.state.action import Action
from helpkin.core.state.base import Entity
from helpkin.core.state.changes import Changes, InboxItem, Reservation, Snapshot
from helpkin.core.state.conversation import Conversation
from helpkin.core.state.effects import Effect
from helpkin.core.state.events import Event
from helpkin.core.state.files import File
from helpkin.core.state.journal import Entry
from helpkin.core.state.matter import Matter, Ticket
from helpkin.core.state.people import Address

E = TypeVar("E", bound=Entity)


class ConflictError(Exception):
    """Something that the step relied on has changed. Nothing was written, and the step runs again."""


class Events(Protocol):
    async def admit(self, arrival: InboxItem, now: datetime) -> bool:
        """Store the event, and the conversation that it opens. False for a repeat."""

    async def in_thread(self, thread: Address) -> Conversation | None: ...

    async def latest_open(self, person: str, channel: Address) -> Conversation | None:
        """This person's, among those that began or live in the channel and can still be reached."""

    async def conversation_of(self, key: str) -> str | None:
        """Where the event with this key went."""

    async def due(self, now: datetime) -> Sequence[str]:
        """Conversations with an event to handle."""

    async def open_threads(self, platform: str) -> Sequence[Address]: ...

    async def cursor(self, platform: str) -> datetime | None:
        """Everything before this has been read."""

    async def set_cursor(self, platform: str, to: datetime) -> None: ...

    async def last_arrival(self, platform: str, before: datetime) -> datetime | None:
        """When the latest of this platform's messages was stored, of those that were stored by then."""


class Store(Protocol):
    async def begin(self, conversation: str, now: datetime, *, counts: bool) -> Snapshot | None:
        """Load the next due event and what its step needs. With `counts`, the attempt is stored first."""

    async def commit(self, changes: Changes) -> None:
        """Raises `ConflictError`."""

    async def get(self, kind: type[E], entity_id: str) -> E | None: ...

    async def every(self, kind: type[E]) -> Sequence[E]:
        """For kinds of which there are few."""

    async def file(self, file_id: str) -> File | None: ...

    async def saved_article(self, matter_id: str) -> Article | None:
        """The one that staff published from this matter."""

    async def journal(self, conversation: str) -> Sequence[Entry]: ...

    async def actions_of(self, customer_id: str) -> Sequence[Action]:
        """Oldest first."""

    async def actions_on(self, reference: str) -> Sequence[Action]:
        """Any customer's, ignoring letter case. Oldest first."""

    async def arrival_of(self, post: str) -> datetime | None:
        """When the post was delivered, if it has been."""

    async def tickets_of(self, person: str, customer_id: str | None, ended_after: datetime) -> Sequence[Ticket]:
        """Open or recently ended, newest first."""

    async def reserved(self, key: str, since: datetime | None) -> Mapping[str, int]:
        """The ledger's amounts under a key, by owner."""

    async def reserve(self, reservations: Sequence[Reservation], now: datetime) -> Sequence[int] | None:
        """Take all of these at once, outside any step, and return each key's total. None if one has no room."""

    async def settle(self, owner: str, amount: int) -> None:
        """Change the amount of each of this owner's claims."""

    async def waiting_for_staff(self) -> tuple[Sequence[Matter], Sequence[Action]]: ...

    async def recent_waits(self) -> Sequence[tuple[datetime, datetime]]:
        """When the latest answered escalations were made, and when staff first replied."""


class Peers(Protocol):
    """The other processes on the same database."""

    def hold(self, conversation: str) -> AbstractAsyncContextManager[bool]:
        """Keep them from taking this conversation's steps, for as long as this process lives. False if one has it."""

    async def listen(self, event_for: Callable[[str], None], effect_in: Callable[[str], None]) -> None:
        """Until cancelled, report each conversation that gets an event and each lane that gets an effect."""


@dataclass(frozen=True)
class Delivery:
    conversation: str
    effect: Effect
    made_at: datetime
    failures: int
    started_at: datetime | None
    """Since when it may have taken effect, if an attempt ended without a clear answer."""
    addresses: Mapping[str, Address]
    """Of the ids that it refers to, those that have arrived."""
    early: bool
    """Something that it refers to is still on its first attempt."""
    lane: str
    waiting: bool
    """It has been set aside until the bot has access to its channel."""
    waiting_refs: Mapping[str, str]
    """Of the ids that it refers to, those that have been set aside, each with its lane."""
    waiting_lanes: frozenset[str]
    """The lanes in which this conversation's effects have been set aside."""


class Outbox(Protocol):
    async def due(self, now: datetime) -> Sequence[str]:
        """Lanes whose first effect is due."""

    async def next(self, lane: str, now: datetime) -> Delivery | None: ...

    async def doubt_posts(self, now: datetime) -> None:
        """At start: any post still here may have left just before the last stop."""

    async def start(self, effect: str, now: datetime) -> None: ...

    async def postpone(self, effect: str, until: datetime, *, error: str | None = None) -> None:
        """With an error, the attempt counts as a failure."""

    async def finish(
        self, delivery: Delivery, now: datetime, *, address: Address | None = None, event: Event | None = None
    ) -> None:
        """Take the effect out, bind its id to where it arrived, and put the event in the inbox."""

    async def park(self, delivery: Delivery, now: datetime, *, error: str, event: Event | None) -> None:
        """Give up on the effect, and keep it for the operator to see."""

    async def set_aside(
        self, delivery: Delivery, lane: str, now: datetime, *, until: datetime, error: str, event: Event | None
    ) -> None:
        """Move an effect that was refused access to a lane where it waits. It counts as parked until it leaves."""

    async def queue_behind(self, delivery: Delivery, lane: str, now: datetime) -> None:
        """Move the effect behind those that were set aside in this lane, and make them due."""
