import pytest

from tests.script import call, hand_off, refund
from tests.world import JANE, LARGE, MEMBER, OMAR, SMALL


@pytest.mark.parametrize("typed", [False, True])
async def test_solved_resolves_the_ticket_and_asks_for_a_rating(world, typed):
    thread = await world.answered()

    await (thread.says("That worked, thanks!") if typed else thread.clicks("Solved"))
    [ticket] = world.tickets
    assert (ticket.status, ticket.resolution) == ("resolved", "Clear the cache.")
    assert ticket.id in thread.text
    await (thread.says("4") if typed else thread.clicks("4"))
    assert "rating of 4" in thread.last
    await thread.clicks("Add a comment", comment="Quick")
    await thread.says("thanks")

    assert [(one.status, one.notes[-1].by, one.notes[-1].text) for one in world.tickets] == [
        ("resolved", "Jane", "Quick")
    ]
    assert thread.buttons == []


async def test_only_the_latest_solution_has_buttons_and_a_question_has_none(world):
    thread = await world.answered("Which browser?")
    assert thread.buttons == []
    world.model.will("Clear the cache.", "Or try a private window.")
    await thread.says("Firefox")
    old = thread.offering("Solved")

    await thread.says("What else is there?")
    await thread.clicks(old)

    assert thread.offering("Solved")[0] is thread.posts[-1]
    assert thread.buttons.count("Solved") == 1
    assert "moved on" in thread.last_ephemeral


async def test_a_bare_thanks_is_not_counted_as_solved(world):
    thread = await world.answered()

    await thread.says("thanks")

    assert world.tickets[0].status == "waiting-on-customer"


async def test_not_yet_opens_a_ticket_notes_why_and_the_third_goes_to_a_person(world):
    world.model.will(hand_off("technical", intent="general-inquiry"), "Try this.", "Try that.", "Try the other.")
    thread = await world.asks(JANE, "How do I sort the table?")
    assert world.tickets == []

    first = thread.offering("Not yet")
    await thread.clicks(first, why="There is no such menu")
    await thread.clicks(first)
    await thread.says("Still not working")
    assert "Take over" not in world.staff().buttons
    await thread.clicks("Not yet")

    assert "There is no such menu" in world.tickets[0].notes[0].text
    assert "Try that." in world.staff().offering("Take over")[0].card.plain


async def test_a_person_is_asked_for_a_rating_at_most_monthly(world):
    asked = []
    for days in (0, 29, 2):
        await world.wait(days=days)
        thread = await world.answered()
        await thread.clicks("Solved")
        asked.append("5" in thread.buttons)

    assert asked == [True, False, True]


async def test_with_a_survey_link_it_is_mailed(world):
    await world.start(survey={"url": "https://survey.test/{ticket}"})
    thread = await world.answered(person=MEMBER)

    await thread.clicks("Solved")

    assert f"https://survey.test/{world.tickets[0].id}" in world.mailbox.letters[0].body
    assert thread.buttons == []


async def test_silence_gets_one_nudge_and_then_closes_even_across_a_restart(world):
    thread = await world.answered()
    await world.start()

    await world.wait(hours=23)
    assert len(thread.posts) == 1
    await world.wait(hours=1)
    assert "still need help" in thread.last
    await world.wait(hours=23)
    assert len(thread.posts) == 2
    await world.wait(hours=1)

    assert world.tickets[0].status == "closed"
    assert thread.buttons == []


async def test_with_no_ticket_silence_says_nothing(world):
    world.model.will("We open at nine.")
    thread = await world.asks(JANE, "When do you open?")

    await world.wait(hours=24)
    await world.wait(hours=24)

    assert len(thread.posts) == 1


async def test_nothing_closes_while_it_waits_on_staff(world):
    thread = await world.escalated()

    for _ in range(5):
        await world.wait(days=2)

    assert world.tickets[0].status == "escalated"
    assert len(thread.posts) == 1


@pytest.mark.parametrize(("days", "tickets"), [(6, 1), (8, 2)])
async def test_the_same_problem_within_a_week_reopens_its_ticket(world, days, tickets):
    await (await world.answered()).clicks("Solved")
    await world.wait(days=days)

    await world.answered()

    assert len(world.tickets) == tickets
    assert sum(not ticket.ended_at for ticket in world.tickets) == 1


async def test_an_open_ticket_is_reused_by_the_same_person_only(world):
    for person in (JANE, JANE, OMAR):
        await world.answered(person=person)

    assert sorted(ticket.person for ticket in world.tickets) == ["local:jane", "local:omar"]


