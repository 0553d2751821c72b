import pytest

from helpkin.core.ports.knowledge import Article
from helpkin.core.state.matter import Matter
from helpkin.storage import entities
from helpkin.storage.articles import StoredArticles
from tests.bots.test_export import desk_with_a_case
from tests.bots.test_import_records import database


@pytest.fixture
def matter(tmp_path):
    """Beside its article, the desk has an imported one, and one that outlived the person who asked."""
    with database(desk_with_a_case(tmp_path)) as db:
        found = Matter.model_validate_json(next(db.stream(entities.select_all(Matter))))
        shelf = StoredArticles(db)
        shelf.put("chat", Article(title="Seats", source=f"staff/{found.id}", text="Add them under People."))
        shelf.put("chat", Article(title="Can my landlady\x1b[2J sign in?", source="staff/M-GONE", text="No."))
        shelf.put("files:docs", Article(title="Shipping", source="staff/M-FILE", text="It is free."))
    return found


def test_saved_articles_are_listed_and_removed(helpkin, matter, tmp_path):
    listed = helpkin("articles", "list").out

    assert sorted(listed.splitlines()) == sorted(
        [f"{matter.id}  Seats", "M-GONE  Can my landlady\\x1b[2J sign in?  (its customer was forgotten)"]
    )
    assert helpkin("articles", "remove", "M-GONE").status == 0
    assert helpkin("articles", "list").out == f"{matter.id}  Seats\n"
    assert not any(b"landlady" in file.read_bytes() for file in tmp_path.glob("helpkin.db*"))


def test_an_imported_article_is_not_removed_this_way(helpkin, matter, tmp_path):
    refused = helpkin("articles", "remove", "M-FILE")

    assert refused.status == 1 and "helpkin articles list" in refused.err
    with database(tmp_path) as db:
        assert len(StoredArticles(db).all()) == 3
