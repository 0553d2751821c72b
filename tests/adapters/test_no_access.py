"""A bot that is kept out of a channel says so, and does not take the channel for gone."""

import asyncio
from datetime import UTC, datetime

import pytest

from helpkin.core.ports.errors import UndeliverableError
from helpkin.core.state.cards import Card
from helpkin.core.state.files import File
from helpkin.core.state.people import Address
from tests.adapters.chat import Chat
from tests.standins.discord import DiscordStage, world
from tests.standins.slack import SlackStage
from tests.standins.stage import JANE, PNG, Stage

HELLO = Card(text="Hello")
WAYS = [
    (SlackStage, {"is_member": False}),
    (SlackStage, {"is_archived": True}),
    (DiscordStage, world.VIEW),
    (DiscordStage, world.SEND),
]
each_way = pytest.mark.parametrize(("stage", "way"), WAYS, indirect=["stage"])


@pytest.fixture
async def stage(request):
    async with request.param() as stage:
        yield stage


def keep_out(stage: Stage, channel: Address, way) -> None:
    """With flags of the Slack channel, or with a permission to deny on Discord. None lets the bot back in."""
    if isinstance(stage, SlackStage):
        stage.workspace.channel(channel.channel).flags = way or {}
    else:
        stage.channel(channel).overwrites[stage.world.desk_role] = (world.VIEW & ~(way or 0), way or 0)


@each_way
@pytest.mark.parametrize("channel", ["help", "staff"])
async def test_a_refused_post_can_be_made_once_the_bot_is_back(offline: Chat, stage: Stage, way, channel: str) -> None:
    place, file = getattr(stage, channel), File(id="F-1", name="a.png", media_type="image/png", data=PNG)
    keep_out(stage, place, way)
    refusals = await asyncio.gather(
        offline.adapter.post("P-1", place, HELLO, again=False),
        offline.adapter.post("P-1", place, HELLO, again=True),
        offline.adapter.upload("U-1", place, file, again=False),
        return_exceptions=True,
    )
    keep_out(stage, place, None)
    await offline.adapter.post("P-1", place, HELLO, again=True)

    assert [(refusal.no_access, refusal.gone) for refusal in refusals] == [(True, False)] * 3
    assert [shown.text for shown in offline.shown()] == ["Hello"]


@pytest.mark.parametrize(("stage", "way"), WAYS[:3], indirect=["stage"])
async def test_a_card_that_cannot_be_edited_is_not_gone(offline: Chat, stage: Stage, way) -> None:
    card = await offline.post(stage.staff, HELLO)
    keep_out(stage, stage.staff, way)

    with pytest.raises(UndeliverableError) as refusal:
        await offline.adapter.edit(card, Card(text="Approved"))
    assert refusal.value.no_access and not refusal.value.gone


@each_way
async def test_the_other_places_are_still_caught_up_on(offline: Chat, stage: Stage, way) -> None:
    since, dm = datetime.now(UTC), await offline.adapter.direct(stage.id_of(JANE))
    await stage.write(JANE, dm, "Anyone?")
    keep_out(stage, stage.help, way)

    assert [[said.text for said in batch] for batch in await offline.missed(since, [dm])] == [["Anyone?"]]


@pytest.mark.parametrize("stage", [SlackStage], indirect=True)
async def test_nobody_can_invite_the_bot_to_a_dm_so_that_is_gone(offline: Chat, stage: SlackStage) -> None:
    with pytest.raises(UndeliverableError) as refusal:
        await offline.post(Address(platform="slack", channel="D0NONE"), HELLO)
    assert refusal.value.gone and not refusal.value.no_access
