import asyncio

import pytest

from tests.script import call, hand_off, refund
from tests.world import JANE, MEMBER, OMAR


async def test_a_duplicate_charge_takes_two_model_calls_from_first_message_to_receipt(world):
    world.model.will(hand_off("billing"), refund("INV-1002", "49.99"))
    chat = world.dm(JANE)

    await chat.says("I was charged twice")
    assert chat.posts[-1].card.badge == "Triage → Billing"
    await chat.verifies("jane@example.com")
    assert world.refunds() == []
    await chat.clicks("Confirm")

    assert world.refunds() == [("INV-1002", "49.99")]
    assert "$49.99 for INV-1002 has been refunded" in chat.last
    assert "Mar 15, 2027" in chat.last
    assert chat.buttons == ["Solved", "Not yet", "Talk to a person"]
    assert len(world.model.requests) == 2
    assert "INV-1001" in world.model.last_seen


async def test_a_second_press_of_confirm_says_what_happened(world):
    chat = await world.refund_asked()
    confirm = chat.offering("Confirm")

    await asyncio.gather(chat.clicks(confirm), chat.clicks(confirm))
    await chat.clicks(confirm)

    assert world.refunds() == [("INV-1002", "49.99")]
    assert "done" in chat.last_ephemeral


async def test_confirm_obeys_only_that_customer(world):
    chat = await world.refund_asked()

    for other in (chat.by(OMAR), chat.by(world.staff().person)):
        await other.clicks("Confirm")
        assert "only the person who opened" in other.last_ephemeral
    assert world.refunds() == []


async def test_a_bare_yes_straight_after_the_card_confirms(world):
    chat = await world.refund_asked()

    await chat.says("yes")

    assert world.refunds() == [("INV-1002", "49.99")]


async def test_a_bare_no_cancels_and_frees_the_allowance(world):
    chat = await world.refund_asked()

    await chat.says("no")
    again = await world.refund_asked("INV-1001")

    assert world.refunds("declined") == [("INV-1002", "49.99")]
    assert "Confirm" not in chat.buttons
    assert "Confirm" in again.buttons


async def test_a_yes_to_something_else_confirms_nothing(world):
    chat = await world.refund_asked()
    world.model.will("Shall I explain how long it takes?", "It takes a few days.")

    await chat.says("Hmm, wait a moment")
    await chat.says("yes")

    assert world.refunds() == []


async def test_a_yes_typed_before_the_card_confirms_nothing(world):
    chat = world.dm(MEMBER)
    world.model.hold()
    world.model.will(hand_off("billing"), refund("INV-1002", "49.99"))

    await chat.says("I was charged twice", wait=False)
    await world.model.called.wait()
    await chat.says("yes", wait=False)
    world.model.free.set()
    await world.desk.idle()

    assert world.refunds("waiting") == [("INV-1002", "49.99")]


async def test_the_card_expires_after_a_day(world):
    chat = await world.refund_asked()
    confirm = chat.offering("Confirm")

    await world.wait(hours=24)
    await chat.clicks(confirm)

    assert world.refunds("expired") == [("INV-1002", "49.99")]
    assert "Confirm" not in chat.buttons
    assert "expired" in chat.last_ephemeral


async def test_asking_again_shows_the_same_card(world):
    chat = await world.refund_asked()
    world.model.will(refund("inv-1002", "49.99"))

    await chat.says("Where is the button?")

    assert len(world.actions) == 1
    assert chat.buttons.count("Confirm") == 1
    assert chat.offering("Confirm")[0] is chat.posts[-1]


async def test_asking_for_another_amount_replaces_the_card(world):
    chat = await world.refund_asked()
    old = chat.offering("Confirm")
    world.model.will(refund("INV-1002", "20.00"))

    await chat.says("Only twenty of it, please")
    await chat.clicks(old)
    await chat.clicks("Confirm")

    assert world.refunds() == [("INV-1002", "20.00")]


async def test_the_card_follows_the_customer_into_another_conversation(world):
    first = await world.refund_asked()
    old = first.offering("Confirm")
    second = await world.refund_asked()

    await first.clicks(old)
    assert world.refunds() == []
    await second.clicks("Confirm")

    assert world.refunds() == [("INV-1002", "49.99")]
    assert "Confirm" not in first.buttons


