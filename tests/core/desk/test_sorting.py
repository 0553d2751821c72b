"""What a customer writes while staff have one of their matters."""

import pytest

from helpkin.core.ports.errors import UnavailableError
from helpkin.testing.harness import SAM
from tests.core.desk.two_teams import SECRET, hr, reported, waiting_for_it, without_a_model
from tests.records import forget
from tests.script import call, escalate, hand_off
from tests.world import MEMBER


@pytest.fixture
async def chat(world):
    return await waiting_for_it(world)


async def test_the_same_matter_is_passed_on_and_acknowledged(world, chat):
    await chat.says("It says error 809")

    assert "error 809" in world.staff().last
    assert f"added that to ticket {world.tickets[0].id}" in chat.last
    assert world.model.requests == []


async def test_the_desk_keeps_out_of_a_live_chat_with_staff(world, chat):
    await world.staff().clicks("Reply", text="Which client?")

    await chat.says("The blue one")
    assert chat.last == "Which client?"
    await world.wait(hours=1)
    await chat.says("Are you still there, Sam?")

    assert "added that to ticket" in chat.last


async def test_another_matter_starts_afresh_and_each_team_gets_only_its_own(world, chat):
    await reported(world, chat)

    assert "VPN" not in world.model.last_seen
    assert "harassment" in hr(world).text and "VPN" not in hr(world).text
    assert "harassment" not in world.staff().text
    first, second = world.integrations.receivers["webhook"].told
    assert "harassment" not in str(first) and "VPN" not in str(second)
    copies = [str(told) for told in world.integrations.receivers["tickets"].told]
    assert copies and not [copy for copy in copies if "VPN" in copy and "harass" in copy]
    assert len(world.tickets) == 2


async def test_later_words_go_to_the_one_team_that_they_are_for(world, chat):
    await reported(world, chat)
    world.model.verdicts["809"] = {"matter": 2}

    await chat.says("It happened on Friday")
    await chat.says("The error is 809")

    assert ("Friday" in hr(world).text, "809" in hr(world).text) == (True, False)
    assert ("Friday" in world.staff().text, "809" in world.staff().text) == (False, True)


async def test_a_card_that_is_posted_again_and_a_reminder_stay_with_their_team(world, chat):
    await reported(world, chat)
    for view in (world.staff(), hr(world)):
        await world.chat.delete(view.offering("Take over")[0].at)

    await world.wait(days=1)

    assert "Take over" in world.staff().buttons and "Take over" in hr(world).buttons
    assert "harassment" not in world.staff().text and world.tickets[1].id not in world.staff().text
    assert "VPN" not in hr(world).text and "Overdue" in hr(world).text


async def test_staff_answering_one_matter_do_not_silence_the_agent_on_another(world, chat):
    world.model.will(hand_off("hr"), "When did it happen?", "Thank you. Did anyone see it?")
    await chat.says(SECRET)
    await world.staff().clicks("Reply", text="Try the new profile")
    await world.staff().clicks("Hand back")

    await chat.says("On Friday")

    assert chat.last == "Thank you. Did anyone see it?"
    assert "new profile" not in world.model.last_seen


async def test_an_agent_that_gets_a_matter_back_sees_nothing_of_the_other(world, chat):
    await reported(world, chat)
    await world.staff().clicks("Hand back")
    world.model.verdicts["still down"] = {"new_matter": True}
    world.model.will(escalate("Still broken"))

    await chat.says("It is still down")

    assert "My VPN is broken" in world.model.last_seen
    assert "harassment" not in world.model.last_seen + world.staff().text


async def test_a_new_matter_of_the_agents_leaves_the_old_one_out_of_its_transcript(world):
    thread = await world.answered("Which browser?")
    world.model.will([call("start_new_matter", intent="complaint", subject="Courier"), escalate("A complaint")])

    await thread.says("Also your courier was rude")

    assert "courier was rude" in world.staff().text
    assert "dashboard" not in world.staff().text


@pytest.mark.parametrize(("text", "verdict"), [("Also, my laptop was stolen", {}), ("It's gone", {"urgent": True})])
async def test_an_emergency_raises_the_priority(world, chat, text, verdict):
    world.model.verdicts[text] = verdict

    await chat.says(text)

    assert world.tickets[0].priority == "urgent"
    assert SAM.id in [mention.id for mention in world.staff().posts[-1].card.mentions]


@pytest.mark.parametrize("without", ["a key", "an answer", "a running desk"])
async def test_with_no_model_the_customer_says_whom_it_is_for(world, chat, without):
    world.model.verdicts["harassment"] = UnavailableError("Overloaded")
    if without == "a key":
        world.integrations.model = None
        await world.start()
    if without == "a running desk":
        await world.staff().commands("pause")
    await chat.says(SECRET)
    assert chat.buttons[-2:] == ["For HR", "Something else"]

    await chat.clicks("For HR")

    assert "harassment" in hr(world).text
    assert "harassment" not in world.staff().text


async def test_each_held_message_goes_only_where_the_customer_sends_it(world, chat):
    await without_a_model(world)
    await chat.says(SECRET)
    await chat.says("It says error 809")
    await world.wait(minutes=10)
    assert "has not said whether it is for you" in world.staff().last
    assert "809" in chat.last and "809" not in world.staff().text

    await chat.clicks(chat.posts[-1].card.buttons[0].label)

    assert "809" in world.staff().last and "harassment" not in world.staff().text
    assert "has not been passed on" in chat.last
    assert chat.buttons.count("For HR") == 1


