import pytest

from helpkin.testing.harness import SAM, SUE
from tests.script import hand_off
from tests.world import JANE, OMAR


async def test_take_over_reply_and_hand_back(world):
    thread, staff = await world.escalated(), world.staff()
    card = staff.offering("Take over")[0]

    await staff.clicks("Take over")
    await world.view(SAM, card.at).says("Between us, they pay late")
    await staff.clicks("Add note", text="Also, they shout")
    await staff.clicks("Reply", text="I have reset it")
    assert [mention.id for mention in thread.posts[-1].card.mentions] == ["jane"]
    await thread.says("Now it is purple")
    assert ("Now it is purple" in staff.last, staff.posts[-1].card.mentions[0].id) == (True, "sam")
    await staff.clicks("Hand back")
    world.model.will("Which theme?")
    await thread.says("How do I change it?")

    assert thread.last == "Which theme?"
    assert "I have reset it" in world.model.last_seen
    for internal in ("pay late", "they shout"):
        assert internal not in thread.text + world.model.last_seen
    assert "they shout" in [note.text[-10:] for note in world.tickets[0].notes]
    assert not card.card.buttons


@pytest.mark.parametrize("under_way", [False, True])
async def test_a_word_from_staff_silences_the_agents_and_gets_a_card(world, under_way):
    thread = await world.answered("Which browser?")
    if under_way:
        world.model.hold()
        await thread.says("Firefox", wait=False)
        await world.model.called.wait()

    await thread.by(SAM).says("I'll take this one")
    await thread.says("Thank you Sam, it is still blank")

    assert thread.last == "Which browser?"
    assert "Sam has it" in world.staff().offering("Hand back")[0].card.plain
    assert ("Firefox" in world.staff().text) == under_way


async def test_a_reply_that_has_not_left_is_withdrawn(world, monkeypatch):
    thread = await world.answered("Which browser?")
    world.model.will("Turn it off and on.")
    with monkeypatch.context() as patch:
        patch.setattr(world.chat, "post", None)
        await thread.says("Firefox")

    await thread.by(SAM).says("I'll take this one")
    await world.wait(minutes=1)

    assert "Turn it off" not in thread.text


async def test_after_resolve_the_old_request_does_not_escalate_again(world):
    thread = await world.escalated()
    reply = world.staff().offering("Reply")

    await world.staff().clicks("Resolve", summary="Reset the cache")
    await world.staff(SUE).clicks(reply, text="Too late")
    world.model.will(hand_off("technical"), "Which endpoint?")
    await thread.says("Another thing: the API fails")

    assert (world.tickets[0].status, world.tickets[0].resolution) == ("resolved", "Reset the cache")
    assert "Resolved by Sam" in world.staff(SUE).last_ephemeral
    assert "Too late" not in thread.text
    assert "human" not in world.model.last_seen


@pytest.mark.parametrize("label", ["Take over", "Reply", "Hand back", "Resolve", "Assign", "Start a refund"])
async def test_a_click_without_the_right_changes_nothing(world, label):
    await world.escalated()
    before = world.tickets, world.staff().text

    await world.staff(OMAR).clicks(label)

    assert "only staff" in world.staff(OMAR).last_ephemeral
    assert (world.tickets, world.staff().text) == before


async def test_assigning_pings_a_staff_member_and_nobody_else(world):
    await world.escalated()

    await world.staff().clicks("Assign", person=OMAR)
    assert "not on the staff" in world.staff().last_ephemeral
    await world.staff().clicks("Assign", person=SUE)

    assert world.tickets[0].assignee == "Sue"
    assert world.staff().posts[-1].card.mentions[0].id == "sue"


async def test_waiting_for_the_customer_nudges_them_and_leaves_the_ticket_to_a_person(world):
    thread = await world.escalated()
    await world.staff().clicks("Wait for customer")
    assert world.tickets[0].status == "waiting-on-customer"

    await world.wait(hours=24)
    assert "still need help" in thread.last
    await world.wait(hours=24)

    assert "has not answered" in world.staff().text
    assert world.tickets[0].status == "escalated"


async def test_after_a_thread_is_deleted_the_ticket_can_be_closed_and_another_opened(world):
    thread = await world.escalated()
    await world.chat.delete(thread.place)

    await world.staff().clicks("Reply", text="Hello?")
    assert "cannot be reached" in world.staff().last
    await world.staff().clicks("Resolve")

    assert world.tickets[0].status == "resolved"
    assert (await world.answered(person=JANE)).last == "Clear the cache."


async def test_save_as_article_gives_the_next_customer_the_answer(world):
    world.model.will("I don't know. Shall I get a person?", "Yes, under Settings.")
    thread = await world.asks(JANE, "Is there a Klingon interface? I'm Jane, jane@home.test")
    await thread.says("Talk to a person")
    await world.staff().clicks("Reply", text="Hi Jane, Klingon is under Settings. I set it for INV-1002. Sam")
    await world.staff().clicks("Add note", text="She is a nerd")
    await world.staff().clicks("Resolve")

    await world.staff().clicks("Save as article")
    await world.asks(OMAR, "Do you have a Klingon interface?")

    assert "Klingon is under Settings" in world.model.last_seen
    for personal in ("Jane", "jane@", "INV-1002", "Sam", "nerd", "[name]", "[email]"):
        assert personal not in world.model.last_seen
