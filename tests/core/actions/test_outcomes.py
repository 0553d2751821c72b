import pytest

from helpkin.core.state.action import Done, Rejected
from helpkin.core.state.money import Money
from helpkin.shop.records import Invoice
from helpkin.shop.stored import SampleShop
from helpkin.storage.retention import UnsettledError
from helpkin.testing.harness import SUE
from tests.records import all_records, forget, save_samples
from tests.standins.shop import ShakyShop
from tests.world import OMAR, SMALL


@pytest.fixture
async def shop(world):
    return await ShakyShop.of(world)


async def confirmed(world):
    chat = await world.refund_asked()
    await chat.clicks("Confirm")
    return chat


async def test_a_lost_reply_is_looked_up_and_not_sent_again(world, shop):
    shop.mishaps.append("lost")
    chat = await confirmed(world)
    assert "refunded" not in chat.text

    await world.wait(seconds=1)

    assert world.refunds() == [SMALL]
    assert len(shop.sent) == 1


async def test_a_dropped_call_is_sent_again_under_the_same_key(world, shop):
    shop.mishaps.append("dropped")
    await confirmed(world)

    await world.wait(seconds=1)

    assert world.refunds() == [SMALL]
    assert shop.sent == [world.actions[0].id] * 2


async def test_a_key_that_is_a_day_old_is_not_used(world, shop):
    shop.mishaps.append("dropped")
    await confirmed(world)

    await world.wait(hours=23)

    assert world.refunds("unknown") == [SMALL]
    assert len(shop.sent) == 1


@pytest.mark.parametrize(("label", "status"), [("It happened", "done"), ("It didn't", "failed")])
async def test_with_no_key_staff_settle_it(world, shop, label, status):
    shop.idempotent = shop.finds = False
    shop.mishaps.append("lost")
    chat = await confirmed(world)
    await world.wait(seconds=1)
    assert "couldn't confirm" in chat.last

    await world.staff(OMAR).clicks(label)
    assert world.refunds("unknown") == [SMALL]
    await world.staff().clicks(label)

    assert world.refunds(status) == [SMALL]
    assert len(shop.sent) == 1


async def test_an_unknown_refund_blocks_another_on_the_same_payment(world, shop):
    shop.idempotent = shop.finds = False
    shop.mishaps.append("dropped")
    await confirmed(world)
    await world.wait(seconds=1)

    again = await world.refund_asked()

    assert len(world.actions) == 1
    assert "The team is checking" in again.last


async def test_a_refusal_escalates(world, shop):
    shop.mishaps.append(Rejected(reason="The card is closed"))
    chat = await confirmed(world)

    assert world.refunds("failed") == [SMALL]
    assert "didn't go through" in chat.text
    assert "The card is closed" in world.staff().offering("Take over")[0].card.plain


async def test_an_unreadable_record_makes_it_wait_and_staff_hear_once(world, shop):
    chat = await world.refund_asked()
    shop.down = True
    await chat.clicks("Confirm")
    for _ in range(4):
        await world.wait(minutes=1)
    assert shop.sent == []

    shop.down = False
    await world.wait(minutes=1)

    assert world.refunds() == [SMALL]
    assert world.staff().text.count("The back end is failing") == 1
    assert "working again" in world.staff().last


async def test_a_refund_made_elsewhere_meanwhile_has_staff_decide_again(world, shop):
    await world.refund_asked("INV-1003", "150.00")
    first = world.staff().offering("Approve")
    shop.changes = {"refunded": Money(minor=50_00, currency="USD")}

    await world.staff().clicks(first)
    await world.staff(SUE).clicks(first)
    assert shop.sent == []
    assert "$50.00 is refunded already" in world.staff().offering("Approve")[0].card.plain
    await world.staff().clicks("Approve")

    assert world.refunds() == [("INV-1003", "150.00")]


@pytest.mark.parametrize("change", [{"refunded": Money(minor=30_00, currency="USD")}, {"disputed": True}])
async def test_a_refund_that_no_longer_fits_is_not_sent(world, shop, change):
    chat = await world.refund_asked()
    shop.changes = change

    await chat.clicks("Confirm")

    assert shop.sent == []
    assert "won't go ahead" in chat.text


async def test_a_pending_refund_is_submitted_and_not_done(world, shop):
    shop.mishaps.append(Done(receipt={"id": "re_1"}, pending=True))
    chat = await confirmed(world)
    assert "submitted" in chat.last
    assert world.refunds() == []

    shop.later = Done(receipt={"id": "re_1"})
    await world.wait(minutes=10)

    assert world.refunds() == [SMALL]
    assert "has been refunded" in chat.last


@pytest.mark.parametrize("pending", [True, False])
async def test_a_later_failure_reopens_the_ticket_and_tells_both_sides(world, shop, pending):
    shop.mishaps.append(Done(receipt={"id": "re_1"}, pending=pending))
    chat = await confirmed(world)
    await chat.clicks("Solved")
    await world.wait(days=3)

    shop.later = Rejected(reason="The bank sent it back")
    await world.wait(days=4)

    assert world.refunds("failed") == [SMALL]
    assert [ticket.status for ticket in world.tickets] == ["escalated"]
    assert "didn't go through" in chat.text
    assert "The bank sent it back" in world.staff().text


async def test_without_a_back_end_it_is_a_task_and_not_called_done(world, shop):
    shop.manual, shop.changes = True, {"refunded": None}
    chat = await confirmed(world)
    claim = world.staff().offering("Claim")
    assert "cannot show refunds made elsewhere" in claim[0].card.plain

    await world.staff().clicks(claim)
    await world.staff(SUE).clicks(claim)
    assert "Sam is doing it" in world.staff(SUE).last_ephemeral
    assert "has been refunded" not in chat.text
    await world.staff().clicks("Mark done")

    assert "has been refunded" in chat.last


async def test_our_own_refunds_count_where_the_back_end_shows_none(world, shop):
    shop.changes = {"refunded": None}
    await confirmed(world)
    world.model.otherwise = lambda _: "There is nothing left of it."

    await world.refund_asked()

    assert "refunded in full already" in world.model.last_seen
    assert len(world.actions) == 1


async def test_a_task_that_cannot_be_done_escalates(world, shop):
    shop.manual = True
    await confirmed(world)

    await world.staff().clicks("Can't do it", reason="The account is frozen")

    assert world.refunds("failed") == [SMALL]
    assert "Take over" in world.staff().buttons


async def test_a_dispute_found_at_the_last_moment_reaches_a_person(world):
    chat = await world.refund_asked(*SMALL)
    invoice = next(one for one in list(all_records(world.db, Invoice, sample=True)) if one.id == SMALL[0])
    save_samples(world.db, invoice.model_copy(update={"disputed": True}))

    await chat.clicks("Confirm")

    assert "only the team can deal with it" in chat.text
    assert "Take over" in world.staff().buttons


async def test_forget_does_not_drop_a_refund_that_someone_is_paying_by_hand(world, monkeypatch):
    monkeypatch.setattr(SampleShop, "performs", lambda *_: False)
    chat = await world.refund_asked(*SMALL)
    await chat.clicks("Confirm")
    await world.staff().clicks("Claim")

    with pytest.raises(UnsettledError):
        forget(world.db, "jane@example.com", world.clock.now())
    await world.staff().clicks("Mark done")

    assert world.refunds() == [SMALL]
