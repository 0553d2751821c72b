import json
from datetime import date
from zoneinfo import ZoneInfo

import pytest

from helpkin.adapters.mcp.servers import Servers
from helpkin.adapters.orders_mcp.backend import McpShop
from helpkin.core.ports.errors import UnavailableError
from helpkin.core.state.action import Done, Rejected
from helpkin.shop.records import Item
from tests.backends.actions import action, usd
from tests.standins.mcp_desk import Folder

JANE = {"customer_id": 1, "name": "Jane Doe", "email": "jane@example.com", "tier": "Gold"}
ORDER = {"order_id": "O-1", "customer_id": 1, "status": "Delivered", "total": 64.1}
REFUND = action("refund", "1", "O-1", usd("64.10"))


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path, customers=[JANE], orders=[ORDER])


@pytest.fixture
async def shop(folder):
    shop = McpShop(Servers({"orders": folder.config()}), "USD", ZoneInfo("America/New_York"))
    yield shop
    await shop.close()


async def test_an_order_is_read_exactly_and_dated_in_the_desks_zone(shop, folder):
    dates = {"placed_at": "2026-03-01", "delivered_at": "2026-03-05T02:00:00Z"}
    items = [{"sku": "L", "name": "Lamp", "qty": 3, "price": 19.99}]
    folder.set(orders=[ORDER | dates | {"items": items, "total": 59.970000000000006, "tracking_number": None}])

    order = await shop.payment("1", "O-1")

    assert (order.total, order.refunded, order.status) == (usd("59.97"), None, "delivered")
    assert (order.placed_on, order.delivered_on) == (date(2026, 3, 1), date(2026, 3, 4))
    assert order.items == (Item(sku="L", name="Lamp", quantity=3, price=usd("19.99")),)


async def test_refunds_are_known_only_where_the_server_shows_an_amount(shop, folder):
    for shown, refunded in [(1, usd("1")), (0, usd("0")), (True, usd("64.10")), (False, None)]:
        folder.set(orders=[ORDER | {"refunded": shown}])
        assert (await shop.payment("1", "O-1")).refunded == refunded


async def test_an_order_is_ineligible_only_where_the_server_says_so(shop, folder):
    for shown, ineligible in [({"refund_eligible": False}, True), ({"refund_eligible": True}, False), ({}, False)]:
        folder.set(orders=[ORDER | shown])
        assert (await shop.payment("1", "O-1")).ineligible is ineligible


async def test_a_server_that_answers_for_someone_else_is_not_believed(shop, folder):
    answers = {"lookup_customer": {"customer": JANE}, "order_history": {"orders": [ORDER]}}
    folder.set(answers={tool: json.dumps({"ok": True} | answer) for tool, answer in answers.items()})

    assert await shop.with_email("omar@example.com") == [] and await shop.customer("2") is None
    assert await shop.orders("2", 5) == [] and await shop.payment("2", "O-1") is None
    assert isinstance(await shop.perform(action("refund", "2", "O-1", usd("1"))), Rejected)
    assert folder.calls("refund") == []


async def test_malformed_results_are_unavailable(shop, folder):
    changes = [{"total": 1.005}, {"total": "lots"}, {"total": 1e40}, {"status": "lost"}, {"placed_at": "03/04/2026"}]
    orders = [json.dumps({"ok": True, "orders": [ORDER | change]}) for change in changes]
    for text in ["Sorry", "[]", '{"ok": 1}', '{"ok": true}', '{"ok": false, "error": "Down"}', *orders]:
        folder.set(answers={"order_history": text})
        with pytest.raises(UnavailableError, match="orders"):
            await shop.orders("1", 5)


async def test_a_read_is_tried_again_when_the_server_dies(shop, folder):
    folder.set(mishaps={"lookup_customer": "die"})
    assert (await shop.customer("1")).tier == "gold"


async def test_a_refund_is_sent_as_a_number_with_the_same_digits(shop, folder):
    assert await shop.perform(REFUND) == Done(receipt={"id": "R-1"})
    assert folder.calls("refund") == [{"order_id": "O-1", "amount": 64.1, "reason": "Charged twice"}]


async def test_a_refusal_is_rejected_and_a_queued_refund_is_pending(shop, folder):
    folder.set(answers={"refund": '{"ok": false, "error": "Too late"}'})
    assert "Too late" in (await shop.perform(REFUND)).reason

    folder.set(answers={"refund": '{"ok": true, "status": "waiting", "refund": {"refund_id": "R-2"}}'})
    assert await shop.perform(REFUND) == Done(receipt={"id": "R-2"}, pending=True)


@pytest.mark.parametrize(
    "state",
    [
        {"mishaps": {"refund": "die"}},
        {"mishaps": {"refund": "raise"}},
        {"answers": {"refund": "Done!"}},
        {"answers": {"refund": '{"ok": true, "refund": {"refund_id": "R-1", "amount": 6410}}'}},
        {"answers": {"refund": '{"ok": true, "refund": {"refund_id": "R-1", "status": "failed"}}'}},
    ],
)
async def test_any_other_answer_leaves_a_refund_unknown(shop, folder, state):
    folder.set(**state)
    with pytest.raises(UnavailableError):
        await shop.perform(REFUND)
    assert len(folder.calls("refund")) == 1


async def test_a_missing_tool_is_found_by_the_check_and_rejects_a_refund(shop, folder):
    folder.set(tools=["lookup_customer", "get_order", "order_history"])

    [finding] = await shop.check()

    assert finding.fatal and "`refund`" in finding.problem
    assert isinstance(await shop.perform(REFUND), Rejected)
