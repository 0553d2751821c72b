import pytest

from helpkin.core.ports.errors import UndeliverableError
from helpkin.core.state.action import Done
from helpkin.testing.harness import SAM
from tests.script import call, hand_off
from tests.world import JANE, LEE, MEMBER

RESOURCES = {
    "Figma": {"approvers": ["local:lee"]},
    "vault": {"approvers": ["local:lee"], "webhook": "http://127.0.0.1:9/grant"},
}


class Hooks:
    def __init__(self):
        self.granted = []

    async def perform(self, action_id, payload):
        self.granted.append(payload | {"id": payload["id"] == action_id})
        return Done()


@pytest.fixture(autouse=True)
async def it_desk(world):
    world.integrations.webhook = Hooks()
    await world.start(desk={"kind": "it"}, resources=RESOURCES, it={"email_domains": ["@Example.com"]})


async def wants(world, resource, person=MEMBER):
    world.model.will(hand_off("access"), call("request_access", resource=resource, reason="For the review"))
    chat = world.dm(person)
    await chat.says(f"Could I get {resource}?")
    return chat


async def test_the_resources_approver_decides_by_dm_and_staff_carry_it_out(world):
    chat, lee = await wants(world, "FIGMA"), world.dm(LEE)
    assert not world.staff().posts

    await lee.by(SAM).clicks("Approve")
    await lee.by(MEMBER).clicks("Approve")
    assert world.actions[0].waits_for == "staff"
    await lee.clicks("Approve")
    assert "You now have" not in chat.text
    await world.staff().clicks("Claim")
    await world.staff().clicks("Mark done")

    assert "You now have access" in chat.last
    assert lee.buttons == []
    assert not world.mailbox.letters


async def test_a_webhook_carries_it_out(world):
    chat = await wants(world, "vault")

    await world.dm(LEE).clicks("Approve")

    assert world.integrations.webhook.granted == [
        {"id": True, "resource": "vault", "email": "jane@example.com", "approver": "local:lee", "approver_name": "Lee"}
    ]
    assert "You now have access" in chat.last


@pytest.mark.parametrize(("resource", "person"), [("payroll", MEMBER), ("figma", LEE)])
async def test_an_unlisted_resource_or_the_approvers_own_request_goes_to_staff(world, resource, person):
    await wants(world, resource, person)

    await world.staff().clicks("Approve")

    assert world.actions[0].waits_for == "task"


async def test_an_approver_who_cannot_be_reached_is_asked_in_the_staff_channel(world, monkeypatch):
    async def closed(_):
        raise UndeliverableError("No such member", gone=True)

    monkeypatch.setattr(world.chat, "direct", closed)

    await wants(world, "figma")

    assert world.staff().offering("Approve")[0].card.mentions[0].id == "lee"


async def test_a_guest_must_prove_an_address_at_the_company(world):
    world.model.will(hand_off("access"))
    chat = world.dm(JANE)
    await chat.says("Could I get Figma?")

    await chat.says("jane@elsewhere.test")
    assert not world.mailbox.letters
    world.model.will(call("request_access", resource="figma", reason="For the review"))
    await chat.verifies("jane@example.com")

    assert world.actions[0].customer.email == "jane@example.com"


@pytest.mark.parametrize(("intent", "priority"), [("password-reset", "medium"), ("security", "urgent")])
async def test_resets_and_security_go_straight_to_staff(world, intent, priority):
    world.model.will(hand_off("access", intent=intent))

    await world.dm(MEMBER).says("Help with my account")

    assert [(ticket.status, ticket.priority) for ticket in world.tickets] == [("escalated", priority)]


async def test_internal_runbooks_reach_members_and_not_guests(world):
    world.write(
        "knowledge/safe.md", "---\ninternal: true\n---\n# Spare laptops\n\nSpare laptops are in the zebra room."
    )
    await world.start()
    world.model.otherwise = lambda _: "Let me see."

    await world.dm(JANE).says("Where are the spare laptops?")
    assert not world.model.saw("zebra")
    await world.dm(MEMBER).says("Where are the spare laptops?")

    assert world.model.saw("zebra")


@pytest.mark.parametrize(
    ("labels", "kind", "reference"),
    [(("Access", "Figma"), "access", "figma"), (("Devices", "Ask for equipment"), "equipment", "A second screen")],
)
async def test_guided_mode(world, labels, kind, reference):
    world.integrations.model = None
    await world.start()
    chat = world.dm(MEMBER)
    await chat.says("I need something")

    for label in labels:
        await chat.clicks(label)
    await chat.says("A second screen")

    assert [(action.kind, action.reference) for action in world.actions] == [(kind, reference)]
