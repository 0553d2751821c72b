"""Several requests on one record."""

import asyncio

import pytest

from helpkin.shop.records import Item
from tests.script import call, hand_off, refund
from tests.shop.orders import asks, give_back, imported, order, pay_back, stock, swap, usd, waiting
from tests.world import LARGE, MEMBER


@pytest.mark.parametrize("turn", [1, -1], ids=["refund first", "refund last"])
@pytest.mark.parametrize("money", [pay_back(30, "mouse"), pay_back(30)], ids=["named", "unnamed"])
@pytest.mark.parametrize(("kind", "goods"), [("exchange", swap("stand")), ("return", give_back("stand"))])
async def test_a_refund_stands_beside_goods_going_back_and_needs_staff(world, turn, money, kind, goods):
    stock(world, order())

    chat = await asks(world, [money, goods][::turn])

    assert waiting(world) == sorted([(kind, "customer"), ("refund", "staff")])
    assert chat.buttons == ["Confirm", "Cancel"]
    await world.staff().clicks("Approve")
    assert world.refunds() == [("ORD-7", "30.00")]


@pytest.mark.parametrize("press", ["Confirm", "Cancel"])
async def test_a_refund_card_that_is_out_stays_the_customers_when_an_exchange_joins_it(world, press):
    stock(world, order())
    chat = await asks(world, pay_back(30, "mouse"))
    button = chat.offering(press)
    world.model.will(swap("stand"))

    await chat.says("And swap the stand")
    await chat.clicks(button)

    assert waiting(world) == [("exchange", "customer"), *[("refund", "staff")] * (press == "Confirm")]


async def test_refunds_for_different_items_stand_side_by_side(world):
    stock(world, order())
    chat = await asks(world, pay_back(30, "mouse"))
    world.model.will(pay_back(70, "stand"))

    await chat.says("The stand too")

    assert waiting(world) == [("refund", "customer"), ("refund", "staff")]


async def test_a_return_and_an_exchange_of_different_items_are_each_the_customers_to_confirm(world):
    stock(world, order())
    chat = await asks(world, [give_back("mouse"), swap("stand")])

    await chat.clicks("Confirm")
    await chat.clicks("Confirm")

    assert waiting(world) == [("exchange", "task"), ("refund", "staff")]


async def test_a_cancellation_stands_beside_a_change_of_plan(world):
    chat = await asks(world, call("change_subscription", change="Yearly billing"), agent="billing")
    await chat.clicks("Confirm")
    world.model.will(call("cancel_subscription"))

    await chat.says("On second thought, cancel it")
    await chat.clicks("Confirm")

    assert [(action.kind, action.status) for action in world.actions][1] == ("cancellation", "done")


async def test_before_confirming_the_customer_may_swap_an_item_instead_of_returning_it(world):
    stock(world, order())
    chat = await asks(world, give_back("mouse"))
    world.model.will(swap("mouse"))

    await chat.says("I'd rather have another")

    assert waiting(world) == [("exchange", "customer")]
    assert "Replaced by a new request" in chat.posts[0].card.plain


@pytest.mark.parametrize(
    ("first", "second", "named"),
    [
        (swap("mouse"), give_back("mouse"), "Exchange from ORD-7"),
        (give_back("mouse"), swap("mouse"), "Refund of $90.00 for ORD-7"),
        (give_back(), pay_back(15), "Refund of $300.00 for ORD-7"),
        (pay_back(300), pay_back(200), "Refund of $300.00 for ORD-7"),
        (pay_back(200), pay_back(50), "Refund of $200.00 for ORD-7"),
    ],
)
async def test_a_refusal_names_the_request_that_is_in_the_way(world, first, second, named):
    stock(world, order(300))
    chat = await asks(world, first)
    if "Confirm" in chat.buttons:
        await chat.clicks("Confirm")
    world.model.will(second, "That is not possible just now.")

    await chat.says("Actually, no")

    assert f"this other request is open: {named}" in world.model.last_seen
    assert len(waiting(world)) == 1


MUGS = (Item(sku="MUG", name="Mug", quantity=3, price=usd(100)),)


@pytest.mark.parametrize(
    ("record", "money", "goods"),
    [
        (order(300), pay_back(300), give_back("mouse")),
        (order(300, items=MUGS), pay_back(100, "MUG"), give_back("MUG")),
        (order(300, items=MUGS), pay_back(10, "MUG"), give_back("MUG")),
    ],
    ids=["the whole order", "another unit", "a part of the price"],
)
@pytest.mark.parametrize("turn", [1, -1], ids=["refund first", "refund last"])
async def test_a_refund_that_may_be_for_something_else_stands_beside_a_return(world, record, money, goods, turn):
    stock(world, record)
    first, second = [money, goods][::turn]
    chat = await asks(world, first)
    world.model.will(second)

    await chat.says("And another thing")
    while "Confirm" in chat.buttons:
        await chat.clicks("Confirm")

    assert {"Approve", "Mark received"} <= {*world.staff().buttons}


