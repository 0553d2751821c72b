import asyncio
from pathlib import Path

import pytest
from structlog.testing import capture_logs

from benchmarks.router import built_in_examples
from helpkin.bots import knowledge as wiring
from helpkin.bots.knowledge import open_knowledge
from helpkin.core.knowledge.rules import KnowledgeRules
from helpkin.storage.articles import StoredArticles
from helpkin.storage.database import Database
from tests.core.knowledge.fakes import ARTICLES

DESKS = Path(wiring.__file__).parents[1]


@pytest.fixture
def db(tmp_path):
    with Database.open(f"sqlite:///{tmp_path}/helpkin.db") as db:
        yield db


def sample_desk(db, kind, **rules):
    samples, examples = DESKS / kind / "knowledge", built_in_examples(kind)
    return open_knowledge(db, KnowledgeRules(**rules), folder=None, samples=samples, examples=examples, wait=True)


async def sources(knowledge, question, *, internal=False):
    return [found.source for found in await knowledge.search(question, internal=internal)]


async def routes(router, *messages):
    return [route and f"{route.agent}/{route.intent}" for route in [await router.route(one) for one in messages]]


async def test_the_sample_shop_with_the_real_model(db):
    async with sample_desk(db, "shop") as (knowledge, router):
        assert (await sources(knowledge, "can I be reimbursed?"))[0] == "refunds.md"
        assert await sources(knowledge, "are you hiring?") == []
        assert await routes(
            router,
            "hi, looks like you charged me twice this month",
            "how much is the pro plan?",
            "any news on my package?",
            "I was charged twice, and my webhooks stopped arriving",
            "you people are useless, refund me",
            "who won the game last night?",
        ) == ["billing/refund", "billing/general-inquiry", "returns/order-status", None, None, None]

    assert StoredArticles(db).all() == []


async def test_the_sample_it_desk_with_the_real_model(db):
    async with sample_desk(db, "it") as (knowledge, router):
        assert "lost-device.md" in await sources(knowledge, "stolen laptop", internal=True)
        assert "lost-device.md" not in await sources(knowledge, "stolen laptop")
        assert await routes(router, "forgot my password again", "my laptop got nicked") == [
            "access/password-reset",
            None,
        ]


async def test_without_the_model_it_says_so_once_searches_by_keywords_and_routes_nothing(db, tmp_path):
    with capture_logs() as logs:
        async with sample_desk(db, "shop", model=str(tmp_path / "absent")) as (knowledge, router):
            assert await sources(knowledge, "what is ERR_4012") == ["api-tokens.md"]
            assert await routes(router, "I want a refund") == [None]

    assert [entry["event"] for entry in logs] == ["embeddings.unavailable"]


async def test_a_running_desk_follows_imports_and_its_folder_while_the_model_never_comes(db, tmp_path, monkeypatch):
    monkeypatch.setattr(wiring, "REFRESH_SECONDS", 0.01)
    monkeypatch.setattr(wiring, "load_embedder", lambda *_: asyncio.Event().wait())
    folder = tmp_path / "knowledge"

    async with open_knowledge(db, KnowledgeRules(), folder=folder, samples=None, examples=[]) as (knowledge, _):
        assert await sources(knowledge, "refunds") == []
        StoredArticles(db).replace("docs", ARTICLES)
        assert await sources(knowledge, "refunds") == ["Refunds.md"]

        folder.mkdir()
        (folder / "seats.md").write_text("Owners add seats under People.")
        async with asyncio.timeout(30):
            while await sources(knowledge, "add seats") != ["seats.md"]:  # noqa: ASYNC110
                await asyncio.sleep(0.01)
