import asyncio

import pytest

from helpkin.core.state.changes import InboxItem
from helpkin.core.state.conversation import Conversation
from helpkin.core.state.events import MessagePosted
from helpkin.core.state.matter import Matter
from helpkin.core.state.money import Money
from helpkin.core.state.people import Customer
from helpkin.shop.records import Order
from helpkin.storage.events import SqlInbox
from tests.adapters.mcp.client import served
from tests.records import replace_records
from tests.script import hand_off, refund
from tests.world import JANE, MEMBER

BROKEN = {"customer_id": "CUS-1001", "category": "refund", "subject": "Dead keys", "description": "Two keys stick."}
WHOLE = {"order_id": "ORD-2001", "amount": 79.99, "reason": "Faulty"}


async def ask(world, **refund):
    async with served(world, "orders") as orders:
        answer = await orders.refund(**WHOLE | refund)
    await world.wait(seconds=1)
    return answer


async def test_a_small_refund_waits_for_staff_and_asking_twice_gives_one_card(world):
    async with served(world, "orders") as orders:
        first, second = await orders.refund(**WHOLE), await orders.refund(**WHOLE | {"order_id": "ord-2001"})
        other = await orders.refund(**WHOLE | {"amount": 5})
    await world.wait(seconds=1)

    assert first == second and first["status"] == first["refund"]["status"] == "waiting"
    assert first["refund"]["refund_id"] in other["error"]
    assert world.staff().buttons.count("Approve") == 1 and "no customer can confirm" in world.staff().text
    assert len(world.tickets) == len(await world.desk.store.every(Matter)) == 1


@pytest.mark.parametrize(("button", "status"), [("Approve", "done"), ("Deny", "declined")])
async def test_after_a_decision_nobody_hears_of_it_again(world, button, status):
    await ask(world)

    await world.staff().clicks(button, **({"reason": "No"} if button == "Deny" else {}))
    for _ in range(4):
        await world.wait(days=1)

    assert world.refunds(status) == [("ORD-2001", "79.99")]
    assert len(world.chat.messages) == 1 and world.tickets[0].status == "closed"
    assert (await world.desk.store.get(Conversation, world.actions[0].conversation)).closed


async def test_a_refund_that_nobody_decides_becomes_an_escalation(world):
    await ask(world)

    await world.wait(days=3)
    assert world.tickets[0].status == "in-progress"
    await world.wait(days=12)
    await world.staff().clicks("Resolve", summary="Too late")

    assert world.refunds("expired") and world.tickets[0].status == "resolved"


async def test_the_refund_table_refuses_and_leaves_nothing_open(world):
    async with served(world, "orders") as orders:
        for change, cause in [
            ({"amount": 80}, "Only $79.99"),
            ({"amount": 0}, "more than zero"),
            ({"amount": 1.0005}, "more decimals than USD"),
            ({"amount": "ten"}, "digits"),
            ({"amount": True}, "`amount`"),
            ({"reason": " "}, "`reason`"),
            ({"order_id": "ORD-1"}, "no order ORD-1"),
            ({"customer_id": "CUS-1002"}, "`customer_id`"),
        ]:
            assert cause in (await orders.refund(**WHOLE | change))["error"]

    assert not world.actions and not world.tickets and not await world.desk.store.every(Matter)


async def test_a_refund_that_the_customer_may_still_confirm_is_not_taken_over(world):
    chat = await world.refund_asked("ORD-2001", "79.99")

    assert "customer to confirm" in (await ask(world))["error"]
    assert "Confirm" in chat.buttons and len(world.actions) == 1


async def test_records_are_read_in_the_agreed_shapes(world):
    async with served(world, "orders") as orders:
        jane = (await orders.lookup_customer(email="JANE@example.com"))["customer"]
        history = (await orders.order_history(customer_id="cus-1001"))["orders"]
        order = (await orders.get_order(order_id="ORD-2001"))["order"]
        assert "`email` or `customer_id`" in (await orders.lookup_customer())["error"]
        assert not (await orders.lookup_customer(customer_id="CUS-1002", email="jane@example.com"))["ok"]
        assert "invoice" in (await orders.get_order(order_id="INV-1001"))["error"]
        assert "`get_order`" in (await orders.get_ordr())["error"]

    assert jane == {"customer_id": "CUS-1001", "name": "Jane Doe", "email": "jane@example.com", "tier": "standard"}
    assert [one["order_id"] for one in history] == ["ORD-2003", "ORD-2001", "ORD-2002"] and history[1] == order
    assert (order["total"], order["customer_id"], order["delivered_at"]) == (79.99, "CUS-1001", "2027-02-24")
    assert order["items"] == [{"sku": "HP-100", "name": "Wireless headphones", "qty": 1, "price": 79.99}]