async def test_a_held_message_that_is_deleted_goes_nowhere(world, chat):
    await without_a_model(world)

    await world.chat.delete(await chat.says(SECRET))
    await world.desk.idle()

    assert "For HR" not in chat.buttons and "harassment" not in chat.text


async def test_a_held_message_reopens_a_ticket_that_was_resolved_without_it(world, chat):
    await without_a_model(world)
    await chat.says("It has broken again")
    ticket = chat.posts[-1], chat.posts[-1].card.buttons[0]
    await world.staff().clicks("Resolve")
    assert "has written something" in world.staff().last_ephemeral

    await chat.clicks(ticket)

    assert [ticket.status for ticket in world.tickets] == ["escalated"]
    assert "broken again" in world.staff().last


async def test_a_yes_reaches_whoever_asked_and_not_whoever_wrote_last(world, chat):
    await reported(world, chat)
    await hr(world).clicks("Reply", text="Did anyone see it?")
    await world.staff().clicks("Reply", text="I'll bring a loaner")
    world.model.verdicts["yes"] = {"matter": 2}

    await chat.says("yes")

    assert hr(world).last.endswith(": yes")
    assert world.tickets[1].id in chat.last


async def test_with_one_team_a_message_about_two_matters_reaches_both(world, chat):
    world.rules["agent_channels"] = {}
    await world.start()
    world.model.verdicts["mouse"] = {"new_matter": True, "mixed": True}
    world.model.will(hand_off("devices"), "Which mouse?")

    await chat.says("The VPN is fine now. Also my mouse is slow")

    assert "VPN is fine" in world.staff().last
    assert chat.last == "Which mouse?"


async def test_one_answer_to_two_teams_reaches_neither_until_the_customer_sorts_it(world, chat):
    await reported(world, chat)
    world.model.verdicts["Treatment"] = {"new_matter": True, "mixed": True}

    await chat.says("Tuesday works for the laptop. Treatment starts in May")

    assert "send each as a message of its own" in chat.last
    assert "Treatment" not in world.staff().text + hr(world).text


@pytest.mark.parametrize("text", ["My boss just hit me", "Please help, this is an emergency", "I'm in danger"])
async def test_with_no_model_danger_to_a_person_is_an_emergency(world, chat, text):
    await without_a_model(world)

    await chat.says(text)

    assert world.tickets[0].priority == "urgent"


async def test_a_held_message_for_a_team_joins_the_ticket_that_it_has(world, chat):
    await reported(world, chat)
    await without_a_model(world)
    await chat.says("In October")
    assert chat.posts[-1].card.buttons[0].label.startswith(f"{world.tickets[1].id}: HR: ")

    await chat.clicks("For HR")

    assert "In October" in hr(world).last and len(world.tickets) == 2


@pytest.mark.parametrize("teams", [{}, None])
async def test_staff_see_what_is_written_after_keep_trying(world, chat, teams):
    if teams is not None:
        world.rules["agent_channels"] = teams
        await world.start()
    world.model.will("Which error?", call("escalate_to_human", reason="Broken", summary="Needs a new profile"))
    await chat.clicks("Keep trying with the assistant")

    await chat.says("It says error 809")

    assert "error 809" in world.staff().text and "Needs a new profile" in world.staff().text
    assert len(world.tickets) == 1


@pytest.mark.parametrize("model", [True, False])
async def test_what_is_written_after_keep_trying_is_sorted_too(world, chat, model):
    world.model.will("Which error?")
    await chat.clicks("Keep trying with the assistant")
    if not model:
        await without_a_model(world)

    await chat.says("I want to talk to a human about harassment")
    if not model:
        await chat.clicks("For HR")

    assert "harassment" in hr(world).text and "harassment" not in world.staff().text


async def test_a_message_about_two_tickets_of_one_team_appears_under_both(world, chat):
    world.rules["agent_channels"] = {}
    await world.start()
    await reported(world, chat)
    world.model.verdicts["Friday"] = {"mixed": True}

    await chat.says("The VPN is fine now, and the other thing was on Friday")

    assert world.staff().text.count("was on Friday") == 2


async def test_two_general_questions_do_not_share_a_ticket(world, chat):
    await reported(world, chat)
    world.model.will(hand_off("hr"), escalate("A payslip"))

    await world.asks(MEMBER, "My payslip is wrong")

    assert len(world.tickets) == 3


async def test_with_one_staff_channel_and_no_model_nobody_is_asked(world):
    world.integrations.model = None
    await world.start()
    thread = await world.escalated()

    await thread.says("It is about my parcel")

    assert "my parcel" in world.staff().last


async def test_an_edit_is_sorted_like_a_new_message(world, chat):
    at = await chat.says("It says error 809")
    world.model.will(hand_off("hr"), "When did it happen?")

    await world.chat.rewrite(at, SECRET)
    await world.desk.idle()

    assert "harassment" not in world.staff().text and "809" not in world.staff().text
    assert chat.last == "When did it happen?"


async def test_someone_who_was_forgotten_during_a_wait_can_start_again(world, chat):
    forget(world.db, MEMBER.key, world.clock.now())
    world.model.will("What is it about?")

    await chat.says("Any news on my complaint?")

    assert chat.last == "What is it about?"
