import asyncio
from datetime import UTC, datetime

import pytest
import tomli_w

from helpkin.core.state.cards import Card
from helpkin.core.state.effects import Post
from helpkin.core.state.events import MessagePosted
from helpkin.core.state.people import Address, Person
from helpkin.storage import tables, writability
from helpkin.storage.database import Database
from tests.adapters.test_no_access import WAYS, keep_out
from tests.bots.command import SHOP, write
from tests.standins.discord import DiscordStage
from tests.standins.mail import Mailbox
from tests.standins.slack import SlackStage


def configure(folder, stage, secrets=(), **sections):
    settings = {
        "desk": {"records": "sample"},
        stage.name: stage.settings(),
        "staff": {"channel": f"{stage.name}:{stage.staff.channel}"},
    }
    lines = (f"{name}={value}\n" for name, value in (stage.environment() | dict(secrets)).items())
    write(folder, {"helpkin.toml": tomli_w.dumps(settings | sections), ".env": "".join(lines)})
    (folder / ".env").chmod(0o600)


def marked(result, mark):
    return [line[6:] for line in result.out.splitlines() if line.startswith(mark)]


@pytest.mark.parametrize("platform", [SlackStage, DiscordStage])
async def test_a_sound_desk_passes_with_advice_and_is_left_as_it_was(helpkin, tmp_path, platform):
    async with platform() as stage:
        configure(tmp_path, stage)
        result = await asyncio.to_thread(helpkin, "doctor")

    assert result.status == 0 and marked(result, "FAIL") == stage.violations == []
    assert {"Guided mode", "Sample records"} <= set(marked(result, "note"))
    assert f"{stage.name.title()} staff channel {stage.staff.channel}" in marked(result, "ok")
    assert ("https://discord.com/oauth2/authorize?client_id=" in result.out) == (platform is DiscordStage)
    assert sorted(path.name for path in tmp_path.iterdir()) == [".env", "helpkin.toml"]
    assert not any(token in result.out for token in stage.environment().values())


async def test_failed_checks_are_all_reported_with_status_1(helpkin, tmp_path):
    async with SlackStage() as stage, Mailbox() as mailbox:
        secrets = {"SLACK_APP_TOKEN": "xapp-wrong", "SMTP_URL": mailbox.url, "DATABASE_URL": "sqlite:///no/such.db"}
        public = {"channel": f"slack:{stage.lounge.channel}"}
        configure(tmp_path, stage, secrets, staff=public, mail={"sender": "help@example.com"})
        result = await asyncio.to_thread(helpkin, "doctor")

    assert result.status == 1 and "Mail server" in marked(result, "ok")
    assert marked(result, "FAIL") == ["Slack app token", f"Slack staff channel {stage.lounge.channel}", "Database"]


@pytest.mark.parametrize(("platform", "way"), WAYS)
async def test_each_channel_that_keeps_the_bot_out_is_found(helpkin, tmp_path, platform, way):
    async with platform() as stage:
        # The agent's channel is as private as the staff's.
        if isinstance(stage, SlackStage):
            stage.workspace.channel(stage.lounge.channel).private = True
        else:
            stage.channel(stage.lounge).overwrites = dict(stage.channel(stage.staff).overwrites)
        configure(tmp_path, stage)
        write(tmp_path, {"agents/billing.md": f"---\nstaff_channel: {stage.lounge.channel_key}\n---"})
        channels = (stage.help, stage.staff, stage.lounge)
        for channel in channels:
            keep_out(stage, channel, way)
        result = await asyncio.to_thread(helpkin, "doctor")

    assert result.status == 1
    assert sorted(subject.split()[-1] for subject in marked(result, "FAIL")) == sorted(c.channel for c in channels)


