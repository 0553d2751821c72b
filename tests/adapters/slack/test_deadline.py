"""Slack wants an acknowledgement within three seconds, however slowly it says who someone is."""

import asyncio

import pytest

from helpkin.adapters.slack import directory
from helpkin.core.state.cards import Button, Card, Field, Form
from helpkin.core.state.events import ButtonClicked, MessagePosted, SlashCommand
from tests.adapters.slack.rig import Rig
from tests.standins.stage import EMPLOYEE, OMAR, SAM, Actor, until

CARD = Card(text="Refund?", buttons=(Button(label="Approve", id="yes"), Button(label="Reply", id="reply")))


def stall(rig: Rig, monkeypatch: pytest.MonkeyPatch, *methods: str) -> asyncio.Event:
    """Slack answers these methods only once the event is set, and the desk's patience is short."""
    monkeypatch.setattr(directory, "PATIENCE_SECONDS", 0.01)
    rig.stage.server.stalled |= dict.fromkeys(methods, over := asyncio.Event())
    return over


async def test_a_message_is_stored_without_the_email_that_is_late(rig: Rig, monkeypatch: pytest.MonkeyPatch) -> None:
    stall(rig, monkeypatch, "users.info")
    await rig.stage.write(EMPLOYEE, rig.stage.help, f"Ask {rig.stage.mention(OMAR)}")
    await rig.stage.command(EMPLOYEE, "unlink")

    said, command = sorted(await rig.settled(), key=lambda event: isinstance(event, SlashCommand))
    assert (said.by.id, said.by.email, command.name) == (rig.stage.id_of(EMPLOYEE), None, "unlink")


async def test_the_staffs_clicks_wait_for_no_read(rig: Rig, monkeypatch: pytest.MonkeyPatch) -> None:
    rig.forms["reply"] = Form(title="Reply", fields=(Field(name="text", label="Words"),), submit="Send")
    card = await rig.slack.post("P-1", rig.stage.staff, CARD, again=False)
    stall(rig, monkeypatch, "users.info", "usergroups.users.list")

    assert await rig.stage.click(SAM, card, "Reply") == ("Words",)
    await rig.stage.click(SAM, card, "Approve")
    by = (await rig.next(ButtonClicked)).by
    assert (by.email, by.groups) == (SAM.email, {rig.stage.staff_group})


async def test_a_click_is_never_judged_without_a_profile(rig: Rig, monkeypatch: pytest.MonkeyPatch) -> None:
    """The email is how the desk knows an approver's own request."""
    card = await rig.slack.post("P-1", rig.stage.dm(EMPLOYEE), CARD, again=False)
    over = stall(rig, monkeypatch, "users.info")
    clicking = asyncio.create_task(rig.stage.click(EMPLOYEE, card, "Approve"))
    await until(lambda: rig.stage.server.calls["users.info"] == 3, "the read")
    await rig.stage.write(OMAR, rig.stage.help, "This came later, and the desk has stopped waiting for me")
    await rig.next(MessagePosted)
    over.set()
    await clicking

    assert (await rig.next(ButtonClicked)).by.email == EMPLOYEE.email


@pytest.mark.parametrize(("kept_for", "email"), [(3600, EMPLOYEE.email), (0, None)])
async def test_a_late_profile_is_stood_in_for_by_a_recent_one_only(
    offline: Rig, monkeypatch: pytest.MonkeyPatch, kept_for: int, email: str | None
) -> None:
    monkeypatch.setattr(directory, "PROFILE_SECONDS", 0)
    monkeypatch.setattr(directory, "LAST_PROFILE_SECONDS", kept_for)
    rig = Rig(offline.stage, offline.stage.adapter())
    async with rig.listening():
        await rig.stage.write(EMPLOYEE, rig.stage.help, "one")
        await rig.next(MessagePosted)
        stall(rig, monkeypatch, "users.info")
        await rig.stage.write(EMPLOYEE, rig.stage.help, "two")
        by = (await rig.next(MessagePosted)).by
    await rig.slack.close()

    assert by.email == email


async def test_groups_are_read_ahead_of_need(offline: Rig, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(directory, "GROUP_SECONDS", 0.01)
    monkeypatch.setattr(directory, "SECONDS_A_GROUP", 0)
    rig, server = Rig(offline.stage, offline.stage.adapter()), offline.stage.server
    async with rig.listening():
        rig.stage.workspace.actors[rig.stage.id_of(SAM)] = Actor("Sam", staff=False)
        before = server.answered["usergroups.users.list"]
        await until(lambda: server.answered["usergroups.users.list"] > before + 1, "the group to be read again")
        stall(rig, monkeypatch, "usergroups.users.list")
        await rig.stage.write(SAM, rig.stage.help, "Am I still staff?")
        by = (await rig.next(MessagePosted)).by
    await rig.slack.close()

    assert by.groups == set()
