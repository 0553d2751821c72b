import asyncio
from datetime import UTC, datetime

import pytest

from helpkin.adapters.local import HELP, STAFF, Letter, LocalChat, Mailbox, RefusedError
from helpkin.core.ports.errors import UndeliverableError
from helpkin.core.state.cards import Card
from helpkin.core.state.people import Person
from tests.adapters.playground.desk import APPROVAL, JANE, SAM, Notes


@pytest.fixture
def desk() -> Notes:
    return Notes()


@pytest.fixture
def chat(desk: Notes) -> LocalChat:
    chat = LocalChat()
    chat.connect(desk)
    return chat


async def test_a_post_in_a_channel_heads_a_public_thread(chat: LocalChat, desk: Notes) -> None:
    first = await chat.write(JANE, HELP, "Hello")
    reply = await chat.write(JANE, first, "Anyone?")
    assert desk.events[0].roots.key == reply.key != first.key
    assert desk.events[1].roots is None
    assert not reply.private


async def test_without_roots_the_desk_opens_a_private_thread(desk: Notes) -> None:
    chat = LocalChat(rooted=False)
    chat.connect(desk)
    at = await chat.write(JANE, HELP, "Hello")
    thread = await chat.open("k", JANE, at, Card(text="Hi"), again=False)
    assert desk.events[0].roots is None
    assert await chat.open("k", JANE, at, Card(text="Hi"), again=True) == thread
    assert (thread.private, thread.direct, chat.owner(thread), len(chat.within(thread))) == (True, False, "jane", 1)


async def test_a_new_dm_replaces_the_old_one(chat: LocalChat) -> None:
    old = chat.dm("jane")
    new = chat.new_dm("jane")
    assert await chat.direct("jane") == new != old
    assert (await chat.write(JANE, old, "Still here")).direct


async def test_a_form_is_the_event_and_its_answer_is_whispered(chat: LocalChat, desk: Notes) -> None:
    at = await chat.post("k", STAFF, APPROVAL, again=False)
    assert await chat.click(SAM, at, "Deny")
    assert desk.events == []
    await chat.fill(SAM, at, "Deny", {"reason": "Too late", "tell": JANE})
    [click] = desk.events
    assert (click.button, click.answers, click.picked) == ("no:1", {"reason": "Too late"}, JANE)
    await chat.reply_ephemeral(click.reply, Card(text="Done"))
    assert [message.only_for for message in chat.within(STAFF)] == [None, SAM]


@pytest.mark.parametrize(
    ("answers", "complaint"),
    [
        ({"reason": " "}, "Reason is required"),
        ({"reason": "x" * 41}, "at most 40"),
        ({"reason": "x", "tell": "Jane"}, "Tell needs a person"),
        ({"reason": JANE}, "Reason needs text"),
        ({"why": "x"}, "no field 'why'"),
    ],
)
async def test_a_form_is_checked(chat: LocalChat, answers: dict[str, str | Person], complaint: str) -> None:
    at = await chat.post("k", STAFF, APPROVAL, again=False)
    with pytest.raises(RefusedError, match=complaint):
        await chat.fill(SAM, at, "Deny", answers)


async def test_a_deleted_thread_is_gone(chat: LocalChat) -> None:
    head = await chat.write(JANE, HELP, "Hello")
    inside = await chat.post("k", head, Card(text="Hi"), again=False)
    await chat.delete(inside.place)
    assert chat.within(inside) == []
    with pytest.raises(UndeliverableError) as refusal:
        await chat.post("l", inside.place, Card(text="Again"), again=False)
    assert refusal.value.gone


async def test_what_is_written_before_the_desk_listens_is_missed_and_not_lost(desk: Notes) -> None:
    chat = LocalChat()
    await chat.rewrite(await chat.write(JANE, HELP, "Helo"), "Hello")
    await chat.write(SAM, STAFF, "Lunch?")
    listening = asyncio.create_task(chat.listen(desk))
    await chat.ready()
    missed = [said.text async for batch in chat.missed(datetime.min.replace(tzinfo=UTC), []) for said in batch]
    listening.cancel()
    assert (missed, desk.events) == (["Hello"], [])


async def test_mail_wakes_whoever_watches_the_chat(chat: LocalChat) -> None:
    mailbox = Mailbox(chat.pulse)
    woken = asyncio.create_task(chat.pulse.after(chat.pulse.count))
    await mailbox.send("jane@example.com", "Code", "123456")
    assert await woken == chat.pulse.count
    assert mailbox.letters == [Letter("jane@example.com", "Code", "123456")]
