"""What the shop relies on, whichever back end holds its records."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from operator import attrgetter
from typing import Any

from helpkin.core.state.action import Action, Done, Rejected
from helpkin.core.state.base import new_id
from helpkin.core.state.money import Money
from helpkin.core.state.people import Customer, Person
from helpkin.shop import Invoice, Order, Shop, Subscription

_JANE = Customer(id="cus_Jane", name="Jane Doe", email="jane@example.com")
_OMAR = Customer(id="cus_Omar", name="Omar Haddad", email="omar@example.com")
_PLAN = Subscription(id="sub_Jane", customer_id=_JANE.id, plan="Pro", status="active")
# Each is a number, whose it is, its total, and how many days ago it was.
_SALES = ((2, _JANE, "64.10", 3), (3, _JANE, "0.29", 20), (1, _JANE, "1200.00", 40), (4, _OMAR, "80.00", 1))
_KINDS = ("refund", "return", "discount", "cancellation")
Rule = Callable[[Shop], Awaitable[None]]
_RULES: dict[Rule, set[str]] = {}


@dataclass(frozen=True)
class ShopData:
    """What the back end must hold, as far as it serves each kind. Every payment was made in full."""

    customers: Sequence[Customer]
    invoices: Sequence[Invoice]
    orders: Sequence[Order]
    subscriptions: Sequence[Subscription]


async def check_shop_backend(open_shop: Callable[[ShopData], AbstractAsyncContextManager[Shop]]) -> list[str]:
    """Check each rule that applies to the back end, on one that is freshly filled. Return the names of those rules.

    Raises `AssertionError` at the first that is broken.
    """
    async with open_shop(_data()) as shop:
        abilities = {*shop.serves, *filter(shop.performs, _KINDS), *["idempotent"] * shop.idempotent}
    rules = [rule for rule, needs in _RULES.items() if needs <= abilities]
    for rule in rules:
        async with open_shop(_data()) as shop:
            try:
                await rule(shop)
            except AssertionError as error:
                raise AssertionError(f"The back end breaks the rule that {rule.__name__.replace('_', ' ')}.") from error
    return [rule.__name__ for rule in rules]


def _data() -> ShopData:
    invoices, orders = [], []
    for number, customer, total, days_ago in _SALES:
        day = datetime.now(UTC).date() - timedelta(days_ago)
        paid: dict[str, Any] = {"customer_id": customer.id, "total": _usd(total), "refunded": _usd("0")}
        invoices.append(Invoice(id=f"Inv-{number}", status="paid", dated=day, **paid))
        orders.append(Order(id=f"Ord-{number}", status="delivered", placed_on=day, delivered_on=day, **paid))
    return ShopData((_JANE, _OMAR), invoices, orders, (_PLAN,))


def _usd(amount: str) -> Money:
    return Money.parse(amount, "USD")


def _name(shop: Shop, number: int) -> str:
    return f"{'Inv' if 'invoices' in shop.serves else 'Ord'}-{number}"


def _action(kind: str, reference: str, amount: Money | None = None, by: Customer = _JANE, **details: Any) -> Action:
    asker = Person(platform="slack", id="U1", name=by.name)
    where: dict[str, Any] = {"conversation": "C-1", "matter": "M-1", "asked_at": datetime.now(UTC), "state": "running"}
    return Action(
        id=new_id("A"),
        kind=kind,
        asker=asker,
        customer=by,
        reference=reference,
        amount=amount,
        details=details,
        reason="A test",
        **where,
    )


async def _payment(shop: Shop, reference: str, of: Customer = _JANE) -> Invoice | Order:
    payment = await shop.payment(of.id, reference)
    assert payment is not None
    return payment


async def _receipt(shop: Shop, action: Action) -> Mapping[str, object]:
    outcome = await shop.perform(action)
    assert isinstance(outcome, Done) and not outcome.pending
    return outcome.receipt


def _where(*needs: str) -> Callable[[Rule], None]:
    """Add a rule, for the back ends that serve or perform these."""
    return lambda rule: _RULES.update({rule: set(needs)})


@_where()
async def it_has_just_what_it_says_that_it_serves_and_performs(shop: Shop) -> None:
    found = {
        "invoices": await shop.invoices(_JANE.id, 5),
        "orders": await shop.orders(_JANE.id, 5),
        "subscription": await shop.subscriptions(_JANE.id),
        "portal": await shop.portal_link(_JANE.id),
    }
    assert shop.serves == {service for service in found if found[service]} and not shop.performs("anything")
    for kind in (kind for kind in _KINDS if not shop.performs(kind)):
        assert isinstance(await shop.perform(_action(kind, _name(shop, 2), _usd("1"))), Rejected)


@_where()
async def a_customer_is_found_by_id_or_by_address_in_any_case(shop: Shop) -> None:
    assert await shop.customer(_JANE.id) == _JANE
    assert list(await shop.with_email("Jane@EXAMPLE.com")) == [_JANE]


@_where()
async def a_stranger_has_nothing(shop: Shop) -> None:
    assert await shop.customer("cus_Nobody") is None
    assert not await shop.with_email("ane@example.com") and not await shop.with_email("")
    assert not await shop.invoices("cus_Nobody", 5) and not await shop.orders("cus_Nobody", 5)
    assert not await shop.subscriptions("cus_Nobody") and await shop.payment("cus_Nobody", _name(shop, 2)) is None


@_where()
async def a_list_is_the_customers_own_exact_and_newest_first(shop: Shop) -> None:
    for service, dated in (("invoices", "dated"), ("orders", "delivered_on")):
        if service in shop.serves:
            listed, wanted = list(await getattr(shop, service)(_JANE.id, 10)), getattr(_data(), service)[:3]
            facts = attrgetter("id", "customer_id", "total", dated)
            assert list(map(facts, listed)) == list(map(facts, wanted))
            assert list(await getattr(shop, service)(_JANE.id, 2)) == listed[:2]
            assert [await shop.payment(_JANE.id, each.id) for each in listed] == listed


@_where()
async def a_payment_has_one_name_in_any_case(shop: Shop) -> None:
    reference = _name(shop, 1)
    assert {(await _payment(shop, asked)).id for asked in (reference.upper(), reference.lower())} == {reference}


@_where()
async def someone_elses_payment_is_not_found(shop: Shop) -> None:
    assert (await _payment(shop, _name(shop, 4), _OMAR)).total == _usd("80")
    for reference in (_name(shop, 4), _name(shop, 99), "", "%"):
        assert await shop.payment(_JANE.id, reference) is None


@_where("refund")
async def a_refund_has_an_id_and_shows_where_refunds_do(shop: Shop) -> None:
    shows_refunds = (await _payment(shop, _name(shop, 2))).refunded is not None
    assert (await _receipt(shop, _action("refund", _name(shop, 2), _usd("0.29")))).get("id")
    assert (await _payment(shop, _name(shop, 2))).refunded == (_usd("0.29") if shows_refunds else None)


@_where("refund")
async def a_refund_of_what_the_customer_did_not_pay_is_rejected(shop: Shop) -> None:
    for number, amount in [(4, _usd("1")), (99, _usd("1")), (2, _usd("0")), (2, Money.parse("1", "EUR"))]:
        refund = _action("refund", _name(shop, number), amount)
        assert isinstance(await shop.perform(refund), Rejected)
        assert not isinstance(await shop.look_up(refund), Done)


@_where("refund", "idempotent")
async def the_same_refund_happens_once_and_can_be_looked_up(shop: Shop) -> None:
    refund = _action("refund", _name(shop, 2), _usd("30"))
    assert await shop.look_up(refund) is None
    assert await shop.perform(refund) == await shop.perform(refund) == await shop.look_up(refund)
    assert (await _payment(shop, refund.reference)).refunded == _usd("30")


@_where("refund", "idempotent")
async def a_payment_is_refunded_up_to_its_total_and_no_further(shop: Shop) -> None:
    outcomes = [await shop.perform(_action("refund", _name(shop, 2), _usd(each))) for each in ("60", "4.11", "4.10")]
    assert [outcome.type for outcome in outcomes] == ["done", "rejected", "done"]
    assert (await _payment(shop, _name(shop, 2))).status == "refunded"


@_where("cancellation")
async def a_cancelled_subscription_runs_on_until_its_period_ends(shop: Shop) -> None:
    assert isinstance(await shop.perform(_action("cancellation", _PLAN.id, by=_OMAR)), Rejected)
    assert [each.ending for each in await shop.subscriptions(_JANE.id)] == [False]
    await _receipt(shop, _action("cancellation", _PLAN.id))
    assert [each.ending for each in await shop.subscriptions(_JANE.id)] == [True]


@_where("discount")
async def each_discount_has_one_code_of_its_own(shop: Shop) -> None:
    first, second = (_action("discount", _name(shop, 1), percent=15) for _ in range(2))
    code = (await _receipt(shop, first)).get("code")
    assert code and code != (await _receipt(shop, second)).get("code")
    assert not shop.idempotent or code == (await _receipt(shop, first)).get("code")


@_where("return")
async def a_return_has_an_id_and_says_what_to_do(shop: Shop) -> None:
    receipt = await _receipt(shop, _action("return", "Ord-2", items=[]))
    assert receipt.get("id") and receipt.keys() & {"url", "instructions"}