async def test_a_ticket_is_reused_and_goes_where_the_client_moves_it(world):
    async with served(world, "tickets") as tickets:
        twice = (tickets.create_ticket(**BROKEN, order_id=one, priority="low") for one in ("ord-2002", "ORD-2002"))
        made, again = await asyncio.gather(*twice)
        this = {"ticket_id": made["ticket"]["ticket_id"]}
        moved = await tickets.update_ticket(**this, status="in-progress", add_note="Card 4242 4242 4242 4242")
        await world.wait(days=5)
        assert await tickets.get_ticket(**this) == moved
        resolved = (await tickets.resolve_ticket(**this, resolution="Cleaned"))["ticket"]
        assert (await tickets.list_tickets(customer_id="CUS-1001"))["tickets"] == [resolved]

    assert made == again and (made["ticket"]["order_id"], made["ticket"]["priority"]) == ("ORD-2002", "low")
    assert moved["ticket"]["status"] == "in-progress" and not world.stored("4242 4242 4242 4242")
    assert (resolved["status"], resolved["resolution"]) == ("resolved", "Cleaned") and not world.chat.messages


async def test_priority_follows_the_desks_rules_and_mistakes_are_named(world):
    async with served(world, "tickets") as tickets:
        for change in ({"category": "product-defect"}, {"customer_id": "CUS-1003"}):
            assert (await tickets.create_ticket(**BROKEN | change, priority="low"))["ticket"]["priority"] == "high"
        for change, cause in [
            ({"category": "refunds"}, "Did you mean `refund`"),
            ({"customer_id": "CUS-9"}, "no customer CUS-9"),
            ({"order_id": "ORD-2101"}, "has no order ORD-2101"),
            ({"priority": "asap"}, "`priority`"),
            ({"subject": f"[{world.tickets[0].id}] Dead keys"}, "to itself"),
        ]:
            assert cause in (await tickets.create_ticket(**BROKEN | change))["error"]
        assert "no ticket T-1" in (await tickets.resolve_ticket(ticket_id="T-1", resolution="Done"))["error"]
        assert "`add_note`" in (await tickets.update_ticket(ticket_id="T-1"))["error"]

    assert len(world.tickets) == 2


async def test_only_staff_resolve_an_escalated_ticket(world):
    async with served(world, "tickets") as tickets:
        this = {"ticket_id": (await tickets.create_ticket(**BROKEN))["ticket"]["ticket_id"]}
        for _ in range(2):
            assert (await tickets.escalate_ticket(**this, reason="Disputed"))["ticket"]["status"] == "escalated"
        assert "only staff" in (await tickets.resolve_ticket(**this, resolution="Done"))["error"]
        assert "only staff" in (await tickets.update_ticket(**this, status="closed", add_note="Lost"))["error"]
        await world.wait(seconds=1)
        staff = world.staff()
        assert staff.buttons.count("Take over") == 1 and "Two keys stick." in staff.text and "Disputed" in staff.text

        await staff.clicks("Resolve", summary="Replaced")

        ticket = (await tickets.get_ticket(**this))["ticket"]
    assert (ticket["status"], ticket["resolution"]) == ("resolved", "Replaced") and "Lost" not in str(ticket)


async def test_staff_can_start_a_refund_from_the_card_of_such_a_ticket(world):
    async with served(world, "tickets") as tickets:
        made = (await tickets.create_ticket(**BROKEN))["ticket"]
        await tickets.escalate_ticket(ticket_id=made["ticket_id"], reason="Disputed")
    await world.wait(seconds=1)

    await world.staff().clicks("Start a refund", reference="ORD-2002", reason="Dead keys")

    assert world.refunds("waiting") == [("ORD-2002", "59.00")]


async def test_a_ticket_cannot_end_while_its_refund_is_open(world):
    async with served(world, "tickets") as tickets:
        this = {"ticket_id": (await tickets.create_ticket(**BROKEN, order_id="ORD-2001"))["ticket"]["ticket_id"]}
        await ask(world)
        assert "still open" in (await tickets.resolve_ticket(**this, resolution="Refunded"))["error"]

        await world.staff().clicks("Approve")

        assert (await tickets.resolve_ticket(**this, resolution="Refunded"))["ticket"]["status"] == "resolved"
    assert len(world.tickets) == 1


