"""What only Discord refuses, and what the adapter does about it."""

import pytest

from helpkin.adapters.discord.download import FILE_HOSTS
from helpkin.adapters.downloads import has_origin
from helpkin.core.ports.errors import RateLimitedError, SetupError, UndeliverableError
from helpkin.core.state.cards import Button, Card
from helpkin.core.state.events import ButtonClicked
from helpkin.core.state.files import File
from helpkin.core.state.people import Address
from tests.adapters.chat import Chat, deliver
from tests.standins.discord import DiscordStage
from tests.standins.discord import world as w
from tests.standins.discord.rest import POST_ROUTE
from tests.standins.discord.rules import Refusal
from tests.standins.discord.server import Trouble
from tests.standins.stage import DESK, JANE, OMAR, PNG, Actor, spot

NEW_THREAD = ("POST", "/channels/{channel_id}/threads")
HELLO = Card(text="Hello")
PICTURE = File(id="F-1", name='写真 "1".png', media_type="image/png", data=PNG)


def threads(stage: DiscordStage) -> list[w.Channel]:
    return [channel for channel in stage.world.channels.values() if channel.kind == w.PRIVATE_THREAD]


async def test_a_thread_is_private_closed_to_invitations_and_has_the_person(offline: Chat, stage: DiscordStage) -> None:
    thread = stage.channel(await offline.open(JANE))

    assert (thread.kind, thread.invitable, thread.members) == (w.PRIVATE_THREAD, False, {DESK, JANE})
    assert thread.name.startswith("Jane")


async def test_where_a_thread_opens(offline: Chat, stage: DiscordStage) -> None:
    post = await stage.start_post(JANE, "Double charge")
    in_a_thread = await stage.write(JANE, await stage.write(OMAR, stage.lounge, "Hi"), "Help")

    for near in (stage.forum, post, in_a_thread):
        assert (await offline.open(JANE, near)).channel == stage.help.channel
    assert (await offline.open(JANE, stage.lounge)).channel == stage.lounge.channel
    assert (await offline.open(JANE, await offline.adapter.direct(stage.id_of(JANE)))).key == stage.dm(JANE).key


async def test_without_the_right_to_a_thread_it_is_the_help_channel_then_a_dm(
    offline: Chat, stage: DiscordStage
) -> None:
    stage.channel(stage.lounge).overwrites[stage.world.desk_role] = (0, w.START_PRIVATE)
    assert (await offline.open(JANE, stage.lounge)).channel == stage.help.channel

    stage.channel(stage.help).overwrites[stage.world.desk_role] = (0, w.START_PRIVATE)
    dm = await offline.open(JANE, stage.lounge)
    assert dm.direct and offline.shown()[-1].readers == {JANE}


async def test_someone_who_cannot_see_the_help_channel_gets_a_dm(offline: Chat, stage: DiscordStage) -> None:
    stage.channel(stage.help).overwrites = stage.channel(stage.staff).overwrites

    assert (await offline.open(JANE, stage.forum)).key == stage.dm(JANE).key
    assert [bool(thread.archived) for thread in threads(stage)] == [True]


async def test_someone_who_left_is_gone_and_nothing_is_said_in_public(offline: Chat, stage: DiscordStage) -> None:
    stage.world.departed.add(JANE)

    with pytest.raises(UndeliverableError) as refusal:
        await offline.open(JANE)
    assert refusal.value.gone and stage.shown() == []


async def test_a_name_that_automod_blocks_is_left_out(offline: Chat, stage: DiscordStage) -> None:
    stage.rest.blocked_words.add("rude")

    assert "rude" not in stage.channel(await offline.open(Actor("rude"))).name


@pytest.mark.parametrize("trouble", [Trouble(NEW_THREAD, "reply_lost"), Trouble(POST_ROUTE, 60.0)])
async def test_an_interrupted_opening_is_finished_in_the_same_thread(
    offline: Chat, stage: DiscordStage, trouble: Trouble
) -> None:
    stage.server.troubles.append(trouble)

    at = await deliver(lambda again: offline.adapter.open("P-1", offline.person(JANE), stage.help, HELLO, again=again))

    assert threads(stage) == [stage.channel(at)]
    assert [JANE in shown.readers for shown in stage.shown()] == [True]


async def test_nothing_is_repeated_once_discord_has_forgotten_the_nonces(offline: Chat, stage: DiscordStage) -> None:
    async def send(again: bool) -> Address:
        thread = await offline.adapter.open("P-1", offline.person(JANE), stage.help, HELLO, again=again)
        await offline.adapter.upload("U-1", thread, PICTURE, again=again)
        return await offline.adapter.post("P-2", thread, Card(title="Receipt"), again=again)

    at = await send(again=False)
    for number in range(150):
        await stage.write(JANE, at.place, f"Line {number}")
    await stage.rest.set_archived(stage.channel(at), True)
    stage.rest.nonces.clear()

    assert spot(await send(again=True)) == spot(at)
    assert [shown.files for shown in stage.shown()] == [(), ((PICTURE.name, PNG),), ()]


