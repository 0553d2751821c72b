import pytest

from tests.records import forget
from tests.script import call, hand_off
from tests.world import MEMBER


async def asks(world, agent, *lines):
    world.model.will(hand_off(agent), *lines)
    chat = world.dm(MEMBER, fresh=True)
    await chat.says("About my account")
    return chat


def give_back(order_id="ORD-2001", items=("HP-100",)):
    return call("initiate_return", order_id=order_id, items=list(items), reason="Too big")


@pytest.mark.parametrize(
    ("wish", "why"),
    [
        (give_back("ORD-2002", []), "within 30 days"),
        (give_back("ORD-2003", []), "doesn't stand as delivered"),
        (give_back("ORD-2101", []), "can't find"),
        (give_back("INV-1001", []), "only orders"),
        (give_back(items=["XX-1"]), "Wireless headphones (HP-100)"),
        (give_back(items=["HP-100", "HP-100"]), "more than is left"),
        (call("offer_discount", order_id="ORD-2001"), "can still be returned"),
    ],
)
async def test_refused(world, wish, why):
    await asks(world, "returns", wish, "I'm sorry, that isn't possible.")

    assert why in world.model.last_seen
    assert world.actions == []


async def test_too_late_for_a_return_there_is_one_discount(world):
    chat = await asks(world, "returns", call("offer_discount", order_id="ORD-2002"))
    await chat.clicks("Confirm")
    assert f"15% off is {world.actions[0].receipt['code']}" in chat.last

    await world.wait(days=40)
    await asks(world, "returns", call("offer_discount", order_id="ORD-2001"), "I'm sorry, that isn't possible.")

    assert "given already" in world.model.last_seen


async def test_an_exchange_is_a_task(world):
    wish = call("request_exchange", order_id="ORD-2001", items=[], wanted="The black ones", reason="Wrong colour")
    chat = await asks(world, "returns", wish)

    await chat.clicks("Confirm")
    assert "The black ones" in world.staff().last
    await world.staff().clicks("Claim")
    await world.staff().clicks("Mark done")

    assert "arranged your exchange" in chat.last


async def test_a_subscription_is_cancelled_at_the_end_of_its_period(world):
    chat = await asks(world, "billing", call("cancel_subscription"))
    assert "Mar 26, 2027" in chat.last
    await chat.clicks("Confirm")

    await asks(world, "billing", call("cancel_subscription"), "Your subscription has been cancelled.")

    assert "cancelled already" in world.model.last_seen
    assert [action.status for action in world.actions] == ["done"]


async def test_a_plan_change_with_no_portal_is_a_task(world):
    chat = await asks(world, "billing", call("change_subscription", change="Move to Business"))

    await chat.clicks("Confirm")

    assert "Move to Business" in world.staff().offering("Claim")[0].card.plain


async def test_someone_elses_order_is_not_found(world):
    calls = [call("get_order", order_id="ORD-2101"), call("get_order", order_id="ord-2003")]

    await asks(world, "returns", calls, "ORD-2003 is on its way.")

    assert "can't find" in world.model.last_seen
    assert not world.model.saw("Desk lamp")
    assert world.tickets == []


async def test_error_codes_and_status_never_claim_what_is_not_known(world):
    calls = [call("lookup_error_code", error_code="err_4012"), call("check_service_status", service="api")]

    await asks(world, "technical", calls, "Make a new token.")

    assert "token has expired" in world.model.last_seen
    assert '{"api":"unknown"}' in world.model.last_seen


async def test_a_real_desk_has_no_samples_and_only_the_tools_that_it_can_serve(world):
    await world.start(desk={"records": "imported"})

    await asks(world, "technical", call("lookup_error_code", error_code="ERR_4012"), "I don't know that one.")

    assert not world.model.saw("expired")
    assert "get_subscription" not in world.desk.runtime.agents["billing"].tools
    assert await world.desk.services.customers.with_email("jane@example.com") == []


async def test_after_forget_an_item_still_goes_back_only_once(world):
    returning = (hand_off("returns"), call("initiate_return", order_id="ORD-2001", items=[], reason="Too loud"))
    world.model.will(*returning)
    chat = world.dm(MEMBER)
    await chat.says("I'd like to send my headphones back")
    await chat.clicks("Confirm")
    await world.staff().clicks("Change amount", amount="70")
    forget(world.db, "jane@example.com", world.clock.now())
    world.model.will(*returning)
    world.model.otherwise = lambda _: "Is there anything else?"

    again = world.dm(MEMBER, fresh=True)
    await again.says("I'd like to send my headphones back")

    assert "Confirm" not in again.buttons
