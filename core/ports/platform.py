"""The interfaces between the desk and a chat platform."""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from typing import Protocol

from helpkin.core.state.cards import Card, Form
from helpkin.core.state.events import Attachment, Incoming, MessagePosted
from helpkin.core.state.files import File
from helpkin.core.state.people import Address, Person


class Inbox(Protocol):
    """The desk, as a platform's adapter sees it."""

    async def receive(self, event: Incoming) -> None:
        """Store the event, unless it is a duplicate or irrelevant. Acknowledge it to the platform only afterwards."""

    async def form(self, button: str, by: Person) -> Form | None:
        """Return the form that this click opens. With None, the click itself is the event."""

    def connected(self, platform: str) -> None:
        """Report a new connection, so that the desk reads the messages that it may have missed."""

    def invitation(self) -> Card:
        """Return the card with the Get help button, for platforms that pin one."""


class Platform(Protocol):
    """A chat platform. A send raises `RateLimitedError` or `UndeliverableError`, or else is retried with `again`."""

    name: str

    @property
    def healthy(self) -> bool:
        """Whether the connection has shown signs of life within the last minute or so."""

    async def listen(self, inbox: Inbox) -> None:
        """Serve until cancelled, reconnecting as needed. Raises `SetupError` for what only the operator can mend."""

    def missed(self, since: datetime, threads: Sequence[Address]) -> AsyncIterator[Sequence[MessagePosted]]:
        """Yield the messages since then in help channels, DMs and these threads: one batch a place, oldest first."""

    async def open(self, key: str, person: Person, near: Address, card: Card, *, again: bool) -> Address:
        """Open a private thread with this person, beginning with the card, and return the thread."""

    async def post(self, key: str, to: Address, card: Card, *, again: bool) -> Address:
        """Post in a channel or thread, or under `to.message` if it is set. Returns the message with the buttons.

        With `again`, an earlier call with this key may have got through, whole or in part: nothing is posted twice.
        """

    async def direct(self, person_id: str) -> Address:
        """Return the address of the desk's DM with this person."""

    async def upload(self, key: str, to: Address, file: File, *, again: bool) -> Address:
        """Post a file, where `post` would put a card."""

    async def erase(self, at: Address) -> None:
        """Delete a message that `post` made, or a file that `upload` returned."""

    async def download(self, attachment: Attachment, most: int) -> bytes:
        """Fetch a file. Raise `UndeliverableError` if it is gone, is hosted elsewhere, or exceeds `most` bytes."""

    async def edit(self, at: Address, card: Card) -> None:
        """Replace a message that `post` returned, pinging nobody."""

    async def reply_ephemeral(self, reply: str, card: Card) -> None:
        """Answer a click or a command so that only that person sees it."""

    async def acknowledge(self, at: Address) -> None:
        """Show that this message was received, without posting."""
