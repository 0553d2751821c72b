"""Helpers that present the journal, names and text to people."""

from collections.abc import Iterable, Iterator
from typing import TypeGuard

from helpkin.core.state.conversation import Conversation
from helpkin.core.state.journal import CustomerMessage, Entry, SentMessage


def transcript(journal: Iterable[Entry], customer: str) -> Iterator[tuple[str, str]]:
    """Yield the speaker and the text of each message, as the customer saw it."""
    for entry in journal:
        match entry:
            case CustomerMessage():
                yield customer, entry.text
            case SentMessage():
                yield entry.name.title() if entry.by == "agent" else entry.name or "helpkin", entry.text


def entries_of_matter(matter_id: str, journal: Iterable[Entry]) -> list[Entry]:
    """Return the entries of one matter, which are all that its staff and outside systems may be shown."""
    part: list[Entry] = []
    current = None
    for entry in journal:
        current = current if entry.matter is None else entry.matter
        if current == matter_id:
            part.append(entry)
    return part


def is_typed(entry: Entry) -> TypeGuard[CustomerMessage]:
    """Return whether the entry is text that the customer typed, and not a choice from a menu."""
    return isinstance(entry, CustomerMessage) and (entry.free_text or not entry.choice)


def first_name(conversation: Conversation) -> str:
    """Return the customer's first name. In public, use their chat profile and never their account."""
    customer = conversation.customer if conversation.private else None
    return next(iter((customer or conversation.person).name.split()), "")


def clip(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1].rstrip()}…"


def one_line(text: str, most: int = 140) -> str:
    """Collapse the text into one line of at most `most` characters."""
    return clip(" ".join(text.split()), most)
