"""Effects: everything that the desk does outside. They wait in the outbox, and leave in order within a lane."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, JsonValue

from helpkin.core.state.base import Value, new_id
from helpkin.core.state.cards import Card, Mention
from helpkin.core.state.events import ReceiverName
from helpkin.core.state.people import Address, Person

Side = Literal["customer", "staff"]
LOWEST_RANK = 2


class _Effect(Value):
    id: str = Field(default_factory=lambda: new_id("P"))

    @property
    def refers_to(self) -> set[str]:
        """Ids of earlier posts and threads whose addresses it needs."""
        return set()


class _Shown(_Effect):
    side: Side = "customer"
    card: Card
    rank: int = 0
    """Under a rate limit the lowest goes first: actions and escalations, then replies, then nudges and edits."""

    @property
    def refers_to(self) -> set[str]:
        return {link.to for link in self.card.links if link.to}


class OpenThread(_Shown):
    """Open a private thread. Its id then names the thread."""

    type: Literal["open"] = "open"
    person: Person
    near: Address


class Post(_Shown):
    type: Literal["post"] = "post"
    to: Address | Mention | str
    """A place, someone's DM, the id of a thread, or the id of a card to post under."""
    needs: str | None = None
    """The id of a post or thread that must have arrived. Otherwise this post is dropped."""
    by_agent: bool = False
    """An agent wrote it, so it is withdrawn if staff take over before it is sent."""
    not_before: datetime | None = None
    fallback: Address | None = None
    """The staff channel to use if the card that it belongs under is gone."""

    @property
    def refers_to(self) -> set[str]:
        return super().refers_to | {ref for ref in (self.to, self.needs) if isinstance(ref, str)}


class Edit(_Shown):
    type: Literal["edit"] = "edit"
    post: str
    erases: bool = False
    """Also delete the earlier messages of a long post. With an empty card, delete the whole post."""

    @property
    def refers_to(self) -> set[str]:
        return super().refers_to | {self.post}


class EphemeralReply(_Shown):
    type: Literal["whisper"] = "whisper"
    platform: str
    reply: str


class Upload(_Effect):
    type: Literal["upload"] = "upload"
    side: Side
    to: Address | str
    file: str

    @property
    def refers_to(self) -> set[str]:
        return {self.to} if isinstance(self.to, str) else set()


class CallReceiver(_Effect):
    """Send a payload to an outside system. Its answer comes back as `ReceiverReplied`."""

    type: Literal["tell"] = "tell"
    receiver: ReceiverName
    ref: str
    payload: dict[str, JsonValue] = Field(repr=False)


class SendMail(_Effect):
    type: Literal["mail"] = "mail"
    to: str
    subject: str
    body: str = Field(repr=False)


class PerformAction(_Effect):
    type: Literal["perform"] = "perform"
    action: str
    look_only: bool = False
    """Only look up the action's outcome, and do not perform it."""


Effect = Annotated[
    OpenThread | Post | Edit | EphemeralReply | Upload | CallReceiver | SendMail | PerformAction,
    Field(discriminator="type"),
]
