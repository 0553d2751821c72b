import pytest

from helpkin.core.ports.knowledge import Example
from helpkin.storage import reading
from helpkin.testing.harness import SAM
from tests.script import hand_off
from tests.world import JANE, MEMBER

EXPORTS = "---\nurl: https://help.acme.test/exports\n---\n# Exports\n\nExports are kept for nine days."
OVERRIDE = "---\ninternal: true\n---\n# Quota override\n\nThe quota override switch is in the zebra console."


@pytest.fixture(autouse=True)
async def articles(world):
    world.write("knowledge/exports.md", EXPORTS)
    world.write("knowledge/override.md", OVERRIDE)
    await world.start()


class Sure:
    """A router that is sure of any message about a blank page."""

    def __init__(self, example):
        self.example = example

    def route(self, message):
        return self.example if "blank" in message else None


def gaps(world):
    return [m.gap for c, _ in reading.all_conversations(world.db) for m in reading.matters_of(world.db, c.id) if m.gap]


async def test_the_article_comes_with_the_question_and_may_be_linked(world):
    world.model.will("Nine days: see [Exports](https://help.acme.test/exports).")

    thread = await world.asks(JANE, "How long are exports kept?")

    assert "nine days" in world.model.last_seen
    assert "help.acme.test" in thread.last
    assert "Solved" in thread.buttons
    assert gaps(world) == []


async def test_a_link_that_was_sent_stays_known_after_its_article_leaves_the_window(world):
    world.model.otherwise = lambda _: "See [Exports](https://help.acme.test/exports). Does that help?"
    thread = await world.asks(JANE, "How long are exports kept?")

    for _ in range(8):
        await thread.says("zzz " * 4000)

    assert "nine days" not in world.model.last_seen
    assert thread.text.count("help.acme.test") == 9


async def test_a_question_with_no_article_is_recorded_as_a_gap(world):
    world.model.will("I don't know. Shall I get a person?")

    await world.asks(JANE, "Is there a Klingon interface?")

    assert gaps(world) == ["Is there a Klingon interface?"]


async def test_so_is_one_whose_article_did_not_spare_it_a_person(world):
    world.model.will("The article doesn't say. Shall I get a person?")
    thread = await world.asks(JANE, "Are exports encrypted while they are kept?")

    await thread.says("Talk to a person")

    assert gaps(world) == ["Are exports encrypted while they are kept?"]


async def test_an_internal_article_reaches_staff_only_and_in_private(world):
    world.model.otherwise = lambda _: "Let me see."

    await world.dm(MEMBER).says("Where is the quota override switch?")
    assert not world.model.saw("zebra")
    await world.asks(SAM, "Where is the quota override switch?", calls_desk=True)

    assert "zebra" in world.model.last_seen
    assert world.private_thread(SAM).last == "Let me see."


async def test_guided_mode_quotes_the_article_for_a_general_question_before_it_opens_the_account(world):
    world.integrations.model = None
    await world.start()
    world.desk.runtime.router.loaded = Sure(Example(agent="returns", intent="shipping", text=""))

    thread = await world.asks(JANE, "How long are exports kept, when the page is blank?")

    assert "nine days" in thread.last
    assert "Returns" in thread.buttons


async def test_a_sure_router_skips_triage_and_the_badge_says_so(world):
    world.desk.runtime.router.loaded = Sure(Example(agent="technical", intent="technical", text=""))
    world.model.will("Clear the cache.", hand_off("technical"), "Which browser?")

    sure, unsure = await world.asks(JANE, "The page is blank"), await world.asks(JANE, "It is odd")

    assert [thread.posts[0].card.badge for thread in (sure, unsure)] == ["Auto → Technical", "Triage → Technical"]
    assert world.tickets[0].subject == "The page is blank"
