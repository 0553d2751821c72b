import asyncio

from helpkin.core.state.cards import Card
from helpkin.core.state.changes import InboxItem
from helpkin.core.state.conversation import DESK, Conversation
from helpkin.core.state.effects import OpenThread
from helpkin.core.state.people import Address
from tests.storage.bench import HELP, HOUR, JANE, NOW, OMAR, Bench, conversation, said, thread

DM = Address(platform="slack", channel="D1", direct=True, private=True)


async def test_a_repeat_is_dropped_even_after_it_was_handled(bench: Bench) -> None:
    arrival = InboxItem("key", "C-1", said(), opens=conversation())
    assert sorted(await asyncio.gather(*(bench.events.admit(arrival, NOW) for _ in range(4)))) == [0, 0, 0, 1]
    await bench.commit(await bench.begin())

    assert not await bench.events.admit(InboxItem("key", "C-2", said(), opens=conversation("C-2")), NOW)
    assert await bench.store.get(Conversation, "C-2") is None
    assert await bench.events.conversation_of("key") == "C-1"
    assert await bench.events.conversation_of("other") is None
    assert await bench.events.due(NOW) == []


async def test_the_desk_has_a_conversation_from_the_start(bench: Bench) -> None:
    await bench.events.admit(InboxItem("key", DESK, said()), NOW)
    assert (await bench.begin(DESK)).conversation.id == DESK


async def test_a_conversation_is_found_by_each_thread_that_it_has_had(bench: Bench) -> None:
    opening = OpenThread(person=JANE, near=HELP, card=Card())
    await bench.step(sets={"home": thread("second")})
    await bench.step(sets={"home": opening.id}, effects=[opening])
    await bench.outbox.finish(await bench.outbox.next("C-1/customer", NOW), NOW, address=thread("third", "D1"))

    for place in (thread("C-1").model_copy(update={"message": "5"}), thread("second"), thread("third", "D1")):
        assert (await bench.events.in_thread(place)).id == "C-1"
    assert await bench.events.in_thread(HELP) is None
    assert (await bench.events.latest_open(JANE.key, DM)).id == "C-1"


async def test_the_latest_open_conversation_is_this_persons_here_and_reachable(bench: Bench) -> None:
    await bench.say(to="old", home=DM)
    await bench.say(to="latest", origin=DM, home="P-1", active_at=NOW + HOUR)
    later = {"origin": DM, "home": DM, "active_at": NOW + 2 * HOUR}
    await bench.say(to="closed", **later | {"closed": True})
    await bench.say(to="lost", **later | {"home": None})
    await bench.say(to="omars", **later | {"person": OMAR})
    await bench.say(to="elsewhere", active_at=NOW + 2 * HOUR)

    assert (await bench.events.latest_open(JANE.key, DM)).id == "latest"
    assert await bench.events.latest_open(OMAR.key, HELP) is None
    assert await bench.events.in_thread(DM) is None


async def test_open_threads_are_the_places_of_open_conversations(bench: Bench) -> None:
    await bench.say(to="C-1")
    await bench.say(to="C-2", home=DM, active_at=NOW + HOUR)
    await bench.say(to="C-3", home=DM)
    await bench.step(of="C-4", sets={"closed": True})
    await bench.say(to="C-5", home=Address(platform="discord", channel="1", thread="2"))

    assert await bench.events.open_threads("slack") == [DM, thread("C-1")]


async def test_the_dms_of_conversations_that_closed_lately_are_read_too(bench: Bench) -> None:
    for name, hours in (("D1", 1), ("D2", 24 * 8)):
        home = DM.model_copy(update={"channel": name})
        await bench.step(of=name, sets={"closed": True, "home": home, "active_at": NOW - hours * HOUR})
    for platform in ("slack", "discord"):
        await bench.events.set_cursor(platform, NOW)

    assert (await bench.events.open_threads("slack"), await bench.events.open_threads("discord")) == ([DM], [])


async def test_the_last_arrival_is_of_that_platform_and_not_from_the_future(bench: Bench) -> None:
    for key, hours in (("slack:C1:1", -3), ("slack:C1:2", -2), ("discord:1:3", -1), ("slack:C1:4", 1)):
        await bench.events.admit(InboxItem(key, DESK, said()), NOW + hours * HOUR)

    assert await bench.events.last_arrival("slack", NOW) == NOW - 2 * HOUR
    assert await bench.events.last_arrival("discord", NOW - 2 * HOUR) is None


async def test_each_platform_has_a_cursor_that_can_also_move_back(bench: Bench) -> None:
    await bench.events.set_cursor("slack", NOW + HOUR)
    await bench.events.set_cursor("slack", NOW)
    assert (await bench.events.cursor("slack"), await bench.events.cursor("discord")) == (NOW, None)
