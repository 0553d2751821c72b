from datetime import UTC, datetime

import pytest

from helpkin.core.matters.hours import next_working_moment
from helpkin.core.state.rules import DeskRules, Hours, Rules, StaffRules
from helpkin.testing.harness import SAM, SUE
from tests.script import call, escalate, hand_off
from tests.world import JANE, OMAR


async def test_a_plain_request_needs_no_model_and_both_sides_are_told(world):
    thread = await world.answered("Which browser?")

    await thread.says("can i talk to a real person pls")

    [ticket] = world.tickets
    assert ticket.id in thread.last
    card, transcript = world.staff().posts
    assert [button.label for button in card.card.buttons][:4] == ["Take over", "Reply", "Hand back", "Resolve"]
    assert "Which browser?" in card.card.plain
    assert "The dashboard is blank" in transcript.card.plain
    assert transcript.at.thread == card.at.message


async def test_staff_read_an_agents_reply_without_its_markup(world):
    thread = await world.answered("**First**:\n\n1. Read _this_\n2. Run `a_b *c*`\n\n```\n**x**\n```")

    await thread.clicks("Talk to a person")

    assert ("Technical", "First:\n\n1. Read this\n2. Run a_b *c*\n\n```\n**x**\n```") in world.staff().posts[
        -1
    ].card.quotes


async def test_the_agents_summary_is_shown_as_quoted(world):
    world.model.will(call("escalate_to_human", reason="A bug", priority="high", summary="Steps: open it"))

    await world.asks(JANE, "It crashes")

    card = world.staff().posts[0].card
    assert ("Summary (unverified)", "Steps: open it") in card.quotes
    assert card.title.startswith("High priority")


async def test_keep_trying_keeps_their_place(world):
    thread = await world.escalated()
    world.model.will("What is it about?", hand_off("technical"), "Clear the cache.")

    await thread.clicks("Keep trying with the assistant")
    await thread.says("The dashboard is blank")
    await thread.clicks("Solved")
    assert world.tickets[0].status == "escalated"
    await thread.says("I want a human")

    assert world.staff().buttons.count("Take over") == 1
    assert len(world.tickets) == 1


async def test_outside_working_hours_the_customer_hears_when_staff_are_back(world):
    await world.start(desk={"records": "sample", "timezone": "Asia/Tokyo"}, hours={})

    thread = await world.escalated()

    assert "back on Tuesday 9:00" in thread.last
    assert "JST" in thread.last


async def test_the_usual_wait_is_given_once_it_is_known(world):
    for _ in range(3):
        thread = await world.escalated()
        assert "usually" not in thread.last
        await world.wait(minutes=20)
        await world.staff().clicks("Reply", text="Hello")

    assert "about 20 minutes" in (await world.escalated(OMAR)).last


@pytest.mark.parametrize(
    ("hours", "moment", "expected"),
    [
        ({}, (3, 26, 15), (3, 26, 15)),
        ({}, (3, 26, 16), (3, 29, 7)),
        ({"start": 9, "end": "5:30 pm"}, (3, 26, 16), (3, 26, 16)),
        ({"start": 9, "end": "5 pm"}, (3, 26, 16), (3, 29, 7)),
        ({"start": "22:00", "end": "06:00"}, (3, 27, 3), (3, 27, 3)),
        ({"start": "22:00", "end": "06:00"}, (3, 27, 5), (3, 29, 20)),
    ],
)
def test_working_hours_follow_the_zone_over_a_weekend_when_the_clocks_change(hours, moment, expected):
    rules = Rules(desk=DeskRules(timezone="Europe/Berlin"), staff=StaffRules(), hours=Hours(**hours), members=())

    assert next_working_moment(rules, datetime(2027, *moment, tzinfo=UTC)) == datetime(2027, *expected, tzinfo=UTC)


async def test_an_agent_may_have_a_staff_channel_of_its_own(world):
    world.rules["agent_channels"] = {"technical": "local:engineers"}
    await world.start()
    thread = await world.answered()

    await thread.clicks("Talk to a person")

    assert not world.staff().posts
    assert any(message.at.channel == "engineers" and message.card.buttons for message in world.chat.messages)


class Receiver:
    def __init__(self, answer):
        self.answer, self.told = answer, []

    async def send(self, key, payload):
        self.told.append(payload)
        if isinstance(self.answer, Exception):
            raise self.answer
        return self.answer


async def test_the_webhook_is_retried_and_never_delays_the_card(world):
    hook = world.integrations.receivers["webhook"] = Receiver(TimeoutError())
    await world.start()
    thread = await world.escalated()
    card = world.staff().offering("Take over")[0]

    hook.answer = {"id": "ZD-1", "minutes": "12"}
    await world.wait(seconds=1)

    assert hook.told[0] == hook.told[1]
    assert hook.told[0]["subject"] == "AI Escalation: The customer asked for a person."
    assert "Jane: I want to talk to a human" in hook.told[0]["description"]
    assert "ZD-1" in card.card.plain
    assert "ZD-1" in thread.last
    assert "12 minutes" in thread.last


async def test_tickets_are_mirrored_with_each_note_once(world):
    mirror = world.integrations.receivers["tickets"] = Receiver({"id": "X-9"})
    await world.start()

    await world.escalated()
    await world.staff().clicks("Resolve")

    assert [(told["ticket"]["status"], told["mirror"], told["notes_sent"]) for told in mirror.told] == [
        ("escalated", None, 0),
        ("resolved", "X-9", 1),
    ]


async def two_escalations(world):
    chat = world.dm(JANE)
    await chat.says("I want to talk to a human")
    first = {label: world.staff().offering(label) for label in ("Take over", "Resolve")}
    world.model.will(hand_off("technical"), "Which browser?")
    await chat.clicks("Keep trying with the assistant")
    world.model.will([call("start_new_matter", intent="complaint", subject="Rude courier"), escalate("Complaint")])
    await chat.says("Also your courier was rude")
    await world.staff(SUE).clicks("Take over")
    await world.staff(SAM).clicks(first["Take over"])
    return chat


async def test_with_two_escalations_the_answer_reaches_whoever_asked(world):
    chat = await two_escalations(world)
    await world.staff(SUE).clicks("Reply", text="What was the courier called?")

    await chat.says("He was called Bob")

    relayed = [post for post in world.staff().posts if "called Bob" in post.card.plain]
    assert "sue" in {mention.id for post in relayed for mention in post.card.mentions}


async def test_the_desk_stays_silent_while_an_older_matter_is_with_staff(world):
    chat = await two_escalations(world)
    await world.staff(SUE).clicks("Resolve")

    await chat.says("hello?")

    assert "What can I help you with" not in chat.last
    assert "hello?" in world.staff().last


async def test_an_urgent_request_for_a_person_is_urgent(world):
    await world.asks(JANE, "Someone hacked my account. I want to talk to a human")

    assert world.tickets[0].priority == "urgent"


async def test_staff_hear_when_a_waiting_matter_turns_urgent(world):
    thread = await world.escalated()
    world.model.will("What is it about?")
    await thread.clicks("Keep trying with the assistant")
    world.model.will(hand_off("technical", urgent=True))
    world.model.otherwise = lambda _: "Since when?"

    await thread.says("The charger is smoking")
    await world.wait(minutes=20)

    assert world.tickets[0].priority == "urgent"
    assert "Urgent" in world.staff().text
