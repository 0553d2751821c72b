"""What the desk shows. A card says what it means; the adapter decides how it looks."""

from dataclasses import dataclass
from typing import Literal

from helpkin.core.state.base import Value


class Button(Value):
    label: str
    id: str
    """At most 100 characters. It holds all that the handler needs, since a click may come after a restart."""
    style: Literal["plain", "primary", "danger"] = "plain"


@dataclass(frozen=True)
class ButtonId:
    """The parts of a button's id, which is written `verb:conversation:ref`."""

    verb: str
    conversation: str = ""
    ref: str = ""

    @classmethod
    def parse(cls, button_id: str) -> ButtonId:
        return cls(*button_id.split(":", 2))

    def __str__(self) -> str:
        return f"{self.verb}:{self.conversation}:{self.ref}"


class Hyperlink(Value):
    label: str
    url: str = ""
    to: str | None = None
    """The id of a post or thread. Delivery turns it into `url`, so adapters never see one."""


class Mention(Value):
    platform: str
    id: str
    group: bool = False


class Card(Value):
    """One post, shown in the order of these fields. All text is literal except `markdown`, and none of it pings."""

    mentions: tuple[Mention, ...] = ()
    """The only way to ping. Those of another platform are left out."""
    badge: str = ""
    title: str = ""
    text: str = ""
    markdown: str = ""
    facts: tuple[tuple[str, str], ...] = ()
    quotes: tuple[tuple[str, str], ...] = ()
    """A label, and words of a customer or a model, set apart so that they cannot pass for the desk's."""
    links: tuple[Hyperlink, ...] = ()
    footer: str = ""
    buttons: tuple[Button, ...] = ()
    """At most 25."""

    def but(self, **changes: object) -> Card:
        """Return a copy with these fields changed."""
        return self.model_copy(update=changes)

    @property
    def plain(self) -> str:
        """The card as plain text, for a transcript."""
        pairs = [*self.facts, *self.quotes, *((link.label, link.url) for link in self.links if link.url)]
        lines = [self.title, self.text, self.markdown, *(f"{label}: {value}" for label, value in pairs), self.footer]
        return "\n".join(filter(None, lines))


class Field(Value):
    name: str
    label: str
    kind: Literal["line", "paragraph", "person"] = "line"
    required: bool = True
    longest: int = 2000
    """At most 3,000."""
    initial: str = ""


class Form(Value):
    """A dialog that a click opens. Only its submission becomes an event."""

    title: str
    fields: tuple[Field, ...]
    """One to five."""
    submit: str
