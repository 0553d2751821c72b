from helpkin.core.ports.errors import UndeliverableError
from tests.script import call, hand_off
from tests.world import JANE, KIM, LARGE, LEE, MEMBER


async def test_an_escalation_whose_card_was_deleted_can_still_be_resolved(world):
    chat = world.dm(JANE)
    await chat.says("I want to talk to a human")
    await world.chat.delete(world.staff().offering("Take over")[0].at)

    await chat.says("Is anyone there?")
    await world.wait(days=2)

    assert "Overdue" in world.staff().text
    assert "Resolve" in world.staff().buttons


async def test_a_card_for_a_channel_that_is_gone_waits_for_the_settings_to_name_another(world, monkeypatch):
    world.rules["agent_channels"] = {"billing": "local:archived"}
    await world.start()
    post = world.chat.post

    async def archived(key, to, card, *, again):
        if to.channel == "archived":
            raise UndeliverableError("The channel is archived.", gone=True)
        return await post(key, to, card, again=again)

    monkeypatch.setattr(world.chat, "post", archived)

    chat = await world.refund_asked(*LARGE)
    await world.wait(days=1)

    assert "I've asked for approval" in chat.text
    assert "cannot post in an agent's channel" in world.staff().text
    assert "INV-1003" not in world.staff().text

    world.rules["agent_channels"] = {}
    await world.start()
    await world.wait(days=1)
    assert "Approve" in world.staff().buttons


async def test_a_request_follows_a_change_of_approver(world):
    await world.start(desk={"kind": "it"}, resources={"figma": {"approvers": ["local:lee"]}})
    world.model.will(hand_off("access"), call("request_access", resource="figma", reason="For the review"))
    await world.dm(MEMBER).says("Could I get Figma?")

    await world.start(resources={"figma": {"approvers": ["local:kim"]}})
    await world.dm(LEE).clicks("Approve")
    await world.wait(days=1)

    assert "only an approver" in world.dm(LEE).last_ephemeral
    assert "Approve" in world.dm(KIM).buttons + world.staff().buttons
