from decimal import Decimal

import pytest

from helpkin.core.ports.errors import UnavailableError
from tests.script import call, hand_off
from tests.world import JANE, MEMBER, OMAR


@pytest.fixture
async def keyless(world):
    world.integrations.model = None
    return await world.start()


async def picks(chat, *labels):
    for label in labels:
        await chat.clicks(label)


async def test_a_refund_by_buttons(keyless):
    chat = keyless.dm(JANE)

    await chat.says("Something is off with my stuff")
    assert "guided mode" in chat.last
    await chat.clicks("Billing")
    await chat.verifies("jane@example.com")
    await picks(chat, "INV-1002", "Refund", "Confirm")

    assert keyless.refunds() == [("INV-1002", "49.99")]
    assert chat.buttons == ["Solved", "Not yet", "Talk to a person"]
    assert chat.text.count("guided mode") == 1


async def test_typing_a_label_works_and_the_same_policy_holds(keyless):
    chat = keyless.dm(MEMBER)

    for words in ("Something is off with my stuff", "billing", "inv-1003", "Refund"):
        await chat.says(words)

    assert [action.waits_for for action in keyless.actions] == ["staff"]


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        (("Returns", "ORD-2003"), "Tracking: Example Post"),
        (("Returns", "ORD-2003", "The parcel is lost"), "passed this to the team"),
        (("Returns", "ORD-2001", "Return it", "Confirm"), "is registered"),
        (("Returns", "ORD-2002", "Return it"), "within 30 days of delivery"),
        (("Returns", "ORD-2002", "Too late to return", "Confirm"), "15% off"),
        (("Billing", "My subscription", "Cancel Pro", "Confirm"), "Pro is cancelled"),
        (("Billing", "My orders", "ORD-2001", "Refund", "Confirm"), "$79.99"),
    ],
)
async def test_the_rest_of_the_menu(keyless, labels, words):
    chat = keyless.dm(MEMBER)
    await chat.says("Something is off with my stuff")

    await picks(chat, *labels)

    assert words in chat.last


async def test_an_article_is_quoted_and_the_rest_goes_to_staff(keyless):
    thread = await keyless.asks(JANE, "Something is off with my stuff")
    await thread.clicks("Technical")

    await thread.says("I get ERR_4012 from the API")
    assert "token" in thread.last
    await thread.clicks("Not yet")

    assert "Guided mode had no answer" in keyless.staff().text


async def test_a_stale_choice_does_nothing(keyless):
    chat = keyless.dm(MEMBER)
    await chat.says("Something is off with my stuff")
    returns = chat.offering("Returns")
    await chat.clicks("Billing")

    await chat.clicks(returns)

    assert "moved on" in chat.last_ephemeral


async def test_something_urgent_reaches_a_person(keyless):
    await keyless.asks(JANE, "Someone hacked my account and I see charges I never made")

    assert keyless.tickets[0].priority == "urgent"


async def test_an_outage_falls_back_and_recovers_and_staff_hear_of_each_once(world):
    world.model.will(*[UnavailableError("Overloaded")] * 3)
    chats = [world.dm(MEMBER, fresh=True) for _ in range(5)]
    for chat in chats[:4]:
        await chat.says("Something is off with my stuff")
        assert "Billing" in chat.buttons
    assert len(world.model.requests) == 3

    await world.wait(minutes=1)
    await chats[0].clicks("Billing")
    world.model.will(hand_off("technical"), "Which browser?")
    await chats[4].says("The dashboard is blank")

    assert "INV-1002" in chats[0].buttons[1] + chats[0].buttons[0]
    assert chats[4].last == "Which browser?"
    assert [post.card.text[:22] for post in world.staff().posts] == ["The model is not answe", "The model is answering"]


async def test_past_the_daily_spend_guided_mode_answers_until_tomorrow(world):
    await world.start(limits={"daily_model_spend": "1.00", "person_spend_percent": 100})
    world.model.cost, world.model.otherwise = Decimal("0.45"), lambda _: "Tell me more?"
    chats = [world.dm(JANE, fresh=True) for _ in range(6)]

    for chat in chats[:5]:
        await chat.says("Something is off with my stuff")
    await world.wait(hours=12)
    await chats[5].says("Something is off with my stuff")

    assert ["guided mode" in chat.text for chat in chats] == [False, False, False, True, True, False]
    for notice in ("80%", "until tomorrow", "budget again"):
        assert world.staff().text.count(notice) == 1


async def test_one_person_gets_only_a_share_of_the_spend(world):
    world.model.cost, world.model.otherwise = Decimal("2.60"), lambda _: "Tell me more?"
    jane, omar = world.dm(JANE), world.dm(OMAR)

    await jane.says("Something is off with my stuff")
    await jane.says("It is still off with my stuff")
    await omar.says("Something is off with my stuff")

    assert "guided mode" in jane.last
    assert omar.last == "Tell me more?"
    assert not world.staff().posts


async def test_after_hand_back_guided_mode_does_not_escalate_for_old_words(world):
    world.integrations.model = None
    await world.start()
    thread = await world.asks(JANE, "Someone hacked my account. I want to talk to a human")
    await world.staff().clicks("Reply", text="I've locked it, and all is well.")
    await world.staff().clicks("Hand back")

    await thread.says("Where do I find my invoices?")

    assert "Take over" not in world.staff().buttons


async def test_guided_mode_takes_over_after_a_plan_change_was_proposed(world):
    calls = [call("get_subscription"), call("change_subscription", change="Yearly")]
    world.model.will(hand_off("billing"), calls, UnavailableError("Overloaded"))
    chat = world.dm(MEMBER)

    await chat.says("I'd like to pay yearly")

    assert "Confirm" in chat.buttons
