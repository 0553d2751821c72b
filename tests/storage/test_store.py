import asyncio
from datetime import timedelta, timezone
from decimal import Decimal

import pytest
from sqlalchemy import func, select

from helpkin.core.ports.store import ConflictError
from helpkin.core.state.action import Action
from helpkin.core.state.base import Entity
from helpkin.core.state.changes import InboxItem, Interruption, Reservation
from helpkin.core.state.conversation import Conversation
from helpkin.core.state.events import TimerDue
from helpkin.core.state.files import File
from helpkin.core.state.journal import CustomerMessage, StaffNote
from helpkin.core.state.matter import Escalation, Matter
from helpkin.core.state.people import Customer
from helpkin.storage import reading, tables
from tests.storage.bench import ACCOUNT, DAY, HOUR, JANE, NOW, Bench, action, everything, matter, post, said, ticket


class Bookmark(Entity):
    tag = "bookmark"

    conversation: str
    page: int = 0


class Other(Entity):
    tag = "other"


def timer(hours: int, name: str = "silence") -> TimerDue:
    return TimerDue(name=name, ref="M-1", when=NOW + hours * HOUR)


async def test_events_come_in_order_of_arrival_whatever_the_clock_said(bench: Bench) -> None:
    await bench.say("first", at=NOW + HOUR)
    await bench.say("second", at=NOW - HOUR)
    assert await bench.events.due(NOW) == ["C-1"]
    for text in ("first", "second"):
        snapshot = await bench.begin()
        assert snapshot.event.text == text
        await bench.commit(snapshot)
    assert await bench.store.begin("C-1", NOW, counts=True) is None


async def test_attempts_are_counted_only_when_asked(bench: Bench) -> None:
    await bench.say()
    attempts = [(await bench.store.begin("C-1", NOW, counts=counts)).attempts for counts in (True, False, True)]
    assert attempts == [1, 1, 2]


async def test_a_step_yields_to_an_urgent_enough_event(bench: Bench) -> None:
    await bench.say(urgency=Interruption.STOP)
    await bench.say()
    assert not (await bench.begin()).more_waiting
    await bench.say(urgency=Interruption.RESTART)
    snapshot = await bench.begin()
    assert snapshot.more_waiting

    with pytest.raises(ConflictError):
        await bench.commit(snapshot, interruptible_at=Interruption.RESTART)
    await bench.commit(snapshot, interruptible_at=Interruption.STOP)


async def test_a_snapshot_holds_the_window_and_what_is_under_way(bench: Bench) -> None:
    entries = {number: StaffNote(at=NOW, text=str(number)) for number in range(12)}
    await bench.step(ticket("T-9", conversation="C-9"), action("A-9", conversation="C-9"), of="C-9")
    await bench.step(
        *(matter("M-1", ticket="T-1", ending="solved"), ticket("T-1"), matter("M-3", ticket="T-9"), matter("M-2")),
        *(action("A-2", state="done"), action("A-1")),
        entries=entries,
        sets={"window": 9},
    )
    await bench.step(entries={10: StaffNote(at=NOW, text="redacted")})
    await bench.say()
    snapshot = await bench.begin()

    assert [entry.text for entry in snapshot.journal] == ["9", "redacted", "11"]
    assert [one.id for one in (*snapshot.matters, *snapshot.tickets, *snapshot.actions)] == [
        *("M-3", "M-2", "T-9", "A-2", "A-1")
    ]
    assert len(await bench.store.journal("C-1")) == 12


@pytest.mark.parametrize("spoiler", ["stale", "clash", "limit"])
async def test_a_conflict_writes_nothing(bench: Bench, spoiler: str) -> None:
    await bench.step(matter(), reservations=[Reservation("key", "first")])
    await bench.say()
    snapshot, before = await bench.begin(), everything(bench.db)
    entities = {"stale": [matter(version=7)], "clash": [matter()], "limit": []}[spoiler]

    with pytest.raises(ConflictError):
        await bench.commit(
            snapshot,
            ticket(),
            *entities,
            entries={0: StaffNote(at=NOW, text="x")},
            effects=[post()],
            timers=[("C-1", timer(1))],
            reservations=[Reservation("key", "second", most=1 if spoiler == "limit" else 2)],
        )
    assert everything(bench.db) == before


