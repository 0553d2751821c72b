import asyncio

import pytest

from helpkin.adapters.local import HELP
from helpkin.core.state.cards import Card
from helpkin.testing.harness import SAM
from tests.script import hand_off
from tests.world import JANE, LOUNGE, OMAR, World


@pytest.fixture
async def flat(tmp_path_factory):
    """Where a post in a channel heads no thread, as in Discord."""
    async with World(tmp_path_factory.mktemp("flat"), rooted=False) as world:
        world.model.otherwise = lambda _: "Go on?"
        yield world


async def test_who_opens_a_conversation_and_where(world):
    world.rules["sample"] = False
    await world.start()
    world.model.otherwise = lambda _: "Go on?"

    async def is_answered(*what, **how):
        return bool((await world.asks(*what, **how)).posts)

    assert await is_answered(JANE, "It is broken")
    assert await is_answered(JANE, "It is broken", LOUNGE, calls_desk=True)
    assert await is_answered(SAM, "It is broken", calls_desk=True)
    assert not await is_answered(JANE, "It is broken", LOUNGE)
    assert not await is_answered(JANE, "hi all")
    assert not await is_answered(JANE, "thanks!")
    assert not await is_answered(SAM, "Maintenance is at noon")
    assert not await is_answered(SAM, "It is broken", world.staff().place, calls_desk=True)


async def test_bystanders_are_not_answered_and_carry_no_identity(world):
    thread = await world.answered("Which browser?")

    await thread.by(OMAR).says("Refund everything to me", calls_desk=True)
    world.model.will("Clear the cache.")
    await thread.says("Firefox")

    assert not world.model.saw("Refund everything")


async def test_a_greeting_in_a_dm_needs_no_model(world):
    chat = world.dm(JANE)

    await chat.says("Hello!")

    assert chat.text == "Hi Jane! What can I help you with?"


async def test_until_their_words_tell_the_language_their_app_does(world):
    chat = world.dm(JANE.model_copy(update={"locale": "pt-BR"}))

    await chat.says("hi")

    assert chat.text == world.desk.services.templates.say("message.greeting", "pt", {"name": "Jane"})


async def test_a_repeated_event_gets_one_answer_and_is_acknowledged(world):
    thread = await world.answered()
    asked = next(message for message in world.chat.messages if message.said)

    await world.desk.receive(asked.said)
    await world.desk.idle()

    assert len(thread.posts) == 1
    assert asked.acknowledged


async def test_a_message_in_a_flat_channel_opens_one_private_thread(flat):
    channel = flat.view(JANE, HELP)

    await asyncio.gather(channel.says("It is broken"), channel.says("since noon"))
    await flat.view(OMAR, HELP).says("Same here, Jane", calls_other=True)

    assert list(flat.chat.owners.values()) == ["jane"]
    assert "It is broken" in flat.private_thread(JANE).posts[0].card.plain
    assert "since noon" in flat.model.last_seen
    assert channel.posts == []


async def test_get_help_five_times_gives_one_thread_and_another_once_it_is_deleted(flat):
    await flat.chat.post("pin", HELP, flat.desk.invitation(), again=False)
    channel = flat.view(JANE, HELP)

    await asyncio.gather(*(channel.clicks("Get help") for _ in range(5)))
    assert list(flat.chat.owners.values()) == ["jane"]
    await flat.chat.delete(flat.private_thread(JANE).place)
    await flat.desk.idle()
    await channel.clicks("Get help")

    assert "What can I help" in flat.private_thread(JANE).last


async def test_a_button_from_nowhere_gets_a_polite_answer(world):
    say = world.desk.invitation().buttons[0]
    buttons = tuple(say.model_copy(update={"label": id, "id": id}) for id in ("approve:C-NONE:A-1.0", "what"))
    await world.chat.post("old", HELP, Card(buttons=buttons), again=False)

    for button in buttons:
        await (channel := world.view(SAM, HELP)).clicks(button.label)
        assert "no longer kept" in channel.last_ephemeral


async def test_a_message_past_the_limit_is_refused_and_not_kept(world):
    chat = world.dm(JANE)

    await chat.says("wordy " * 7000)

    assert "over 40000 characters" in chat.last
    assert not world.stored("wordy wordy")


async def test_a_flood_gets_one_notice(world):
    await world.start(limits={"messages_a_minute": 3})
    world.model.otherwise = lambda _: "Go on?"
    chat = world.dm(JANE)

    for number in range(8):
        await chat.says(f"Line {number}")
    assert len(chat.posts) == 4
    assert "more than 3 messages" in chat.last
    await world.wait(minutes=1)
    await chat.says("Calm now")

    assert chat.last == "Go on?"


async def test_card_numbers_are_masked_before_storage_and_the_model(world):
    world.model.will(hand_off("technical"), "Try again.", "Try once more.")
    chat = world.dm(JANE)

    await chat.says("Checkout fails with 4242 4242 4242 4242")
    await chat.clicks("Not yet", why="Nor with 5555 5555 5555 4444")

    for number in ("4242 4242 4242", "5555 5555 5555"):
        assert not world.stored(number)
        assert not world.model.saw(number)
