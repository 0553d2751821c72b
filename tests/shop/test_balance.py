"""What is left of a payment, and what its history is, whatever happens to the records."""

import pytest

from helpkin.core.state.people import Customer
from tests.records import forget, replace_records
from tests.script import call, hand_off, refund
from tests.shop.orders import LATELY, asks, by_hand, give_back, imported, invoice, order, stock, swap, usd
from tests.world import MEMBER, OMAR


async def refunded_by_hand(world, amount):
    chat = await world.refund_asked("R-1", amount)
    await (chat.clicks("Confirm") if "Confirm" in chat.buttons else world.staff().clicks("Approve"))
    await by_hand(world)


@pytest.mark.parametrize("since", ["nothing", "the same import", "a newer import", "forget"])
async def test_refunds_made_elsewhere_and_here_add_up(world, since):
    await imported(world, invoice(refunded=usd(40)))
    await refunded_by_hand(world, "40")
    if since == "forget":
        forget(world.db, MEMBER.email, world.clock.now())
    if since != "nothing":
        await imported(world, invoice(refunded=usd(80 if since == "a newer import" else 40)))

    await asks(world, refund("R-1", "20.01"), refund("R-1", "20"), agent="billing")

    assert "Only $20.00 of that is left" in world.model.last_seen
    assert world.refunds("waiting") == [("R-1", "20.00")]


async def test_an_invoice_that_moves_to_another_customer_stays_refunded(world):
    await imported(world, invoice())
    await refunded_by_hand(world, "100")
    replace_records(world.db, [Customer(id="K-2", name="Omar", email="o@example.com"), invoice(customer_id="K-2")])
    world.model.will(hand_off("billing"), refund("r-1", "100"), "There is nothing left.")

    await world.dm(OMAR.model_copy(update={"email": "o@example.com"})).says("I want my money back")

    assert "refunded in full already" in world.model.last_seen


async def test_a_refund_of_a_sample_does_not_count_against_a_real_invoice_of_that_number(world):
    await (await world.refund_asked()).clicks("Confirm")
    await world.start(desk={"records": "imported"})
    owner = Customer(id="K-2", name="Jane", email=MEMBER.email)
    replace_records(world.db, [owner, invoice(id="INV-1002", customer_id="K-2")])

    assert "Confirm" in (await world.refund_asked("INV-1002", "100")).buttons


@pytest.mark.parametrize(
    ("wish", "why"),
    [(refund("ORD-7", "20"), "refunded_before"), (swap("mouse"), "after_remedy"), (give_back("mouse"), "after_remedy")],
)
async def test_a_refund_that_only_the_record_shows_is_history(world, wish, why):
    stock(world, order(refunded=usd(20)))

    await asks(world, wish)

    assert [(action.waits_for, action.why) for action in world.actions] == [("staff", (why,))]


async def test_there_is_no_discount_after_a_refund_that_only_the_record_shows(world):
    stock(world, order(refunded=usd(20), delivered_on=LATELY.replace(year=2026)))

    await asks(world, call("offer_discount", order_id="ORD-7"), "I'm sorry, there is none.")

    assert "given already" in world.model.last_seen


async def test_an_order_that_the_back_end_marks_ineligible_goes_to_staff(world):
    stock(world, order(ineligible=True))

    await asks(world, refund("ORD-7", "20"))

    assert "not eligible" in world.staff().offering("Approve")[0].card.plain


async def test_an_invoice_does_not_hide_the_order_with_its_number(world):
    stock(world, invoice(id="1001", total=usd(15)), order(id="1001"))

    chat = await asks(world, call("get_order", order_id="1001"), give_back("mouse", order_id="1001"))
    assert '"id":"1001","total":"100.00 USD"' in world.model.requests[-1].history[-1].used[0].result
    await chat.clicks("Confirm")
    await world.staff().clicks("Mark received")

    assert world.refunds() == [("1001", "30.00")]


async def test_a_refund_must_say_which_of_the_two_it_means_and_each_has_its_own_balance(world):
    stock(world, invoice(id="1001", total=usd(15)), order(id="1001"))

    chat = await asks(world, refund("1001", "15"), refund("order 1001", "100"), agent="billing")
    assert "Both an invoice and an order" in world.model.last_seen
    await chat.clicks("Confirm")
    await world.refund_asked("invoice 1001", "15")
    await world.staff().clicks("Approve")

    assert world.refunds() == [("1001", "100.00"), ("1001", "15.00")]