async def test_two_conversations_at_once_get_one_automatic_refund(world):
    def billing(request):
        wanted = "INV-1001" if "first" in request.history[0] else "INV-1002"
        return hand_off("billing") if request.prompt.agent == "triage" else refund(wanted, "49.99")

    world.model.otherwise = billing
    chats = [world.dm(MEMBER, fresh=True), world.dm(MEMBER, fresh=True)]

    await asyncio.gather(chats[0].says("Refund the first", wait=False), chats[1].says("Refund the other", wait=False))
    await world.desk.idle()

    assert sorted(action.waits_for for action in world.actions) == ["customer", "staff"]


async def test_a_later_request_does_not_take_away_the_first_ones_confirm(world):
    first = await world.refund_asked()
    await world.refund_asked("INV-1001")

    await first.clicks("Confirm")

    assert world.refunds() == [("INV-1002", "49.99")]


async def test_confirm_during_an_escalation_goes_to_staff(world):
    chat = await world.refund_asked()
    await chat.says("I want to talk to a human")

    await chat.clicks("Confirm")

    assert world.refunds() == []
    assert "conversation is escalated" in world.staff().offering("Approve")[0].card.plain


async def test_confirm_fails_once_the_link_is_removed(world):
    world.model.will(hand_off("billing"), refund("INV-1002", "49.99"))
    chat = world.dm(JANE)
    await chat.says("I was charged twice")
    await chat.verifies("jane@example.com")

    await chat.commands("unlink")
    await chat.clicks("Confirm")

    assert world.refunds() == []
    assert "no longer linked" in chat.last


async def test_a_reworded_receipt_that_fails_is_sent_in_the_built_in_words(world):
    world.write(
        "templates/en.toml", """refund.done = "Done{% if reference == 'INV-1002' %}{{ amount.x.y }}{% endif %}" """
    )
    await world.start()
    chat = await world.refund_asked()

    await chat.clicks("Confirm")

    assert "$49.99 for INV-1002 has been refunded" in chat.last


@pytest.mark.parametrize("read_late", [False, True])
async def test_yes_confirms_no_card_that_had_not_been_shown(world, monkeypatch, read_late):
    with monkeypatch.context() as patch:
        patch.setattr(world.chat, "post", None)
        chat = await world.refund_asked()
        world.model.will("Please use the card.")
        world.chat.connect(None if read_late else world.desk)
        await chat.says("yes")

    await world.wait(minutes=1)
    world.chat.connect(world.desk)
    await world.desk.receive(next(message.said for message in reversed(world.chat.messages) if message.said))
    await world.wait(minutes=1)

    assert world.refunds() == []
    assert "Confirm" in chat.buttons


@pytest.mark.parametrize("in_words", [False, True])
async def test_confirm_pays_nothing_during_a_pause(world, in_words):
    chat = await world.refund_asked()
    await world.staff().commands("pause")

    await (chat.says("yes") if in_words else chat.clicks("Confirm"))

    assert world.refunds() == []
    assert "The desk is paused" in world.staff().offering("Approve")[0].card.plain


async def test_cancel_on_a_cancellation_says_that_the_plan_goes_on(world):
    world.model.will(hand_off("billing"), call("cancel_subscription"))
    chat = world.dm(MEMBER)
    await chat.says("Please end my plan")

    await chat.clicks("Cancel")

    assert chat.posts[0].card.plain == "Cancellation of SUB-3001\nNot done. Nothing was changed."
    assert "Pro is not cancelled, and goes on renewing" in chat.last


async def test_confirm_does_not_appear_under_a_double_click(world):
    world.integrations.model = None
    await world.start()
    chat = world.dm(MEMBER)
    await chat.says("I have a question about my account")
    await chat.clicks("Billing")
    await chat.clicks("INV-1002")

    await chat.clicks("Refund", wait=False)
    await world.desk.idle()
    await world.wait(seconds=0.4)
    assert "Confirm" not in chat.buttons
    await world.wait(seconds=0.1)

    assert "Confirm" in chat.buttons
