"""A return is for a refund, which staff pay once the goods are back."""

import pytest

from helpkin.shop.records import Item
from helpkin.storage import entities
from helpkin.storage.retention import UnsettledError
from helpkin.testing.harness import SAM, SUE
from tests.records import forget
from tests.shop.orders import LATELY, asks, by_hand, give_back, imported, order, pay_back, stock, usd, waiting
from tests.world import MEMBER, OMAR


async def returned(world, *items):
    chat = await asks(world, give_back(*items))
    await chat.clicks("Confirm")
    return chat


@pytest.mark.parametrize(
    "lines",
    [
        [give_back()],
        [[give_back(), pay_back(100)]],
        [[pay_back(100), give_back()]],
        [pay_back(100).model_copy(update={"arguments": pay_back(100).arguments | {"more_to_do": True}}), give_back()],
    ],
    ids=["alone", "then a refund", "after a refund", "in two replies"],
)
async def test_asking_for_both_makes_one_return_which_pays_when_the_goods_are_back(world, lines):
    stock(world, order())
    chat = await asks(world, *lines)
    assert [action.kind for action in world.actions] == ["return"]
    assert len(chat.posts) == 1 and "$100.00 is refunded once they are back" in chat.last

    await chat.clicks("Confirm")
    assert world.actions[0].receipt["id"] in chat.last and "refund of $100.00" in chat.last
    assert world.staff().buttons == ["Mark received", "Deny", "Change amount"]
    assert (world.refunds(), chat.buttons) == ([], [])
    await world.staff().clicks("Mark received")

    assert world.refunds() == [("ORD-7", "100.00")]
    assert "$100.00 for ORD-7 has been refunded" in chat.last


@pytest.mark.parametrize("total", [100, 300], ids=["for the customer", "for staff"])
async def test_a_return_takes_the_place_of_a_refund_that_is_undecided(world, total):
    stock(world, order(total))
    chat = await asks(world, pay_back(total))
    world.model.will(give_back())

    await chat.says("I'll send it back, of course")

    assert chat.buttons == ["Confirm", "Cancel"]
    await chat.clicks("Confirm")

    assert [action.follows is None for action in world.actions if action.is_open] == [False]
    assert world.staff().buttons == ["Mark received", "Deny", "Change amount"]


async def test_a_refund_that_staff_have_stays_if_the_return_is_not_confirmed(world):
    stock(world, order(300))
    chat = await asks(world, pay_back(300))
    world.model.will(give_back())
    await chat.says("I could send it back")
    assert "Return from ORD-7" in world.staff().offering("Approve")[0].card.plain

    await chat.says("no")

    assert waiting(world) == [("refund", "staff")]


async def test_asking_again_while_the_parcel_is_on_its_way_makes_nothing_new(world):
    stock(world, order())
    await returned(world, "mouse")

    chat = await asks(world, [give_back("mouse"), pay_back(30)])

    assert waiting(world) == [("refund", "staff")]
    assert "follows once the items are back" in chat.last


@pytest.mark.parametrize(
    ("record", "paid"),
    [
        (order(), ["30.00", "70.00"]),
        (order(total=80), ["24.00", "56.00"]),
        (order(total="110.99"), ["33.29", "77.70"]),
        (order(refunded=usd(10)), ["20.00", "70.00"]),
    ],
    ids=["plain", "discounted", "with shipping", "partly refunded"],
)
async def test_each_item_gets_its_share_of_what_was_paid_less_earlier_refunds(world, record, paid):
    stock(world, record)
    for item in ("mouse", "stand"):
        chat = await asks(world, give_back(item))
        await (chat.clicks("Confirm") if "Confirm" in chat.buttons else world.staff().clicks("Approve"))
        await world.staff().clicks("Mark received")

    assert [amount for _, amount in world.refunds()] == paid


async def test_two_parcels_on_their_way_are_each_paid_with_one_press(world):
    stock(world, order())
    await returned(world, "mouse")
    await returned(world, "stand")

    await world.staff().clicks("Mark received")
    await world.staff().clicks("Mark received")

    assert world.refunds() == [("ORD-7", "30.00"), ("ORD-7", "70.00")]


async def test_one_of_three_alike_needs_no_price(world):
    stock(world, order(items=(Item(sku="MUG", name="Mug", quantity=3),)))

    await returned(world, "MUG")

    assert world.refunds("waiting") == [("ORD-7", "33.33")]


async def test_without_prices_staff_must_give_the_amount(world):
    stock(world, order(mouse=None))
    chat = await returned(world, "mouse")
    assert "$" not in chat.text
    assert world.staff().buttons == ["Deny", "Change amount"]

    await world.staff().clicks("Change amount", amount="30")

    assert world.refunds() == [("ORD-7", "30.00")]
    assert "instead of" not in chat.last


