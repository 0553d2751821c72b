import asyncio
import io
import json

import pytest

from helpkin.bots.commands.ask import ask
from helpkin.bots.commands.import_knowledge import import_knowledge
from helpkin.core.ports.errors import SetupError
from helpkin.storage.articles import StoredArticles
from helpkin.storage.database import Database
from tests.standins.site import serve_site


class Operator:
    def __init__(self, folder):
        self.folder, self.desk = folder, folder / "desk"
        self.configure()

    def configure(self, records="imported", knowledge="embeddings = false"):
        self.write("desk/helpkin.toml", f'[desk]\nkind = "shop"\nrecords = "{records}"\n[knowledge]\n{knowledge}\n')

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def imports(self, source, internal=False, **options):
        import_knowledge(self.desk, source if "://" in source else str(self.folder / source), internal, **options)

    def stored(self, field="title"):
        with Database.open(f"sqlite:///{self.desk}/helpkin.db") as db:
            return sorted(getattr(article, field) for article in StoredArticles(db).all())


@pytest.fixture
def operator(tmp_path, monkeypatch):
    monkeypatch.delenv("DATABASE_URL", raising=False)
    return Operator(tmp_path)


def test_importing_again_updates_and_removes_from_that_source_only(operator, capsys):
    for name in ("docs/a", "docs/b", "docs/c", "other/b"):
        operator.write(f"{name}.md", f"# {name}\nText.")
    operator.imports("docs")
    operator.imports("other")
    operator.write("docs/a.md", "# New title\nText.")
    (operator.folder / "docs/b.md").unlink()
    operator.write("docs/c.md", "---\ntitle: a: b\n---\nText.")

    operator.imports("other/../docs/")

    assert operator.stored() == ["New title", "docs/c", "other/b"]
    said = capsys.readouterr()
    assert "0 new, 1 changed, 1 removed" in said.out and "c.md: its front matter" in said.err
    operator.imports("docs", remove=True)
    assert operator.stored() == ["other/b"]


def test_forgetting_the_internal_option_publishes_nothing(operator, capsys):
    operator.write("docs/a.md", "Text.")
    operator.imports("docs", internal=True)

    operator.imports("docs")
    assert operator.stored("internal") == [True] and "--public" in capsys.readouterr().out

    operator.imports("docs", public=True)
    assert operator.stored("internal") == [False]


def test_the_desks_own_files_are_not_taken_for_articles(operator):
    operator.write("desk/agents/billing.md", "Never offer more than 10%.")
    operator.write("desk/faq.md", "# FAQ")

    operator.imports("desk")

    assert operator.stored() == ["FAQ"]


def test_a_source_that_is_missing_or_empty_changes_nothing(operator):
    operator.write("docs/a.md", "# A")
    operator.imports("docs")
    (operator.folder / "docs/a.md").unlink()

    with pytest.raises(SystemExit, match="1"):
        operator.imports("docs")
    with pytest.raises(SetupError, match="does not exist"):
        operator.imports("dcos")
    with pytest.raises(SetupError, match="knowledge/internal"):
        operator.imports("desk/knowledge", internal=True)
    assert operator.stored() == ["A"]


async def test_a_page_that_merely_failed_or_was_not_reached_is_not_removed(operator):
    async with serve_site() as site:
        address = site.lists(**{name: f"<h1>{name}</h1>" for name in ("a", "down", "gone", "unlisted", "z")})
        await asyncio.to_thread(operator.imports, address)

        site.lists(a="<h1>a</h1>", down=503, gone=404, z="<h1>z</h1>")
        await asyncio.to_thread(operator.imports, address)
        assert operator.stored() == ["a", "down", "z"]

        site.pages["/a"] = "<h1>a2</h1>"
        operator.configure(knowledge="embeddings = false\nmax_pages = 1")
        await asyncio.to_thread(operator.imports, address)
        assert operator.stored() == ["a2", "down", "z"]


def test_ask_answers_each_line_and_a_real_desk_has_no_samples(operator, capsys, monkeypatch):
    operator.write("desk/knowledge/seats.md", "# Adding seats\nOwners add teammates.")
    monkeypatch.setattr("sys.stdin", io.StringIO("how do I add a teammate\n\nERR_4012\n"))

    ask(operator.desk, "-", True)

    answers = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [[one["source"] for one in answer["articles"]] for answer in answers] == [["seats.md"], [], []]
    assert [answer["route"] for answer in answers] == [None] * 3


def test_ask_shows_the_route_and_the_article_on_the_sample_shop(operator, capsys):
    operator.configure(records="sample", knowledge="")

    ask(operator.desk, "what does ERR_4012 mean?", False)

    said = capsys.readouterr().out
    assert "Route: technical (technical)" in said and "1. API tokens and error ERR_4012" in said
