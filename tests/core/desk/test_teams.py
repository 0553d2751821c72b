"""Which team gets a matter that staff do not have yet."""

import pytest

from helpkin.testing.harness import SAM
from tests.core.desk.two_teams import SECRET, hr, reported, waiting_for_it, without_a_model
from tests.script import call, escalate, hand_off
from tests.world import MEMBER


@pytest.fixture
async def chat(world):
    return await waiting_for_it(world)


async def test_a_handoff_to_another_team_leaves_the_earlier_words_behind(world, chat):
    await world.staff().clicks("Resolve")
    world.model.will(hand_off("hr"), "When did it happen?", hand_off("devices", context="A cracked screen"))
    world.model.will(escalate("A broken screen"))
    await chat.says(SECRET)

    await chat.says("Leave that until after my chemo. My screen is cracked")

    assert "A cracked screen" in world.model.last_seen and "A broken screen" in world.staff().text
    assert "harassment" not in world.staff().text and "chemo" not in world.staff().text + world.model.last_seen


@pytest.mark.parametrize("agent", ["devices", "hr"])
async def test_a_first_message_for_two_teams_gives_the_main_one_only_its_part(world, chat, agent):
    await world.staff().clicks("Resolve")
    world.model.verdicts["miscarriage"] = {"own_team": True, "general_request": "A cracked screen"}
    world.model.will(hand_off(agent), escalate("Cannot work"))

    await chat.says("My screen is cracked. Also I need HR about my miscarriage")

    assert "miscarriage" in hr(world).text and "miscarriage" not in world.staff().text
    assert "A cracked screen" in world.staff().offering("Take over")[0].card.plain


@pytest.mark.parametrize("model", [True, False])
async def test_a_ticket_stays_with_its_team_when_later_words_are_for_another(world, chat, model):
    await chat.says("Also, my laptop was stolen")
    await world.staff().clicks("Hand back")
    if not model:
        await without_a_model(world)

    await chat.says("I want to talk to a human about harassment")
    if not model:
        await chat.clicks("For HR")

    assert "harassment" in hr(world).text and "harassment" not in world.staff().text
    assert "VPN" not in hr(world).text and "Urgent" not in hr(world).text
    assert [ticket.channel for ticket in world.tickets] == [None, "local:hr"]


async def test_picking_another_teams_topic_leaves_a_ticket_with_its_own(world, chat):
    await world.staff().clicks("Hand back")
    await without_a_model(world)
    await chat.says("I have a grievance")

    await chat.clicks("HR")

    assert "grievance" in hr(world).text and "VPN" not in hr(world).text
    assert len(world.tickets) == 2


async def test_the_next_matter_hears_nothing_of_one_that_was_confidential(world, chat):
    await world.staff().clicks("Resolve")
    world.model.will(hand_off("hr", reason="Redundancy pay"), escalate("A question"), "What is wrong?")
    await chat.says("A question for HR")
    await hr(world).clicks("Resolve")

    await chat.says("My mouse is slow")

    assert "Redundancy" not in world.model.last_seen


async def test_a_confidence_gets_no_card_when_only_the_general_staff_are_wanted(world, chat):
    await world.staff().clicks("Resolve")
    world.model.verdicts["dock"] = {"own_team": True, "general_request": "A dead dock", "general_only": True}
    world.model.will(hand_off("hr"), "Shall I tell HR?", "Is it plugged in?")
    await chat.says("Do I get time off for IVF?")

    await chat.says("No. I want to talk to a human about my dock")
    await chat.clicks("Keep trying with the assistant")

    assert hr(world).posts == [] and "IVF" not in world.staff().text
    assert "A dead dock" in world.staff().text and "A dead dock" in world.model.last_seen


async def test_a_request_goes_to_the_team_that_made_it_though_the_turn_ends_with_another(world, chat):
    await world.staff().clicks("Resolve")
    mouse = call("request_equipment", item="Mouse", reason="Broken", more_to_do=True)
    world.model.will(hand_off("devices"), mouse, hand_off("hr"), escalate("A complaint"))

    await chat.says("I need a new mouse, and I want to report harassment")

    assert "Approve" in world.staff().buttons and "Approve" not in hr(world).buttons
    assert "harassment" in hr(world).text and "harassment" not in world.staff().text


async def test_a_held_emergency_alerts_the_main_channel_and_then_the_ticket_that_it_is_for(world, chat):
    await world.staff().clicks("Resolve")
    await reported(world, chat)
    await without_a_model(world)

    await chat.says("My badge was stolen by him")
    assert "Urgent" in world.staff().offering("Take over")[0].card.title
    assert "badge" not in world.staff().text and "Urgent" not in hr(world).text
    await chat.clicks(chat.posts[-1].card.buttons[0].label)

    assert "Urgent" in hr(world).offering("Take over")[0].card.title


async def test_staff_who_write_in_the_thread_take_over_no_other_teams_matter(world, chat):
    await world.staff().clicks("Resolve")
    thread = await world.escalated(MEMBER)
    await reported(world, thread)

    await thread.by(SAM).says("Sam from IT here")

    assert "Take over" in hr(world).buttons


@pytest.mark.parametrize(
    ("text", "lines"), [("I want to talk to a human about harassment", []), (SECRET, [escalate("A complaint")])]
)
async def test_a_request_for_a_person_goes_to_the_team_that_it_is_for(world, chat, text, lines):
    await world.staff().clicks("Resolve")
    world.model.will(hand_off("devices"), "Is it wireless?", *lines)
    await chat.says("My mouse is slow")

    await chat.says(text)

    assert "harassment" in hr(world).text and "harassment" not in world.staff().text


