"""What a platform on the far side of a network adds: other bots, lost replies, limits, downtime and tokens."""

from datetime import UTC, datetime

import pytest

from helpkin.core.ports.errors import SetupError, UndeliverableError
from helpkin.core.state.cards import Button, Card
from helpkin.core.state.events import Attachment, ButtonClicked, MessageChanged, MessagePosted
from helpkin.core.state.files import File
from tests.adapters.chat import Chat, deliver
from tests.standins.stage import DESK, JANE, OMAR, OTHER_BOT, PNG, SAM, Mishap, Stage, spot, until

pytestmark = pytest.mark.usefixtures("remote")
each_mishap = pytest.mark.parametrize("mishap", ["rate_limited", "reply_lost"])


async def test_other_bots_are_not_heard(chat: Chat, stage: Stage) -> None:
    await stage.write(OTHER_BOT, stage.help, f"{stage.mention(DESK)} the build failed")
    said = await chat.said(await stage.write(JANE, stage.help, "Hello"))

    assert chat.inbox.events == [said]


async def test_a_mention_is_heard_in_any_channel(chat: Chat, stage: Stage) -> None:
    assert (await chat.said(await stage.write(JANE, stage.lounge, f"{stage.mention(DESK)} help"))).calls_desk


async def test_staff_are_known_by_their_group_even_in_a_dm(chat: Chat, stage: Stage) -> None:
    sam, jane = [await chat.said(await stage.write(actor, stage.help, "Hello")) for actor in (SAM, JANE)]
    card = await chat.post(stage.dm(SAM), Card(text="Access?", buttons=(Button(label="Approve", id="yes"),)))
    await stage.click(SAM, card, "Approve")

    assert (sam.by.groups, jane.by.groups) == ({stage.staff_group}, set())
    assert (await chat.hears(ButtonClicked)).by.groups == {stage.staff_group}
    assert jane.by.email is None


@each_mishap
@pytest.mark.parametrize("after", [0, 1])
async def test_a_long_card_survives_a_mishap_whole_and_once(chat: Chat, mishap: Mishap, after: int) -> None:
    thread, words = await chat.open(JANE), [f"w{number}x" for number in range(4000)]
    card = Card(markdown=" ".join(words), buttons=(Button(label="Solved", id="solved"),))
    chat.stage.spoil_post(mishap, after=after)

    at = await deliver(lambda again: chat.adapter.post("P-1", thread, card, again=again))

    assert " ".join(shown.text for shown in chat.shown()).split() == ["Hello", "Jane", *words]
    assert chat.at(at).buttons == ("Solved",)


@each_mishap
async def test_a_mishap_opens_one_thread(chat: Chat, stage: Stage, mishap: Mishap) -> None:
    stage.spoil_post(mishap)
    opening = ("P-1", chat.person(JANE), stage.help, Card(text="Hello"))

    thread = await deliver(lambda again: chat.adapter.open(*opening, again=again))

    [shown] = chat.shown()
    assert thread.key == shown.at.key or thread.thread == shown.at.message


@each_mishap
async def test_a_mishap_uploads_one_file(chat: Chat, stage: Stage, mishap: Mishap) -> None:
    stage.spoil_post(mishap)
    file = File(id="F-1", name="error.png", media_type="image/png", data=PNG)

    await deliver(lambda again: chat.adapter.upload("U-1", stage.staff, file, again=again))

    assert [shown.files for shown in chat.shown()] == [(("error.png", PNG),)]


async def test_a_deleted_message_is_gone(chat: Chat, stage: Stage) -> None:
    at = await chat.post(stage.staff, Card(text="Waiting"))
    await stage.delete(at)

    with pytest.raises(UndeliverableError) as refusal:
        await chat.adapter.edit(at, Card(text="Approved"))
    assert refusal.value.gone


async def test_a_deleted_thread_is_reported_and_does_not_hold_up_a_catch_up(chat: Chat, stage: Stage) -> None:
    since, thread = datetime.now(UTC), await chat.open(JANE)
    await stage.delete(thread)
    await stage.write(OMAR, stage.help, "Anyone?")

    await until(
        lambda: [a for a in chat.heard(MessageChanged) if spot(a.at) == spot(thread) and a.text is None], "the news"
    )
    assert [[said.text for said in batch] for batch in await chat.missed(since, [thread])] == [["Anyone?"]]


async def test_a_file_on_another_server_is_not_fetched(chat: Chat, stage: Stage) -> None:
    async with type(stage)() as other:
        [file] = (await chat.said(await stage.write(JANE, stage.help, "", file="a.png"))).attachments
        elsewhere = Attachment(name=file.name, handle=f"{other.settings()['api_url']}/a.png")

        with pytest.raises(UndeliverableError):
            await chat.adapter.download(elsewhere, 1000)
        assert other.violations == []


async def test_a_dropped_socket_is_replaced_and_announced(chat: Chat, stage: Stage) -> None:
    await stage.drop_socket()
    await until(lambda: chat.inbox.connections[1:] and stage.connected, "a second connection")

    assert (await chat.said(await stage.write(JANE, stage.help, "Still there?"))).text == "Still there?"
    assert chat.adapter.healthy


async def test_what_was_missed_comes_a_place_at_a_time_oldest_first(offline: Chat, stage: Stage) -> None:
    thread = await offline.open(JANE)
    await stage.write(JANE, thread, "Before")
    await stage.write(JANE, stage.help, "Before")
    since, backlog = datetime.now(UTC), [f"Line {number}" for number in range(250)]
    for line in backlog:
        await stage.write(JANE, thread, line)
    await stage.write(OTHER_BOT, stage.help, "Beep")
    await offline.post(stage.help, Card(text="One moment"))
    await stage.write(OMAR, stage.help, "In the channel")
    await stage.write(OMAR, stage.dm(OMAR), "In a DM")
    await stage.write(OMAR, stage.lounge, "Elsewhere")

    batches = await offline.missed(since, [thread, await offline.adapter.direct(stage.id_of(OMAR))])

    assert not offline.adapter.healthy
    assert sorted([said.text for said in batch] for batch in batches) == [["In a DM"], ["In the channel"], backlog]


async def test_history_gives_the_same_event_as_the_socket(chat: Chat, stage: Stage) -> None:
    since, thread = datetime.now(UTC), await chat.open(JANE)
    await stage.write(JANE, stage.help, f"{stage.mention(DESK)} ask {stage.mention(OMAR)}", file="error.png")
    await stage.write(SAM, thread, "Sam here")
    await chat.hears(MessagePosted, 2)

    missed = [said for batch in await chat.missed(since, [thread]) for said in batch]

    assert sorted(missed, key=lambda said: said.text) == sorted(chat.heard(MessagePosted), key=lambda said: said.text)


async def test_a_rejected_token_stops_the_desk_with_the_fix(offline: Chat, stage: Stage) -> None:
    stage.revoke_token()
    variables = "|".join(stage.environment())

    with pytest.raises(SetupError, match=variables):
        await offline.adapter.listen(offline.inbox)
    fatal = [finding.problem or "" for finding in await offline.adapter.check() if finding.fatal]
    assert any(variable in problem for problem in fatal for variable in stage.environment())
