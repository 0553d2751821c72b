import pytest

from helpkin.core.ports.errors import UnavailableError
from helpkin.core.state.action import Done, Rejected
from helpkin.core.state.money import Money
from tests.backends.actions import action, usd
from tests.standins.stripe_api import RefusalError


@pytest.fixture
def refund(api, jane):
    return action("refund", jane, api.invoice(jane, 4999, api.charge(jane, 4999))["number"], usd("20"))


async def test_a_refund_carries_the_actions_id(api, shop, refund):
    done = await shop.perform(refund)

    [made], [(key, *_)] = api.all("refunds"), api.posts
    assert done == Done(receipt={"id": made["id"]})
    assert (key, made["metadata"], made["amount"]) == (refund.id, {"helpkin_action": refund.id}, 2000)


@pytest.mark.parametrize(
    ("currency", "amount", "units"),
    [("JPY", "500", 500), ("ISK", "5", 500), ("UGX", "5", 500), ("HUF", "10", 1000), ("KWD", "5.12", 5120)],
)
async def test_amounts_are_in_stripes_units_both_ways(api, shop, jane, currency, amount, units):
    charge, money = api.charge(jane, units, currency=currency.lower()), Money.parse(amount, currency)

    assert (await shop.payment(jane, charge["id"])).total == money
    await shop.perform(action("refund", jane, charge["id"], money))

    assert charge["amount_refunded"] == units


async def test_a_lost_reply_is_found_again_even_after_the_key_has_lapsed(api, shop, refund):
    api.mishaps["refunds"] = "lost"
    with pytest.raises(UnavailableError):
        await shop.perform(refund)
    [made] = api.all("refunds")
    api.refund(api.all("charges")[0], 100)
    api.page_size, api.replies = 1, {}

    assert await shop.look_up(refund) == await shop.perform(refund) == Done(receipt={"id": made["id"]})
    assert len(api.posts) == 1


@pytest.mark.parametrize(("taken", "ended"), [("pending", "failed"), ("requires_action", "canceled")])
async def test_a_pending_refund_can_still_fail(api, shop, refund, taken, ended):
    api.refund_status = taken
    assert (await shop.perform(refund)).pending and (await shop.look_up(refund)).pending

    api.fail_refund(api.all("refunds")[0], ended)

    assert ended in (await shop.look_up(refund)).reason


@pytest.mark.parametrize(
    "error",
    [
        RefusalError("Oops", 500, kind="api_error"),
        RefusalError("Slow down", 429, "rate_limit"),
        RefusalError("In use", 409, "idempotency_key_in_use"),
        RefusalError("Other parameters", 400, kind="idempotency_error"),
    ],
)
async def test_an_answer_that_is_not_definite_is_unknown(api, shop, refund, error):
    api.mishaps["refunds"] = error
    with pytest.raises(UnavailableError):
        await shop.perform(refund)
    assert await shop.look_up(refund) is None


async def test_a_refund_that_cannot_be_looked_for_is_not_called_rejected(api, shop, refund):
    api.forbidden = {"refunds"}
    for attempt in (shop.perform, shop.look_up):
        with pytest.raises(UnavailableError, match="permission"):
            await attempt(refund)


async def test_stripes_refusal_is_passed_on(api, shop, refund):
    api.all("charges")[0]["disputed"] = True
    assert "charged back" in (await shop.perform(refund)).reason


async def test_a_refund_that_makes_no_sense_is_not_sent(api, shop, jane, refund):
    changes = [
        {"amount": None},
        {"amount": Money.parse("20", "EUR")},
        {"reference": api.invoice(jane, 4999)["number"]},
        {"reference": api.charge(jane, 4999, captured=False)["id"]},
    ]
    for change in changes:
        assert isinstance(await shop.perform(refund.model_copy(update=change)), Rejected)
    assert api.posts == []


async def test_a_subscription_is_cancelled_at_its_periods_end_by_its_owner_only(api, shop, jane):
    subscription = api.subscription(jane)["id"]
    cancel = action("cancellation", jane, subscription)
    assert isinstance(await shop.perform(action("cancellation", api.customer("o@example.com"), subscription)), Rejected)
    assert await shop.look_up(cancel) is None

    assert await shop.perform(cancel) == await shop.look_up(cancel) == Done()

    assert [(each.status, each.ending) for each in await shop.subscriptions(jane)] == [("active", True)]


@pytest.mark.parametrize("lost", [None, "subscription_schedules", "subscriptions"])
async def test_a_subscription_with_a_schedule_is_cancelled_once_whichever_reply_is_lost(api, shop, jane, lost):
    subscription = api.subscription(jane)
    schedule, cancel = api.schedule(subscription), action("cancellation", jane, subscription["id"])
    if lost:
        api.mishaps[lost] = "lost"
        with pytest.raises(UnavailableError):
            await shop.perform(cancel)
        assert await shop.look_up(cancel) == (Done() if lost == "subscriptions" else None)

    assert await shop.perform(cancel) == await shop.look_up(cancel) == Done()

    assert [(each.status, each.ending) for each in await shop.subscriptions(jane)] == [("active", True)]
    assert (schedule["status"], len(api.posts)) == ("released", 2)


async def test_a_refusal_after_the_schedule_was_released_says_so_and_keeps_the_schedules_end(api, shop, jane):
    subscription = api.subscription(jane, cancel_at=2_000_000_000)
    schedule = api.schedule(subscription)
    api.mishaps["subscriptions"] = RefusalError("Not now.")

    refusal = await shop.perform(action("cancellation", jane, subscription["id"]))

    assert "Not now." in refusal.reason and f"{schedule['id']} was released" in refusal.reason
    assert subscription["cancel_at"] == 2_000_000_000


@pytest.mark.parametrize("lost", ["coupons", "promotion_codes"])
async def test_a_discount_is_one_code_for_one_use_whichever_reply_is_lost(api, shop, jane, lost):
    discount = action("discount", jane, "ACME-1", details={"percent": 15})
    api.mishaps[lost] = "lost"
    with pytest.raises(UnavailableError):
        await shop.perform(discount)

    done = await shop.perform(discount)

    [coupon], [code] = api.all("coupons"), api.all("promotion_codes")
    assert done == await shop.look_up(discount) == Done(receipt={"code": code["code"]})
    assert (coupon["percent_off"], coupon["duration"], coupon["max_redemptions"]) == (15, "once", 1)
    assert (code["promotion"]["coupon"], code["customer"], code["max_redemptions"]) == (coupon["id"], jane, 1)