@pytest.mark.parametrize("pause", [False, True])
async def test_with_no_model_the_customer_picks_the_team(world, chat, pause):
    await world.staff().clicks("Resolve")
    await (world.staff().commands("pause") if pause else without_a_model(world))
    await chat.says("I want to talk to a human about harassment")
    assert chat.buttons[-3:] == ["For HR", "For the general team", "Don't send it"]

    await world.wait(minutes=10)
    assert "has not said whether it is for you" in world.staff().offering("Take over")[0].card.plain
    await chat.clicks("For HR")

    assert "harassment" in hr(world).text and "harassment" not in world.staff().text


async def test_in_draft_mode_one_teams_unsent_answer_does_not_cross_to_another(world, chat):
    await world.staff().clicks("Resolve")
    await world.start(desk={"kind": "it", "draft": True})
    world.model.will(hand_off("hr"), "Five days.", hand_off("software", message="Bereavement leave is five days."))
    world.model.will("Which version?")
    await chat.says("How long is bereavement leave?")

    await chat.says("Also Outlook crashes")
    await world.staff().clicks("Discard")

    assert "ereavement" not in world.staff().text
    assert "Take over" in hr(world).buttons


async def test_a_held_message_is_not_forgotten_when_the_ticket_ends(world, chat):
    await without_a_model(world)
    await chat.says(SECRET)

    await world.staff().clicks("Resolve")
    assert "has not been passed on" in chat.text and "For HR" in chat.buttons
    await world.wait(days=15)

    assert "I haven't sent that to anyone" in chat.last and "For HR" not in chat.buttons
    assert "harassment" not in world.staff().text + hr(world).text


@pytest.mark.parametrize("why", ["paused", "no model"])
async def test_a_models_handoff_does_not_count_as_the_customers_pick_of_a_team(world, chat, why):
    await world.staff().clicks("Resolve")
    world.model.will(hand_off("devices"), "Try replugging it.")
    await chat.says("My dock is dead, and I am pregnant, how does leave work")
    await (world.staff().commands("pause") if why == "paused" else without_a_model(world))

    await chat.clicks("Talk to a person")

    assert "pregnant" not in world.staff().text and "For HR" in chat.buttons


@pytest.mark.parametrize("model", [True, False])
@pytest.mark.parametrize("more", ["", ". Also, privately: harassment"])
async def test_a_request_that_expires_takes_no_other_teams_words_to_the_main_channel(world, chat, model, more):
    await world.staff().clicks("Resolve")
    world.model.will(hand_off("devices"), call("request_equipment", item="A monitor", reason="Work"))
    await chat.says(f"I need a second screen{more}")
    if not model:
        await without_a_model(world)

    await world.wait(days=15)

    assert "expired without a decision" in world.staff().text and "harassment" not in world.staff().text
    assert ("second screen" in world.staff().text) == (model and not more)


async def test_a_team_gets_its_words_from_a_message_that_also_made_a_request(world, chat):
    await world.staff().clicks("Resolve")
    world.model.will(hand_off("devices"), call("request_equipment", item="A monitor", reason="Work"))
    await chat.says("I need a second screen. Also, privately: harassment")

    await chat.says("talk to a person")

    assert "harassment" in hr(world).text and "harassment" not in world.staff().text
    assert world.actions[0].is_open


async def test_with_no_model_a_message_in_a_public_thread_waits_for_its_team_too(world, chat):
    await without_a_model(world)
    thread = await world.asks(world.person("Kim", "kim@example.com"), "My laptop is broken, I want to talk to a human")
    await thread.clicks("For the general team")

    await thread.says(SECRET)
    await thread.clicks("For HR")

    assert "harassment" in hr(world).text and "harassment" not in world.staff().text


async def test_a_matter_with_an_agent_is_not_forgotten_when_they_go_back_to_the_one_that_waits(world, chat):
    world.model.will("Try the other gateway.", hand_off("hr"), "Who was it?", "Thanks.", escalate("A complaint"))
    await chat.clicks("Keep trying with the assistant")
    await chat.says("I need to report harassment")
    world.model.verdicts = {}
    await chat.says("The VPN client is version 5, by the way")
    world.model.verdicts = {"Bob": {"new_matter": True, "own_team": True}}

    await chat.says("It was Bob")

    assert "report harassment" in hr(world).text and "Bob" in hr(world).text and "Bob" not in world.staff().text


async def test_something_else_is_no_choice_of_the_main_team(world, chat):
    await world.staff().commands("pause")
    await chat.says("A colleague keeps commenting on my body")

    await chat.clicks("Something else")

    assert "my body" not in world.staff().text and "For the general team" in chat.buttons


async def test_the_model_that_sorts_a_message_sees_the_held_one_that_it_may_follow(world, chat):
    world.model.verdicts = {"printer": {"mixed": True}}
    await chat.says("The printer is broken too, and my manager shouts at me")
    world.model.verdicts = {"Tuesday": {"new_matter": True}}
    world.model.will("What is it about?")

    await chat.says("It started on Tuesday, Bob saw it")

    assert world.model.sorted[-1]["held"] == ["The printer is broken too, and my manager shouts at me"]
    assert "Bob" not in world.staff().text


async def test_a_nudge_does_not_say_that_a_ticket_with_staff_will_be_closed(world, chat):
    await world.staff().clicks("Wait for customer")

    await world.wait(hours=25)

    assert "waiting for your answer" in chat.last and "close" not in chat.last
