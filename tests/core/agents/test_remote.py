import pytest

from core.ports.errors import NotSentError, SetupError
from core.ports.model import ToolSpec
from tests.script import call, hand_off
from tests.world import MEMBER

SCHEMA = {"type": "object", "properties": {"customer_id": {"type": "string"}, "seats": {"type": "integer"}}}
FILE = "---\ndescription: Seats.\ntools: [crm__add_seats, crm__seats]\nread_only: [crm__seats]\n---\nYou handle seats."


class Crm:
    def __init__(self):
        self.tools = {name: ToolSpec(name, name, SCHEMA) for name in ("crm__add_seats", "crm__seats", "crm__wipe")}
        self.calls, self.result = [], ("3 seats", False)

    async def call(self, name, arguments):
        if isinstance(self.result, Exception):
            raise self.result
        self.calls.append((name, arguments))
        return self.result


@pytest.fixture
async def crm(world):
    world.outside.servers = Crm()
    world.write("agents/seats.md", FILE)
    await world.start()
    return world.outside.servers


async def test_a_read_only_tool_runs_at_once_for_this_customer_only(world, crm):
    world.model.will(hand_off("seats"), [call("crm__seats", customer_id="CUS-1002"), call("crm__wipe")], "Three.")

    await world.dm(MEMBER).says("How many seats do I have?")

    assert crm.calls == [("crm__seats", {"customer_id": "CUS-1001"})]
    assert "customer_id" not in str(world.model.requests[-1].role.tools)


@pytest.mark.parametrize(
    ("result", "status"), [(("Added", False), "done"), (("Oops", True), "unknown"), (NotSentError("Down"), "failed")]
)
async def test_any_other_waits_for_staff_who_see_its_arguments(world, crm, result, status):
    crm.result = result
    world.model.will(hand_off("seats"), call("crm__add_seats", seats=2))
    await world.dm(MEMBER).says("Two more seats please")
    assert '{"customer_id": "CUS-1001", "seats": 2}' in world.staff().last
    assert crm.calls == []

    await world.staff().clicks("Approve")
    await world.wait(minutes=5)

    assert [action.status for action in world.actions] == [status]
    assert len(crm.calls) == (status != "failed")


async def test_a_misspelt_tool_is_named_with_its_fix(world, crm):
    world.write("agents/seats.md", FILE.replace("add_seats", "add_seets"))

    with pytest.raises(SetupError, match="Did you mean `crm__add_seats`"):
        await world.start()
