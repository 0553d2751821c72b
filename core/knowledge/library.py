"""A desk's articles, kept in step with their sources while it runs."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Protocol

from helpkin.core.knowledge.index import Index
from helpkin.core.knowledge.keywords import is_english
from helpkin.core.knowledge.vectors import Embedder, Vectors
from helpkin.core.ports.knowledge import CHAT, Article

_LONGEST_QUESTION = 2000
_BATCH = 32


class ArticleStore(Protocol):
    """Stored articles and their vectors. Every call but `revision` blocks."""

    def put(self, origin: str, article: Article) -> None: ...
    def all(self) -> list[Article]: ...
    async def revision(self) -> int: ...
    def vectors(self, keys: Iterable[str]) -> dict[str, bytes]: ...
    def save_vectors(self, mapping: Mapping[str, bytes]) -> None: ...
    def keep_vectors(self, keys: Iterable[str]) -> None: ...


class Library:
    """Searches the stored articles together with those in files, which are never stored."""

    def __init__(self, store: ArticleStore, read_files: Callable[[], Sequence[Article]]) -> None:
        self._store, self._read_files = store, read_files
        self._files: Sequence[Article] | None = None
        self._revision: int | None = None
        self._index = Index([])
        self._embedder: Embedder | None = None
        self._embedded: Index | None = None
        self._indexing = asyncio.Lock()

    async def search(self, question: str, *, internal: bool, limit: int = 3) -> Sequence[Article]:
        # Every time, so that an article just removed or made internal is not served once more.
        await self._sync_index()
        return await asyncio.to_thread(self._search, question[:_LONGEST_QUESTION], internal, limit)

    def _search(self, question: str, internal: bool, limit: int) -> list[Article]:
        index, embedder = self._index, self._embedder
        meaning = embedder.embed([question])[0] if embedder and index.vectors and is_english(question) else None
        return [_without_folders(found) for found in index.search(question, meaning, internal=internal, limit=limit)]

    async def save(self, article: Article) -> None:
        await asyncio.to_thread(self._store.put, CHAT, article)

    async def refresh(self) -> None:
        """Reindex if the files or the stored articles have changed."""
        await self._sync_index(await asyncio.to_thread(self._read_files))

    async def _sync_index(self, files: Sequence[Article] | None = None) -> None:
        async with self._indexing:
            if files is None:
                files = await asyncio.to_thread(self._read_files) if self._files is None else self._files
            revision = await self._store.revision()
            if revision != self._revision or files != self._files:
                self._index = await asyncio.to_thread(self._build, files)
                self._revision, self._files = revision, files

    def _build(self, files: Sequence[Article]) -> Index:
        articles = _deduplicate([*files, *self._store.all()])
        return Index(articles, self._index).with_vectors(self._index.packed())

    async def embed(self, embedder: Embedder, progress: Callable[[int, int], None] | None = None) -> None:
        """Give every passage its vector. Searches go on meanwhile, and find new passages by keywords."""
        await self._sync_index()
        is_update = self._embedder is not None
        self._embedder, index = embedder, self._index
        if index is self._embedded:
            return
        packed, missing = await asyncio.to_thread(self._existing_vectors, index, embedder.name)
        # In small batches, each saved: an exit waits for one at most, and the next start goes on from there.
        for start in range(0, len(missing), _BATCH):
            packed |= await asyncio.to_thread(self._embed, index, missing[start : start + _BATCH], embedder)
            if progress:
                progress(min(start + _BATCH, len(missing)), len(missing))
        async with self._indexing:
            is_current = index is self._index
            self._index = await asyncio.to_thread(self._index.with_vectors, packed)
            self._embedded = self._index if is_current else None
        if is_current and (missing or is_update):
            await asyncio.to_thread(self._store.keep_vectors, (f"{embedder.name}:{key}" for key in index.keys))

    def _existing_vectors(self, index: Index, model: str) -> tuple[dict[str, bytes], list[int]]:
        """Return the vectors that exist already, and one row for each text that still needs one."""
        packed = index.packed()
        stored = self._store.vectors(f"{model}:{key}" for key in index.keys if key not in packed)
        packed |= {key.rpartition(":")[2]: vector for key, vector in stored.items()}
        return packed, list({key: row for row, key in enumerate(index.keys) if key not in packed}.values())

    def _embed(self, index: Index, rows: Sequence[int], embedder: Embedder) -> dict[str, bytes]:
        vectors = embedder.embed(index.texts_of(rows))
        packed = {index.keys[row]: Vectors.pack(vector) for row, vector in zip(rows, vectors, strict=True)}
        self._store.save_vectors({f"{embedder.name}:{key}": vector for key, vector in packed.items()})
        return packed


def _deduplicate(articles: Sequence[Article]) -> list[Article]:
    """Drop duplicates from overlapping imports. An article is internal if any copy of it is."""
    internal = {name for article in articles if article.internal for name in (article.source, article.text)}
    first: dict[tuple[str, str], Article] = {}
    for article in articles:
        hide = not article.internal and (article.source in internal or article.text in internal)
        first.setdefault(
            (article.title, article.text), article.model_copy(update={"internal": True}) if hide else article
        )
    return list(first.values())


def _without_folders(article: Article) -> Article:
    """Strip the server's folders from the source, since results reach the model and the customer."""
    if "://" in article.source:
        return article
    return article.model_copy(update={"source": article.source.rpartition("/")[2]})
