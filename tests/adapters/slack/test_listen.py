import asyncio
from collections import deque
from datetime import UTC, datetime

import pytest
from aiohttp import web

from helpkin.adapters.slack import directory, listen
from helpkin.core.ports.errors import SetupError
from helpkin.core.state.cards import Button, Card
from helpkin.core.state.events import ButtonClicked, MessageChanged, MessagePosted, SlashCommand
from tests.adapters.slack.rig import Rig
from tests.standins.slack.workspace import TEAM
from tests.standins.stage import DESK, EMPLOYEE, JANE, OMAR, SAM, Actor, until


def slowed() -> deque[web.Response]:
    return deque([web.json_response({"ok": False, "error": "ratelimited"}, status=429, headers={"Retry-After": "0.1"})])


async def test_an_event_that_was_not_stored_is_not_acknowledged(rig: Rig) -> None:
    rig.refusals = 1
    await rig.stage.write(JANE, rig.stage.help, "lost")
    await rig.stage.write(JANE, rig.stage.help, "kept")

    assert (await rig.next(MessagePosted)).text == "kept"
    await until(lambda: len(rig.stage.server.unacknowledged) == 1, "one acknowledgement")
    assert [sent["payload"]["event"]["text"] for sent in rig.stage.server.unacknowledged.values()] == ["lost"]
    await until(lambda: rig.connections == 2, "a catch-up to be asked for")


async def test_a_slow_profile_does_not_reorder_a_channel(rig: Rig) -> None:
    rig.stage.server.failures["users.info"] = slowed()
    for number in range(30):
        await rig.stage.write(Actor(f"Person {number}"), rig.stage.help, str(number))

    assert [said.text for said in await rig.settled()] == [str(number) for number in range(30)]


