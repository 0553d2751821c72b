"""Help articles, and a cache of their embeddings. Any thread may call these."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import bindparam, delete, select

from helpkin.core.knowledge.passages import search_texts, vector_key
from helpkin.core.ports.knowledge import Article
from helpkin.storage.database import Database
from helpkin.storage.tables import articles, vectors
from helpkin.storage.transaction import Tx

_REVISION = "articles_revision"
_BATCH = 500

a, v = articles.c, vectors.c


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
            old = dict(tx.rows(select(a.source, a.data).where(a.origin == origin)))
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
        rows = self._db.stream(select(a.data).order_by(a.origin, a.source))
        return [Article.model_validate_json(data) for (data,) in rows]

    async def revision(self) -> int:
        """Changes whenever the articles do, in any process."""
        return await self._db.read(_revision)

    def vectors(self, keys: Iterable[str]) -> dict[str, bytes]:
        """Those of these that are cached."""
        wanted, found = list(keys), dict[str, bytes]()
        with self._db.transaction("read") as tx:
            for start in range(0, len(wanted), _BATCH):
                found.update(tx.rows(select(v.key, v.content).where(v.key.in_(wanted[start : start + _BATCH]))))
        return found

    def save_vectors(self, mapping: Mapping[str, bytes]) -> None:
        with self._db.transaction("jot") as tx:
            tx.put(vectors, [{"key": key, "content": content} for key, content in sorted(mapping.items())])

    def keep_vectors(self, keys: Iterable[str]) -> None:
        """Drop all others."""
        kept = set(keys)
        with self._db.transaction("jot") as tx:
            stale = sorted(set(tx.column(select(v.key))) - kept)
            tx.each(delete(vectors).where(v.key == bindparam("which")), [{"which": key} for key in stale])


def remove(tx: Tx, origin: str, article: Article) -> None:
    """Delete it, and the vectors that any model made of it."""
    tx.lock([_REVISION])
    _write(tx, origin, {}, [article.source])
    for text in search_texts(article):
        tx.run(delete(vectors).where(v.key.endswith(f":{vector_key(text)}")))


def _revision(tx: Tx) -> int:
    return int(tx.fact(_REVISION) or 0)


def _write(tx: Tx, origin: str, changed: Mapping[str, str], gone: Iterable[str] = ()) -> None:
    tx.each(delete(articles).where(a.origin == origin, a.source == bindparam("which")), [{"which": s} for s in gone])
    tx.put(articles, [{"origin": origin, "source": source, "data": data} for source, data in changed.items()])
    tx.set_fact(_REVISION, str(_revision(tx) + 1))
