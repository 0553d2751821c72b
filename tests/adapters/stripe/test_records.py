import traceback
from datetime import UTC, date

import pytest

from helpkin.adapters.stripe.shop import StripeShop
from helpkin.core.ports.errors import SetupError, UnavailableError
from tests.backends.actions import usd
from tests.standins.stripe_api import KEY, RefusalError


async def test_every_account_on_an_address_is_found_and_no_near_miss(api, shop, jane):
    api.page_size = 1
    unindexed_twin, capitals = api.customer("jane@example.com"), api.customer("Jane@Example.com", tier="Gold")
    api.customer("mary.jane@example.com")
    just_now = api.customer("JANE@example.com", days_ago=0)
    api.unindexed = {jane, unindexed_twin, just_now}

    found = {customer.id: customer.tier for customer in await shop.with_email("jane@EXAMPLE.com")}

    assert found == {jane: "standard", unindexed_twin: "standard", capitals: "gold", just_now: "standard"}


async def test_one_hiccup_does_not_fail_a_read(api, shop, jane):
    api.mishaps["GET customers"] = RefusalError("Slow down", 429, "rate_limit")

    assert (await shop.customer(jane)).id == jane
    assert not api.mishaps


async def test_an_address_stays_text_in_a_search(api, shop):
    odd = api.customer('"Jane\\Doe"@example.com')
    assert [customer.id for customer in await shop.with_email('"jane\\doe"@example.com')] == [odd]


async def test_an_account_without_search_still_finds_customers_and_is_warned(api, shop, jane):
    api.searchable = False
    assert [customer.id for customer in await shop.with_email("Jane@example.com")] == [jane]
    assert any("lower case" in (finding.problem or "") for finding in await shop.check())


async def test_a_deleted_customer_is_nobody(api, shop):
    assert await shop.customer(api.add("customers", "cus", deleted=True)["id"]) is None


@pytest.mark.parametrize("legacy", [False, True])
async def test_an_invoice_its_intent_and_its_charge_are_one_payment(api, shop, jane, legacy):
    charge = api.charge(jane, 4999, **{"payment_intent": None} if legacy else {})
    invoice = api.invoice(jane, 4999, charge)

    [listed] = await shop.invoices(jane, 10)

    assert (listed.id, listed.total, listed.description) == (invoice["number"], usd("49.99"), "1 × Pro")
    for name in filter(None, [invoice["id"], invoice["number"], charge["id"], charge["payment_intent"]]):
        assert await shop.payment(jane, name) == await shop.payment(jane, name.swapcase()) == listed


async def test_a_declined_try_is_not_a_second_charge(api, shop, jane):
    declined = api.charge(jane, 500, days_ago=6, status="failed")
    paid = api.charge(jane, 500, payment_intent=declined["payment_intent"])
    assert [(each.id, each.status) for each in await shop.invoices(jane, 10)] == [(paid["id"], "paid")]


async def test_a_charge_keeps_its_name_when_it_is_attached_to_invoices(api, shop, jane):
    charge = api.charge(jane, 3000)
    invoices = [api.invoice(jane, 1000), api.invoice(jane, 2000)]
    for invoice in invoices:
        api.attach(invoice, charge)

    [listed] = await shop.invoices(jane, 10)

    assert (listed.id, listed.total) == (charge["id"], usd("30"))
    assert [await shop.payment(jane, invoice["number"]) for invoice in invoices] == [listed, listed]


async def test_an_invoice_paid_in_parts_counts_each_part_once_across_pages(api, shop, jane):
    api.page_size = 1
    deposit, rest = api.charge(jane, 1000, days_ago=9), api.charge(jane, 2000)
    invoice = api.invoice(jane, 3000, rest)
    api.attach(invoice, deposit)
    old = api.invoice(jane, 700, api.charge(jane, 700, days_ago=40), days_ago=40)

    assert [(each.id, each.total) for each in await shop.invoices(jane, 10)] == [
        (invoice["number"], usd("20")),
        (deposit["id"], usd("10")),
        (old["number"], usd("7")),
    ]


