"""The input and the output of a step."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum

from helpkin.core.state.action import Action
from helpkin.core.state.base import Entity
from helpkin.core.state.conversation import Conversation
from helpkin.core.state.effects import CallReceiver, Edit, Effect, OpenThread, Post, Upload
from helpkin.core.state.events import Event, TimerDue
from helpkin.core.state.files import File
from helpkin.core.state.journal import Entry
from helpkin.core.state.matter import Matter, Ticket


class Interruption(IntEnum):
    """What an event does to a turn that is under way."""

    NONE = 0
    RESTART = 1
    STOP = 2


@dataclass(frozen=True)
class InboxItem:
    """An event on its way into the inbox."""

    key: str
    conversation: str
    event: Event
    urgency: Interruption = Interruption.NONE
    opens: Conversation | None = None


@dataclass(frozen=True)
class Reservation:
    """A share of a limit that spans conversations. The commit fails if the key's total would pass `most`."""

    key: str
    owner: str
    amount: int = 1
    most: int | None = None
    since: datetime | None = None
    """Older reservations on the key do not count."""


@dataclass(frozen=True)
class Snapshot:
    """An event, with the state that its step starts from."""

    number: int
    event: Event
    attempts: int
    more_waiting: bool
    is_last: bool
    """No other event is due."""
    conversation: Conversation
    journal: list[Entry]
    """The entries from the start of the conversation's window."""
    matters: list[Matter]
    """The matters that have not ended."""
    tickets: list[Ticket]
    actions: list[Action]
    shared: Mapping[tuple[type[Entity], str], Entity | None]
    """What most steps go on to ask for, by kind and id: the desk's state, and the person's link to an account."""


@dataclass
class Changes:
    """One transaction writes all of these and consumes the event."""

    number: int
    conversation: str
    at: datetime
    parked: bool = False
    interruptible_at: Interruption | None = None
    """The commit fails if an event this urgent has arrived."""
    entities: list[Entity] = field(default_factory=list)
    entries: dict[int, Entry] = field(default_factory=dict)
    """Journal entries by their number, from 0. Each replaces any stored entry with that number."""
    files: list[File] = field(default_factory=list)
    erased_files: set[str] = field(default_factory=set)
    effects: list[Effect] = field(default_factory=list)
    withdraws_replies: bool = False
    timers: list[tuple[str, TimerDue]] = field(default_factory=list)
    """Timers, each with its conversation's id. A timer replaces any with the same name and ref."""
    releases: set[str] = field(default_factory=set)
    """Owners whose earlier reservations end."""
    reservations: list[Reservation] = field(default_factory=list)


def lane_of(conversation: str, effect: Effect) -> str:
    """Return the effect's queue in the outbox. Each side and each receiver has one, and any other effect is alone."""
    if isinstance(effect, OpenThread | Post | Edit | Upload):
        return f"{conversation}/{effect.side}"
    return f"{conversation}/{effect.receiver if isinstance(effect, CallReceiver) else effect.id}"
