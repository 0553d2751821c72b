"""What people do reaches the inbox as the same events on every platform."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from helpkin.core.ports.errors import UndeliverableError
from helpkin.core.state.cards import Button, Card, Field, Form
from helpkin.core.state.events import Attachment, ButtonClicked, Incoming, MessageChanged, MessagePosted, SlashCommand
from tests.adapters.chat import Chat
from tests.standins.stage import DESK, JANE, OMAR, PNG, SAM, SUE, Stage, spot

LONGEST_ID = "deny:C-1:" + "x" * 91
DECISION = Card(
    text="Refund?", buttons=(Button(label="Approve", id="yes:C-1:A-1"), Button(label="Deny", id=LONGEST_ID))
)
REASON = Form(
    title="Why not?",
    submit="Deny",
    fields=(
        Field(name="why", label="Reason", kind="paragraph", longest=3000),
        Field(name="amount", label="Amount", initial="49.99"),
        Field(name="note", label="Note", required=False),
        Field(name="owner", label="Owner", kind="person"),
    ),
)


async def test_a_connection_is_announced_and_the_set_up_is_sound(chat: Chat, stage: Stage) -> None:
    assert chat.inbox.connections == [stage.name] == [chat.adapter.name]
    assert chat.adapter.healthy
    assert [finding for finding in await chat.adapter.check() if finding.problem] == []


async def test_a_message_says_who_wrote_what_where_and_when(chat: Chat, stage: Stage) -> None:
    text = "Tom & Jerry paid <50 € for 注文 👍\nand 2 > 1"
    said = await chat.said(await stage.write(JANE, stage.help, text))

    assert (said.by.platform, said.by.id, said.by.name) == (stage.name, stage.id_of(JANE), "Jane")
    assert said.text == text
    assert (said.at.channel, said.at.thread, said.at.private) == (stage.help.channel, None, False)
    assert abs(datetime.now(UTC) - said.sent) < timedelta(minutes=5)
    assert (said.calls_desk, said.calls_other, said.attachments) == (False, False, ())


async def test_a_dm_is_direct_and_private(chat: Chat, stage: Stage) -> None:
    said = await chat.said(await stage.write(JANE, stage.dm(JANE), "Psst"))

    assert said.at.direct and said.at.private
    assert said.at.key == (await chat.adapter.direct(said.by.id)).key


async def test_what_is_written_in_an_opened_thread_is_private_and_has_its_key(chat: Chat, stage: Stage) -> None:
    thread = await chat.open(JANE)
    said = await chat.said(await stage.write(JANE, thread, "It is about my invoice"))

    assert said.at.key == thread.key
    assert said.at.private
    assert said.roots is None


async def test_talk_under_a_card_is_where_the_desk_posts_under_it(chat: Chat, stage: Stage) -> None:
    card = await chat.post(stage.staff, DECISION)
    said = await chat.said(await stage.write(SAM, card, "Looks fine to me"))
    under = await chat.post(card, Card(text="Noted"))

    assert said.at.thread == card.message
    assert said.at.key == under.key


async def test_mentions_are_told_apart_and_read_as_names(chat: Chat, stage: Stage) -> None:
    to_desk = await chat.said(await stage.write(JANE, stage.help, f"{stage.mention(DESK)} where is my order?"))
    to_omar = await chat.said(await stage.write(JANE, stage.help, f"thanks {stage.mention(OMAR)}"))

    assert (to_desk.text, to_desk.calls_desk, to_desk.calls_other) == ("where is my order?", True, False)
    assert (to_omar.text, to_omar.calls_desk, to_omar.calls_other) == ("thanks @Omar", False, True)


async def test_the_desk_does_not_hear_itself(chat: Chat, stage: Stage) -> None:
    await chat.adapter.edit(await chat.post(stage.help, Card(text="One moment")), Card(text="Done"))
    said = await chat.said(await stage.write(JANE, stage.help, "Thanks"))

    assert chat.inbox.events == [said]


async def test_a_slow_store_keeps_a_thread_in_order(chat: Chat, stage: Stage) -> None:
    thread, written = await chat.open(JANE), [f"line {number}" for number in range(8)]

    async def earlier_lines_take_longer(event: Incoming) -> None:
        assert isinstance(event, MessagePosted)
        await asyncio.sleep((len(written) - written.index(event.text)) / 500)

    chat.inbox.storing = earlier_lines_take_longer
    for line in written:
        await stage.write(JANE, thread, line)
    await chat.hears(MessagePosted, len(written))

    assert [said.text for said in chat.heard(MessagePosted)] == written


async def test_edits_and_a_deletion_name_the_message_and_have_keys_of_their_own(chat: Chat, stage: Stage) -> None:
    at = await stage.write(JANE, await chat.open(JANE), "Order 1")
    await stage.edit(at, "Order 2")
    await stage.edit(at, "Order 3")
    await stage.delete(at)
    await chat.hears(MessageChanged, 3)

    changes = chat.heard(MessageChanged)
    assert [change.text for change in changes] == ["Order 2", "Order 3", None]
    assert {spot(change.at) for change in changes} == {spot(at)}
    assert len({change.key for change in changes}) == 3


async def test_a_file_without_words_arrives_and_can_be_fetched_within_a_limit(chat: Chat, stage: Stage) -> None:
    [file] = (await chat.said(await stage.write(JANE, stage.dm(JANE), "", file="error.png"))).attachments

    assert (file.name, file.media_type, file.size) == ("error.png", "image/png", len(PNG))
    assert await chat.adapter.download(file, len(PNG)) == PNG
    with pytest.raises(UndeliverableError):
        await chat.adapter.download(file, len(PNG) - 1)


async def test_an_attachment_with_nothing_to_fetch_is_refused(chat: Chat) -> None:
    with pytest.raises(UndeliverableError):
        await chat.adapter.download(Attachment(name="sticker"), 1000)


async def test_each_click_is_stored_before_it_is_acknowledged(chat: Chat, stage: Stage) -> None:
    card = await chat.post(stage.staff, DECISION)
    chat.inbox.storing = lambda _: asyncio.sleep(0.02)

    assert await stage.click(SAM, card, "Approve") == ()
    [first] = chat.heard(ButtonClicked)
    await stage.click(SAM, card, "Approve")

    assert (first.by.id, first.button, spot(first.at)) == (stage.id_of(SAM), "yes:C-1:A-1", spot(card))
    assert first.key != chat.heard(ButtonClicked)[1].key


async def test_a_form_opens_from_the_click_and_its_submission_is_the_event(chat: Chat, stage: Stage) -> None:
    chat.inbox.forms[LONGEST_ID] = REASON
    card = await chat.post(stage.staff, DECISION)

    assert await stage.click(SAM, card, "Deny") == ("Reason", "Amount", "Note", "Owner")
    assert chat.heard(ButtonClicked) == []
    await stage.fill(SAM, {"Reason": "Used <twice> & more\nsorry", "Owner": SUE})

    [sent] = chat.heard(ButtonClicked)
    assert (sent.by.id, sent.button, spot(sent.at)) == (stage.id_of(SAM), LONGEST_ID, spot(card))
    assert sent.answers == {"why": "Used <twice> & more\nsorry", "amount": "49.99", "note": ""}
    assert sent.picked and (sent.picked.id, sent.picked.name) == (stage.id_of(SUE), "Sue")


async def test_buttons_and_open_forms_outlive_the_adapter(chat: Chat, stage: Stage) -> None:
    chat.inbox.forms[LONGEST_ID] = REASON
    card = await chat.post(stage.staff, DECISION)
    await stage.click(SAM, card, "Deny")

    await chat.restart()
    await stage.fill(SAM, {"Reason": "Too late", "Owner": SAM})
    await stage.click(SUE, card, "Approve")

    assert [click.button for click in chat.heard(ButtonClicked)] == [LONGEST_ID, "yes:C-1:A-1"]


async def test_a_command_has_a_name_words_and_perhaps_a_person(chat: Chat, stage: Stage) -> None:
    await stage.command(SAM, "incident Logins are failing")
    await stage.command(SAM, "Block", naming=OMAR)

    incident, block = chat.heard(SlashCommand)
    assert (incident.by.id, incident.name, incident.text) == (stage.id_of(SAM), "incident", "Logins are failing")
    assert incident.picked is None
    assert block.name == "block"
    assert block.picked and block.picked.id == stage.id_of(OMAR)
    assert incident.key != block.key