async def test_only_money_that_was_taken_is_paid(api, shop, jane):
    api.invoice(jane, 100, status="draft", number=None)
    expected = {
        api.invoice(jane, 100, status="open")["number"]: "open",
        api.invoice(jane, 100, api.charge(jane, 100, status="failed"), status="open")["number"]: "failed",
        api.invoice(jane, 100, status="void")["number"]: "void",
        api.invoice(jane, 100, status="uncollectible")["number"]: "failed",
        api.charge(jane, 100, status="pending")["id"]: "open",
        api.charge(jane, 100, captured=False)["id"]: "open",
        api.charge(jane, 100, captured=False, refunded=True)["id"]: "void",
        api.charge(jane, 100, amount_refunded=100)["id"]: "refunded",
    }
    assert {each.id: each.status for each in await shop.invoices(jane, 20)} == expected


async def test_what_happened_in_the_dashboard_is_seen(api, shop, jane):
    charge = api.charge(jane, 10_000, amount_captured=8000)
    invoice = api.invoice(jane, 8000, charge, post_payment_credit_notes_amount=2500)
    api.refund(charge, 500)
    api.refund(charge, 1000)
    # Of this note, 10.00 is the refund above and 15.00 went to the customer's balance.
    api.add("credit_notes", "cn", invoice=invoice["id"], status="issued", refunds=[{"amount_refunded": 1000}])
    charge["disputed"] = True

    payment = await shop.payment(jane, invoice["id"])

    assert (payment.total, payment.refunded, payment.disputed) == (usd("80"), usd("30"), True)


@pytest.mark.parametrize("page_size", [1, 100])
async def test_a_refund_counts_until_it_fails_whether_or_not_the_charge_shows_it(api, shop, jane, page_size):
    api.page_size, charge = page_size, api.charge(jane, 10_000)
    invoice = api.invoice(jane, 10_000, charge)
    api.refund(charge, 100)
    for status, amount in {"pending": 200, "requires_action": 400, "failed": 800, "canceled": 1600}.items():
        api.add("refunds", "re", charge=charge["id"], amount=amount, status=status)

    for name in (invoice["number"], charge["id"], charge["payment_intent"]):
        payment = await shop.payment(jane, name)
        assert (payment.id, payment.refunded) == (invoice["number"], usd("7"))


async def test_fractions_that_the_desk_cannot_show_never_add_to_what_is_left(api, shop, jane):
    payment = await shop.payment(jane, api.charge(jane, 1045, currency="isk", amount_refunded=110)["id"])
    assert (payment.total.amount, payment.refunded.amount) == (10, 2)


async def test_subscriptions_that_have_not_ended(api, shop, jane):
    for status in ("canceled", "incomplete_expired"):
        api.subscription(jane, status)
    api.subscription(jane, "past_due", cancel_at=2_000_000_000)
    metered = api.subscription(jane, cancel_at=1_800_000_000)
    del metered["items"]["data"][0]["quantity"]

    assert [(s.plan, s.price, s.status, s.period_ends, s.ending) for s in await shop.subscriptions(jane)] == [
        ("Pro", None, "active", date(2027, 1, 15), True),
        ("Pro", usd("40"), "past due", date(2030, 3, 17), False),
    ]


async def test_the_portal_is_offered_once_it_is_set_up(api, shop, jane):
    assert await shop.portal_link(jane) is None
    assert [finding.subject for finding in await shop.check() if finding.problem] == ["Stripe customer portal"]

    api.add("billing_portal/configurations", "bpc")

    assert (await shop.portal_link(jane)).endswith(jane)


async def test_the_check_names_a_missing_permission_and_changes_nothing(api, shop):
    api.forbidden = {"refunds"}
    [fatal] = [finding for finding in await shop.check() if finding.fatal]
    assert "may not read Refunds" in fatal.problem and KEY not in fatal.problem
    assert api.posts == []


async def test_a_wrong_key_is_named_and_never_shown(api):
    shop = StripeShop(f"{KEY}2\n", zone=UTC, api_url=api.url)
    with pytest.raises(UnavailableError, match="STRIPE_API_KEY") as raised:
        await shop.with_email("jane@example.com")
    [finding] = await shop.check()
    await shop.close()

    assert finding.fatal and KEY not in "".join(traceback.format_exception(raised.value))


def test_the_kind_of_key_is_recognised(api):
    modes = [StripeShop(key, zone=UTC, api_url=api.url).test_mode for key in (KEY, "sk_live_test_1")]
    assert modes == [True, False]
    with pytest.raises(SetupError, match="restricted"):
        StripeShop("pk_test_1", zone=UTC, api_url=api.url)