async def test_only_one_of_several_steps_on_an_event_commits(bench: Bench) -> None:
    await bench.say()
    snapshot = await bench.begin()
    ends = await asyncio.gather(*(bench.commit(snapshot, effects=[post()]) for _ in range(4)), return_exceptions=True)

    assert sorted(type(end).__name__ for end in ends) == ["ConflictError"] * 3 + ["NoneType"]
    assert len(everything(bench.db)["outbox"]) == 1
    assert (await bench.store.get(Conversation, "C-1")).version == 2


async def test_steps_that_want_the_same_rows_in_opposite_order_only_conflict(bench: Bench) -> None:
    await bench.step(*(Other(id=str(number)) for number in range(20)))
    shared = await bench.store.every(Other)
    await bench.say(to="C-2")
    await bench.say(to="C-3")
    one, two = await bench.begin("C-2"), await bench.begin("C-3")
    ends = await asyncio.gather(bench.commit(one, *shared), bench.commit(two, *shared[::-1]), return_exceptions=True)
    assert sorted(type(end).__name__ for end in ends) == ["ConflictError", "NoneType"]


async def test_a_handled_event_loses_its_words_and_a_parked_one_is_listed(bench: Bench) -> None:
    await bench.say("handled")
    await bench.commit(await bench.begin())
    await bench.say("poison")
    await bench.commit(await bench.begin(), parked=True)

    assert "handled" not in str(everything(bench.db))
    assert reading.parked(bench.db) == [reading.Parked("event", "said", "C-1", NOW)]
    assert await bench.events.due(NOW) == []


async def test_a_timer_is_replaced_even_by_the_step_that_consumes_it(bench: Bench) -> None:
    await bench.step(timers=[("C-1", timer(1))])
    await bench.step(timers=[("C-1", timer(9)), ("C-1", timer(2))])
    assert await bench.events.due(NOW + HOUR) == []

    snapshot = await bench.begin(at=NOW + DAY)
    assert snapshot.event == timer(2)
    await bench.commit(snapshot, timers=[("C-1", timer(3))])
    snapshot = await bench.begin(at=NOW + DAY)
    assert (snapshot.event, snapshot.attempts) == (timer(3), 1)
    await bench.commit(snapshot)
    assert await bench.events.due(NOW + DAY) == []


async def test_a_timer_set_from_elsewhere_outlives_a_step_on_the_old_one(bench: Bench) -> None:
    await bench.step(timers=[("C-1", timer(0))])
    old = await bench.begin()
    await bench.step(of="C-2", timers=[("C-1", timer(5))])
    with pytest.raises(ConflictError):
        await bench.commit(old)
    assert (await bench.begin(at=NOW + DAY)).event == timer(5)


async def test_after_downtime_timers_and_messages_come_in_the_order_they_fell(bench: Bench) -> None:
    await bench.step(timers=[("C-1", timer(3, "expire")), ("C-1", timer(1))])
    await bench.say(at=NOW + 2 * HOUR)
    seen = []
    while snapshot := await bench.store.begin("C-1", NOW + DAY, counts=True):
        seen.append(getattr(snapshot.event, "name", "message"))
        await bench.commit(snapshot)
    assert seen == ["silence", "message", "expire"]


async def test_an_event_for_no_conversation_is_dropped(bench: Bench) -> None:
    await bench.events.admit(InboxItem("key", "gone", said("stray")), NOW)
    assert await bench.store.begin("gone", NOW, counts=True) is None
    assert "stray" not in str(everything(bench.db))