async def test_a_refund_for_one_unit_and_a_return_of_others_in_one_message_both_stand(world):
    stock(world, order(300, items=MUGS))

    await asks(world, [pay_back(100, "MUG"), give_back("MUG", "MUG")])

    assert waiting(world) == [("refund", "staff"), ("return", "customer")]


@pytest.mark.parametrize("first", [pay_back(100, "MUG"), give_back("MUG")])
async def test_a_request_made_instead_replaces_the_card_even_where_both_would_fit(world, first):
    stock(world, order(300, items=MUGS))
    chat = await asks(world, first)
    world.model.will(call("request_exchange", **swap("MUG").arguments, instead=True))

    await chat.says("No, send another one instead")

    assert waiting(world) == [("exchange", "customer")]
    assert "on top of" not in chat.last


async def test_the_rest_of_an_order_must_be_named(world):
    stock(world, order())
    await (await asks(world, give_back("mouse"))).clicks("Confirm")

    await asks(world, give_back(), give_back("stand"))

    assert "Name what is left: 1 × STAND" in world.model.last_seen


async def test_a_replacement_is_refused_while_the_refund_for_that_item_is_being_paid(world):
    await imported(world, order())
    await (await asks(world, pay_back(30, "mouse"))).clicks("Confirm")

    await asks(world, swap("mouse"), "It is being refunded.")

    assert "this other request is open: Refund of $30.00" in world.model.last_seen


async def test_each_change_to_a_plan_has_a_card_that_says_what_it_is(world):
    changes = [call("change_subscription", change=change) for change in ("Go down to Basic", "Use a new card")]
    chat = await asks(world, changes[0], agent="billing")
    world.model.will(changes[1])

    await chat.says("And my card has expired")

    assert ["Basic" in post.card.plain for post in chat.posts if post.card.buttons] == [True, False]


async def test_two_calls_that_conflict_in_one_reply_leave_the_first_and_name_it(world):
    stock(world, order())

    await asks(world, [swap("mouse"), give_back("mouse")], "It can be one or the other.")

    assert "this other request is open: Exchange" in world.model.last_seen
    assert waiting(world) == [("exchange", "customer")]


async def test_two_conversations_at_once_cannot_both_take_the_balance(world):
    def billing(request):
        if request.prompt.agent == "triage":
            return hand_off("billing")
        refused = not isinstance(request.history[-1], str)
        return "Not now." if refused else refund("INV-1003", "200" if "first" in request.history[0] else "150")

    world.model.otherwise = billing
    chats = [world.dm(MEMBER, fresh=True), world.dm(MEMBER, fresh=True)]

    await asyncio.gather(chats[0].says("The first one", wait=False), chats[1].says("The other one", wait=False))
    await world.desk.idle()

    assert len(world.actions) == 1


async def test_a_change_of_plan_asked_for_instead_replaces_a_cancellation(world):
    chat = await asks(world, call("cancel_subscription"), agent="billing")
    world.model.will(call("change_subscription", change="Basic", instead=True))

    await chat.says("No, keep it, and switch me to Basic")

    assert waiting(world) == [("plan_change", "customer")]


@pytest.mark.parametrize("confirmed", [False, True])
async def test_a_refund_asked_for_instead_of_a_return_is_not_answered_with_that_return(world, confirmed):
    stock(world, order())
    chat = await asks(world, give_back("mouse"))
    if confirmed:
        await chat.clicks("Confirm")
    world.model.will(refund("ORD-7", "30", items=["mouse"], instead=True), *["The team can change it"] * confirmed)

    await chat.says("I'm not sending it back. Just refund it")

    assert waiting(world) == [("refund", "staff" if confirmed else "customer")]
    assert ("this other request is open" in world.model.last_seen) == confirmed


async def test_a_refund_for_one_more_of_the_same_item_is_not_taken_for_the_first(world):
    await imported(world, order(300, items=MUGS))
    chat = await asks(world, pay_back(100, "MUG"))
    await chat.clicks("Confirm")
    world.model.will(pay_back(100, "MUG"))

    await chat.says("The second mug is chipped too")

    assert waiting(world) == [("refund", "staff"), ("refund", "task")]


