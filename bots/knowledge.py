"""Wires article search and the local router."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

import structlog

from helpkin.adapters.documents import WatchedFolder
from helpkin.adapters.embeddings import load_embedder
from helpkin.core.knowledge.library import Library
from helpkin.core.knowledge.router import ExampleRouter
from helpkin.core.knowledge.rules import KnowledgeRules
from helpkin.core.knowledge.vectors import Embedder
from helpkin.core.ports.errors import UnavailableError
from helpkin.core.ports.knowledge import Example, Knowledge, Router
from helpkin.storage.articles import StoredArticles
from helpkin.storage.database import Database

REFRESH_SECONDS = 5.0

log = structlog.get_logger()
_router: Callable[[Sequence[Example], Embedder], ExampleRouter] = cast(Any, lru_cache(1)(ExampleRouter))


class _LateRouter:
    """Routes nothing until the model has loaded."""

    loaded: ExampleRouter | None = None

    async def route(self, message: str) -> Example | None:
        return await asyncio.to_thread(self.loaded.route, message) if self.loaded else None


def library_of(db: Database, *folders: Path | None) -> Library:
    watched = [WatchedFolder(folder) for folder in folders if folder]
    return Library(StoredArticles(db), lambda: [article for folder in watched for article in folder.articles()])


async def embedder_for(rules: KnowledgeRules, home: Path | None) -> Embedder | None:
    """None when it is switched off, or cannot be had, which is logged."""
    if not rules.embeddings:
        return None
    try:
        return await load_embedder(rules.model, home)
    except UnavailableError as error:
        log.warning(
            "embeddings.unavailable",
            cause=str(error),
            effect="Search uses keywords only, and triage sees every first message.",
            fix="Under [knowledge], set model to a local folder, or embeddings = false.",
        )
        return None


@asynccontextmanager
async def open_knowledge(
    db: Database,
    rules: KnowledgeRules,
    *,
    folder: Path | None,
    samples: Path | None,
    examples: Sequence[Example],
    wait: bool = False,
) -> AsyncIterator[tuple[Knowledge, Router]]:
    """The desk's articles and its router. The model loads in the background, or first with `wait`."""
    library, router = library_of(db, folder, samples), _LateRouter()

    async def load() -> Embedder | None:
        embedder = await embedder_for(rules, folder.parent if folder else None)
        if embedder and rules.routing:
            router.loaded = await asyncio.to_thread(_router, tuple(examples), embedder)
        return embedder

    loading = asyncio.create_task(load())
    tasks: list[asyncio.Task[object]] = [loading]
    try:
        if wait and (embedder := await loading):
            await library.embed(embedder)
        tasks.append(asyncio.create_task(_keep_fresh(library, loading)))
        yield library, router
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


async def _keep_fresh(library: Library, loading: asyncio.Task[Embedder | None]) -> None:
    """Follow the folders, and beside that embed what is new, which after a large import takes minutes."""

    async def embed() -> None:
        if embedder := await loading:
            await library.embed(embedder)

    async with asyncio.TaskGroup() as loops:
        loops.create_task(_repeat(library.refresh))
        loops.create_task(_repeat(embed))


async def _repeat(work: Callable[[], Awaitable[None]]) -> None:
    failing = False
    while True:
        try:
            await work()
            failing = False
        except Exception:  # The database may be away for a while. Search goes on with what it has.
            if not failing:
                log.exception("knowledge.refresh_failed")
            failing = True
        await asyncio.sleep(REFRESH_SECONDS)
