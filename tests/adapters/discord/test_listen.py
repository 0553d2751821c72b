"""What only Discord sends."""

import asyncio
from datetime import UTC, datetime
from typing import Any

import pytest

from helpkin.adapters.discord.listen import Listener
from helpkin.core.ports.errors import RateLimitedError, SetupError
from helpkin.core.state.cards import Button, Card
from helpkin.core.state.events import ButtonClicked, Incoming, MessageChanged, MessagePosted, SlashCommand
from tests.adapters.chat import INVITATION, Chat
from tests.standins.discord import DiscordStage
from tests.standins.discord.rest import POST_ROUTE
from tests.standins.discord.rules import Refusal
from tests.standins.discord.server import Trouble
from tests.standins.stage import DESK, JANE, OMAR, PNG, SAM, Actor, spot, until


async def test_a_forum_post_heads_its_thread_and_has_its_title(chat: Chat, stage: DiscordStage) -> None:
    post = await stage.start_post(JANE, "Double charge")
    first = await chat.said(await stage.write(JANE, post, "Twice this month"))
    second = await chat.said(await stage.write(JANE, post, "Visa"))
    await chat.adapter.acknowledge(first.at)
    await stage.edit(first.at, "Three times")

    assert first.text == "Double charge\n\nTwice this month"
    assert first.at.key == stage.forum.key and not first.at.private and stage.acknowledged(first.at)
    assert first.roots and first.roots.key == post.key == second.at.key
    assert (second.roots, second.text) == (None, "Visa")
    assert (await chat.post(first.at, Card(text="Let me look"))).key == post.key
    assert spot((await chat.hears(MessageChanged)).at) == spot(first.at)


async def test_a_post_whose_first_message_is_late_is_still_answered(offline: Chat, stage: DiscordStage) -> None:
    since, post = datetime.now(UTC), await stage.start_post(JANE, "Screenshot")
    assert await offline.missed(since) == []
    with pytest.raises(RateLimitedError):
        await offline.post(post, Card(text="Too early"))

    await offline.start()
    said = await offline.said(await stage.write(JANE, post, "", file="slow.png"))

    assert said.roots and (await offline.post(said.roots, Card(text="Seen"))).key == post.key


async def test_a_thread_that_is_not_cached_is_looked_up(offline: Chat, stage: DiscordStage) -> None:
    post = await stage.start_post(JANE, "Old")
    await stage.rest.set_archived(stage.channel(post), True)
    await offline.start()
    stage.channel(post).archived = None

    said = await offline.said(await stage.write(JANE, post, "Hello"))

    assert said.roots and said.roots.key == post.key


async def test_catching_up_reads_new_and_archived_posts_and_no_quiet_ones(offline: Chat, stage: DiscordStage) -> None:
    quiet = await stage.start_post(OMAR, "Quiet")
    await stage.write(OMAR, quiet, "Long ago")
    written = stage.channel(quiet).last_message
    await until(lambda: int(stage.world.mint()) >> 22 > int(str(written)) >> 22, "the next millisecond")
    since, titles = datetime.now(UTC), [f"Post {number}" for number in range(120)]
    for title in titles:
        post = await stage.start_post(JANE, title)
        await stage.write(JANE, post, "")
        await stage.rest.set_archived(stage.channel(post), title != titles[-1])

    batches = await offline.missed(since, [quiet])

    assert [said.text for [said] in batches if said.roots] == titles[::-1]
    assert quiet.thread not in [call.ids.get("channel_id") for call in stage.server.calls]


