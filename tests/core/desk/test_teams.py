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


@pytest.mark.parametrize("more", ["He threatened my bonus too", "Now he has stolen my badge"])
async def test_words_that_wait_for_a_team_stay_together_until_the_customer_picks_one(world, chat, more):
    await world.staff().clicks("Resolve")
    await without_a_model(world)
    await chat.says("I want to talk to a human about harassment")

    await chat.says(more)
    assert chat.buttons.count("For HR") == 1 and "all of it" in chat.text
    assert ("Urgent" in world.staff().text) == ("stolen" in more)
    await chat.clicks("For HR")

    assert "harassment" in hr(world).text and more in hr(world).text
    assert "harassment" not in world.staff().text and more not in world.staff().text


async def test_a_team_is_picked_only_for_what_has_been_written_so_far(world, chat):
    await world.staff().clicks("Resolve")
    await without_a_model(world)
    await chat.says("I want to talk to a human, the wifi is slow")
    await chat.clicks("For the general team")
    await world.staff().clicks("Hand back")

    await chat.says("I want to talk to a human about harassment")

    assert "For HR" in chat.buttons and "harassment" not in world.staff().text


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


@pytest.mark.parametrize("topic", [None, "HR"])
async def test_an_emergency_takes_no_earlier_words_along_and_still_reaches_the_main_channel(world, chat, topic):
    await world.staff().clicks("Resolve")
    await without_a_model(world)
    await chat.says("I need leave for rehab")
    if topic:
        await chat.clicks(topic)

    await chat.says("Also, my laptop was stolen")

    assert "Urgent" in world.staff().offering("Take over")[0].card.title
    assert "rehab" not in world.staff().text
    if topic:
        await chat.clicks("Something else")
        assert "laptop was stolen" in world.staff().text and "rehab" not in world.staff().text


@pytest.mark.parametrize("typed", ["hr", "For HR"])
async def test_the_team_can_be_typed(world, chat, typed):
    await world.staff().clicks("Resolve")
    await without_a_model(world)
    await chat.says("I want to talk to a human about harassment")

    await chat.says(typed)

    assert "harassment" in hr(world).text


async def test_the_question_about_the_team_says_when_earlier_words_go_along(world, chat):
    await world.staff().clicks("Resolve")
    await without_a_model(world)
    await chat.says("Is my pay affected by a miscarriage?")

    await chat.says("I want to talk to a human about the wifi")

    assert "what you wrote before" in chat.last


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


async def test_with_no_model_a_first_message_of_danger_alerts_the_main_channel_without_its_words(world, chat):
    await world.staff().clicks("Resolve")
    await without_a_model(world)

    await chat.says("For HR only: my colleague threatened me")
    assert "Urgent" in world.staff().offering("Take over")[0].card.title
    assert "can't read what you wrote" in chat.last
    await chat.clicks("For HR")

    assert "threatened" in hr(world).text and "threatened" not in world.staff().text
    assert "Urgent" in hr(world).offering("Take over")[0].card.title


async def test_words_that_wait_for_a_team_can_be_taken_back(world, chat):
    await world.staff().clicks("Resolve")
    await without_a_model(world)
    await chat.says("I want to talk to a human about harassment")

    await chat.clicks("Don't send it")
    await world.wait(minutes=10)
    assert "Take over" not in world.staff().buttons
    await chat.says("I want to talk to a human about my printer")
    await chat.clicks("For the general team")

    assert "printer" in world.staff().text and "harassment" not in world.staff().text + hr(world).text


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


async def asked_what_they_need(world, chat):
    await world.staff().clicks("Resolve")
    await without_a_model(world)
    await chat.says("I have a question")
    await chat.clicks("Devices")
    await chat.clicks("Ask for equipment")


@pytest.mark.parametrize("then", [["HR"], ["Talk to a person", "For HR"]])
async def test_an_answer_to_a_menus_question_reaches_no_team_until_one_is_picked(world, chat, then):
    await asked_what_they_need(world, chat)

    await chat.says("Actually no, this is for HR only: I am pregnant and need leave")
    assert not world.actions
    for label in then:
        await chat.clicks(label)

    assert "pregnant" in hr(world).text and "pregnant" not in world.staff().text


async def test_an_answer_to_a_menus_question_is_sent_once_they_say_so(world, chat):
    await asked_what_they_need(world, chat)

    await chat.says("A second monitor")
    await chat.clicks("Send the request")

    assert "A second monitor" in world.staff().offering("Approve")[0].card.title


