"""The team's help articles, and routing without a model call."""

from collections.abc import Sequence
from typing import Protocol

from helpkin.core.state.base import Value

CHAT = "chat"
"""The origin of the articles that staff save in chat."""
SAVED_PREFIX = "staff/"
"""The source of such an article is this prefix and the id of the matter that it was saved from."""


class Article(Value):
    title: str
    source: str
    """The file or page that it came from. It names the article within its origin."""
    url: str | None = None
    """Where a customer can read it."""
    text: str
    internal: bool = False


class Knowledge(Protocol):
    async def search(self, question: str, *, internal: bool, limit: int = 3) -> Sequence[Article]:
        """Return the relevant articles, if any, best first and each cut down to its relevant passages."""

    async def save(self, article: Article) -> None:
        """Add or replace an article that staff wrote in chat. The next search finds it."""


class Example(Value):
    """A sample message, with the agent and the intent that it is routed to."""

    agent: str
    intent: str
    text: str


class Router(Protocol):
    async def route(self, message: str) -> Example | None:
        """Return the nearest example if its agent is certain. Return None if angry, urgent, mixed or off topic."""