async def test_a_customer_in_chat_is_told_when_their_ticket_is_resolved_or_escalated(world):
    chat = await world.answered()
    this = {"ticket_id": world.tickets[0].id}
    async with served(world, "tickets") as tickets:
        assert "follows a conversation" in (await tickets.update_ticket(**this, status="open"))["error"]
        await tickets.resolve_ticket(**this, resolution="Cache cleared")
        await world.wait(seconds=1)
        assert f"resolved ticket {this['ticket_id']}" in chat.text and "Solved" not in chat.buttons

        ticket = (await tickets.escalate_ticket(**this, reason="It came back"))["ticket"]
    await world.wait(seconds=1)
    await chat.says("Any news?")

    assert (ticket["status"], ticket["resolution"]) == ("escalated", None)
    assert "passed this to the team" in chat.text and "It came back" not in chat.text
    assert "Any news?" in world.staff().text


async def test_a_ticket_is_escalated_in_the_conversation_that_took_it_up(world):
    async with served(world, "tickets") as tickets:
        made = (await tickets.create_ticket(**BROKEN, order_id="ORD-2001"))["ticket"]
        world.model.will(hand_off("billing", intent="refund"), refund("ORD-2001", "79.99"))
        await world.dm(MEMBER).says("I'd like my money back")
        await tickets.escalate_ticket(ticket_id=made["ticket_id"], reason="Suspected fraud")
    await world.wait(seconds=1)

    assert f"to the team as ticket {made['ticket_id']}" in world.dm(MEMBER).last


async def test_a_waiting_message_is_left_to_the_running_desk_with_the_request_behind_it(world):
    chat = await world.answered()
    [ticket] = world.tickets
    said = MessagePosted(
        by=JANE, at=chat.place.model_copy(update={"message": "9"}), text="And logs?", sent=world.clock.now()
    )
    await SqlInbox(world.db).admit(InboxItem("unread", ticket.conversation, said), world.clock.now())

    async with served(world, "tickets", seconds=0.1) as tickets:
        result = await tickets.client.call_tool("update_ticket", {"ticket_id": ticket.id, "add_note": "Seen twice"})
    world.model.will("Under Settings.")
    await world.wait(seconds=1)

    assert result.is_error and "do not send it again" in result.content[0].text
    assert "Under Settings." in chat.text and world.tickets[0].notes[-1].text == "Seen twice"


async def test_an_employees_ticket_is_kept_under_their_address(world):
    async with served(world, "tickets", kind="it") as tickets:
        await tickets.create_ticket(**BROKEN | {"customer_id": "Ada@Example.com", "category": "general-inquiry"})

        assert len((await tickets.list_tickets(customer_id="ada@example.com"))["tickets"]) == 1


async def test_an_approved_refund_of_an_imported_order_becomes_a_task(world):
    order = Order(id="7001", customer_id="k-1", total=Money(minor=5000, currency="JPY"), status="delivered")
    replace_records(world.db, [Customer(id="K-1", name="Aiko", email="aiko@example.com"), order])
    await world.start(desk={"records": "imported"})

    assert "no order" in (await ask(world))["error"]
    assert "more decimals than JPY" in (await ask(world, order_id=7001, amount=10.5))["error"]
    assert (await ask(world, order_id=7001, amount=5000))["refund"]["currency"] == "JPY"
    await world.staff().clicks("Approve")

    assert "Claim" in world.staff().buttons and world.refunds() == []


async def test_the_running_desk_mirrors_a_ticket_that_was_made_here(world):
    world.write(".mcp.json", '{"mcpServers": {"tickets": {"command": "tickets"}}}')
    told = []

    class Mirror:
        async def send(self, key, payload):
            told.append(payload["ticket"]["customer_id"])
            return {"id": "TK-1"}

    world.integrations.receivers["tickets"] = Mirror()
    await world.start()
    async with served(world, "tickets", records="mcp") as tickets:
        await tickets.create_ticket(**BROKEN | {"customer_id": "K-1"})
    await world.wait(seconds=1)

    assert told == ["K-1"] and world.tickets[0].mirror == "TK-1"
