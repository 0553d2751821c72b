"""The storage interfaces: the inbox, the state that steps change, and the outbox."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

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


class ConflictError(Exception):
    """Something that the step relied on has changed. Nothing was written, and the step runs again."""


class InboxStore(Protocol):
    """The inbox, with the lookups that intake and catch-up need."""

    async def admit(self, arrival: InboxItem, now: datetime) -> bool:
        """Store the event, and the conversation that it opens. Return False for a duplicate."""

    async def in_thread(self, thread: Address) -> Conversation | None: ...

    async def latest_open(self, person: str, channel: Address) -> Conversation | None:
        """Return this person's latest open, reachable conversation that began or continues in the channel."""

    async def conversation_of(self, key: str) -> str | None:
        """Return the id of the conversation that got the event with this key."""

    async def due(self, now: datetime) -> Sequence[str]:
        """Return the ids of the conversations with an event to handle."""

    async def open_threads(self, platform: str) -> Sequence[Address]: ...

    async def cursor(self, platform: str) -> datetime | None:
        """Return the time up to which all of the platform's messages have been read."""

    async def set_cursor(self, platform: str, to: datetime) -> None: ...

    async def last_arrival(self, platform: str, before: datetime) -> datetime | None:
        """Return when the platform's last message was stored, ignoring any stored after `before`."""


class Store(Protocol):
    async def begin(self, conversation: str, now: datetime, *, counts: bool) -> Snapshot | None:
        """Load the next due event and what its step needs. With `counts`, the attempt is stored first."""

    async def commit(self, changes: Changes) -> None:
        """Write the changes and consume the event. Raise `ConflictError` if the step must run again."""

    async def get[E: Entity](self, kind: type[E], entity_id: str) -> E | None: ...

    async def every[E: Entity](self, kind: type[E]) -> Sequence[E]:
        """Return all entities of a kind. Use it only for kinds of which there are few."""

    async def file(self, file_id: str) -> File | None: ...

    async def saved_article(self, matter_id: str) -> Article | None:
        """Return the article that staff published from this matter."""

    async def journal(self, conversation: str) -> Sequence[Entry]: ...

    async def actions_of(self, customer_id: str) -> Sequence[Action]:
        """Return the customer's actions, oldest first."""

    async def actions_on(self, reference: str) -> Sequence[Action]:
        """Return every customer's actions on this record, oldest first. The reference matches in any case."""

    async def delivered_at(self, post: str) -> datetime | None:
        """Return when the post was delivered, if it has been."""

    async def tickets_of(self, person: str, customer_id: str | None, ended_after: datetime) -> Sequence[Ticket]:
        """Return the person's or customer's open and recently ended tickets, newest first."""

    async def reserved(self, key: str, since: datetime | None) -> Mapping[str, int]:
        """Return the amounts reserved under a key, by owner."""

    async def reserve(self, reservations: Sequence[Reservation], now: datetime) -> Sequence[int] | None:
        """Take all of these at once, outside any step, and return each key's total. None if one has no room."""

    async def settle(self, owner: str, amount: int) -> None:
        """Change the amount of each of this owner's reservations."""

    async def waiting_for_staff(self) -> tuple[Sequence[Matter], Sequence[Action]]: ...

    async def recent_waits(self) -> Sequence[tuple[datetime, datetime]]:
        """Return when each of the latest answered escalations was made, and when staff first replied."""


class Peers(Protocol):
    """The other processes on the same database."""

    def hold(self, conversation: str) -> AbstractAsyncContextManager[bool]:
        """Lock the conversation against other processes. Yield False if one has it. The lock dies with its process."""

    async def listen(self, wake_conversation: Callable[[str], None], wake_lane: Callable[[str], None]) -> None:
        """Until cancelled, report each conversation that gets an event and each lane that gets an effect."""


@dataclass(frozen=True)
class Delivery:
    """An effect in the outbox, with the state of its delivery."""

    conversation: str
    effect: Effect
    made_at: datetime
    failures: int
    started_at: datetime | None
    """Since when it may have taken effect, if an attempt ended without a clear answer."""
    addresses: Mapping[str, Address]
    """The addresses of the delivered posts that it refers to, by id."""
    blocked: bool
    """It must wait, since a post that it refers to is still on its first attempt."""
    lane: str
    is_last: bool
    waiting: bool
    """It has been set aside until the bot has access to its channel."""
    waiting_refs: Mapping[str, str]
    """The lanes of the posts that it refers to and that have been set aside, by id."""
    waiting_lanes: frozenset[str]
    """The lanes in which this conversation's effects have been set aside."""


class Outbox(Protocol):
    async def due(self, now: datetime) -> Sequence[str]:
        """Return the lanes whose first effect is due."""

    async def next(self, lane: str, now: datetime) -> Delivery | None: ...

    async def mark_posts_in_doubt(self, now: datetime) -> None:
        """Mark every queued post as possibly sent. Call it at startup, as one may have left just before the stop."""

    async def start(self, effect: str, now: datetime) -> None:
        """Record that an attempt is about to be made, so that a crash leaves the effect in doubt."""

    async def postpone(self, effect: str, until: datetime, *, error: str | None = None) -> None:
        """Retry the effect later. With an error, the attempt counts as a failure."""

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
