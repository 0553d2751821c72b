import asyncio
from collections.abc import Callable

import pytest

from helpkin.adapters.local import HELP
from helpkin.bots.commands.run import serve_while_leading
from helpkin.core.ports.errors import RateLimitedError, UndeliverableError
from helpkin.core.state.cards import Card
from helpkin.storage import reading
from helpkin.storage.outbox import SqlOutbox
from helpkin.testing.harness import SAM
from tests.script import hand_off
from tests.standins.stage import until
from tests.world import JANE, MEMBER, OMAR, World

REPLY = "Clear the cache."


class Posts:
    """Stands between the desk and the chat's `post`, and notes whether each call would look first."""

    def __init__(self, world: World) -> None:
        self.calls: list[tuple[str, bool]] = []
        self.trouble: Callable[[Card], Exception | None] = lambda _: None
        self.free = asyncio.Event()
        self.free.set()
        self._post, world.chat.post = world.chat.post, self

    async def __call__(self, key, to, card, *, again):
        self.calls.append((card.plain, again))
        if error := self.trouble(card):
            raise error
        await self.free.wait()
        return await self._post(key, to, card, again=again)

    def refuse(self, words: str, error: Exception) -> None:
        self.trouble = lambda card: error if words in card.plain else None

    def mend(self) -> None:
        self.trouble = lambda _: None

    def looked(self, words: str) -> list[bool]:
        return [again for text, again in self.calls if words in text]


@pytest.fixture
def posts(world: World) -> Posts:
    return Posts(world)


async def begin_answer(world: World, person=JANE):
    world.model.will(hand_off("technical"), REPLY)
    return await world.asks(person, "The dashboard is blank", wait=False)


async def test_after_a_lost_reply_the_desk_looks_before_posting_again(world, posts):
    posts.refuse(REPLY, ConnectionResetError())
    thread = await world.answered(REPLY)
    posts.mend()
    await world.wait(seconds=2)

    assert posts.looked(REPLY) == [False, True]
    assert REPLY in thread.last


async def test_after_a_crash_the_desk_looks_before_posting_again(world, posts):
    posts.free.clear()
    thread = await begin_answer(world)
    await until(lambda: posts.calls, "a post under way")
    await world.start()
    posts.free.set()
    serving = asyncio.create_task(world.desk.serve())
    await until(lambda: thread.posts, "the reply")
    serving.cancel()
    await asyncio.wait([serving])

    assert posts.looked(REPLY) == [False, True]


async def test_after_the_database_fails_to_note_a_post_the_desk_looks_too(world, posts, logs, monkeypatch):
    async def disk_full(*_, **__):
        raise OSError

    with monkeypatch.context() as patched:
        patched.setattr(SqlOutbox, "finish", disk_full)
        await world.answered(REPLY)
    logs.clear()
    await world.wait(seconds=1)

    assert posts.looked(REPLY) == [False, True]


async def test_a_post_that_fails_for_good_is_parked_and_later_ones_go_on(world, posts):
    posts.refuse(REPLY, UndeliverableError("Blocked by a filter"))
    thread = await world.answered(REPLY)
    world.model.will("Try another browser.")
    await thread.says("Is anything else worth trying with the dashboard?")

    assert "Try another browser." in thread.text and REPLY not in thread.text
    assert "parked: Blocked by a filter" in world.staff().text
    assert [(item.type, item.error) for item in reading.parked(world.db)] == [("post", "Blocked by a filter")]


async def test_a_post_keeps_its_place_for_a_day_and_is_then_parked(world, posts):
    posts.refuse(REPLY, OSError("with words that must not be kept"))
    thread = await world.answered(REPLY)
    world.model.will("Try another browser.")
    await thread.says("Is anything else worth trying with the dashboard?")
    await world.wait(hours=23)
    assert (thread.text, reading.parked(world.db)) == ("", [])

    await world.wait(hours=1)
    assert "Try another browser." in thread.text
    assert "parked: OSError" in world.staff().text


async def test_a_rate_limit_is_no_failure_however_long_it_lasts(world, posts, logs):
    posts.refuse(REPLY, RateLimitedError(0))
    thread = await begin_answer(world)
    await until(lambda: posts.calls, "a first try")
    world.clock.moment = world.clock.moment.replace(day=world.clock.moment.day + 1, hour=20)
    tries = len(posts.calls)
    posts.trouble = lambda _: RateLimitedError(0.001) if len(posts.calls) < tries + 10 else None
    await world.desk.idle()

    assert REPLY in thread.text and not any(posts.looked(REPLY))
    assert reading.parked(world.db) == [] and "delivery.failed" not in [log["event"] for log in logs]


async def test_under_a_rate_limit_an_escalation_goes_before_an_earlier_reply(world, posts):
    posts.trouble = lambda card: None if "priority" in card.plain else RateLimitedError(0.001)
    await begin_answer(world)
    await until(lambda: posts.looked(REPLY), "the reply to be limited")
    await world.asks(OMAR, "I want to talk to a human", wait=False)
    await until(lambda: posts.looked("passed this to the team"), "the escalation to reach the front")
    posts.mend()
    await world.desk.idle()

    first, second = (m.card.plain for m in world.chat.messages if not m.said and m.at.channel == HELP.channel)
    assert "passed this to the team" in first and REPLY in second


async def test_a_reply_that_waits_out_a_rate_limit_is_dropped_when_staff_speak(world, posts):
    posts.trouble = lambda card: RateLimitedError(0.001) if card.markdown == REPLY else None
    thread = await begin_answer(world)
    await until(lambda: posts.calls, "the reply to be limited")
    await thread.by(SAM).says("I'll take this one", wait=False)
    await until(lambda: world.staff().posts, "the takeover")
    posts.mend()
    await world.desk.idle()

    assert REPLY not in thread.text and reading.workload(world.db).backlog_effects == 0


async def test_mail_that_fails_is_sent_later_and_staff_hear_once(world):
    async def down(*_):
        raise OSError

    world.model.will(hand_off("billing"))
    chat = world.dm(JANE)
    await chat.says("I was charged twice")
    world.mailbox.send = down
    await chat.says("jane@example.com")
    for _ in range(3):
        await world.wait(minutes=1)
    del world.mailbox.send
    await world.wait(minutes=1)

    assert len(world.mailbox.letters) == 1
    assert [post.card.plain[:15] for post in world.staff().posts] == ["Mail is failing", "Mail is working"]


@pytest.mark.parametrize(("standby_may_lead", "posted"), [(False, True), (True, False)])
async def test_a_stop_finishes_a_post_unless_a_standby_may_make_it_too(world, posts, standby_may_lead, posted):
    world.chat.connect(None)
    serving = asyncio.create_task(serve_while_leading(world.desk, lambda: standby_may_lead))
    await world.chat.ready()
    posts.free.clear()
    thread = await begin_answer(world, MEMBER)
    await until(lambda: posts.calls, "a post under way")
    serving.cancel()
    await until(lambda: not world.chat.healthy, "the socket to close")
    posts.free.set()
    await asyncio.wait([serving])

    assert (REPLY in thread.text) == posted
    assert reading.workload(world.db).backlog_effects == (not posted)