async def test_any_kind_of_entity_is_kept_apart_from_the_others(bench: Bench) -> None:
    await bench.step(Bookmark(id="1", conversation="C-1"), Other(id="1"))
    await bench.step(Bookmark(id="1", conversation="C-1", version=1, page=7))

    assert await bench.store.every(Bookmark) == [Bookmark(id="1", conversation="C-1", version=2, page=7)]
    assert await bench.store.get(Other, "1") == Other(id="1", version=1)
    assert await bench.store.get(Other, "2") is None


async def test_odd_text_and_bytes_come_back_as_they_were(bench: Bench) -> None:
    odd = "a\0b '; --%s 🙂 \\u0000"
    file = File(id="F-1", name=odd, media_type="image/png", data=bytes(range(256)))
    await bench.step(action(reference=odd), files=[file], entries={0: CustomerMessage(at=NOW, text=odd)})

    assert await bench.store.file("F-1") == file
    assert (await bench.store.journal("C-1"))[0].text == (await bench.store.get(Action, "A-1")).reference == odd
    assert await bench.store.get(Matter, odd) is None
    await bench.step(erased_files={"F-1"})
    assert await bench.store.file("F-1") is None


async def test_a_customers_actions_and_tickets_are_found_across_conversations(bench: Bench) -> None:
    stranger = Customer(id="CUS-2", name="", email="")
    await bench.step(
        *(action("new"), action("old", asked_at=NOW - DAY), action("theirs", customer=stranger)),
        ticket("open", opened_at=NOW - 90 * DAY),
        ticket("recent", person="discord:1", customer_id=ACCOUNT.id, ended_at=NOW),
        ticket("stale", ended_at=NOW - 9 * DAY),
        ticket("theirs", person="slack:U2"),
    )
    assert [one.id for one in await bench.store.actions_of(ACCOUNT.id)] == ["old", "new"]
    assert [one.id for one in await bench.store.tickets_of(JANE.key, ACCOUNT.id, NOW - DAY)] == ["recent", "open"]
    assert [one.id for one in await bench.store.tickets_of(JANE.key, None, NOW - DAY)] == ["open"]


async def test_staff_see_what_waits_and_how_long_others_waited(bench: Bench) -> None:
    escalation = Escalation(cause="asked", agent="triage", card="P-1", waiting_since=NOW)
    abroad = NOW.astimezone(timezone(timedelta(hours=-8)))
    await bench.step(
        matter("waits", escalation=escalation, escalated_at=NOW, cost=Decimal("0.1")),
        matter("answered", escalated_at=abroad, staff_replied_at=abroad + HOUR, cost=Decimal("0.2000003")),
        *(
            action("A-1", state="awaiting_staff"),
            action("A-2", state="awaiting_customer"),
            action("A-3", state="unknown"),
        ),
    )
    matters, actions = await bench.store.waiting_for_staff()

    assert [one.id for one in (*matters, *actions)] == ["waits", "A-1", "A-3"]
    assert await bench.store.recent_waits() == [(NOW, NOW + HOUR)]
    assert list(bench.db.stream(select(func.sum(tables.MatterRow.cost)))) == [Decimal("0.3000003")]


async def test_readers_stream_everything_but_the_desks_own_conversation(bench: Bench) -> None:
    note = StaffNote(at=NOW, text="x")
    await bench.step(matter(ending="solved"), ticket(), action(), entries={0: note})
    await bench.step(of="C-2")

    assert [(one.id, entries) for one, entries in reading.all_conversations(bench.db)] == [("C-1", [note]), ("C-2", [])]
    assert list(reading.all_actions(bench.db)) == [action(version=1)]
    assert list(reading.all_tickets(bench.db)) == [ticket(version=1)]
    assert reading.matters_of(bench.db, "C-1") == [reading.find(bench.db, Matter, "M-1")]
    assert reading.journal(bench.db, "C-1") == [note]
