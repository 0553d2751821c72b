"""Help articles, and a cache of their embeddings. Any thread may call these."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlmodel import col, delete, select

from helpkin.core.knowledge.passages import search_texts, vector_key
from helpkin.core.ports.knowledge import Article
from helpkin.storage.columns import in_batches
from helpkin.storage.database import Database
from helpkin.storage.tables import ArticleRow, VectorRow
from helpkin.storage.transaction import Transaction

_REVISION = "articles_revision"


class Counts(NamedTuple):
    added: int
    updated: int
    removed: int


class StoredArticles:
    def __init__(self, db: Database) -> None:
        self._db = db

    def replace(self, origin: str, articles: Iterable[Article]) -> Counts:
        """Make these the only articles of this origin."""
        new = {article.source: article.model_dump_json() for article in articles}
        with self._db.transaction() as tx:
            tx.lock([_REVISION])
            old = dict(tx.exec(select(ArticleRow.source, ArticleRow.data).where(ArticleRow.origin == origin)).all())
            changed = {source: data for source, data in new.items() if old.get(source) != data}
            gone = old.keys() - new.keys()
            if changed or gone:
                _write(tx, origin, changed, gone)
        added = len(changed.keys() - old.keys())
        return Counts(added, len(changed) - added, len(gone))

    def put(self, origin: str, article: Article) -> None:
        with self._db.transaction() as tx:
            tx.lock([_REVISION])
            _write(tx, origin, {article.source: article.model_dump_json()})

    def all(self) -> list[Article]:
        rows = self._db.stream(select(ArticleRow.data).order_by(ArticleRow.origin, ArticleRow.source))
        return [Article.model_validate_json(data) for data in rows]

    async def revision(self) -> int:
        """Return a number that changes whenever any process changes the articles."""
        return await self._db.read(_revision)

    def vectors(self, keys: Iterable[str]) -> dict[str, bytes]:
        """Return the cached vectors for those keys that have one."""
        with self._db.transaction("read") as tx:
            queries = (select(VectorRow.key, VectorRow.content).where(one) for one in in_batches(VectorRow.key, keys))
            return dict(row for query in queries for row in tx.exec(query))

    def save_vectors(self, mapping: Mapping[str, bytes]) -> None:
        with self._db.transaction("write_without_fsync") as tx:
            tx.upsert(VectorRow, *({"key": key, "content": content} for key, content in sorted(mapping.items())))

    def keep_vectors(self, keys: Iterable[str]) -> None:
        """Delete every cached vector but these."""
        kept = set(keys)
        with self._db.transaction("write_without_fsync") as tx:
            for stale in in_batches(VectorRow.key, set(tx.exec(select(VectorRow.key))) - kept):
                tx.run(delete(VectorRow).where(stale))


def remove(tx: Transaction, origin: str, article: Article) -> None:
    """Delete an article, and the vectors that any model made of it."""
    tx.lock([_REVISION])
    _write(tx, origin, {}, [article.source])
    for text in search_texts(article):
        tx.run(delete(VectorRow).where(col(VectorRow.key).endswith(f":{vector_key(text)}")))


def _revision(tx: Transaction) -> int:
    return int(tx.fact(_REVISION) or 0)


def _write(tx: Transaction, origin: str, changed: Mapping[str, str], gone: Iterable[str] = ()) -> None:
    for batch in in_batches(ArticleRow.source, gone):
        tx.run(delete(ArticleRow).where(col(ArticleRow.origin) == origin, batch))
    tx.upsert(ArticleRow, *({"origin": origin, "source": source, "data": data} for source, data in changed.items()))
    tx.set_fact(_REVISION, str(_revision(tx) + 1))