async def test_a_new_matter_starts_afresh(world):
    world.model.will(hand_off("technical"), "Try this.", "Try that.", "Try the other.")
    chat = world.dm(MEMBER)
    await chat.says("The dashboard is blank")
    await chat.clicks("Not yet")
    await chat.clicks("Not yet")

    new = call("start_new_matter", intent="refund", subject="Charged twice")
    world.model.will([hand_off("billing"), new], "Nothing looks wrong.", "Look again tomorrow.")
    await chat.says("Never mind that. I think I was charged twice")
    await chat.clicks("Not yet")

    assert "dashboard is blank" not in world.model.last_seen
    assert sorted(ticket.intent for ticket in world.tickets) == ["refund", "technical"]
    assert not world.staff().posts


@pytest.mark.parametrize(
    ("email", "lines", "priority"),
    [
        ("jane@example.com", [hand_off("billing"), "Which?"], "medium"),
        ("jane@example.com", [hand_off("billing", mood="upset"), "Which?"], "high"),
        ("jane@example.com", [hand_off("returns", intent="product-defect"), "Which?"], "high"),
        ("mei@example.com", [hand_off("billing"), "Which?"], "high"),
    ],
)
async def test_priority(world, email, lines, priority):
    world.model.will(*lines)

    await world.dm(MEMBER.model_copy(update={"email": email})).says("About my order")

    assert world.tickets[0].priority == priority


async def test_a_large_order_has_high_priority(world):
    await world.start(shop={"large_order": "79.98"})
    world.model.will(hand_off("returns"), refund("ORD-2001", "10.00"))

    await world.dm(MEMBER).says("About my order")

    assert (world.tickets[0].priority, world.tickets[0].reference) == ("high", "ORD-2001")


async def test_a_question_typed_just_before_solved_is_still_answered(world):
    thread = await world.answered()
    world.model.otherwise = lambda _: "Which format do you need?"
    world.model.hold()

    await thread.says("Also, how do I export my data?", wait=False)
    await world.model.called.wait()
    await thread.clicks("Solved", wait=False)
    world.model.free.set()
    await world.desk.idle()

    assert "Which format" in thread.text


async def test_no_to_the_nudge_is_not_a_not_yet(world):
    thread = await world.answered()
    await world.wait(hours=24)
    assert "Do you still need help" in thread.last
    world.model.otherwise = lambda _: "Try another browser."

    await thread.says("No thanks")

    assert not world.model.saw("did not solve it")


async def test_no_to_the_agents_question_is_not_a_not_yet(world):
    thread = await world.answered()
    world.model.will("Are you on a VPN?", "Which browser?")
    await thread.says("Where is the cache?")

    await thread.says("no")

    assert not world.model.saw("did not solve it")


async def test_an_answer_to_a_diagnostic_question_does_not_resolve_the_ticket(world):
    thread = await world.answered("Does it load in a private window?")
    world.model.otherwise = lambda _: "Then an extension is in the way. Which do you have?"

    await thread.says("Yes, it works")

    assert world.tickets[0].status != "resolved"


async def test_ok_thanks_to_the_agents_question_reaches_the_agent(world):
    world.model.will(hand_off("billing"), "That is a duplicate. Would you like it back?")
    chat = world.dm(MEMBER)
    await chat.says("I was charged twice")
    world.model.otherwise = lambda _: refund(*SMALL)

    await chat.says("ok thanks")

    assert "Confirm" in chat.buttons


async def test_the_silence_starts_over_after_a_denial(world):
    chat = await world.refund_asked(*LARGE)
    await world.wait(hours=48)
    await world.wait(hours=47, minutes=55)

    await world.staff().clicks("Deny", reason="Please send the receipt first")
    await world.wait(minutes=10)

    assert "I haven't heard back" not in chat.text


async def test_a_shared_ticket_does_not_close_while_its_refund_waits_for_staff(world):
    chats = [world.dm(MEMBER, fresh=True) for _ in range(2)]
    for chat in chats:
        world.model.will(hand_off("billing"), "Which invoice?")
        await chat.says("I'd like my money back")
    world.model.will(refund(*LARGE))
    await chats[1].says("The storage one")

    await world.wait(hours=49)

    assert world.refunds("waiting") == [LARGE]
    assert [ticket.status for ticket in world.tickets] == ["in-progress"]
