"""A chat platform on loopback, where a test acts as people and reads what the desk shows them.

A stage speaks in the core's `Address`es: `channel` and `thread` name a place, and `message` a message in it.
The other fields of an address that a stage returns mean nothing, so compare addresses with `spot`.
"""

import asyncio
import base64
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol, Self

from helpkin.core.ports.checks import Finding
from helpkin.core.ports.platform import Platform
from helpkin.core.state.people import Address

Mishap = Literal["rate_limited", "reply_lost"]
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
)
"""The bytes of every file that `Stage.write` attaches: one pixel."""


@dataclass(frozen=True)
class Actor:
    """Someone on the platform. Their display name is `name`."""

    name: str
    email: str = ""
    """On their profile, where the platform has one."""
    guest: bool = False
    """Not a full member of the workspace, where the platform tells the two apart."""
    staff: bool = False
    """In the stage's `staff_group`."""
    bot: bool = False


DESK = Actor("helpkin", bot=True)
OTHER_BOT = Actor("Buildbot", bot=True)
JANE = Actor("Jane", "jane@chat.example", guest=True)
OMAR = Actor("Omar", "omar@chat.example", guest=True)
EMPLOYEE = Actor("Erin", "erin@example.com")
SAM = Actor("Sam", "sam@example.com", staff=True)
SUE = Actor("Sue", "sue@example.com", staff=True)
ACTORS = (DESK, OTHER_BOT, JANE, OMAR, EMPLOYEE, SAM, SUE)


@dataclass(frozen=True)
class Shown:
    """One message of the desk's, as it looks now."""

    at: Address
    text: str
    """Every word that a reader sees. What was escaped reads as it was given; live markup may stay as markup."""
    buttons: tuple[str, ...] = ()
    """Their labels, in order."""
    pinged: frozenset[str] = frozenset()
    """Ids of the people and groups that its post or latest edit notified, and "everyone" for any broadcast."""
    readers: frozenset[Actor] = frozenset()
    """The people, not bots, who can see it."""
    ephemeral: bool = False
    """It is shown to one person, and is in no history."""
    files: tuple[tuple[str, bytes], ...] = ()
    """The name and bytes of each file in it. An upload is a message of its own, perhaps with no text."""


class Adapter(Platform, Protocol):
    async def check(self) -> list[Finding]: ...

    async def close(self) -> None: ...


class Stage(ABC):
    """Use it as `async with SomeStage() as stage`. It outlives the adapters and processes that connect to it."""

    name: str
    help: Address
    """A help channel of plain messages, open to all."""
    lounge: Address
    """A channel open to all, which the desk can read and the settings do not name."""
    staff: Address
    """A channel that only staff can read. Its `channel_key` is the value for `[staff] channel`."""
    staff_group: str
    """The id of the role or user group that staff are in."""
    violations: list[str]
    """Requests that the real platform would refuse as malformed, and calls that the stage does not know."""

    @abstractmethod
    async def __aenter__(self) -> Self: ...

    @abstractmethod
    async def __aexit__(self, *_: object) -> None: ...

    # Connecting the desk

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """The section of helpkin.toml that is called `name`."""

    @abstractmethod
    def environment(self) -> dict[str, str]:
        """The variables that hold the tokens."""

    @abstractmethod
    def adapter(self) -> Adapter:
        """A new instance of the real adapter, pointed at this stage. The caller closes it."""

    @property
    @abstractmethod
    def connected(self) -> bool:
        """What people do now is sent to the desk. Otherwise it only goes into history."""

    # Names

    @abstractmethod
    def id_of(self, actor: Actor) -> str: ...

    @abstractmethod
    def mention(self, actor: Actor) -> str:
        """What someone's client puts in a message to mention this actor."""

    @abstractmethod
    def dm(self, actor: Actor) -> Address:
        """The top level of this actor's DM with the desk: the place that the adapter's `direct` returns."""

    # What people do

    @abstractmethod
    async def write(self, by: Actor, where: Address, text: str, *, file: str | None = None) -> Address:
        """Type in a channel, DM or thread, or in the thread under `where.message`.

        `file` is the name under which to attach `PNG`, as image/png. The adapter's `download` can fetch it.
        """

    @abstractmethod
    async def edit(self, at: Address, text: str) -> None:
        """The author rewrites their message."""

    @abstractmethod
    async def delete(self, at: Address) -> None:
        """Delete a message, or with no `at.message` a thread and all that is in it."""

    @abstractmethod
    async def click(self, by: Actor, at: Address, label: str) -> tuple[str, ...]:
        """Press a button and wait for the acknowledgement. Returns the field labels of the form that opened, if any."""

    @abstractmethod
    async def fill(self, by: Actor, answers: Mapping[str, str | Actor]) -> None:
        """Send the form that is open for this actor, by field label, and wait for the acknowledgement.

        A field that is left out is sent as it opened: with its `Field.initial`, or empty.
        """

    @abstractmethod
    async def command(self, by: Actor, text: str, *, naming: Actor | None = None) -> None:
        """Run `/helpkin TEXT`, staff in their channel and others in the help channel. Waits for the acknowledgement."""

    # What goes wrong

    @abstractmethod
    async def drop_socket(self) -> None:
        """Close the desk's connection from the platform's side."""

    @abstractmethod
    def spoil_post(self, mishap: Mishap, *, after: int = 0) -> None:
        """Let `after` posts through. The next gets a 429 with a short wait, or is made and its reply never arrives.

        A post is any call that makes a message visible: each part of a long card, a thread's first card, an upload.
        """

    @abstractmethod
    def revoke_token(self) -> None:
        """Reject the desk's tokens from now on."""

    # What people see

    @abstractmethod
    def shown(self) -> list[Shown]:
        """The desk's messages and whispers, oldest first."""

    @abstractmethod
    def acknowledged(self, at: Address) -> bool:
        """The desk reacted to this message, or was seen typing where it is."""

    def shown_in(self, place: Address) -> list[Shown]:
        return [shown for shown in self.shown() if shown.at.key == place.key]

    async def sees(self, words: str, place: Address | None = None) -> Shown:
        """Wait for a message with these words, and return the latest."""

        def matching() -> list[Shown]:
            return [shown for shown in (self.shown_in(place) if place else self.shown()) if words in shown.text]

        return (await until(matching, f"a message with {words!r}"))[-1]


def spot(at: Address) -> tuple[str, str | None]:
    """What identifies a place or a message."""
    return at.key, at.message


async def until[T](find: Callable[[], T | None], what: str, seconds: float = 15) -> T:
    """Wait for `find` to return something that is true."""
    try:
        async with asyncio.timeout(seconds):
            while True:
                if found := find():
                    return found
                await asyncio.sleep(0.005)
    except TimeoutError:
        raise AssertionError(f"Gave up waiting for {what}.") from None
