import pytest

from helpkin.core.state.money import Money
from tests.script import escalate, hand_off, refund
from tests.standins.shop import ShakyShop
from tests.world import MEMBER, OMAR, SMALL


@pytest.mark.parametrize(
    ("reference", "amount", "changes", "why"),
    [
        ("INV-1101", "80.00", {}, "can't find"),
        ("INV-9999", "1.00", {}, "can't find"),
        ("INV-1002", "49.99", {"customer_id": "CUS-1002"}, "can't find"),
        ("INV-1002", "49.99", {"status": "open"}, "hasn't been paid"),
        ("INV-1002", "49.99", {"disputed": True}, "disputed"),
        ("INV-1002", "0", {}, "more than zero"),
        ("INV-1002", "-5.00", {}, "more than zero"),
        ("INV-1002", "50.00", {}, "Only $49.99"),
        ("INV-1002", "40.00", {"refunded": Money(minor=10_00, currency="USD")}, "Only $39.99"),
        ("INV-1002", "1.00", {"status": "refunded"}, "in full already"),
        ("INV-1002", "9.9999", {}, "more decimals than USD"),
        ("INV-1002", "9.50", {"total": Money(minor=5000, currency="JPY"), "refunded": None}, "more decimals than JPY"),
        ("INV-1002", "all of it", {}, "digits"),
    ],
)
async def test_refused(world, reference, amount, changes, why):
    (await ShakyShop.of(world)).changes = changes
    world.model.otherwise = lambda _: "I'm sorry, that isn't possible."

    await world.refund_asked(reference, amount)

    assert why in world.model.last_seen
    assert world.actions == []
    assert not world.model.saw("Set-up session")


@pytest.mark.parametrize(
    ("reference", "amount", "changes", "settings", "why"),
    [
        ("INV-1003", "100.00", {}, {}, ()),
        ("ORD-2001", "79.99", {}, {}, ()),
        ("INV-1003", "100.01", {}, {}, ("over_the_limit",)),
        ("ORD-2002", "59.00", {}, {}, ("too_late",)),
        ("ORD-2002", "59.00", {}, {"window_days": 45}, ()),
        ("ORD-2003", "34.50", {}, {}, ("undelivered",)),
        ("INV-1002", "49.99", {"dated": None}, {}, ("no_date",)),
        ("INV-1002", "5", {"total": Money(minor=50_00, currency="EUR"), "refunded": None}, {}, ("no_limit",)),
        ("INV-1002", "49.99", {}, {"auto_limit": 0}, ("over_the_limit",)),
        ("INV-1002", "49.99", {}, {"auto_limit": 0, "by_tier": {"standard": 90}}, ("over_the_limit",)),
        ("INV-1002", "49.99", {}, {"daily_auto_total": "49.98"}, ("daily_total",)),
        ("INV-1003", "150.00", {}, {"by_tier": {"Standard": 150}}, ()),
        ("INV-1003", "200.00", {}, {"by_reason": {"defective": 200}, "by_tier": {"standard": 150}}, ()),
        ("INV-1003", "200.00", {}, {"by_reason": {"duplicate": 200}}, ("over_the_limit",)),
        ("INV-1002", "49.99", {}, {"by_reason": {"defective": 20}}, ("over_the_limit",)),
    ],
)
async def test_who_decides(world, reference, amount, changes, settings, why):
    world.sections["refunds"] = settings
    (await ShakyShop.of(world)).changes = changes

    await world.refund_asked(reference, amount, category="defective")

    [action] = world.actions
    assert (action.waits_for, action.why) == ("staff" if why else "customer", why)


async def test_the_window_is_judged_at_the_time_of_asking(world):
    await world.wait(days=25, hours=11)
    chat = await world.refund_asked()

    await world.wait(hours=2)
    await chat.clicks("Confirm")

    assert world.refunds() == [("INV-1002", "49.99")]


async def test_a_second_refund_goes_to_staff_for_180_days(world):
    await world.start(refunds={"window_days": 400})
    await (await world.refund_asked()).clicks("Confirm")

    await world.wait(days=179)
    await world.refund_asked("INV-1001")
    assert "Refund of $49.99 for INV-1002" in world.staff().offering("Deny")[0].card.plain
    await world.staff().clicks("Deny", reason="No")
    await world.wait(days=2)

    assert "Confirm" in (await world.refund_asked("ORD-2001", "10.00")).buttons


async def test_splitting_a_refund_gets_round_nothing(world):
    world.model.will(hand_off("billing"), [refund("INV-1001", "49.99"), refund("INV-1002", "49.99")])

    await world.dm(MEMBER).says("Refund both")

    assert sorted(action.waits_for for action in world.actions) == ["customer", "staff"]


async def test_the_daily_total_spans_customers_and_starts_again_each_day(world):
    await world.start(refunds={"daily_auto_total": "100.00"})
    await (await world.refund_asked()).clicks("Confirm")
    omar = world.dm(OMAR.model_copy(update={"email": "omar@example.com"}))
    world.model.will(hand_off("billing"), refund("INV-1101", "80.00"))
    await omar.says("I want my money back")
    assert "today's automatic total" in world.staff().last

    await world.wait(days=14)
    await world.staff().clicks("Hand back")
    world.model.will(refund("INV-1101", "80.00"))
    await omar.says("I still want it")

    assert "Confirm" in omar.buttons


async def test_an_escalation_in_another_conversation_sends_a_refund_to_staff(world):
    world.model.will(hand_off("billing"), escalate("Suspected fraud", "high"))
    await world.dm(MEMBER).says("Refund everything to my new card")
    await world.staff().clicks("Take over")

    chat = await world.refund_asked(*SMALL)

    assert "Confirm" not in chat.buttons