async def test_changing_one_unconfirmed_request_leaves_the_other(world):
    stock(world, order())
    chat = await asks(world, [give_back("stand"), swap("mouse")])
    world.model.will(call("request_exchange", **swap("mouse").arguments | {"wanted": "A red one"}, instead=True))

    await chat.says("Make that mouse a red one instead")

    assert waiting(world) == [("exchange", "customer"), ("return", "customer")]
    assert "A red one" in chat.last


@pytest.mark.parametrize(("amount", "decider"), [(30, "customer"), (31, "staff")])
async def test_a_refund_of_more_than_its_items_cost_needs_staff(world, amount, decider):
    stock(world, order())

    await asks(world, pay_back(amount, "mouse"))

    assert waiting(world) == [("refund", decider)]


@pytest.mark.parametrize("amount", ["20", "240"])
async def test_a_correction_of_the_record_never_leaves_both_refunds_open(world, amount):
    chat = await world.refund_asked(*(("INV-1002", amount) if amount == "20" else LARGE))
    world.model.will(refund("INV-1001", "20", instead=True), *["The team has the first."] * (amount == "240"))

    await chat.says("Sorry, I meant INV-1001")

    assert [action.reference for action in world.actions if action.is_open] == [
        "INV-1001" if amount == "20" else LARGE[0]
    ]


@pytest.mark.parametrize("instead", [False, True])
async def test_a_second_mug_can_be_exchanged_for_another_colour_before_the_first_is_confirmed(world, instead):
    stock(world, order(300, items=MUGS))
    chat = await asks(world, swap("MUG"))
    world.model.will(call("request_exchange", **swap("MUG").arguments | {"wanted": "Red"}, instead=instead))

    await chat.says("And the other one for red")

    assert waiting(world) == [("exchange", "customer")] * (1 if instead else 2)


@pytest.mark.parametrize("amount", ["30", ""])
async def test_staffs_refund_for_one_item_is_not_taken_off_the_return_of_another(world, amount):
    stock(world, order())
    await world.dm(MEMBER).says("The mouse is broken, I want to talk to a human")
    await world.staff().clicks("Start a refund", reference="ORD-7", amount=amount, reason="Broken", items="mouse")
    await world.staff().clicks("Approve")
    await world.staff().clicks("Resolve")

    chat = await asks(world, give_back("stand"))

    assert world.refunds() == [("ORD-7", "30.00")] and "$70.00 is refunded" in chat.last


async def test_the_money_for_a_part_of_a_confirmed_return_is_not_answered_with_that_return(world):
    stock(world, order())
    chat = await asks(world, give_back())
    await chat.clicks("Confirm")
    world.model.will(pay_back(30, "mouse"), "The team can change the return.")

    await chat.says("The mouse never came, so refund it")

    assert world.model.saw("this other request is open")


async def test_staff_are_told_that_a_refund_for_a_second_unit_is_paid_as_well_as_the_return(world):
    stock(world, order(300, items=MUGS))
    await (await asks(world, give_back("MUG"))).clicks("Confirm")

    await asks(world, pay_back(100, "MUG"))

    assert "is paid as well as their refund" in world.staff().last


async def test_the_model_cannot_say_that_it_withdrew_a_request_that_staff_have(world):
    chat = await world.refund_asked(*LARGE)
    world.model.will("No problem, I have withdrawn that refund request.", "Only the team can end it.")

    await chat.says("Wait, I don't want it after all")

    assert "withdrawn" not in chat.text and "Only the team" in chat.last


async def test_goodwill_from_staff_leaves_the_customers_return_and_is_taken_off_it(world):
    stock(world, order())
    chat = await asks(world, give_back("stand"))
    await chat.says("I want to talk to a human")
    await world.staff().clicks("Start a refund", reference="ORD-7", amount="20", reason="Goodwill", items="stand")
    await world.staff().clicks("Approve")

    await chat.clicks("Confirm")
    await world.staff().clicks("Approve")
    await world.staff().clicks("Mark received")

    assert world.refunds() == [("ORD-7", "20.00"), ("ORD-7", "50.00")]


@pytest.mark.parametrize("amount", [30, 31])
async def test_more_money_for_a_returned_item_is_measured_against_what_is_left_of_its_share(world, amount):
    stock(world, order())
    await (await asks(world, give_back("stand"))).clicks("Confirm")
    await world.staff().clicks("Change amount", amount="40")

    await asks(world, pay_back(amount, "stand"))

    assert "further units" not in world.staff().last
    assert ("more than was paid" in world.staff().last) == (amount == 31)
