"""What the desk relies on, whichever back end holds the records."""

import pytest

from helpkin.core.state.action import Done, Rejected
from helpkin.core.state.money import Money
from tests.backends.actions import action, usd
from tests.backends.shops import CAN, JANE, KINDS, OMAR, OPEN, SALES, SERVICES, SUBSCRIPTION, name


def where(*abilities):
    return pytest.mark.parametrize("backend", [backend for backend, can in CAN.items() if can >= set(abilities)])


@pytest.fixture
async def shop(backend, tmp_path):
    async with OPEN[backend](tmp_path) as shop:
        yield shop


@where()
async def test_it_says_what_it_can_do_and_is_empty_otherwise(shop, backend):
    found = {
        "invoices": await shop.invoices(JANE.id, 5),
        "orders": await shop.orders(JANE.id, 5),
        "subscription": await shop.subscriptions(JANE.id),
        "portal": await shop.portal_link(JANE.id),
    }

    assert shop.serves == {service for service in found if found[service]} == CAN[backend] & SERVICES
    assert {kind for kind in (*KINDS, "access") if shop.performs(kind)} == CAN[backend] & KINDS
    assert shop.idempotent == ("idempotent" in CAN[backend])
    for kind in KINDS - CAN[backend]:
        assert isinstance(await shop.perform(action(kind, JANE.id, name(shop, 2), usd("1"))), Rejected)


@where()
async def test_a_customer_is_found_by_id_or_by_address_in_any_case(shop):
    assert await shop.customer(JANE.id) == JANE
    assert list(await shop.with_email("Jane@EXAMPLE.com")) == [JANE]


@where()
async def test_a_stranger_has_nothing(shop):
    assert await shop.customer("cus_Nobody") is None
    assert not await shop.with_email("ane@example.com") and not await shop.with_email("")
    assert not await shop.invoices("cus_Nobody", 5) and not await shop.orders("cus_Nobody", 5)
    assert not await shop.subscriptions("cus_Nobody") and await shop.payment("cus_Nobody", name(shop, 2)) is None


@pytest.mark.parametrize(
    ("backend", "service"),
    [(backend, each) for backend in CAN for each in ("invoices", "orders") if each in CAN[backend]],
)
async def test_a_list_is_the_customers_own_exact_and_newest_first(shop, service):
    listed = await getattr(shop, service)(JANE.id, 10)

    assert [(each.customer_id, each.total) for each in listed] == [(JANE.id, usd(sale.total)) for sale in SALES[:3]]
    assert (listed[0].dated if service == "invoices" else listed[0].delivered_on) == SALES[0].day
    assert await getattr(shop, service)(JANE.id, 2) == listed[:2]
    assert [await shop.payment(JANE.id, each.id) for each in listed] == listed


@where()
async def test_a_payment_has_one_name_in_any_case(shop):
    reference = name(shop, 1)
    assert {(await shop.payment(JANE.id, asked)).id for asked in (reference.upper(), reference.lower())} == {reference}


@where()
async def test_someone_elses_payment_is_not_found(shop):
    assert (await shop.payment(OMAR.id, name(shop, 4))).total == usd("80")
    for reference in (name(shop, 4), name(shop, 99), "", "%"):
        assert await shop.payment(JANE.id, reference) is None


@where("refund")
async def test_a_refund_has_a_receipt_and_shows_where_refunds_do(shop):
    done = await shop.perform(action("refund", JANE.id, name(shop, 2), usd("0.29")))

    assert done.receipt["id"] and not done.pending
    assert (await shop.payment(JANE.id, name(shop, 2))).refunded == (usd("0.29") if shop.idempotent else None)


@where("refund")
async def test_a_refund_of_what_the_customer_did_not_pay_is_rejected(shop):
    for number, amount in [(4, usd("1")), (99, usd("1")), (2, usd("0")), (2, Money.parse("1", "EUR"))]:
        refund = action("refund", JANE.id, name(shop, number), amount)
        assert isinstance(await shop.perform(refund), Rejected)
        assert not isinstance(await shop.look_up(refund), Done)


@where("refund", "idempotent")
async def test_the_same_refund_happens_once_and_can_be_looked_up(shop):
    refund = action("refund", JANE.id, name(shop, 2), usd("30"))
    assert await shop.look_up(refund) is None

    assert await shop.perform(refund) == await shop.perform(refund) == await shop.look_up(refund)

    assert (await shop.payment(JANE.id, refund.reference)).refunded == usd("30")


@where("refund", "idempotent")
async def test_a_payment_is_refunded_up_to_its_total_and_no_further(shop):
    outcomes = [
        await shop.perform(action("refund", JANE.id, name(shop, 2), usd(each))) for each in ("60", "4.11", "4.10")
    ]

    assert [outcome.type for outcome in outcomes] == ["done", "rejected", "done"]
    assert (await shop.payment(JANE.id, name(shop, 2))).status == "refunded"


@where("cancellation")
async def test_a_cancelled_subscription_runs_on_until_its_period_ends(shop):
    assert isinstance(await shop.perform(action("cancellation", OMAR.id, SUBSCRIPTION)), Rejected)
    assert [each.ending for each in await shop.subscriptions(JANE.id)] == [False]

    assert await shop.perform(action("cancellation", JANE.id, SUBSCRIPTION)) == Done()

    assert [each.ending for each in await shop.subscriptions(JANE.id)] == [True]


@where("discount")
async def test_each_discount_has_one_code_of_its_own(shop):
    first, second = (action("discount", JANE.id, name(shop, 1), details={"percent": 15}) for _ in range(2))
    codes = [(await shop.perform(discount)).receipt["code"] for discount in (first, first, second)]
    assert codes[0] == codes[1] != codes[2]


@where("return")
async def test_a_return_has_an_id_and_says_what_to_do(shop):
    receipt = (await shop.perform(action("return", JANE.id, "Ord-2", details={"items": []}))).receipt
    assert receipt["id"] and receipt.keys() & {"url", "instructions"}
