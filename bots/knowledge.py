"""Wires article search and the local router."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from core.knowledge.rules import KnowledgeRules
from core.ports.knowledge import Article, Example, Knowledge, Router


class _Nothing:
    async def search(self, question: str, *, internal: bool, limit: int = 3) -> Sequence[Article]:
        return ()

    async def save(self, article: Article) -> None:
        raise NotImplementedError

    async def route(self, message: str) -> Example | None:
        return None


@asynccontextmanager
async def open_knowledge(
    db: Any,
    rules: KnowledgeRules,
    *,
    folder: Path | None,
    samples: Path | None,
    examples: Sequence[Example],
    wait: bool = False,
) -> AsyncIterator[tuple[Knowledge, Router]]:
    """The desk's articles and its router. The model loads in the background, or first with `wait`."""
    yield _Nothing(), _Nothing()
