from datetime import UTC, datetime

import pytest

from helpkin.adapters.mcp.mirror import TicketMirror
from helpkin.adapters.mcp.servers import Servers
from helpkin.core.ports.errors import UnavailableError, UndeliverableError
from helpkin.core.state.matter import Note, Ticket
from helpkin.it import desk as it
from helpkin.shop import desk as shop
from tests.standins.mcp_desk import Folder

NOW = datetime(2026, 3, 1, tzinfo=UTC)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


@pytest.fixture
async def mirror(folder):
    mirror = TicketMirror(Servers({"tickets": folder.config()}))
    yield mirror
    await mirror.close()


def update(*notes, mirror=None, sent=0, **fields):
    fields = {"id": "T-1", "conversation": "C-1", "person": "slack:U1", "intent": "refund", "subject": "Lamp"} | fields
    ticket = Ticket(opened_at=NOW, notes=[Note(at=NOW, by="Sam", text=text) for text in notes], **fields)
    return {"ticket": ticket.model_dump(mode="json"), "mirror": mirror, "notes_sent": sent}


async def test_a_ticket_is_followed_from_opening_to_its_end(mirror, folder):
    assert await mirror.send("P-1", update("a", customer_id="K-1", reference="O-1")) == {"id": "TK-1"}
    for status in ("escalated", "waiting-on-customer", "resolved"):
        await mirror.send("P-2", update("a", "b", mirror="TK-1", sent=1, status=status, resolution="Refunded"))
        assert folder.read()["tickets"][0]["status"] == status

    [copy] = folder.read()["tickets"]
    assert (copy["customer_id"], copy["order_id"], copy["subject"]) == ("K-1", "O-1", "[T-1] Lamp")
    assert [note["text"] for note in copy["notes"]] == ["[T-1 note 1] Sam: a", "[T-1 note 2] Sam: b"]
    assert copy["resolution"] == "Refunded"


@pytest.mark.parametrize("tool", ["create_ticket", "update_ticket", "escalate_ticket"])
async def test_nothing_is_done_twice_after_a_lost_reply(mirror, folder, tool):
    folder.set(mishaps={tool: "die"})
    with pytest.raises(UnavailableError):
        await mirror.send("P-1", update("a", status="escalated"))

    assert await mirror.send("P-1", update("a", status="escalated", customer_id="K-1")) == {"id": "TK-1"}

    assert [len(folder.calls(name)) for name in ("create_ticket", "update_ticket", "escalate_ticket")] == [1, 1, 1]


async def test_a_copy_made_late_gets_the_earlier_notes(mirror, folder):
    await mirror.send("P-2", update("a", "b", sent=1))
    assert len(folder.read()["tickets"][0]["notes"]) == 2


async def test_two_tickets_on_one_subject_get_a_copy_each(mirror):
    assert await mirror.send("P-1", update(id="T-12")) != await mirror.send("P-2", update(id="T-1"))


async def test_nothing_is_created_when_the_server_will_not_be_searched(mirror, folder):
    folder.set(answers={"list_tickets": '{"ok": false, "error": "Not allowed"}'})
    with pytest.raises(UndeliverableError, match="Not allowed"):
        await mirror.send("P-1", update())
    assert folder.read()["tickets"] == []


async def test_a_broken_mirror_does_not_stop_the_desk(mirror, folder):
    folder.set(tools=["create_ticket"])
    [finding] = await mirror.check()
    assert "`list_tickets`" in finding.problem and not finding.fatal


async def test_an_intent_that_the_server_does_not_know_is_copied_as_a_general_inquiry(mirror, folder):
    known = ["refund", "order-status", "billing", "product-defect", "shipping", "account", "general-inquiry"]
    folder.set(categories=known)
    intents = [intent.name for intent in (*shop.INTENTS, *it.INTENTS)]

    for number, intent in enumerate(intents):
        await mirror.send("P-1", update(id=f"T-{number}", intent=intent))

    assert [(copy["category"], copy["description"]) for copy in folder.read()["tickets"]] == [
        (intent, "Lamp") if intent in known else ("general-inquiry", f"{intent}: Lamp") for intent in intents
    ]
