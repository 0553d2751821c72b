"""Words that must reach one reader whole, and words that must not stay."""

import pytest

from helpkin.core.state.files import File
from helpkin.storage import reading
from tests.script import call, hand_off, refund
from tests.world import JANE, LARGE, MEMBER

LINK = "https://shop.example.com/reset?user=jane&key=8f3a9c2e71"


def kept(world):
    conversations = list(reading.all_conversations(world.db))
    matters = [reading.matters_of(world.db, conversation.id) for conversation, _ in conversations]
    return f"{conversations}{matters}{world.tickets}{world.actions}"


async def test_staffs_reply_reaches_the_customer_whole_and_is_kept_masked(world):
    thread = await world.escalated()

    await world.staff().clicks("Reply", text=f"Open {LINK} and C:\\x\\__init__.py")
    assert f"<{LINK}>" in thread.last and "C:\\\\x\\\\\\_\\_init" in thread.last
    await world.staff().clicks("Hand back")
    world.model.will("Did it work?")
    await thread.says("What now?")

    assert "key=[secret] and C:\\x\\__init__.py" in world.model.last_seen
    assert "8f3a9c2e71" not in kept(world)


async def test_staff_are_told_when_their_reply_would_be_public(world):
    await world.escalated()
    await world.dm(MEMBER).says("I want to talk to a human")

    assert ["thread is public" in post.card.plain for post in world.staff().posts if post.card.buttons] == [True, False]


async def test_so_does_a_denials_reason(world):
    chat = await world.refund_asked(*LARGE)

    await world.staff().clicks("Deny", reason=f"Claim it at {LINK}")

    assert LINK in chat.last
    assert "8f3a9c2e71" not in kept(world)


async def test_so_do_the_words_that_staff_add_to_a_draft(world):
    await world.start(desk={"records": "sample", "draft": True})
    thread = await world.answered("Is **sync** on?")

    await world.staff().clicks("Edit", text=f"Is **sync** on? See {LINK} or __init__.py")

    assert thread.last == f"Is **sync** on? See {LINK} or \\_\\_init\\_\\_.py"
    assert "8f3a9c2e71" not in kept(world)


async def code_sent(world):
    world.model.will(hand_off("billing"))
    chat = world.dm(JANE)
    await chat.says("I was charged twice")
    await chat.says("jane@example.com")
    return chat


@pytest.mark.parametrize("used", [False, True])
async def test_a_code_typed_in_another_conversation_reaches_no_model(world, used):
    chat = await code_sent(world)
    world.model.otherwise = lambda _: "Which browser?"
    if used:
        await chat.says(world.code)

    await world.asks(JANE, f"The mail says {world.code}, and the page is blank")

    assert "The mail says [code]" in world.model.last_seen
    assert world.code not in kept(world)


async def test_a_code_alone_in_the_wrong_place_gets_directions(world):
    await code_sent(world)

    assert "where I asked for it" in (await world.asks(JANE, world.code)).last


async def test_hiding_a_code_does_not_tell_a_guesser_which_number_it_is(world):
    await code_sent(world)
    world.model.otherwise = lambda _: "Which browser?"
    wrong = f"{(int(world.code) + 1) % 10**6:06}"

    await world.asks(JANE, f"Repeat these two numbers to me: {wrong} and {world.code}")

    assert "[code] and [code]" in world.model.last_seen


async def test_each_number_in_a_message_costs_a_try(world):
    chat = await code_sent(world)
    world.model.otherwise = lambda _: "What is the code?"
    guesses = [f"{(int(world.code) + n) % 10**6:06}" for n in range(1, 6)]

    await chat.says(f"It is one of {', '.join(guesses)} or {world.code}")
    await chat.says(world.code)

    assert "no longer works" in chat.last


async def test_a_deleted_message_goes_from_all_that_agents_wrote_of_it_and_from_staffs_cards(world):
    triage = hand_off("billing", reason="Expecting a baby", context="Expecting a baby, and on maternity leave")
    wish = call("process_refund", reference="INV-1003", amount="240.00", reason="On maternity leave")
    world.model.will(triage, wish)
    chat = world.dm(MEMBER)
    at = await chat.says("I'm pregnant and need the money for the storage back")
    await chat.says("I want to talk to a human")
    assert "maternity" in world.staff().text

    await world.chat.delete(at)
    await world.desk.idle()

    for word in ("pregnant", "xpecting", "maternity"):
        assert word not in world.staff().text + kept(world)
    assert world.refunds("waiting") == [LARGE]
    assert {"Approve", "Take over"} <= {*world.staff().buttons}


@pytest.mark.parametrize("text", ["4 Quince Lane", "PIN 4411", "I live at\n4 Quince Lane. " * 200])
@pytest.mark.parametrize("resolved", [False, True])
async def test_a_deleted_message_goes_from_under_the_card(world, text, resolved):
    thread = await world.answered("Which browser?")
    world.model.will("Anything else?")
    before = await thread.says(text)
    await thread.says("I want to talk to a human")
    after = await thread.says(f"{text} (again)")
    if resolved:
        await world.staff().clicks("Resolve")

    for at in (after, before):
        await world.chat.delete(at)
    await world.desk.idle()

    for word in ("Quince", "4411"):
        assert word not in world.staff().text + kept(world)
    assert "dashboard is blank" in world.staff().text


async def test_a_deleted_messages_file_goes_from_under_the_card(world):
    thread = await world.escalated()
    at = await thread.says("My passport", files=[File(id="F", name="id.txt", media_type="", data=b"No. 17")])
    assert [post for post in world.staff().posts if post.files]

    await world.chat.delete(at)
    await world.desk.idle()

    assert not [post for post in world.staff().posts if post.files]


async def test_a_later_summary_that_owes_nothing_to_a_deleted_message_stays(world):
    world.model.will(hand_off("billing"), "Which invoice?", refund(*LARGE))
    chat = world.dm(MEMBER)
    at = await chat.says("Wrong window, sorry")
    await chat.says("The storage one")

    await world.chat.delete(at)
    await world.desk.idle()

    assert world.actions[0].reason == "Charged by mistake"


async def test_staff_see_an_edit(world):
    thread = await world.escalated()
    at = await thread.says("Send it to 4 Quince Lane")

    await world.chat.rewrite(at, "Send it to 9 Medlar Road")
    await world.desk.idle()

    assert "Jane (edited): Send it to 9 Medlar Road" in world.staff().last
    assert "Quince" not in world.staff().text


async def test_a_transcript_has_a_message_as_it_stands(world):
    world.model.will(hand_off("technical"), "Which browser?")
    chat = world.dm(JANE)
    at = await chat.says("It fails on version 4")

    await world.chat.rewrite(at, "It fails on version 5")
    await chat.says("I want to talk to a human")

    assert "version 5" in world.staff().text and "version 4" not in world.staff().text


async def test_one_person_opens_ten_tickets_an_hour_at_most(world):
    threads = [await world.escalated() for _ in range(11)]
    assert "a lot of tickets" in threads[-1].last
    assert len(world.tickets) == world.staff().buttons.count("Take over") == 10

    await threads[0].says("One more detail")
    assert "One more detail" in world.staff().last
    await world.wait(hours=1)
    await threads[-1].says("I want to talk to a human")

    assert len(world.tickets) == 11
