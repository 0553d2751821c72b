"""Words for the customer that come with a tool call."""

from tests.script import call, hand_off, refund
from tests.world import MEMBER, SMALL

ANSWER = "The Pro plan has five seats."


async def asks(world, *lines):
    world.model.will(hand_off("billing"), *lines)
    chat = world.dm(MEMBER)
    await chat.says("Refund the double charge. And how many seats has Pro?")
    return chat


async def test_every_tool_that_can_end_a_specialists_turn_takes_a_message(world):
    for name in ("billing", "returns", "technical"):
        for tool in world.desk.runtime.agents[name].tools.values():
            assert ("message" in tool.spec.schema["properties"]) == (tool.acts and tool.name != "start_new_matter")


async def test_a_message_comes_before_the_card(world):
    chat = await asks(world, refund(*SMALL, message=ANSWER))

    assert [post.card.markdown or post.card.title for post in chat.posts] == [ANSWER, "Refund of $49.99 for INV-1002"]


async def test_words_with_more_to_do_are_sent_too(world):
    by_argument = await asks(world, refund(*SMALL, message=ANSWER, more_to_do=True), "Use a card.")
    assert by_argument.posts[0].card.markdown == f"{ANSWER}\n\nUse a card."

    world.model.will([ANSWER, refund("INV-1001", "49.99", more_to_do=True)], "Or a transfer.")
    await by_argument.says("And the other one")
    assert f"{ANSWER}\n\nOr a transfer." in by_argument.text


async def test_a_message_goes_with_a_handoff_and_with_an_escalation(world):
    urgent = call("escalate_to_human", reason="Smoke", message="Unplug it now.")

    chat = await asks(world, hand_off("technical", message=ANSWER), urgent)

    assert chat.posts[0].card.markdown == f"{ANSWER}\n\nUnplug it now."
    assert "passed this to the team" in chat.last


async def test_the_agent_is_told_of_words_that_were_not_sent(world):
    chat = await asks(world, [ANSWER, call("lookup_invoices")], refund("INV-9", "1", message=ANSWER), "Which one?")

    assert world.model.last_seen.count("were not sent") == 2
    assert chat.text == "Which one?"


async def test_a_message_that_fails_the_check_is_written_again(world):
    chat = await asks(world, refund(*SMALL, message=f"I have refunded $49.99. {ANSWER}"), ANSWER)

    assert chat.posts[0].card.markdown == ANSWER
    assert "Confirm" in chat.buttons
