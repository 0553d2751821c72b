"""With no model, the customer says which team gets a new matter."""

import pytest

from tests.core.desk.two_teams import hr, waiting_for_it, without_a_model


@pytest.fixture
async def chat(world):
    chat = await waiting_for_it(world)
    await world.staff().clicks("Resolve")
    await without_a_model(world)
    return chat


@pytest.mark.parametrize("more", ["He threatened my bonus too", "Now he has stolen my badge"])
async def test_words_that_wait_for_a_team_stay_together_until_the_customer_picks_one(world, chat, more):
    await chat.says("I want to talk to a human about harassment")

    await chat.says(more)
    assert chat.buttons.count("For HR") == 1 and "all of it" in chat.text
    assert ("Urgent" in world.staff().text) == ("stolen" in more)
    await chat.clicks("For HR")

    assert "harassment" in hr(world).text and more in hr(world).text
    assert "harassment" not in world.staff().text and more not in world.staff().text


async def test_a_team_is_picked_only_for_what_has_been_written_so_far(world, chat):
    await chat.says("I want to talk to a human, the wifi is slow")
    await chat.clicks("For the general team")
    await world.staff().clicks("Hand back")

    await chat.says("I want to talk to a human about harassment")

    assert "For HR" in chat.buttons and "harassment" not in world.staff().text


@pytest.mark.parametrize("topic", [None, "HR"])
async def test_an_emergency_takes_no_earlier_words_along_and_still_reaches_the_main_channel(world, chat, topic):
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
    await chat.says("I want to talk to a human about harassment")

    await chat.says(typed)

    assert "harassment" in hr(world).text


async def test_the_question_about_the_team_says_when_earlier_words_go_along(world, chat):
    await chat.says("Is my pay affected by a miscarriage?")

    await chat.says("I want to talk to a human about the wifi")

    assert "what you wrote before" in chat.last


async def test_with_no_model_a_first_message_of_danger_alerts_the_main_channel_without_its_words(world, chat):
    await chat.says("For HR only: my colleague threatened me")
    assert "Urgent" in world.staff().offering("Take over")[0].card.title
    assert "can't read what you wrote" in chat.last
    await chat.clicks("For HR")

    assert "threatened" in hr(world).text and "threatened" not in world.staff().text
    assert "Urgent" in hr(world).offering("Take over")[0].card.title


async def test_words_that_wait_for_a_team_can_be_taken_back(world, chat):
    await chat.says("I want to talk to a human about harassment")

    await chat.clicks("Don't send it")
    await world.wait(minutes=10)
    assert "Take over" not in world.staff().buttons
    await chat.says("I want to talk to a human about my printer")
    await chat.clicks("For the general team")

    assert "printer" in world.staff().text and "harassment" not in world.staff().text + hr(world).text


async def asked_what_they_need(world, chat):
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
    await chat.says("I want to talk to a human about harassment")

    for _ in range(3):
        await world.wait(hours=25)
    await chat.clicks("For HR")

    assert "harassment" in hr(world).text


async def test_words_that_never_get_a_team_are_said_to_be_unsent(world, chat):
    await chat.says("I want to talk to a human about harassment")

    await world.wait(days=15)

    assert "I haven't sent that to anyone" in chat.text and "For HR" not in chat.buttons


async def test_another_teams_menu_does_not_offer_to_report_an_emergency_to_that_team(world, chat):
    await chat.says("I have a question")

    await chat.clicks("HR")

    assert "Phishing or a lost device" not in chat.buttons


async def test_words_reach_a_team_once_its_topic_is_picked(world, chat):
    await chat.says("My manager Bob harasses me")

    await chat.clicks("HR")

    assert "Bob" in hr(world).text and "Bob" not in world.staff().text


async def test_words_left_at_the_menu_of_topics_are_said_to_be_unsent(world, chat):
    await chat.says("My manager Bob harasses me")

    await world.wait(days=4)

    assert "I haven't sent that to anyone" in chat.last and "Bob harasses" in chat.last


async def left_the_question_about_the_team(world, chat):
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
    await chat.says("Bob is harassing me")
    await world.wait(hours=20)

    await chat.clicks("Access")
    await chat.clicks("Password or MFA reset")

    assert "Bob" not in world.staff().text
    assert "Which team" in chat.last and "Bob is harassing me" in chat.last


async def test_a_deleted_message_is_no_longer_quoted_by_the_question_about_its_team(world, chat):
    at = await chat.says("I want to talk to a human about harassment")
    assert "harassment" in chat.last

    await world.chat.delete(at)
    await world.desk.idle()

    assert "harassment" not in chat.text


async def test_the_main_channel_hears_of_an_emergency_while_only_another_team_has_a_ticket(world, chat):
    await chat.says("My pay is wrong")
    await chat.clicks("HR")
    await chat.says("My screen flickers")
    await chat.clicks("Something else")
    await chat.clicks("Devices")

    await chat.says("My laptop was stolen")

    assert "Urgent" in world.staff().offering("Take over")[0].card.title


async def test_the_ticket_without_words_stays_open_once_the_customer_has_sent_some_to_it(world, chat):
    await chat.says("My pay is wrong")
    await chat.clicks("HR")
    await chat.says("I want to talk to a human about my leave")
    await chat.clicks("Something else")
    await chat.clicks("Talk to a person")
    for_hr = chat.offering("For HR")
    await world.wait(minutes=11)
    await chat.says("My printer is jammed")
    await chat.clicks(next(label for label in chat.buttons if "has written something" in label))

    await chat.clicks(for_hr)

    assert "printer" in world.staff().text and "Take over" in world.staff().buttons
