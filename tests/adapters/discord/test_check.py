"""The settings, the invitation, and what `doctor` is told."""

import subprocess
import sys
from pathlib import Path

import discord
import pytest
from pydantic import ValidationError
from yarl import URL

from helpkin.adapters.discord.invite import invite_url
from helpkin.adapters.discord.platform import Discord
from helpkin.adapters.discord.settings import DiscordSettings
from helpkin.core.ports.checks import Finding
from tests.standins.discord import DiscordStage
from tests.standins.discord import world as w
from tests.standins.discord.rules import Refusal
from tests.standins.discord.server import Trouble


async def problem(adapter: Discord) -> tuple[str, bool]:
    """The only one, and whether it is fatal."""
    try:
        findings: list[Finding] = await adapter.check()
    finally:
        await adapter.close()
    [found] = [(finding.problem, finding.fatal) for finding in findings if finding.problem]
    return found


async def test_a_missing_intent_is_fatal(stage: DiscordStage) -> None:
    stage.world.reads_content = False
    text, fatal = await problem(stage.adapter())

    assert fatal and "turn on Message Content Intent" in text


async def test_a_staff_channel_that_everyone_reads_is_fatal(stage: DiscordStage) -> None:
    stage.channel(stage.staff).overwrites = {}
    text, fatal = await problem(stage.adapter())

    assert fatal and "Everyone in the server can read #staff" in text and "Private Channel" in text


async def test_a_private_channel_that_everyone_reads_is_fatal(stage: DiscordStage) -> None:
    text, fatal = await problem(stage.adapter(private_channels=[stage.lounge.channel]))

    assert fatal and "#lounge" in text


async def test_another_role_in_the_staff_channel_is_named(stage: DiscordStage) -> None:
    stage.world.roles[role := stage.world.mint()] = 0
    stage.channel(stage.staff).overwrites[role] = (w.VIEW, 0)
    text, fatal = await problem(stage.adapter())

    assert not fatal and "Regulars" in text


async def test_a_staff_channel_that_is_hidden_from_the_bot_is_fatal(stage: DiscordStage) -> None:
    del stage.channel(stage.staff).overwrites[stage.world.desk_role]
    text, fatal = await problem(stage.adapter())

    assert fatal and invite_url(stage.world.application) in text


async def test_missing_permissions_are_named_as_discord_names_them(stage: DiscordStage) -> None:
    stage.channel(stage.help).overwrites[stage.world.guild] = (0, w.START_PRIVATE | w.SEND_IN_THREADS)
    text, fatal = await problem(stage.adapter())

    assert not fatal and "In #help the bot lacks Create Private Threads, Send Messages in Threads." in text


async def test_ids_that_name_nothing_or_the_wrong_thing(stage: DiscordStage) -> None:
    category = stage.add_channel("Support", kind=4)
    named = Discord(DiscordSettings(**stage.settings()), token=str(stage.gateway.token), staff_channels=["#staff"])

    assert "Copy ID" in (await problem(named))[0]
    assert "cannot see this channel" in (await problem(stage.adapter(help_channels=[12345])))[0]
    assert "text channel or a forum" in (await problem(stage.adapter(help_channels=[category.channel])))[0]
    assert "no such role" in (await problem(stage.adapter(staff_roles=[stage.staff_group, 12345])))[0]


async def test_a_staff_role_that_cannot_be_mentioned(stage: DiscordStage) -> None:
    stage.world.mentionable = False

    assert "cannot notify Support" in (await problem(stage.adapter()))[0]


async def test_a_staff_channel_that_could_not_be_checked_is_fatal(stage: DiscordStage) -> None:
    stage.server.troubles.append(Trouble(("GET", "/users/@me"), Refusal(503, 0, "Service Unavailable")))
    text, fatal = await problem(stage.adapter())

    assert fatal and "did not answer" in text


def test_the_invitation_asks_for_these_permissions_and_no_more() -> None:
    query = URL(invite_url(42)).query

    assert (query["client_id"], query["scope"]) == ("42", "bot applications.commands")
    assert discord.Permissions(int(query["permissions"])) == discord.Permissions(
        view_channel=True,
        read_message_history=True,
        send_messages=True,
        send_messages_in_threads=True,
        create_public_threads=True,
        create_private_threads=True,
        manage_threads=True,
        attach_files=True,
        add_reactions=True,
        pin_messages=True,
    )
    page = Path(__file__).parents[3] / "docs/discord.md"
    assert invite_url("APPLICATION_ID") in page.read_text(encoding="utf-8")


def test_ids_may_be_numbers() -> None:
    assert DiscordSettings.model_validate({"staff_users": [1457469483726668048, " 7 "]}).staff_users == (
        "1457469483726668048",
        "7",
    )


@pytest.mark.parametrize(
    ("section", "complaint"),
    [
        ({"help_channels": ["#help"]}, "Copy ID"),
        ({"staff_roles": [1.5e18]}, "all digits"),
        ({"staff_users": [True]}, "all digits"),
        ({"api_url": "http://127.0.0.1:9/api/v10"}, "or neither"),
        ({"gateway_url": "ws://127.0.0.1:9"}, "or neither"),
        ({"api_url": "127.0.0.1:9", "gateway_url": "ws://127.0.0.1:9"}, "URL"),
    ],
)
def test_bad_settings_are_explained(section: dict[str, object], complaint: str) -> None:
    with pytest.raises(ValidationError, match=complaint):
        DiscordSettings.model_validate(section)


def test_the_settings_and_the_invitation_do_not_load_the_library() -> None:
    code = "import sys, adapters.discord.settings, adapters.discord.invite; sys.exit('discord' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[3], check=False).returncode == 0
