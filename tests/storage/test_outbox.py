from helpkin.core.state.cards import Card
from helpkin.core.state.effects import Edit, PerformAction, SendMail
from helpkin.core.state.events import Failure
from helpkin.storage import reading
from tests.storage.bench import HELP, HOUR, NOW, Bench, everything, post

CUSTOMER, STAFF = "C-1/customer", "C-1/staff"
FAILED = Failure(what="customer", reason="gone")


async def drain(bench: Bench, lane: str) -> list[str]:
    texts = []
    while delivery := await bench.outbox.next(lane, NOW):
        texts.append(delivery.effect.card.text)
        await bench.outbox.finish(delivery, NOW)
    return texts


async def test_a_postponed_effect_holds_up_only_its_own_lane(bench: Bench) -> None:
    first = post("1")
    await bench.step(effects=[first, post("card", side="staff"), post("2")])
    assert await bench.outbox.due(NOW) == [CUSTOMER, STAFF]
    await bench.outbox.postpone(first.id, NOW + HOUR)
    await bench.outbox.postpone(first.id, NOW + HOUR, error="503")

    assert await bench.outbox.due(NOW) == [STAFF]
    assert await bench.outbox.next(CUSTOMER, NOW) is None
    delivery = await bench.outbox.next(CUSTOMER, NOW + HOUR)
    assert (delivery.effect, delivery.failures, delivery.made_at, delivery.conversation) == (first, 1, NOW, "C-1")
    await bench.outbox.finish(delivery, NOW)
    assert (await drain(bench, CUSTOMER), await drain(bench, STAFF)) == (["2"], ["card"])
    assert everything(bench.db)["outbox"] == []


async def test_an_effect_is_early_until_what_it_names_arrives_or_fails(bench: Bench) -> None:
    card = post(side="staff")
    await bench.step(effects=[card, post(needs=card.id)])
    assert (await bench.outbox.next(CUSTOMER, NOW)).blocked

    await bench.outbox.postpone(card.id, NOW, error="503")
    waiting = await bench.outbox.next(CUSTOMER, NOW)
    assert (waiting.blocked, waiting.addresses) == (False, {})

    await bench.outbox.finish(await bench.outbox.next(STAFF, NOW), NOW, address=HELP)
    waiting = await bench.outbox.next(CUSTOMER, NOW)
    assert (waiting.blocked, waiting.addresses) == (False, {card.id: HELP})


async def test_finishing_twice_reports_once(bench: Bench) -> None:
    await bench.step(effects=[post()])
    delivery = await bench.outbox.next(CUSTOMER, NOW)
    for _ in range(2):
        await bench.outbox.finish(delivery, NOW, event=FAILED)
    snapshot = await bench.begin()
    await bench.commit(snapshot)
    assert (snapshot.event, await bench.events.due(NOW)) == (FAILED, [])


async def test_later_effects_go_on_past_a_parked_one_and_a_parked_mail_keeps_no_body(bench: Bench) -> None:
    first, mail = post("1"), SendMail(to="jane@example.com", subject="Code", body="code-123456")
    await bench.step(effects=[first, post("2", needs=first.id), mail])
    await bench.outbox.park(await bench.outbox.next(CUSTOMER, NOW), NOW, error="gone", event=FAILED)
    await bench.outbox.park(await bench.outbox.next(f"C-1/{mail.id}", NOW), NOW, error="550", event=None)

    assert not (await bench.outbox.next(CUSTOMER, NOW)).blocked
    assert await drain(bench, CUSTOMER) == ["2"]
    assert await bench.outbox.due(NOW) == []
    assert (await bench.begin()).event == FAILED
    assert {(one.type, one.error) for one in reading.parked(bench.db)} == {("post", "gone"), ("mail", "550")}
    assert "code-123456" not in str(everything(bench.db))


async def test_posts_are_doubted_and_actions_are_not_and_the_first_start_stays(bench: Bench) -> None:
    perform = PerformAction(action="A-1")
    await bench.step(effects=[post(), post(), Edit(post="P-1", card=Card(), side="staff"), perform])
    await bench.outbox.mark_posts_in_doubt(NOW)
    head, *others = [await bench.outbox.next(lane, NOW) for lane in await bench.outbox.due(NOW)]
    await bench.outbox.finish(head, NOW)

    assert [one.started_at for one in (head, *others, await bench.outbox.next(CUSTOMER, NOW))] == [NOW, None, None, NOW]
    await bench.outbox.start(perform.id, NOW)
    await bench.outbox.start(perform.id, NOW + HOUR)
    assert (await bench.outbox.next(f"C-1/{perform.id}", NOW)).started_at == NOW


async def test_a_takeover_withdraws_only_this_conversations_earlier_replies(bench: Bench) -> None:
    await bench.step(of="C-2", effects=[post("theirs", by_agent=True)])
    await bench.step(effects=[post("leaving", by_agent=True), post("reply", by_agent=True), post("receipt")])
    leaving = await bench.outbox.next(CUSTOMER, NOW)
    edit = Edit(post=leaving.effect.id, card=Card(), side="staff")
    await bench.step(effects=[post("new", by_agent=True), edit], withdraws_replies=True)
    await bench.outbox.finish(leaving, NOW, address=HELP)

    assert (await drain(bench, CUSTOMER), await drain(bench, "C-2/customer")) == (["receipt", "new"], ["theirs"])
    assert (await bench.outbox.next(STAFF, NOW)).addresses == {leaving.effect.id: HELP}


async def test_what_is_set_aside_is_counted_frees_its_lane_and_keeps_its_order(bench: Bench) -> None:
    first, waiting = post("1"), "C-1/waiting"
    await bench.step(effects=[first, post("2", needs=first.id), post("3")])
    refused = await bench.outbox.next(CUSTOMER, NOW)
    await bench.outbox.set_aside(refused, waiting, NOW, until=NOW + HOUR, error="not_in_channel", event=FAILED)
    second = await bench.outbox.next(CUSTOMER, NOW)
    assert (second.blocked, second.waiting_refs, second.waiting_lanes) == (False, {first.id: waiting}, {waiting})
    assert await bench.outbox.due(NOW) == [CUSTOMER]

    await bench.outbox.queue_behind(second, waiting, NOW)
    assert [one.waiting for one in reading.parked(bench.db)] == [True, True]
    assert (await drain(bench, CUSTOMER), await drain(bench, waiting)) == (["3"], ["1", "2"])
    assert (reading.parked(bench.db), (await bench.begin()).event) == ([], FAILED)
