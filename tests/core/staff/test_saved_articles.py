import pytest
from sqlmodel import select

from helpkin.core.knowledge.library import Library
from helpkin.storage import tables
from helpkin.storage.articles import StoredArticles
from tests.core.knowledge.fakes import WordEmbedder
from tests.records import forget
from tests.script import call, hand_off
from tests.world import JANE, OMAR

QUESTION = 'Is there a "Klingon" interface for Zoë, my landlady?'
ANSWER = "Klingon is under Settings."


async def publish(world, person=JANE, question=QUESTION, answer=ANSWER, **edits):
    world.model.will("I don't know. Shall I get a person?")
    thread = await world.asks(person, question)
    await thread.says("Talk to a person")
    await world.staff().clicks("Reply", text=answer)
    await world.staff().clicks("Resolve")
    await world.staff().clicks("Save as article", **edits)


def articles(world):
    return [(article.title, article.text) for article in StoredArticles(world.db).all()]


def vectors(world):
    return set(world.db.stream(select(tables.VectorRow.key)))


async def test_forget_removes_the_article_made_from_their_question_and_its_vectors(world):
    library = Library(StoredArticles(world.db), list)
    await publish(world, OMAR, "Can I pay in shells?", "Only in dollars.")
    await library.embed(WordEmbedder())
    omars = vectors(world)
    await publish(world)
    await library.embed(WordEmbedder())
    assert vectors(world) > omars

    counts = forget(world.db, JANE.key)

    assert counts["articles"] == 1
    assert articles(world) == [("Can I pay in shells?", "Only in dollars.")]
    assert vectors(world) == omars
    assert await library.search("Klingon interface", internal=True) == []
    assert not world.stored("landlady")


@pytest.mark.parametrize("guided", [False, True], ids=["agent", "guided"])
async def test_forget_takes_the_title_out_of_conversations_that_were_given_the_article(world, guided):
    await publish(world)
    if guided:
        world.integrations.model = None
        await world.start()
    else:
        world.model.will(hand_off("technical"), call("search_knowledge", query="Klingon"), "Yes, under Settings.")
    chat = world.dm(OMAR)
    await chat.says("Do you have a Klingon interface?")
    if guided:
        await chat.clicks("Technical")
    assert "landlady" in (chat.text if guided else world.model.last_seen)

    forget(world.db, JANE.key)

    assert not world.stored("landlady")
    assert world.stored("Do you have a Klingon interface?")
    await chat.says("I want a human")
    assert "Take over" in world.staff().buttons


async def test_words_that_only_happen_to_match_the_title_stay(world):
    await publish(world, title="Other languages")
    await world.answered("Other languages are planned.", OMAR)

    forget(world.db, JANE.key)

    assert world.stored("Other languages are planned.")


async def test_the_vectors_of_a_passage_that_was_edited_out_are_dropped(world):
    library = Library(StoredArticles(world.db), list)
    await publish(world, text=f"{ANSWER}\n\n# Aside\n\nHer landlady asked.")
    await library.embed(WordEmbedder())

    await world.staff().clicks("Save as article", text=ANSWER)
    await library.embed(WordEmbedder())
    forget(world.db, JANE.key)

    assert vectors(world) == set()


async def test_a_secret_typed_into_an_article_is_masked(world):
    await publish(world, text="Sign in with password: Tr0ub4dor-x91")

    assert articles(world) == [(QUESTION, "Sign in with password: [secret]")]


async def test_publishing_again_starts_from_what_was_published(world):
    await publish(world, title="Other languages", text="Choose one under Settings.")

    await world.staff().clicks("Save as article")
    assert articles(world) == [("Other languages", "Choose one under Settings.")]
    await world.staff().clicks("Save as article", title="Languages")
    assert articles(world) == [("Languages", "Choose one under Settings.")]
