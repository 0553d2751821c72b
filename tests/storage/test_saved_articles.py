import json

from helpkin.core.ports.knowledge import Article
from helpkin.core.state.journal import Briefing
from helpkin.core.state.matter import Matter
from helpkin.storage import entities, tables
from helpkin.storage.articles import StoredArticles
from helpkin.storage.database import Database
from helpkin.storage.store import journal_of
from tests.records import forget
from tests.storage.bench import JANE, NOW, OMAR, conversation

# As version 0.1.0 stored them.
ARTICLE = Article(title="Is my 100% \\ plan shared?", source="staff/M-1", text="No.")
VECTOR = "any/model:ce2ca7a5e85de95e519705f8aaf3bf2f"


def test_forget_reaches_an_article_that_the_first_release_saved(db: Database) -> None:
    shelf = StoredArticles(db)
    shelf.put("chat", ARTICLE)
    shelf.save_vectors({VECTOR: b"title", "any/model:0123": b"other"})
    quoted = Briefing(at=NOW, topic="articles", text=json.dumps([ARTICLE.model_dump()], separators=(",", ":")))
    with db.transaction() as tx:
        entities.save(tx, conversation("C-1"))
        entities.save(tx, conversation("C-2", person=OMAR))
        entities.save(tx, Matter(id="M-1", conversation="C-1", person=JANE, opened_at=NOW))
        row = {"conversation": "C-2", "number": 0, "type": quoted.type, "at": NOW, "data": quoted.model_dump_json()}
        tx.add(tables.EntryRow, **row)

    forget(db, JANE.key)

    assert shelf.all() == []
    assert list(shelf.vectors([VECTOR, "any/model:0123"])) == ["any/model:0123"]
    with db.transaction("read") as tx:
        [entry] = journal_of(tx, "C-2")
    assert json.loads(entry.text)[0]["title"] == "[removed]"
