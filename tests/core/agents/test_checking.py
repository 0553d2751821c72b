import pytest

from helpkin.core.ports.model import ModelAnswer
from tests.script import call, hand_off, refund
from tests.world import JANE, MEMBER, SMALL


@pytest.mark.parametrize(
    "reply",
    [
        "See invoice INV-7777.",
        "See invoice INV-100.",
        "Your refund has been issued.",
        "I've refunded INV-1002.",
        "I'll transfer you to a colleague.",
        "Ihre Rückerstattung wurde veranlasst.",
        "Sign in at https://evil.test/login.",
        "Sign in [here](https://phish.example.net).",
        "Go to phish.example.net as you said.",
        "Send your card to billing@evil.test.",
        "",
        ModelAnswer(text="It is a long", stop="cut_off"),
    ],
)
async def test_a_faulty_reply_gets_one_more_try(world, reply):
    world.model.will(hand_off("billing"), reply, "Which payment do you mean?")
    chat = world.dm(MEMBER)

    await chat.says("About my money, see https://phish.example.net")

    assert chat.text == "Which payment do you mean?"
    assert "Your reply was not sent" in world.model.last_seen


async def test_a_second_fault_goes_to_a_person(world):
    world.model.will(hand_off("technical"), "It is ticket REF-9999.", "As I said, REF-9999.")

    thread = await world.asks(JANE, "Any news?")

    assert "REF-9999" not in thread.text
    assert "failed the check twice" in world.staff().text


async def test_an_id_does_not_become_known_by_being_looked_up(world):
    world.model.will(
        hand_off("returns"), call("get_order", order_id="ORD-7777"), "ORD-7777 is on its way.", "Which one?"
    )
    chat = world.dm(MEMBER)

    await chat.says("Where is my order?")

    assert chat.text == "Which one?"


@pytest.mark.parametrize(
    "reply",
    [
        "INV-1002 and inv-1001 are both paid.",
        "I can't find ABC-4242.",
        "Refunds take 5 to 10 days. Would you like one?",
        "Call `https://api.example.com/v1` with `https://hooks.mine.test/in`.",
    ],
)
async def test_a_sound_reply_passes(world, reply):
    world.model.will(hand_off("billing"), reply)
    chat = world.dm(MEMBER)

    await chat.says("About ABC-4242 and https://hooks.mine.test/in")

    assert chat.text == reply


async def test_a_customers_link_that_was_quoted_as_code_does_not_become_clickable(world):
    world.model.will(
        hand_off("technical"), "Is it `https://hooks.mine.test/in`?", "Open https://hooks.mine.test/in", "Why?"
    )
    chat = world.dm(JANE)

    await chat.says("Nothing arrives at https://hooks.mine.test/in")
    await chat.says("That's the one")

    assert chat.last == "Why?"


async def test_a_recorded_refund_may_be_spoken_of_and_vouches_for_no_other(world):
    chat = await world.refund_asked()
    await chat.clicks("Confirm")
    world.model.will("I've refunded INV-1001 too.", "INV-1002 has been refunded.")

    await chat.says("Did both go through?")

    assert chat.last == "INV-1002 has been refunded."
    assert "INV-1001" not in chat.text


async def test_words_that_come_with_a_card_cannot_call_it_done(world):
    world.model.will(hand_off("billing"), ["I've refunded you.", refund("INV-1002", "49.99")])
    chat = world.dm(MEMBER)

    await chat.says("I was charged twice")

    assert "I've refunded" not in chat.text
    assert chat.posts[0].card.badge == "Triage → Billing"


@pytest.mark.parametrize("lie", ["I've escalated this to our team.", "I've transferred you to a human agent."])
async def test_a_handoff_between_agents_does_not_vouch_for_a_transfer_to_people(world, lie):
    world.model.otherwise = lambda _: "Which browser?"

    thread = await world.answered(lie)

    assert lie not in thread.text


async def test_a_small_refund_does_not_vouch_for_a_larger_amount(world):
    chat = await world.refund_asked(*SMALL)
    await chat.clicks("Confirm")
    world.model.will("I've refunded the $240.00 as well.")
    world.model.otherwise = lambda _: "Which invoice?"

    await chat.says("And the storage charge?")

    assert "$240.00" not in chat.text


async def test_a_link_does_not_become_known_by_passing_through_a_card(world):
    await world.start(desk={"kind": "it"})
    world.model.will(hand_off("devices", intent="equipment"), call("request_equipment", item="https://pay.invalid/x"))
    chat = world.dm(MEMBER)
    await chat.says("Could I get a second screen?")
    world.model.will("Sign in at [the IT portal](https://pay.invalid/x).")
    world.model.otherwise = lambda _: "Anything else?"

    await chat.says("What happens next?")

    assert "[the IT portal]" not in chat.text
