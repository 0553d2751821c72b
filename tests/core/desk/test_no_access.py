"""What the bot may not post waits until it is let back in."""

from itertools import groupby

import pytest

from helpkin.adapters.local import HELP, STAFF
from helpkin.core.ports.errors import UndeliverableError
from helpkin.core.state.files import File
from helpkin.storage import reading
from helpkin.testing.harness import SAM
from tests.script import hand_off, refund
from tests.standins.stage import PNG
from tests.world import JANE, LARGE, LOUNGE, MEMBER, OMAR, World

BILLING = STAFF.model_copy(update={"channel": "billing"})


class Doors:
    """Makes the chat refuse posts, edits and uploads in the channels that are `shut`.

    Private threads stay open, as on Slack, where they are in DMs.
    """

    def __init__(self, world: World) -> None:
        self.shut: set[str] = set()
        self.error: Exception = UndeliverableError("not_in_channel", no_access=True)
        self.refusals = 0
        for name, place in (("post", 1), ("edit", 0), ("upload", 1)):
            setattr(world.chat, name, self._guarding(getattr(world.chat, name), place))

    def _guarding(self, send, place: int):
        async def guarded(*arguments, **more):
            if arguments[place].channel in self.shut and not arguments[place].private:
                self.refusals += 1
                raise self.error
            return await send(*arguments, **more)

        return guarded


@pytest.fixture
def doors(world: World) -> Doors:
    return Doors(world)


def parked(world: World) -> int:
    return reading.workload(world.db).parked_effects


async def billing_channel(world: World, channel: str = BILLING.channel_key):
    world.rules["agent_channels"] = {"billing": channel}
    await world.start()
    return world.view(SAM, BILLING)


async def test_an_approval_card_waits_for_days_and_through_a_restart(world, doors):
    doors.shut = {STAFF.channel}
    chat = await world.refund_asked(*LARGE)
    assert parked(world) and reading.parked(world.db)[0].error == "local:staff: not_in_channel"
    for _ in range(3):
        await world.wait(days=1)
        await world.start()

    doors.shut = set()
    await world.wait(minutes=5)
    assert world.staff().buttons.count("Approve") == 1 and parked(world) == 0
    await world.staff().clicks("Approve")
    assert world.refunds() == [LARGE] and "240.00" in chat.last


async def test_a_receipt_waits_and_the_thread_is_not_given_up(world, doors):
    world.rules["private_channels"] = {HELP.channel_key}
    await world.start()
    world.model.will(hand_off("billing"), refund(*LARGE))
    thread = await world.asks(MEMBER, "I'd like my money back")
    doors.shut, before = {HELP.channel}, len(thread.posts)
    await world.staff().clicks("Approve")
    await world.wait(hours=30)
    assert parked(world) and world.staff().text.count("may post there: local:help: not_in_channel") == 1

    doors.shut = set()
    await world.wait(minutes=5)
    assert "240.00" in thread.posts[before].card.plain and parked(world) == 0
    assert world.refunds() == [LARGE]


async def test_a_later_reply_brings_the_waiting_one_along_first(world, doors):
    doors.shut = {HELP.channel}
    thread = await world.answered("Clear the cache.")
    doors.shut = set()
    world.model.will("Try another browser.")
    await thread.says("Is anything else worth trying with the dashboard?")

    assert [post.card.markdown for post in thread.posts] == ["Clear the cache.", "Try another browser."]


async def test_other_conversations_and_the_private_part_of_this_one_go_on(world, doors):
    doors.shut = {HELP.channel}
    world.model.will(hand_off("billing"))
    await world.asks(JANE, "I was charged twice")
    await world.private_thread(JANE).says("jane@example.com")
    await world.dm(OMAR).says("I want to talk to a human")

    assert parked(world) and "code" in world.private_thread(JANE).last
    assert world.dm(OMAR).posts and "Take over" in world.staff().buttons


async def test_an_agents_card_waits_for_its_own_channel(world, doors, monkeypatch):
    billing, notices = await billing_channel(world), []
    submit = world.desk.submit
    monkeypatch.setattr(world.desk, "submit", lambda arrival: notices.append(arrival.event) or submit(arrival))
    doors.shut = {BILLING.channel}
    await world.refund_asked(*LARGE)
    await world.wait(days=2)
    assert "Approve" not in world.staff().buttons

    doors.shut = set()
    await world.wait(minutes=5)
    assert billing.buttons.count("Approve") == 1 and parked(world) == 0
    # Each post that waited says that it is over, and staff hear of only the first.
    assert [on for on, _ in groupby(notice.on for notice in notices if notice.topic == "channel")] == [True, False]


async def test_what_belongs_under_a_waiting_card_arrives_under_it(world, doors):
    doors.shut = {STAFF.channel}
    await world.escalated()
    doors.shut = set()
    await world.wait(minutes=5)

    card, transcript = world.staff().posts
    assert transcript.at.thread == card.at.message and parked(world) == 0


async def test_naming_another_channel_frees_a_card_too(world, doors):
    await billing_channel(world)
    doors.shut = {BILLING.channel}
    await world.refund_asked(*LARGE)
    await billing_channel(world, STAFF.channel_key)
    await world.wait(minutes=5)

    assert world.staff().buttons.count("Approve") == 1 and parked(world) == 0


async def test_an_outage_after_a_long_wait_does_not_end_it(world, doors):
    doors.shut = {HELP.channel}
    thread = await world.answered("Clear the cache.")
    await world.wait(days=2)
    doors.error = ConnectionResetError()
    await world.wait(minutes=5)
    doors.shut = set()
    await world.wait(minutes=5)

    assert "Clear the cache." in thread.text


async def test_a_long_wait_is_not_retried_every_minute(world, doors):
    doors.shut = {HELP.channel}
    await world.answered()
    await world.wait(minutes=30)
    before = doors.refusals
    for _ in range(5):
        await world.wait(minutes=1)

    assert doors.refusals == before + 1


async def test_a_file_that_may_not_be_attached_holds_up_no_words(world):
    async def refused(*_, **__):
        raise UndeliverableError("missing_scope", no_access=True)

    world.chat.upload, chat = refused, world.dm(JANE)
    await chat.says("I want to talk to a human", files=[File(id="F-1", name="a.png", media_type="image/png", data=PNG)])
    await world.staff().clicks("Add note", text="Asked the warehouse")
    assert "Asked the warehouse" in world.staff().text and parked(world) == 1

    del world.chat.upload
    await world.wait(minutes=5)
    assert any(post.files for post in world.staff().posts) and parked(world) == 0


async def test_in_a_channel_that_the_settings_do_not_name_the_wait_ends_after_a_day(world, doors):
    doors.shut = {LOUNGE.channel}
    world.model.will(hand_off("technical"), "Clear the cache.")
    await world.asks(JANE, "The dashboard is blank", LOUNGE, calls_desk=True)
    assert [one.waiting for one in reading.parked(world.db)] == [True]

    await world.wait(hours=24)
    assert not reading.parked(world.db)[0].waiting


async def test_a_card_for_a_staff_channel_that_was_deleted_is_counted(world, doors):
    doors.shut, doors.error = {STAFF.channel}, UndeliverableError("Unknown Channel", gone=True)
    await world.refund_asked(*LARGE)

    assert parked(world)