async def test_a_socket_that_passes_nothing_is_replaced(offline: Rig, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(listen, "PING_SECONDS", 0.05)
    async with offline.listening():
        dead = offline.stage.server.connections[-1]
        dead.deaf = True
        await until(lambda: offline.connections > 1 and dead not in offline.stage.server.connections, "a new socket")


@pytest.mark.parametrize("reason", ["warning", "refresh_requested"])
async def test_a_routine_refresh_leaves_no_gap_and_so_needs_no_catch_up(rig: Rig, reason: str) -> None:
    server, stall = rig.stage.server, asyncio.Event()
    old, server.stalled["apps.connections.open"] = server.connections[-1], stall
    old.outgoing.put_nowait({"type": "disconnect", "reason": reason})
    await until(lambda: server.calls["apps.connections.open"] == 2, "the request for a new socket")
    await rig.stage.write(JANE, rig.stage.help, "on the old socket")
    assert (await rig.next(MessagePosted)).text == "on the old socket" and rig.slack.healthy

    stall.set()
    await until(lambda: len(server.connections) == 2, "both sockets")
    await rig.stage.write(JANE, rig.stage.help, "on the new socket")
    assert (await rig.next(MessagePosted)).text == "on the new socket"
    await old.socket.close()
    await rig.stage.write(JANE, rig.stage.help, "afterwards")
    assert (await rig.next(MessagePosted)).text == "afterwards" and rig.connections == 1


async def test_a_socket_that_closes_before_its_successor_opens_needs_a_catch_up(rig: Rig) -> None:
    server, stall = rig.stage.server, asyncio.Event()
    server.stalled["apps.connections.open"] = stall
    server.connections[-1].outgoing.put_nowait({"type": "disconnect", "reason": "warning"})
    await until(lambda: server.calls["apps.connections.open"] == 2, "the request for a new socket")
    await server.hang_up()
    stall.set()

    await until(lambda: rig.connections == 2, "a catch-up to be asked for")


async def test_a_refresh_that_fails_ends_in_a_new_socket_and_a_catch_up(rig: Rig) -> None:
    rig.stage.server.failures["apps.connections.open"] = slowed() + deque([web.Response(status=503)])
    rig.stage.server.connections[-1].outgoing.put_nowait({"type": "disconnect", "reason": "refresh_requested"})
    await until(lambda: rig.connections == 2, "a new socket")

    await rig.stage.write(JANE, rig.stage.help, "still there?")
    assert (await rig.next(MessagePosted)).text == "still there?"


async def test_a_token_revoked_later_stops_the_desk(offline: Rig) -> None:
    async with offline.listening() as listening:
        offline.stage.revoke_token()
        await offline.stage.write(JANE, offline.stage.help, "hello")
        with pytest.raises(SetupError, match="SLACK_BOT_TOKEN"):
            await asyncio.wait_for(listening, 15)
        assert not offline.slack.healthy


async def test_another_apps_oauth_variables_change_nothing(offline: Rig, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("SLACK_CLIENT_ID", "1.2")
    monkeypatch.setenv("SLACK_CLIENT_SECRET", "secret")
    async with offline.listening():
        await offline.stage.write(JANE, offline.stage.help, "hello")
        assert (await offline.next(MessagePosted)).text == "hello"


async def test_a_mention_is_the_same_message_either_way(rig: Rig) -> None:
    at = await rig.stage.write(JANE, rig.stage.lounge, f"{rig.stage.mention(DESK)} help")
    message = rig.stage.workspace.wire(rig.stage.workspace.message(at.channel, at.message))
    rig.stage.server.send_event({**message, "type": "app_mention", "channel": at.channel})

    first, second = await rig.settled()
    assert first == second and first.calls_desk and first.text == "help"


@pytest.mark.parametrize(
    ("sent", "read"),
    [
        ("a &lt;b&gt; &amp;lt; &lt;@U1&gt;", "a <b> &lt; <@U1>"),
        ("<https://a.example/?x=1&amp;copy=2>", "https://a.example/?x=1&copy=2"),
        ("<https://a.example|this>, <http://b.example|b.example>", "this (https://a.example), b.example"),
        ("<mailto:j@a.example|j@a.example> <tel:555|555>", "j@a.example 555"),
        ("<!here> <#C1|general> <!subteam^S1|@it> <@U00000003> <@UGONE>", "@here #general @it @Omar @UGONE"),
    ],
)
async def test_text_is_as_a_reader_sees_it(rig: Rig, sent: str, read: str) -> None:
    rig.stage.write_raw(JANE, rig.stage.help, {"text": sent})
    assert (await rig.next(MessagePosted)).text == read


@pytest.mark.parametrize(
    ("profile", "email"),
    [
        ({}, EMPLOYEE.email),
        ({"is_restricted": True}, None),
        ({"is_ultra_restricted": True}, None),
        ({"is_stranger": True}, None),
        ({"team_id": "T0OTHER"}, None),
        ({"team_id": "T0OTHER", "enterprise_user": {"teams": ["T0OTHER", TEAM]}}, EMPLOYEE.email),
        ({"team_id": None, "enterprise_user": {"teams": [TEAM]}}, EMPLOYEE.email),
        ({"team_id": "T0OTHER", "enterprise_user": {"teams": ["T0OTHER"]}}, None),
        ({"is_restricted": True, "enterprise_user": {"teams": [TEAM]}}, None),
        ({"is_email_confirmed": False}, None),
    ],
)
async def test_only_a_full_member_has_an_email(rig: Rig, profile: dict[str, object], email: str | None) -> None:
    rig.stage.workspace.profiles[rig.stage.id_of(EMPLOYEE)] = profile
    await rig.stage.write(EMPLOYEE, rig.stage.help, "hello")
    assert (await rig.next(MessagePosted)).by.email == email


@pytest.mark.parametrize(("seconds", "requests"), [(300, 1), (0, 2)])
async def test_a_profile_is_kept_briefly(
    offline: Rig, monkeypatch: pytest.MonkeyPatch, seconds: int, requests: int
) -> None:
    monkeypatch.setattr(directory, "PROFILE_SECONDS", seconds)
    for text in ("one", "two"):
        await offline.stage.write(JANE, offline.stage.help, text)
    slack = offline.stage.adapter()
    assert [len(batch) async for batch in slack.missed(datetime.fromtimestamp(0, UTC), [])] == [2]
    await slack.close()
    assert offline.stage.server.calls["users.info"] == requests


async def test_a_failed_profile_is_not_kept(rig: Rig) -> None:
    rig.stage.server.failures["users.info"] = deque([web.Response(status=503)])
    await rig.stage.write(EMPLOYEE, rig.stage.help, "first")
    await until(lambda: not rig.stage.server.failures["users.info"], "the failure")
    await rig.stage.write(OMAR, rig.stage.help, "second")
    await rig.next(MessagePosted)

    await rig.stage.write(EMPLOYEE, rig.stage.help, "third")
    assert (await rig.next(MessagePosted)).by.email == EMPLOYEE.email


async def test_notices_and_previews_are_dropped(rig: Rig) -> None:
    at = await rig.stage.write(JANE, rig.stage.help, "see the page")
    await rig.settled()
    message = rig.stage.workspace.message(at.channel, at.message)
    rig.stage.workspace.change(message, message.content | {"attachments": [{"from_url": "x", "text": "A page"}]})
    rig.stage.write_raw(JANE, rig.stage.help, {"subtype": "channel_join", "text": "has joined"})
    rig.stage.write_raw(JANE, rig.stage.help, {"user": "USLACKBOT", "text": "Reminder"})
    await rig.stage.open_home(JANE, tab="messages")
    rig.stage.server.send("interactive", {"type": "shortcut", "callback_id": "other", "user": {"id": "U1"}})

    assert await rig.settled() == []


async def test_forwards_clips_and_outside_files_are_kept(rig: Rig) -> None:
    shared = rig.stage.workspace.new_file("theirs.png", 3, rig.stage.server.url)
    clip = {"name": "clip.m4a", "mimetype": "audio/mp4", "url_private": "https://files.slack.com/clip"}
    integrations = {"title": "Sheet", "is_external": True, "url_private": "https://drive.example/1"}
    forward = {
        "is_share": True,
        "from_url": "x",
        "author_name": "Omar",
        "text": "It broke\nagain",
        "files": [integrations],
    }
    files = [clip, {"id": shared["id"], "file_access": "check_file_info"}]
    rig.stage.write_raw(JANE, rig.stage.help, {"files": files, "attachments": [forward, {"blocks": []}]})

    said = await rig.next(MessagePosted)
    assert said.text == "> Omar: It broke\n> again"
    assert [(file.name, bool(file.handle)) for file in said.attachments] == [
        ("clip.m4a", True),
        ("theirs.png", True),
        ("Sheet", False),
        ("attachment", False),
    ]


async def test_deleting_a_root_leaves_its_thread(rig: Rig) -> None:
    root = await rig.stage.write(JANE, rig.stage.help, "my secret")
    await rig.stage.write(SAM, root, "a reply")
    await rig.settled()
    await rig.stage.delete(root)

    (deleted,) = await rig.settled()
    assert isinstance(deleted, MessageChanged) and (deleted.at.message, deleted.text) == (root.message, None)


async def test_the_home_tab_is_a_command_whose_buttons_work(rig: Rig) -> None:
    await rig.stage.open_home(SAM)
    opened = await rig.next(SlashCommand)
    await rig.slack.reply_ephemeral(
        opened.reply, Card(markdown="2 waiting", buttons=(Button(label="Pause", id="pause::"),))
    )
    await rig.stage.click_home(SAM, "Pause")

    clicked = await rig.next(ButtonClicked)
    assert (opened.name, clicked.button, clicked.at.key) == ("home", "pause::", rig.stage.dm(SAM).key)
    assert rig.stage.shown() == []


async def test_a_command_is_answered_where_the_desk_is_no_member(rig: Rig) -> None:
    rig.stage.workspace.channel(rig.stage.help.channel).flags["is_member"] = False
    await rig.stage.command(JANE, "unlink")
    await rig.slack.reply_ephemeral(
        (await rig.next(SlashCommand)).reply, Card(buttons=(Button(label="Sure", id="sure::"),))
    )
    await rig.stage.click(JANE, rig.stage.shown()[0].at, "Sure")
    await rig.slack.reply_ephemeral((await rig.next(ButtonClicked)).reply, Card(text="Done"))

    assert (await rig.stage.sees("Done")).readers == {JANE}


async def test_catching_up_pages_and_keeps_a_new_thread_with_its_root(offline: Rig) -> None:
    stage = offline.stage
    stage.server.methods.page_size = 2
    old = await stage.write(JANE, stage.lounge, "before")
    since = datetime.fromtimestamp(float(old.message), UTC)
    root = await stage.write(JANE, stage.help, "0")
    for number in range(1, 8):
        await stage.write(OMAR, root if number % 2 else stage.help, str(number))
    await stage.write(JANE, old, "in an old thread")
    for actor in (JANE, OMAR, EMPLOYEE):
        await stage.write(actor, stage.dm(actor), actor.name)
    stage.server.failures["conversations.history"] = slowed()
    threads = [old.model_copy(update={"thread": thread, "message": None}) for thread in (old.message, "1.000001")]

    batches = [[said.text for said in batch] async for batch in offline.slack.missed(since, threads)]
    assert batches == [list("01234567"), ["in an old thread"], ["Jane"], ["Omar"], ["Erin"]]


async def test_one_failed_read_does_not_undo_a_catch_up(offline: Rig) -> None:
    await offline.stage.write(JANE, offline.stage.dm(JANE), "hello")
    for method in ("conversations.history", "users.conversations", "users.info"):
        offline.stage.server.failures[method] = deque([web.Response(status=503)])

    assert [len(batch) async for batch in offline.slack.missed(datetime.fromtimestamp(0, UTC), [])] == [1]


async def test_a_reply_that_overtook_its_root_is_handed_over_again(rig: Rig) -> None:
    rig.refusals = 1
    root = await rig.stage.write(JANE, rig.stage.help, "root")
    await rig.stage.write(JANE, root, "reply")
    await rig.next(MessagePosted)
    await until(lambda: len(rig.stage.server.unacknowledged) == 1, "one acknowledgement")
    rig.stage.server.send("events_api", rig.stage.server.unacknowledged.popitem()[1]["payload"])

    assert [said.text for said in await rig.settled()] == ["root", "reply"]
