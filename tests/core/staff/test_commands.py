from helpkin.adapters.local import HELP
from tests.script import call, escalate, hand_off
from tests.world import JANE, OMAR


async def test_the_queue_lists_the_most_pressing_first_and_only_for_staff(world):
    await world.escalated()
    await world.refund_asked("INV-1003", "240.00")
    world.model.will(call("escalate_to_human", reason="Fire", priority="urgent"))
    await world.asks(OMAR, "The lamp is smoking")

    queue = await world.staff().commands("queue")

    assert queue.index("Omar") < queue.index("Jane") < queue.index("$240.00")
    assert await world.staff().commands("home") == queue
    assert "only staff" in await world.view(JANE, HELP).commands("queue")
    assert "Omar" not in await world.view(JANE, HELP).commands("home")


async def test_overdue_cards_share_one_digest_within_working_hours(world):
    await world.start(hours={})
    await world.escalated()
    await world.escalated(OMAR)

    def digests():
        return [post.card for post in world.staff().posts if post.card.title == "Overdue"]

    await world.wait(hours=3, minutes=59)
    assert digests() == []
    await world.wait(minutes=2)
    [digest] = digests()
    assert ("Jane" in digest.text, "Omar" in digest.text, len(digest.mentions)) == (True, True, 2)
    await world.staff().clicks("Reply", text="Hello")
    await world.wait(hours=16)
    assert len(digests()) == 1
    await world.wait(hours=1)

    assert len(digests()) == 2
    assert "Omar" not in digests()[1].text


async def test_a_blocked_person_is_ignored_until_unblocked(world):
    await world.staff().commands("block", JANE)
    assert (await world.escalated()).posts == []

    await world.staff().commands("unblock local:jane")

    assert (await world.escalated()).posts
    assert "Name a member" in await world.staff().commands("block Jane")


async def test_while_paused_everything_goes_to_staff(world):
    await world.staff().commands("pause")
    await world.start()

    await world.asks(JANE, "The dashboard is blank")
    assert "agents are paused" in world.staff().offering("Take over")[0].card.plain
    await world.staff().commands("resume")

    assert (await world.answered(person=OMAR)).last == "Clear the cache."


async def test_an_incident_answers_without_a_model_and_updates_reach_everyone(world):
    assert "colon" in await world.staff().commands("incident webhooks")
    await world.staff().commands("incident Webhooks, api: Deliveries are late.")
    jane, omar = await world.asks(JANE, "No webhook has come since noon"), await world.asks(OMAR, "Is the API down?")
    assert "Deliveries are late." in jane.last

    await world.wait(days=3)
    await world.staff().clicks("Post update", text="Half are through.")
    world.model.will(hand_off("technical"), call("check_service_status", service="api"), "Which endpoint?")
    await omar.clicks("This is something else")
    await world.staff().clicks("End incident", text="All are through.")

    assert "incident: Half are through." in world.model.last_seen
    assert "Half are through." in omar.text
    assert "All are through." not in omar.text
    assert "All are through." in jane.last
    assert jane.buttons == ["Solved", "Not yet", "Talk to a person"]
    assert sum(post.at.thread is None for post in world.staff().posts) == 1


async def test_an_incident_matches_whole_words_only(world):
    await world.staff().commands("incident api: It is down.")
    world.model.will("Which capital?")

    assert (await world.asks(JANE, "A rapid question on capitals")).last == "Which capital?"


async def test_an_incident_does_not_swallow_a_security_report(world):
    await world.staff().commands("incident api: Requests are slow.")
    world.model.otherwise = lambda _: escalate("Account taken over", "urgent")

    thread = await world.asks(JANE, "Someone hacked my account and stole my API key")

    assert "We know about this one" not in thread.text


async def test_keep_trying_is_not_offered_while_the_agents_are_paused(world):
    await world.staff().commands("pause")

    thread = await world.asks(JANE, "The dashboard is blank")

    assert "Keep trying with the assistant" not in thread.buttons
