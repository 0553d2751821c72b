"""The adapter against Discord's own API description, and against recorded events."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from helpkin.core.state.cards import Button, Card, Field, Form, Mention
from helpkin.core.state.events import ButtonClicked, MessagePosted
from helpkin.core.state.files import File
from tests.adapters.chat import Chat
from tests.standins.discord import DiscordStage
from tests.standins.discord import world as w
from tests.standins.stage import DESK, JANE, PNG, SAM, until

DATA = Path(__file__).parents[4] / "shared/data/discord"
pytestmark = pytest.mark.skipif(not DATA.exists(), reason="needs openapi.json and payloads.json in ../shared/data")


async def use_every_call(chat: Chat, stage: DiscordStage) -> None:
    since, adapter = datetime.now(UTC), chat.adapter
    fields = (Field(name="a", label="Why", initial="So"), Field(name="b", label="Who", kind="person", required=False))
    chat.inbox.forms["no"] = Form(title="Deny", fields=fields, submit="Deny")
    mentions = (Mention(platform="discord", id=stage.id_of(SAM)), Mention(platform="discord", id="5", group=True))
    card = Card(mentions=mentions, title="Refund", buttons=(Button(label="Deny", id="no", style="danger"),))
    await adapter.check()
    thread = await adapter.open("P-1", chat.person(JANE), stage.help, card, again=True)
    at = await chat.post(await chat.post(stage.staff, card), card)
    await stage.rest.set_archived(stage.channel(at), True)
    await adapter.edit(at, card)
    file = File(id="F-1", name="a.png", media_type="image/png", data=PNG)
    await adapter.erase(await adapter.upload("U-1", at, file, again=True))
    await stage.click(SAM, at, "Deny")
    await stage.fill(SAM, {})
    await adapter.reply_ephemeral(chat.heard(ButtonClicked)[0].reply, card)
    await stage.command(SAM, "queue")
    await adapter.acknowledge(await stage.write(JANE, thread, "Hello"))
    await stage.rest.set_archived(stage.channel(at), True)
    await adapter.acknowledge(at)
    await chat.missed(since, [await adapter.direct(stage.id_of(JANE))])
    await until(lambda: stage.message(stage.shown()[0].at).pinned, "the pin")


async def test_every_request_is_in_the_api_description(chat: Chat, stage: DiscordStage) -> None:
    reference = json.loads((DATA / "openapi.json").read_text(encoding="utf-8"))
    await use_every_call(chat, stage)

    assert {(call.method, call.route) for call in stage.server.calls} == set(stage.rest.routes())
    for call in stage.server.calls:
        operation = reference["paths"][call.route][call.method.lower()]
        assert set(call.query) <= {parameter["name"] for parameter in operation.get("parameters", ())}
        if call.body is not None:
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            Draft202012Validator(schema | {"components": reference["components"]}).validate(call.body)


async def test_recorded_events_are_understood(chat: Chat, stage: DiscordStage) -> None:
    world, recorded = stage.world, (DATA / "payloads.json").read_text(encoding="utf-8")
    thread = world.add_channel(w.Channel("1457536551830421524", w.PUBLIC_THREAD, "Hey", stage.channel(stage.lounge)))
    for theirs, ours in {
        "1457468924290662599": world.guild,
        "1457469483726668048": stage.id_of(DESK),
        "1457473602180878604": world.desk_role,
        "1457510428359004343": stage.lounge.channel,
    }.items():
        recorded = recorded.replace(theirs, ours)
    for event in json.loads(recorded).values():
        await stage.gateway.announce(event["t"], event["d"], thread)
    await chat.hears(MessagePosted, 9)

    mentions = [said.text for said in chat.heard(MessagePosted) if said.calls_desk and said.at.key == stage.lounge.key]
    in_thread = [said.text for said in chat.heard(MessagePosted) if said.at.thread == thread.id]
    assert mentions == ["Hey", "AI What is love", "AI Still there?"]
    assert in_thread == ["Hey", "DM me", "Hey", "DM me", "1", "Nice"]
    assert [(click.button, click.by.name, click.at.thread) for click in chat.heard(ButtonClicked)] == [
        ("hello", "Test User", thread.id),
        ("messages", "Test User", thread.id),
    ]