async def test_a_long_limit_is_raised_and_a_long_card_goes_on_where_it_stopped(
    offline: Chat, stage: DiscordStage
) -> None:
    card = Card(text="word " * 1200)
    stage.server.troubles.append(Trouble(POST_ROUTE, 600.0, after=1))
    with pytest.raises(RateLimitedError) as limit:
        await offline.adapter.post("P-1", stage.staff, card, again=False)
    stage.rest.nonces.clear()

    await offline.adapter.post("P-1", stage.staff, card, again=False)

    assert limit.value.seconds == 600
    assert sum(shown.text.count("word") for shown in stage.shown()) == 1200


async def test_an_archived_thread_takes_posts_and_edits(offline: Chat, stage: DiscordStage) -> None:
    thread = await offline.open(JANE)
    await stage.rest.set_archived(stage.channel(thread), True)
    at = await offline.post(thread, Card(text="Waiting"))
    await stage.rest.set_archived(stage.channel(thread), True)

    await offline.adapter.edit(at, Card(text="Approved"))

    assert offline.at(at).text == "Approved"


async def test_a_thread_that_staff_made_under_a_card_is_used(offline: Chat, stage: DiscordStage) -> None:
    card = await offline.post(stage.staff, HELLO)
    talk = await stage.write(OMAR, card, "Mine")

    assert (await offline.post(card, HELLO)).key == talk.key


async def test_which_refusals_mean_gone(offline: Chat, stage: DiscordStage) -> None:
    deleted, card = await offline.open(JANE), await offline.post(stage.staff, HELLO)
    await stage.delete(deleted)
    await stage.delete(card)
    stage.world.closed_dms.add(JANE)
    stage.channel(stage.lounge).overwrites[stage.world.desk_role] = (0, w.SEND)

    for place, gone in ((deleted, True), (card, True), (stage.dm(JANE), True), (stage.lounge, False)):
        with pytest.raises(UndeliverableError, match=r"Discord refused: \w+") as refusal:
            await offline.post(place, HELLO)
        assert refusal.value.gone == gone


async def test_an_outage_or_a_reset_token_does_not_park_a_message(offline: Chat, stage: DiscordStage) -> None:
    stage.server.troubles.append(Trouble(POST_ROUTE, Refusal(503, 0, "Service Unavailable")))
    await deliver(lambda again: offline.adapter.post("P-1", stage.staff, HELLO, again=again))
    assert len(stage.shown()) == 1

    stage.revoke_token()
    with pytest.raises(SetupError):
        await offline.post(stage.staff, HELLO)


async def test_a_whisper_after_fifteen_minutes_is_undeliverable(chat: Chat, stage: DiscordStage) -> None:
    await stage.click(JANE, await chat.post(stage.help, Card(buttons=(Button(label="Go", id="go"),))), "Go")
    stage.rest.interactions.clear()

    with pytest.raises(UndeliverableError):
        await chat.adapter.reply_ephemeral(chat.heard(ButtonClicked)[0].reply, HELLO)


async def test_without_the_right_to_react_the_desk_types(offline: Chat, stage: DiscordStage) -> None:
    stage.channel(stage.help).overwrites[stage.world.desk_role] = (0, w.REACT)
    at = await stage.write(JANE, stage.help, "Hello")

    await offline.adapter.acknowledge(at)

    assert stage.acknowledged(at) and not stage.message(at).reacted


async def test_a_file_that_is_too_large_or_expired_is_undeliverable(chat: Chat, stage: DiscordStage) -> None:
    [file] = (await chat.said(await stage.write(JANE, stage.help, "", file="a.png"))).attachments
    stage.world.files.clear()

    with pytest.raises(UndeliverableError, match="no longer has"):
        await chat.adapter.download(file, 1000)
    with pytest.raises(UndeliverableError, match="too large"):
        await chat.adapter.upload("U-1", stage.staff, PICTURE.model_copy(update={"data": bytes(11 << 20)}), again=False)


@pytest.mark.parametrize(
    ("link", "allowed"),
    [
        ("https://cdn.discordapp.com/attachments/1/2/a.png?ex=1", True),
        ("https://media.discordapp.net/attachments/1/2/a.png", True),
        ("https://proxy.example:8443/files/a.png", True),
        ("https://proxy.example/files/a.png", False),
        ("http://cdn.discordapp.com/a.png", False),
        ("https://cdn.discordapp.com.other.example/a.png", False),
        ("https://cdn.discordapp.com@other.example/a.png", False),
        ("a.png", False),
    ],
)
def test_only_discords_own_links_count(link: str, allowed: bool) -> None:
    assert has_origin(link, *FILE_HOSTS, "https://proxy.example:8443/api/v10") == allowed