async def test_mark_received_obeys_the_rules_of_approve(world):
    await world.start(staff={"approvers": [{"who": "local:sam", "up_to": "50"}]})
    stock(world, order())
    await returned(world)

    for person, refusal in ((OMAR, "only an approver"), (SUE, "only an approver"), (SAM, "more than you may")):
        await world.staff(person).clicks("Mark received")
        assert refusal in world.staff(person).last_ephemeral
    await world.staff().clicks("Change amount", amount="50")

    assert world.refunds() == [("ORD-7", "50.00")]


async def test_a_denial_pays_nothing_and_another_return_of_the_item_needs_staff(world):
    stock(world, order())
    chat = await returned(world, "mouse")

    await world.staff().clicks("Deny", reason="The box was empty")
    await asks(world, give_back("mouse"))

    assert "The box was empty" in chat.last
    assert (waiting(world), world.refunds()) == ([("return", "staff")], [])


async def test_an_item_is_refunded_only_once(world):
    stock(world, order())
    await returned(world, "mouse")
    await world.staff().clicks("Mark received")

    await asks(world, give_back("mouse"), "That is not possible.")

    assert "more than is left to return" in world.model.last_seen


async def test_a_refund_that_staff_grant_beside_a_return_does_not_eat_into_what_was_promised(world):
    stock(world, order(105))
    chat = await asks(world, [pay_back(5), give_back("stand")])
    await chat.clicks("Confirm")

    await world.staff().clicks("Approve")
    await world.staff().clicks("Mark received")

    assert world.refunds() == [("ORD-7", "5.00"), ("ORD-7", "73.50")]


async def test_an_item_that_is_refunded_before_its_return_is_confirmed_is_not_refunded_again(world):
    stock(world, order(300))
    chat = await asks(world, pay_back(210, "stand"))
    world.model.will(give_back("stand"))
    await chat.says("I could send it back")

    await world.staff().clicks("Approve")
    await chat.clicks("Confirm")

    assert waiting(world) == []
    assert "come to all that those items cost" in chat.last


async def test_a_later_refund_for_the_same_item_comes_off_its_returns(world):
    await imported(world, order())
    chat = await returned(world, "stand")
    [registered] = world.actions
    part = {"id": "A-PART", "version": 0, "kind": "refund", "amount": usd(20), "state": "done"}
    with world.db.transaction() as tx:
        entities.save(tx, registered.model_copy(update=part))

    await by_hand(world)

    assert "refund of $50.00" in chat.last


@pytest.mark.parametrize(("ending", "paid"), [("Can't do it", "30.00"), ("Mark done", "100.00")])
async def test_a_returns_refund_outlasts_a_whole_refund_until_that_is_paid(world, ending, paid):
    await imported(world, order())
    chat = await returned(world, "mouse")
    registration = world.staff().offering("Claim")
    await chat.says("I want to talk to a human")
    await world.staff().clicks("Start a refund", reference="ORD-7", reason="Goodwill")
    await world.staff().clicks("Approve")
    await world.staff().clicks("Claim")
    whole = world.staff().offering(ending)
    await world.staff().clicks(registration)
    await world.staff().clicks((registration[0], registration[0].card.buttons[-1]))

    await world.staff().clicks("Mark received")
    assert "Refund of $100.00" in world.staff().last_ephemeral
    await world.staff().clicks(whole, **({} if ending == "Mark done" else {"reason": "No"}))
    await world.staff().clicks("Mark received")
    if "Claim" in world.staff().buttons:
        await by_hand(world)

    assert world.refunds() == [("ORD-7", paid)]


async def test_staff_give_the_address_when_they_mark_a_return_done(world):
    await imported(world, order())
    chat = await returned(world)

    await world.staff().clicks("Claim")
    await world.staff().clicks("Mark done", text="Send it to 4 Quince Lane")

    assert "Sam (staff): Send it to 4 Quince Lane" in chat.last


async def test_a_refund_on_two_units_is_halved_for_the_return_of_one(world):
    stock(world, order(items=(Item(sku="TEE", name="Shirt", quantity=2),)))
    await (await asks(world, pay_back(20, "TEE", "TEE"))).clicks("Confirm")

    await asks(world, give_back("TEE"))
    assert "$40.00" in world.staff().last
    await world.staff().clicks("Approve")

    assert world.refunds("waiting") == [("ORD-7", "40.00")]


async def test_shipping_that_is_refunded_before_confirm_leaves_the_promise_as_it_was(world):
    stock(world, order(105))
    chat = await asks(world, [pay_back(5), give_back("stand")])

    await world.staff().clicks("Approve")
    await chat.clicks("Confirm")
    await world.staff().clicks("Approve")

    assert world.refunds("waiting") == [("ORD-7", "73.50")]


async def test_one_more_of_the_same_item_is_a_return_that_says_so(world):
    await imported(world, order(items=(Item(sku="MUG", name="Mug", quantity=3),)))
    await returned(world, "MUG")

    chat = await asks(world, give_back("MUG"))

    assert "on top of the 1 that you asked about earlier" in chat.last