async def test_an_emergency_is_no_answer_to_a_menus_question(world, chat):
    await asked_what_they_need(world, chat)

    await chat.says("Wait, my laptop was just stolen")

    assert "Urgent" in world.staff().text and not world.actions


async def test_the_question_about_the_team_can_be_answered_after_a_weekend(world, chat):
    await world.staff().clicks("Resolve")
    await without_a_model(world)
    await chat.says("I want to talk to a human about harassment")

    for _ in range(3):
        await world.wait(hours=25)
    await chat.clicks("For HR")

    assert "harassment" in hr(world).text


async def test_words_that_never_get_a_team_are_said_to_be_unsent(world, chat):
    await world.staff().clicks("Resolve")
    await without_a_model(world)
    await chat.says("I want to talk to a human about harassment")

    await world.wait(days=15)

    assert "I haven't sent that to anyone" in chat.text and "For HR" not in chat.buttons


async def test_another_teams_menu_does_not_offer_to_report_an_emergency_to_that_team(world, chat):
    await world.staff().clicks("Resolve")
    await without_a_model(world)
    await chat.says("I have a question")

    await chat.clicks("HR")

    assert "Phishing or a lost device" not in chat.buttons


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


async def test_words_reach_a_team_once_its_topic_is_picked(world, chat):
    await world.staff().clicks("Resolve")
    await without_a_model(world)
    await chat.says("My manager Bob harasses me")

    await chat.clicks("HR")

    assert "Bob" in hr(world).text and "Bob" not in world.staff().text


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


async def test_words_left_at_the_menu_of_topics_are_said_to_be_unsent(world, chat):
    await world.staff().clicks("Resolve")
    await without_a_model(world)
    await chat.says("My manager Bob harasses me")

    await world.wait(days=4)

    assert "I haven't sent that to anyone" in chat.last and "Bob harasses" in chat.last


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


async def left_the_question_about_the_team(world, chat):
    await world.staff().clicks("Resolve")
    await without_a_model(world)
    await chat.says("I want to talk to a human about harassment")
    await world.wait(minutes=11)
    return chat.offering("For HR")


async def test_a_later_request_takes_no_held_words_along_and_leaves_their_buttons(world, chat):
    for_hr = await left_the_question_about_the_team(world, chat)

    await chat.says("My printer is jammed, I want to talk to a human")
    await chat.clicks("For the general team")
    await chat.clicks(for_hr)

    assert "printer" in world.staff().text and "harassment" not in world.staff().text
    assert "harassment" in hr(world).text and "printer" not in hr(world).text


async def test_a_model_cannot_file_words_under_the_ticket_that_only_says_that_some_are_held(world, chat):
    await left_the_question_about_the_team(world, chat)
    world.integrations.model = world.model
    await world.start()
    world.model.will("What is it about?")

    await chat.says("It is Bob")

    assert "Bob" not in world.staff().text and "For HR" in chat.buttons


@pytest.mark.parametrize("button", ["For HR", "Don't send it"])
async def test_the_ticket_without_words_closes_once_they_have_chosen(world, chat, button):
    await left_the_question_about_the_team(world, chat)
    assert "Take over" in world.staff().buttons

    await chat.clicks(button)

    assert "Take over" not in world.staff().buttons
    assert [ticket.status for ticket in world.tickets].count("escalated") == (button == "For HR")


async def test_a_topic_that_is_picked_much_later_sends_no_old_words_unasked(world, chat):
    await world.staff().clicks("Resolve")
    await without_a_model(world)
    await chat.says("Bob is harassing me")
    await world.wait(hours=20)

    await chat.clicks("Access")
    await chat.clicks("Password or MFA reset")

    assert "Bob" not in world.staff().text
    assert "Which team" in chat.last and "Bob is harassing me" in chat.last


async def test_a_deleted_message_is_no_longer_quoted_by_the_question_about_its_team(world, chat):
    await world.staff().clicks("Resolve")
    await without_a_model(world)
    at = await chat.says("I want to talk to a human about harassment")
    assert "harassment" in chat.last

    await world.chat.delete(at)
    await world.desk.idle()

    assert "harassment" not in chat.text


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


async def test_the_main_channel_hears_of_an_emergency_while_only_another_team_has_a_ticket(world, chat):
    await world.staff().clicks("Resolve")
    await without_a_model(world)
    await chat.says("My pay is wrong")
    await chat.clicks("HR")
    await chat.says("My screen flickers")
    await chat.clicks("Something else")
    await chat.clicks("Devices")

    await chat.says("My laptop was stolen")

    assert "Urgent" in world.staff().offering("Take over")[0].card.title
