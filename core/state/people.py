"""People in chat, the places where they write, and the accounts that they may own."""

from datetime import datetime
from typing import ClassVar

from helpkin.core.state.base import Entity, Value


class Person(Value):
    """Someone in chat, as their platform describes them."""

    platform: str
    id: str
    name: str
    email: str | None = None
    """Only where the platform vouches for it: a full member of the operator's own workspace."""
    groups: frozenset[str] = frozenset()
    """Ids of their Discord roles or Slack user groups."""
    locale: str | None = None

    @property
    def key(self) -> str:
        return f"{self.platform}:{self.id}"

    @property
    def handles(self) -> set[str]:
        """Every name under which the settings may list them."""
        return {self.key, *(f"{self.platform}:{group}" for group in self.groups)}


class Address(Value):
    """A channel, a thread in it, or a message in either."""

    platform: str
    channel: str
    """For a thread, its parent."""
    thread: str | None = None
    message: str | None = None
    direct: bool = False
    """In a DM with the desk."""
    private: bool = False
    """In a DM or a private thread."""
    url: str | None = None
    earlier: tuple[str, ...] = ()
    """Of a post that took several messages, the ids of all but the last, which is `message`."""

    @classmethod
    def of_channel(cls, handle: str) -> Address:
        platform, _, channel = handle.partition(":")
        return cls(platform=platform, channel=channel)

    @property
    def channel_key(self) -> str:
        return f"{self.platform}:{self.channel}"

    @property
    def key(self) -> str:
        """The key of the thread, or of the channel's top level."""
        return f"{self.channel_key}:{self.thread or ''}"

    @property
    def message_key(self) -> str:
        """The message's key. It leaves out the thread, so it stays the same when a thread starts under the message."""
        return f"{self.channel_key}:{self.message}"

    @property
    def place(self) -> Address:
        """The address of the thread or channel, without the message."""
        return self.model_copy(update={"message": None, "earlier": ()})


class Customer(Value):
    """An account in the operator's records."""

    tag: ClassVar[str] = "customer"

    id: str
    name: str
    email: str
    tier: str = "standard"

    def owns(self, owner_id: str) -> bool:
        return owner_id.casefold() == self.id.casefold()


class Link(Entity):
    """Records that a person has proved that they own an account. Its id is the person's key."""

    tag = "link"

    customer_id: str | None
    """None once the link has ended."""
    email: str
    used_at: datetime
