"""Wires article search and the local router."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import lru_cache
from pathlib import Path

import structlog

from helpkin.adapters.documents import WatchedFolder
from helpkin.adapters.embeddings import load_embedder
from helpkin.bots.folder import DeskFolder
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
# Cached, since `helpkin test` would otherwise embed the same examples for every scenario.
_cached_router: Callable[..., ExampleRouter] = lru_cache(1)(ExampleRouter)


class _LazyRouter:
    """Routes nothing until the model has loaded."""

    loaded: ExampleRouter | None = None

    async def route(self, message: str) -> Example | None:
        return await asyncio.to_thread(self.loaded.route, message) if self.loaded else None


def library_of(db: Database, *folders: Path | None) -> Library:
    watched = [WatchedFolder(folder) for folder in folders if folder]
    return Library(StoredArticles(db), lambda: [article for folder in watched for article in folder.articles()])


async def try_load_embedder(rules: KnowledgeRules, home: Path | None) -> Embedder | None:
    """Load the embedding model. Return None if it is switched off, or with a warning if it is unavailable."""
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
    """Open article search and the router. The embedding model loads in the background, or first with `wait`."""
    library, router = library_of(db, folder, samples), _LazyRouter()

    async def load() -> Embedder | None:
        embedder = await try_load_embedder(rules, folder.parent if folder else None)
        if embedder and rules.routing:
            router.loaded = await asyncio.to_thread(_cached_router, tuple(examples), embedder)
        return embedder

    async def embed() -> None:
        if embedder := await loading:
            await library.embed(embedder)

    loading = asyncio.create_task(load())
    tasks: list[asyncio.Task[object]] = [loading]
    try:
        if wait:
            await embed()
        # Embedding a large import takes minutes, so it does not hold up following the folders.
        tasks += [asyncio.create_task(_repeat(work)) for work in (library.refresh, embed)]
        yield library, router
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


def open_folder_knowledge(
    db: Database, folder: DeskFolder, *, wait: bool
) -> AbstractAsyncContextManager[tuple[Knowledge, Router]]:
    """Call `open_knowledge` with a desk folder's settings, articles and examples."""
    rules, samples = folder.settings.knowledge, folder.sample_articles
    return open_knowledge(db, rules, folder=folder.articles, samples=samples, examples=folder.examples, wait=wait)


async def _repeat(work: Callable[[], Awaitable[None]]) -> None:
    """Run `work` every few seconds, and log only the first of a run of failures."""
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