async def test_only_a_lasting_server_error_leaves_the_catch_up_unfinished(
    offline: Chat, stage: DiscordStage, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr("helpkin.adapters.retrying._PAUSES", lambda _: 0)
    error = ("GET", POST_ROUTE[1]), Refusal(503, 0, "Service Unavailable")
    stage.server.troubles += [Trouble(*error) for _ in range(2)]
    assert await offline.missed(datetime.now(UTC)) == []

    stage.server.troubles += [Trouble(*error) for _ in range(3)]
    with pytest.raises(Exception, match="Service Unavailable"):
        await offline.missed(datetime.now(UTC))


@pytest.mark.parametrize("fields", [{"type": 7}, {"type": 6}, {"type": 18}, {"type": 21}, {"webhook_id": "1"}])
async def test_system_and_webhook_messages_are_dropped(chat: Chat, stage: DiscordStage, fields: dict[str, Any]) -> None:
    await stage.write(OMAR, stage.help, "Joined", **fields)
    said = await chat.said(await stage.write(JANE, stage.help, "Hello"))

    assert chat.inbox.events == [said]


async def test_stickers_voice_notes_polls_and_forwards_arrive(chat: Chat, stage: DiscordStage) -> None:
    picture, voice = stage.world.attach("a.png", "image/png", PNG), stage.world.attach("v.ogg", "audio/ogg", b"Ogg")
    for fields in (
        {"sticker_items": [{"id": "1", "name": "Wave", "format_type": 1}]},
        {"attachments": [voice], "flags": 1 << 13},
        {"poll": {"question": {"text": "Is it down?"}}},
        {"message_snapshots": [{"message": {"content": "It failed\nagain", "attachments": [picture]}}]},
        {"message_snapshots": [{"message": {"content": "", "embeds": [{"title": "Alert"}]}}]},
    ):
        await stage.write(JANE, stage.dm(JANE), "", **fields)
    await chat.hears(MessagePosted, 5)

    assert [(said.text, file.name) for said in chat.heard(MessagePosted) for file in said.attachments] == [
        ("", "Wave (sticker)"),
        ("", "v.ogg"),
        ("", "Is it down? (poll)"),
        ("Forwarded:\n> It failed\n> again", "a.png"),
        ("", "forwarded message"),
    ]


async def test_markup_reads_as_names_and_the_bots_role_calls_the_desk(chat: Chat, stage: DiscordStage) -> None:
    text = (
        f"<@&{stage.world.desk_role}> <@&{stage.staff_group}> <#{stage.lounge.channel}> <a:wave:12> <https://a.example>"
    )
    said = await chat.said(await stage.write(JANE, stage.help, text))

    assert (said.text, said.calls_desk) == ("@Support #lounge :wave: https://a.example", True)


@pytest.mark.parametrize(("answered", "calls_other"), [(OMAR, True), (JANE, False), (DESK, False)])
async def test_a_reply_calls_another_member(
    chat: Chat, stage: DiscordStage, answered: Actor, calls_other: bool
) -> None:
    earlier = {"author": stage.world.user_json(answered)}
    at = await stage.write(JANE, stage.help, "Same here", type=19, referenced_message=earlier)

    assert (await chat.said(at)).calls_other == calls_other


async def test_a_link_preview_is_no_edit_and_a_purge_deletes_each_message(chat: Chat, stage: DiscordStage) -> None:
    channel, written = stage.channel(stage.help), [await stage.write(JANE, stage.help, text) for text in "ab"]
    await stage.gateway.announce("MESSAGE_UPDATE", stage.world.event_json(stage.message(written[0])), channel)
    purge = {"ids": [at.message for at in written]} | stage.world.in_server(channel)
    await stage.gateway.announce("MESSAGE_DELETE_BULK", purge, channel)
    await chat.hears(MessageChanged, 2)

    assert [(spot(change.at), change.text) for change in chat.heard(MessageChanged)] == [
        (spot(at), None) for at in written
    ]


async def test_a_slow_channel_holds_up_no_other(chat: Chat, stage: DiscordStage) -> None:
    async def stuck_on_jane(event: Incoming) -> None:
        if isinstance(event, MessagePosted) and event.by.name == "Jane":
            await asyncio.Event().wait()

    chat.inbox.storing = stuck_on_jane
    await stage.write(JANE, stage.dm(JANE), "First")
    await stage.write(OMAR, stage.dm(OMAR), "Second")

    assert (await chat.hears(MessagePosted)).text == "Second"


async def test_a_message_that_could_not_be_stored_asks_for_a_catch_up(chat: Chat, stage: DiscordStage) -> None:
    async def broken(_: Incoming) -> None:
        chat.inbox.storing = None
        raise OSError("disk full")

    chat.inbox.storing = broken
    await stage.write(JANE, stage.help, "Lost")
    await stage.write(JANE, stage.help, "Kept")

    assert (await chat.hears(MessagePosted)).text == "Kept"
    assert chat.inbox.connections == ["discord", "discord"]


async def test_a_whisper_that_overtakes_the_acknowledgement_arrives(chat: Chat, stage: DiscordStage) -> None:
    whispers = []

    async def answer_at_once(event: Incoming) -> None:
        assert isinstance(event, ButtonClicked)
        whispers.append(asyncio.create_task(chat.adapter.reply_ephemeral(event.reply, Card(text="Not yours"))))
        await until(lambda: any("webhooks" in call.route for call in stage.server.calls), "the whisper's first try")

    card = await chat.post(stage.help, Card(text="Confirm?", buttons=(Button(label="Confirm", id="ok"),)))
    chat.inbox.storing = answer_at_once
    await stage.click(OMAR, card, "Confirm")
    await whispers[0]

    assert (await stage.sees("Not yours")).readers == {OMAR}


async def test_a_bare_command_has_no_name(chat: Chat, stage: DiscordStage) -> None:
    await stage.command(SAM, "")

    assert [(command.name, command.text) for command in chat.heard(SlashCommand)] == [("", "")]


async def test_the_invitation_is_pinned_once_across_restarts(chat: Chat, stage: DiscordStage) -> None:
    [invitation] = stage.shown()
    await until(lambda: stage.message(invitation.at).pinned, "the pin")
    for number in range(60):
        stage.message(await stage.write(SAM, stage.help, f"Rule {number}")).pinned = datetime.now(UTC).isoformat()
    stage.rest.nonces.clear()
    stage.server.calls.clear()

    await chat.restart()
    await until(lambda: [call for call in stage.server.calls if "before" in call.query], "the second page of pins")
    await stage.click(JANE, invitation.at, "Get help")

    assert [shown.at.key for shown in stage.shown()] == [stage.help.key]
    assert chat.heard(ButtonClicked)[0].button == INVITATION.buttons[0].id


async def test_an_invitation_that_was_never_pinned_is_not_posted_twice(offline: Chat, stage: DiscordStage) -> None:
    stage.spoil_post("reply_lost")
    await offline.start()
    stage.rest.nonces.clear()

    await offline.restart()
    await until(lambda: stage.message(stage.shown()[0].at).pinned, "the pin")

    assert len(stage.shown()) == 1


async def test_a_missing_intent_stops_the_desk_with_the_fix(offline: Chat, stage: DiscordStage) -> None:
    stage.world.reads_content = False

    with pytest.raises(SetupError, match="turn on Message Content Intent"):
        await offline.adapter.listen(offline.inbox)


async def test_a_token_that_is_reset_while_the_desk_runs_stops_it(offline: Chat, stage: DiscordStage) -> None:
    listening = asyncio.create_task(offline.adapter.listen(offline.inbox))
    await stage.sees(INVITATION.text)
    stage.revoke_token()
    await stage.drop_socket()

    with pytest.raises(SetupError, match="DISCORD_BOT_TOKEN"):
        await listening
    assert not offline.adapter.healthy


async def test_an_outage_at_the_start_is_waited_out(
    offline: Chat, stage: DiscordStage, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(Listener._connect.retry, "wait", lambda _: 0)
    stage.server.troubles.append(Trouble(("GET", "/users/@me"), Refusal(503, 0, "Service Unavailable")))
    stage.gateway.refusals = 1

    await offline.start()

    assert offline.adapter.healthy
    assert (stage.server.troubles, stage.gateway.refusals) == ([], 0)
