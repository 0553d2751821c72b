import pytest

from helpkin.core.knowledge.library import Library
from helpkin.storage.articles import StoredArticles
from helpkin.storage.database import Database
from tests.core.knowledge.fakes import ARTICLES, WordEmbedder, article


@pytest.fixture
def shelf(tmp_path):
    with Database.open(f"sqlite:///{tmp_path}/helpkin.db") as db:
        shelf = StoredArticles(db)
        shelf.replace("docs", ARTICLES)
        yield shelf


async def titles(library, question, *, internal=False):
    return [found.title for found in await library.search(question, internal=internal)]


async def test_the_next_search_finds_a_saved_article_before_it_has_a_vector(shelf):
    library = Library(shelf, list)
    await library.embed(WordEmbedder())

    await library.save(article("Packages", "Packages leave on Mondays."))

    assert await titles(library, "when do packages leave") == ["Packages"]
    assert await titles(library, "reimbursement") == ["Refunds"]
    assert await titles(library, "parcel") == []
    await library.embed(WordEmbedder())
    assert await titles(library, "parcel") == ["Packages"]


async def test_an_article_made_internal_elsewhere_is_never_served_again(shelf):
    library = Library(shelf, list)
    assert await titles(library, "refunds") == ["Refunds"]

    shelf.replace("docs", [ARTICLES[0].model_copy(update={"internal": True})])

    assert await titles(library, "refunds") == []


async def test_an_article_is_internal_if_any_copy_is_and_is_found_once(shelf):
    library = Library(shelf, lambda: [ARTICLES[-1].model_copy(update={"internal": False, "source": "copy.md"})])

    assert await titles(library, "safe combination") == []
    assert await titles(library, "safe combination", internal=True) == ["Safe"]


async def test_vectors_are_computed_once_for_each_model(shelf):
    first, restarted, other = WordEmbedder(), WordEmbedder(), WordEmbedder("other")

    for embedder in (first, restarted, other):
        await Library(shelf, list).embed(embedder)

    assert restarted.seen == []
    assert other.seen == first.seen != []


async def test_the_model_is_not_asked_about_a_language_it_does_not_know(shelf):
    library, embedder = Library(shelf, list), WordEmbedder()
    await library.embed(embedder)
    embedder.seen.clear()

    assert await titles(library, "SAMLについて") == ["Single sign-on"]
    assert embedder.seen == []


async def test_results_do_not_show_the_servers_folders(shelf):
    library = Library(shelf, lambda: [article("Seats", "Add seats under People.", source="/home/ana/docs/seats.md")])

    assert [found.source for found in await library.search("seats", internal=False)] == ["seats.md"]
