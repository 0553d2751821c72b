import pytest

from helpkin.storage import reading
from helpkin.testing.harness import SUE
from tests.script import hand_off
from tests.world import JANE, OMAR


@pytest.fixture(autouse=True)
async def drafting(world):
    await world.start(desk={"records": "sample", "draft": True})


def counts(world):
    return reading.matters_of(world.db, world.tickets[0].conversation)[0].drafts


async def test_a_reply_waits_for_send(world):
    thread = await world.answered()
    send = world.staff().offering("Send")
    await world.staff(OMAR).clicks(send)
    assert "Clear the cache" not in thread.text

    await world.staff().clicks(send)
    await world.staff(SUE).clicks(send)

    assert thread.text.count("Clear the cache.") == 1
    assert thread.posts[-1].card.badge == "Triage → Technical"
    assert "Solved" in thread.buttons
    assert counts(world) == {"sent": 1}


async def test_an_edit_is_what_the_customer_and_the_agent_see(world):
    thread = await world.answered()
    post, edit = world.staff().offering("Edit")
    assert (await world.chat.click(SUE, post.at, edit)).fields[0].initial == "Clear the cache."

    await world.staff().clicks("Edit", text="Press F5.")
    assert thread.last == "Press F5."
    world.model.will("Try Ctrl too.")
    await thread.clicks("Not yet")

    assert "Press F5." in world.model.last_seen
    assert counts(world) == {"edited": 1}


@pytest.mark.parametrize("discarded", [True, False])
async def test_a_discarded_or_unread_draft_leaves_nobody_waiting(world, discarded):
    thread = await world.answered()

    await (world.staff().clicks("Discard") if discarded else world.wait(hours=4))

    assert "Clear the cache" not in thread.text
    assert "Send" not in world.staff().buttons
    assert world.tickets[0].status == "escalated"


async def test_a_new_message_replaces_the_draft(world):
    thread = await world.answered()
    old = world.staff().offering("Send")
    world.model.will("Update Firefox.")

    await thread.says("It is Firefox, by the way")
    await world.staff().clicks(old)

    assert "Clear the cache" not in thread.text
    assert world.staff().buttons.count("Send") == 1


async def test_every_action_needs_approve(world):
    await world.refund_asked()

    assert [action.why for action in world.actions] == [("draft_mode",)]


async def test_it_can_be_on_for_one_agent(world):
    world.write("agents/technical.md", "---\ndraft: true\n---\n")
    await world.start(desk={"records": "sample"})
    world.model.will(hand_off("billing", intent="general-inquiry"), "It is billed monthly.")

    assert (await world.asks(JANE, "How is it billed?")).last == "It is billed monthly."
    assert "Clear the cache" not in (await world.answered(person=OMAR)).text


async def test_a_draft_ends_with_its_matter(world):
    await world.start(desk={"records": "sample", "draft": True})
    thread = await world.answered()
    await thread.says("It works now")
    assert "Glad that's sorted" in thread.text

    await world.wait(hours=5)

    assert "passed this to the team" not in thread.text
