"""Records of a test's own, and the calls that ask about them."""

from datetime import timedelta

from helpkin.core.state.money import Money
from helpkin.core.state.people import Customer
from helpkin.shop.records import Invoice, Item, Order
from helpkin.testing.harness import MONDAY_NOON
from tests.records import replace_records, save_samples
from tests.script import call, hand_off, refund
from tests.world import MEMBER

LATELY = MONDAY_NOON.date() - timedelta(2)


def usd(amount):
    return Money.parse(str(amount), "USD")


def order(total=100, mouse=30, stand=70, **changes):
    """Jane's, of a mouse and a stand."""
    items = tuple(
        Item(sku=name.upper(), name=name, price=price and usd(price))
        for name, price in (("mouse", mouse), ("stand", stand))
    )
    usual = {"id": "ORD-7", "customer_id": "CUS-1001", "status": "delivered", "delivered_on": LATELY, "items": items}
    return Order(**usual | {"total": usd(total), "refunded": usd(0)} | changes)


def invoice(**changes):
    usual = {"id": "R-1", "customer_id": "CUS-1001", "status": "paid", "dated": LATELY}
    return Invoice(**usual | {"total": usd(100), "refunded": usd(0)} | changes)


def stock(world, *records):
    save_samples(world.db, *records)


async def imported(world, *records):
    await world.start(desk={"records": "imported"})
    replace_records(world.db, [Customer(id="CUS-1001", name="Jane Doe", email=MEMBER.email), *records])


def give_back(*items, order_id="ORD-7"):
    return call("initiate_return", order_id=order_id, items=list(items), reason="Too big")


def swap(*items):
    return call("request_exchange", order_id="ORD-7", items=list(items), wanted="A black one", reason="Wrong colour")


def pay_back(amount, *items):
    return refund("ORD-7", str(amount), items=list(items))


async def asks(world, *lines, agent="returns"):
    """In a conversation of its own."""
    world.model.will(hand_off(agent), *lines)
    chat = world.dm(MEMBER, fresh=True)
    await chat.says("About my order")
    return chat


async def by_hand(world):
    await world.staff().clicks("Claim")
    await world.staff().clicks("Mark done")


def waiting(world):
    return sorted((action.kind, action.waits_for) for action in world.actions if action.is_open)