async def test_a_desk_with_posts_that_wait_for_a_channel_is_not_ready(helpkin, tmp_path):
    async with SlackStage() as stage:
        configure(tmp_path, stage)
        post, at = Post(to=stage.staff, card=Card(text="my words")), datetime(2027, 3, 1, 9, 30, tzinfo=UTC)
        row = {"id": post.id, "conversation": "C-ONE", "lane": "waiting", "type": "post", "by_agent": False}
        row |= {"made_at": at, "parked_at": at, "failures": 1, "error": "slack:C0STAFF: not_in_channel"}
        with Database.open(Database.url_of(tmp_path / "helpkin.db")) as db, db.transaction() as tx:
            tx.add(tables.OutboxRow, **row, data=post.model_dump_json())
        result = await asyncio.to_thread(helpkin, "doctor")

    assert result.status == 1 and marked(result, "FAIL") == ["1 waiting for access to a channel"]
    assert "C-ONE. slack:C0STAFF: not_in_channel" in result.out and "my words" not in result.out


async def test_wrong_files_do_not_hide_one_another_or_the_platforms_checks(helpkin, tmp_path):
    write(tmp_path, {"agents/biling.md": "Be brief.", "templates/en.toml": "[button]\nsolvd = 'Yes'"})
    async with DiscordStage() as stage:
        configure(tmp_path, stage, desk={"records": "stripe"}, slack={})
        result = await asyncio.to_thread(helpkin, "doctor")

    assert result.status == 2 and "Discord bot token" in marked(result, "ok")
    assert marked(result, "FAIL") == ["Templates", "Agents", "Slack", "Back ends"]
    for fix in ("`button.solved`?", "`billing`?", "Set SLACK_BOT_TOKEN", "Set SLACK_APP_TOKEN", "Set STRIPE_API_KEY"):
        assert fix in result.out


def test_a_misspelt_tool_and_variable_get_their_fix(helpkin, tmp_path):
    agent = "---\ntools: [proces_refund]\n---"
    write(tmp_path, {"helpkin.toml": SHOP, "agents/billing.md": agent, ".env": "ANTROPIC_API_KEY=hush"})
    (tmp_path / ".env").chmod(0o644)

    result = helpkin("doctor")

    assert result.status == 2 and "hush" not in result.out
    for fix in ("`process_refund`?", "`ANTHROPIC_API_KEY`?", "chmod 600", "[slack] or a [discord]", "Set SMTP_URL"):
        assert fix in result.out


def test_what_is_parked_is_listed_without_its_words(helpkin, tmp_path):
    write(tmp_path, {"helpkin.toml": SHOP, "knowledge/prices.pdf": "not a PDF"})
    at, person = datetime(2027, 3, 1, 9, 30, tzinfo=UTC), Person(platform="slack", id="U1", name="Zoe")
    said = MessagePosted(by=person, at=Address(platform="slack", channel="D1"), text="my words", sent=at)
    row = {"key": "k", "conversation": "C-ONE", "at": at, "attempts": 3, "parked_at": at}
    with Database.open(Database.url_of(tmp_path / "helpkin.db")) as db, db.transaction() as tx:
        tx.add(tables.InboxRow, **row, data=said.model_dump_json())

    result = helpkin("doctor")

    assert {"1 parked", "Records", "knowledge/prices.pdf"} <= set(marked(result, "note"))
    assert "2027-03-01 09:30 UTC, event `said` in C-ONE" in result.out and "my words" not in result.out


def test_with_no_desk_it_says_how_to_make_one(helpkin):
    result = helpkin("doctor")

    assert result.status == 2 and "helpkin init" in result.out


def test_a_database_that_takes_no_writes_fails(helpkin, tmp_path, monkeypatch):
    write(tmp_path, {"helpkin.toml": SHOP})
    monkeypatch.setattr(writability, "LOCK_MILLISECONDS", 1)
    with Database.open(Database.url_of(tmp_path / "helpkin.db")) as db, db.transaction():
        assert "takes no writes: database is locked" in helpkin("doctor").out