async def test_goods_that_are_back_for_an_order_that_is_no_longer_theirs_reach_a_person(world):
    stock(world, order())
    await returned(world)
    stock(world, order(customer_id="CUS-1002"))

    await world.staff().clicks("Mark received")

    assert world.refunds("declined") == [("ORD-7", "100.00")]
    assert "Take over" in world.staff().buttons


async def test_forget_does_not_drop_the_refund_of_a_return(world):
    await imported(world, order())
    await returned(world)

    for label in ("Claim", "Mark done", "Mark received", "Claim", "Mark done"):
        with pytest.raises(UnsettledError):
            forget(world.db, MEMBER.email, world.clock.now())
        await world.staff().clicks(label)

    assert forget(world.db, MEMBER.email, world.clock.now())["actions"] == 2


async def test_guided_mode_returns_one_item_of_several(world):
    stock(world, order())
    world.integrations.model = None
    await world.start()
    chat = world.dm(MEMBER)
    await chat.says("I have a question about my account")

    for label in ("Returns", "ORD-7", "Return 1 × mouse", "Confirm"):
        await chat.clicks(label)

    assert world.refunds("waiting") == [("ORD-7", "30.00")]


async def test_a_refund_made_elsewhere_meanwhile_lowers_the_card_before_anything_is_paid(world):
    stock(world, order())
    await returned(world)
    stock(world, order(refunded=usd(25)))

    await world.staff().clicks("Mark received")
    assert world.refunds() == []
    assert "Refund of $75.00" in world.staff().offering("Mark received")[0].card.plain
    await world.staff().clicks("Mark received")

    assert world.refunds() == [("ORD-7", "75.00")]


async def test_staff_are_not_chased_while_the_parcel_may_be_under_way(world):
    stock(world, order())
    await returned(world)

    await world.wait(days=13)
    assert "Overdue" not in world.staff().text
    assert "(Medium): Waiting for the items" in await world.staff().commands("queue")
    await world.wait(days=2)
    assert "Overdue" in world.staff().text
    await world.wait(days=13)

    assert "Take over" in world.staff().buttons


async def test_where_staff_arrange_the_return_by_hand_its_refund_follows_that(world):
    await imported(world, order())
    await returned(world)

    await by_hand(world)
    await world.staff().clicks("Mark received")
    await by_hand(world)

    assert world.refunds() == [("ORD-7", "100.00")]


@pytest.mark.parametrize(("confirmed", "delivered_on"), [(True, LATELY), (False, LATELY), (False, None)])
async def test_a_return_from_before_the_upgrade_gains_a_refund_only_if_decided_after(world, confirmed, delivered_on):
    await imported(world, order(delivered_on=delivered_on))
    chat = await asks(world, give_back())
    if confirmed:
        await chat.clicks("Confirm")
    [action] = world.actions
    del action.details["refund"]
    with world.db.transaction() as tx:
        entities.save(tx, action)

    if not confirmed:
        await (chat.clicks("Confirm") if delivered_on else world.staff().clicks("Approve"))
    await by_hand(world)

    assert waiting(world) == ([] if confirmed else [("refund", "staff")])


@pytest.mark.parametrize("count", [1, 2])
async def test_no_unit_is_refunded_by_name_twice(world, count):
    mice = Item(sku="MOUSE", name="mouse", quantity=count, price=usd(30))
    stock(world, order(70 + 30 * count, items=(mice, order().items[1])))
    for press in ["Confirm", "Approve"][:count]:
        chat = await asks(world, pay_back(30, "mouse"))
        await (chat if press == "Confirm" else world.staff()).clicks(press)

    await asks(world, pay_back(30, "mouse"), "That one is paid")

    assert "come to all that those items cost" in world.model.last_seen
    assert waiting(world) == [] and len(world.refunds()) == count


async def test_a_return_that_an_earlier_refund_covers_is_not_called_refunded_in_full(world):
    stock(world, order(refunded=usd(30)))

    await asks(world, give_back("mouse"), "Nothing more is due")

    assert "come to all that those items cost" in world.model.last_seen


async def test_both_sides_hear_when_nothing_is_left_for_a_refund_that_was_promised(world):
    await imported(world, order())
    chat = await asks(world, give_back("mouse"))
    await chat.clicks("Confirm")
    task = world.staff().offering("Claim")
    other = await asks(world, pay_back(100))
    await world.staff().clicks("Approve")
    await by_hand(world)
    assert "100.00" in other.last

    await world.staff().clicks(task)
    await world.staff().clicks("Mark done")

    assert "before you send anything" in chat.text
    assert "Take over" in world.staff().buttons and "Mark received" not in world.staff().buttons


async def test_a_return_is_not_approved_at_another_amount_than_its_card_shows(world):
    stock(world, order(refunded=usd(10)))
    await asks(world, give_back("mouse"))
    first = world.staff().offering("Deny")
    await asks(world, give_back("stand"))
    assert "$70.00" in world.staff().last
    await world.staff().clicks(first, reason="Used")

    await world.staff().clicks("Approve")

    assert waiting(world) == [("return", "staff")] and "$60.00" in world.staff().last
