"""Through the real command, which is slow to start."""

import asyncio
import json
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from helpkin.adapters.mcp.config import read_servers
from helpkin.adapters.mcp.mirror import TicketMirror
from helpkin.adapters.mcp.servers import Servers
from helpkin.adapters.orders_mcp.backend import McpShop
from helpkin.bots.commands.mcp import mcp
from helpkin.core.ports.errors import SetupError
from helpkin.core.state.matter import Note, Ticket
from tests.backends.actions import action, usd
from tests.world import World

PROJECT = Path(__file__).parents[2]
HELPKIN = Path(sys.executable).with_name("helpkin")
SETTINGS = '[desk]\n{}\n[slack]\nstaff_users = ["U0STAFF"]\n[staff]\nchannel = "slack:C0STAFF"\n'


@pytest.fixture
async def servers(tmp_path):
    """As the example in the manual starts them."""
    environ = {"HELPKIN": str(HELPKIN), "HELPKIN_DESK": str(tmp_path)}
    servers = Servers(read_servers(PROJECT / "docs/examples/.mcp.json", environ))
    yield servers
    await servers.close()


async def test_our_own_client_asks_for_a_refund_and_staff_approve_it(tmp_path, servers):
    (tmp_path / "helpkin.toml").write_text(SETTINGS.format('records = "sample"'))
    world, shop = World(tmp_path), McpShop(servers, "USD", UTC)
    world.clock.moment = datetime.now(UTC)
    world.integrations.platforms = {"local": world.chat, "slack": world.chat}
    async with world:
        [jane] = await shop.with_email("jane@example.com")
        assert len(await shop.orders(jane.id, 10)) == 3 and await shop.payment("CUS-1002", "ORD-2001") is None
        outcome = await shop.perform(action("refund", jane.id, "ORD-2001", usd("20.10")))
        assert set(servers["orders"].tools) == {"lookup_customer", "get_order", "order_history", "refund"}
        assert outcome.pending and outcome.receipt == {"id": world.actions[0].id}
        await world.wait(seconds=1)

        staff = world.staff()
        staff.holds = lambda at: at.channel == "C0STAFF"
        await staff.clicks("Approve")

        assert (await shop.payment(jane.id, "ORD-2001")).refunded == usd("20.10")


async def test_our_own_mirror_copies_a_ticket_and_no_server_of_the_desk_is_started(tmp_path, servers):
    (tmp_path / "helpkin.toml").write_text(SETTINGS.format('records = "mcp"'))
    telltale = {"command": sys.executable, "args": ["-c", "open('started', 'w')"]}
    (tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": {"orders": telltale, "tickets": telltale}}))
    mirror, now = TicketMirror(servers), datetime.now(UTC)
    ticket = Ticket(id="T-1", conversation="C-1", person="slack:U1", intent="refund", subject="Lamp", opened_at=now)
    ticket.notes.append(Note(at=now, by="Sam", text="Dented"))

    copies = []
    for ticket.status in ("open", "waiting-on-customer", "closed"):
        copies.append(await mirror.send("P-1", {"ticket": ticket.model_dump(mode="json")}))
        ticket.customer_id = "K-1"

    result = await servers["tickets"].call("list_tickets", {"customer_id": "slack:U1"}, reading=True)
    [copy] = json.loads(result.content[0].text)["tickets"]
    assert copies == [{"id": copy["ticket_id"]}] * 3 and copy["status"] == "closed"
    assert str(copy["notes"]).count("Dented") == 1 and len(servers["tickets"].tools) == 6
    assert not (tmp_path / "started").exists() and not [one for one in await mirror.check() if one.problem]


async def test_digits_that_a_float_would_lose_are_seen_and_only_protocol_is_written(tmp_path):
    (tmp_path / "helpkin.toml").write_text(SETTINGS.format('records = "sample"'))
    pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
    server = await asyncio.create_subprocess_exec(HELPKIN, "--desk", tmp_path, "mcp", "orders", **pipes)

    async def send(method, params):
        server.stdin.write(
            f'{{"jsonrpc": "2.0", "id": "{method}", "method": "{method}", "params": {params}}}\n'.encode()
        )
        return json.loads(await server.stdout.readline())["result"]

    try:
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        await send("initialize", json.dumps(hello))
        server.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
        arguments = '{"order_id": "ORD-2001", "amount": 10.0000000000000000001, "reason": "Faulty"}'
        result = await send("tools/call", f'{{"name": "refund", "arguments": {arguments}}}')
    finally:
        rest, _ = await server.communicate(b"")

    assert "Write the amount" in json.loads(result["content"][0]["text"])["error"]
    assert (rest, server.returncode) == (b"", 0)


@pytest.mark.parametrize(
    ("desk", "says"), [('records = "mcp"', "point your client"), ('kind = "it"', "Only a shop has orders")]
)
def test_orders_are_not_served_by_a_desk_that_holds_none(tmp_path, desk, says):
    (tmp_path / "helpkin.toml").write_text(SETTINGS.format(desk))

    with pytest.raises(SetupError, match=says):
        mcp(tmp_path, "orders")
