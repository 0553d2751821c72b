from concurrent.futures import ThreadPoolExecutor

from helpkin.core.ports.knowledge import Article
from helpkin.storage.articles import StoredArticles
from helpkin.storage.database import Database


def article(source: str, text: str = "Text") -> Article:
    return Article(title=source, source=source, text=text)


async def test_replacing_touches_only_its_origin_and_only_a_change_moves_the_revision(db: Database) -> None:
    stored = StoredArticles(db)
    stored.put("chat", article("a"))
    assert stored.replace("files", map(article, "abc")) == (3, 0, 0)
    revision = await stored.revision()
    assert stored.replace("files", map(article, "abc")) == (0, 0, 0)
    assert await stored.revision() == revision

    assert stored.replace("files", [article("b", "New"), article("c"), article("d")]) == (1, 1, 1)
    assert await stored.revision() != revision
    assert stored.all() == [article("a"), article("b", "New"), article("c"), article("d")]


async def test_threads_lose_no_write(db: Database) -> None:
    stored = StoredArticles(db)
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(lambda number: stored.put("chat", article(str(number))), range(12)))
    assert len(stored.all()) == await stored.revision() == 12


def test_vectors_are_kept_until_nothing_needs_them(db: Database) -> None:
    stored, vectors = StoredArticles(db), {str(number): bytes([0, number % 256]) for number in range(600)}
    stored.save_vectors(vectors)
    assert stored.vectors([*vectors, "other"]) == vectors
    stored.keep_vectors(["7"])
    assert stored.vectors(vectors) == {"7": b"\0\7"}
