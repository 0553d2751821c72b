import pytest

from helpkin.core.actions import outcomes
from helpkin.core.desk import messages
from helpkin.core.state.files import File
from helpkin.storage import reading
from tests.script import hand_off
from tests.world import JANE, OMAR, SMALL

PNG = b"\x89PNG\r\n\x1a\n" + bytes(40)


def file(name, data):
    return File(id=name, name=name, media_type="application/octet-stream", data=data)


async def under_way(world, chat, text):
    world.model.hold()
    at = await chat.says(text, wait=False)
    await world.model.called.wait()
    return at


async def finishes(world):
    world.model.free.set()
    await world.desk.idle()


async def test_messages_during_a_turn_restart_it_twice_at_most(world):
    world.model.will("One answer?", "Another?")
    chat = world.dm(JANE)
    for text in ("First", "Second", "Third"):
        await under_way(world, chat, f"{text} part")

    await chat.says("Fourth part", wait=False)
    await finishes(world)

    assert [post.card.plain for post in chat.posts] == ["One answer?", "Another?"]
    assert len(world.model.requests) == 4
    assert all(f"{text} part" in world.model.last_seen for text in ("First", "Second", "Third", "Fourth"))


async def test_a_stop_during_a_model_call_gives_one_answer_after_the_restart(world):
    chat = world.dm(JANE)
    await under_way(world, chat, "It is broken")

    await world.start()
    world.model.will("Which browser?")
    world.model.free.set()
    await world.wait(seconds=1)

    assert chat.text == "Which browser?"


async def test_an_event_that_fails_three_times_is_parked_and_the_desk_goes_on(world, logs, monkeypatch):
    chat = world.dm(JANE)
    with monkeypatch.context() as patch:
        patch.setattr(messages, "language_of", None)
        await chat.says("Poison")
        for _ in range(3):
            await world.wait(seconds=1)

    assert sum(log["event"] == "lane.failed" for log in logs) == 3
    logs.clear()
    assert [parked.type for parked in reading.parked(world.db)] == ["said"]
    assert "passed this to the team" in chat.last
    await chat.says("Hello? Anyone?")
    assert "Anyone?" in world.staff().last


async def test_an_edit_replaces_an_unanswered_message_and_otherwise_starts_nothing(world):
    world.model.will("Which one?")
    chat = world.dm(JANE)
    at = await under_way(world, chat, "My ordre is late")

    await world.chat.rewrite(at, "My parcel is late")
    await finishes(world)
    await world.chat.rewrite(at, "Refund everything")
    await world.desk.idle()

    assert "My parcel is late" in world.model.last_seen
    assert "ordre" not in world.model.last_seen
    assert chat.text == "Which one?"


async def test_a_message_deleted_before_its_answer_gets_none(world):
    chat = world.dm(JANE)
    at = await under_way(world, chat, "Wrong window, sorry")

    await world.chat.delete(at)
    await finishes(world)

    assert chat.posts == []


async def test_a_deletion_redacts_our_copy_and_changes_no_action(world):
    chat = await world.refund_asked()
    world.model.will("Noted.", "Yes.")
    at = await chat.says("My address is 4 Quince Lane", files=[file("id.png", PNG)])

    await world.chat.delete(at)
    await chat.says("Is it still on?")

    assert "Quince" not in world.model.last_seen + str(list(reading.all_conversations(world.db)))
    assert not any(isinstance(part, File) for part in world.model.requests[-1].history)
    assert "Confirm" in chat.buttons


async def test_a_deletion_also_reaches_the_ticket_and_notes_of_a_matter_that_has_ended(world):
    chat = world.dm(JANE)
    world.model.will(hand_off("technical", reason=""), "Clear the cache.")
    at = await chat.says("It is blank at 4 Quince Lane")
    await chat.clicks("Solved")
    assert "Quince" in world.tickets[0].subject

    await world.chat.delete(at)
    await world.desk.idle()

    matters = reading.matters_of(world.db, world.tickets[0].conversation)
    assert "Quince" not in f"{world.tickets}{matters}{list(reading.all_conversations(world.db))}"


async def test_files_reach_the_agent_by_what_they_hold_and_staff_on_escalation(world):
    log = "Fehler in größe.txt: card 4242 4242 4242 4242, job JOB-12345".encode("utf-16")
    world.model.will(hand_off("technical"), "JOB-12345 failed.")
    chat = world.dm(JANE)

    await chat.says("", files=[file("shot.jpg", PNG), file("out.log", log), file("all.zip", b"PK\x03\x04" + bytes(40))])
    await chat.says("I want a human")

    picture, text = (part for part in world.model.requests[-1].history if isinstance(part, File))
    assert picture.media_type == "image/png"
    assert "größe" in text.data.decode()
    assert "4242 4242 4242" not in text.data.decode()
    assert "I got all.zip" in chat.text
    assert "JOB-12345 failed." in chat.text
    assert [f.name for post in world.staff().posts for f in post.files] == ["shot.jpg", "out.log", "all.zip"]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ([file("big.png", PNG + bytes(10**7))], "over 10 MB: big.png"),
        ([file(f"{n}.png", PNG) for n in range(11)], "10.png"),
    ],
    ids=["large", "many"],
)
async def test_past_the_file_limits_the_rest_of_the_message_is_read(world, files, words):
    world.model.will("Which page?")
    chat = world.dm(OMAR)

    await chat.says("The page is blank", files=files)

    assert words in chat.text
    assert chat.last == "Which page?"


async def test_an_outcome_that_cannot_be_recorded_is_left_for_staff_to_settle(world, logs, monkeypatch):
    chat = await world.refund_asked(*SMALL)
    monkeypatch.setattr(outcomes, "succeed", None)

    await chat.clicks("Confirm")
    for _ in range(3):
        await world.wait(seconds=1)

    logs.clear()
    assert [action.state for action in world.actions] == ["unknown"]
    assert "could not be recorded" in world.staff().text
