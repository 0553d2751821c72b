"""A customer, who checks each reply and notes how long the desk took over it."""

import asyncio
import random
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from benchmarks.alone.doors import Door, Post
from benchmarks.alone.site import TimedClaude
from benchmarks.chaos.people import RECEIPT
from benchmarks.compare.mix import DUPLICATE, cases
from helpkin.core.state.people import Address
from tests.standins.stage import Actor, until

OPENERS = [text for text, case in cases().items() if case.query and text in case.wordings]
FOLLOW_UPS = [text for text, case in cases().items() if text in case.thread]
_COMPLAINTS = [text for text, case in cases().items() if case.kind == DUPLICATE]
_DIAGNOSIS = "The log shows that your endpoint times out."
_PATIENCE = 90


@dataclass
class Visitor:
    """Each timed method returns the milliseconds from the event to the post, less the model's."""

    door: Door
    claude: TimedClaude
    actor: Actor
    dice: random.Random
    _place: Address | None = None
    _last: Post | None = None
    _asked: list[str] = field(default_factory=list)

    async def begin(self) -> float:
        self._place = await self.door.entrance(self.actor)
        return await self.ask(self.dice.choice(OPENERS))

    async def follow_up(self) -> float:
        return await self.ask(self.dice.choice([text for text in FOLLOW_UPS if text not in self._asked[-20:]]))

    async def ask(self, question: str) -> float:
        self._asked.append(question)
        return await self._say(question, lambda post: cases()[question].answer[:20] in post.text)

    async def paste(self) -> float:
        self.claude.will(_DIAGNOSIS)
        pasted = _pasted_log(self.dice)
        milliseconds = await self._say(pasted, lambda post: _DIAGNOSIS in post.text)
        assert pasted.splitlines()[1] in self.claude.requests[-1].text, "The model did not get the log."
        return milliseconds

    async def get_offer(self) -> None:
        def moves_on(post: Post) -> bool:
            return "Confirm" in post.buttons or "email address" in post.text

        await self._say(self.dice.choice(_COMPLAINTS), moves_on)
        if self._last and "Confirm" not in self._last.buttons:
            await self._say(self.actor.email, lambda post: "six-digit code" in post.text)
            letters = await until(lambda: self.door.mail(self.actor.email), "the code", _PATIENCE)
            await self._say(re.findall(r"\d{6}", letters[-1])[0], lambda post: "Confirm" in post.buttons)

    async def confirm(self) -> float:
        """Until the receipt, so the sample shop's refund is in it."""
        assert self._last
        began = time.perf_counter()
        await self.door.click(self.actor, self._last, "Confirm")
        return 1000 * (await self._arrival(lambda post: RECEIPT in post.text) - began)

    async def _say(self, text: str, answers: Callable[[Post], bool]) -> float:
        assert self._place
        model, began = self.claude.seconds, time.perf_counter()
        await self.door.write(self.actor, self._place, text)
        return 1000 * (await self._arrival(answers) - began - (self.claude.seconds - model))

    async def _arrival(self, wanted: Callable[[Post], bool]) -> float:
        others = []
        try:
            async with asyncio.timeout(_PATIENCE):
                while not wanted(post := await self.door.posts[self.actor].get()):
                    others.append(post.text)
        except TimeoutError:
            raise AssertionError(f"{self.actor.name} waited in vain on {self.door.name}, and got {others}") from None
        self._last, self._place = post, post.at.place
        return post.arrived


def _pasted_log(dice: random.Random, characters: int = 40_000) -> str:
    """With addresses, long numbers and ids, which are what masking and search must look at."""
    remarks = ("upstream timed out", "connection reset by peer", "signature did not match", "délai dépassé", "ok")
    text = "Our webhooks have been failing since Tuesday. Here is the log, can you see anything in it?\n"
    while len(text) < characters:
        text += (
            f"2026-03-{dice.randint(1, 28):02} {dice.randrange(24):02}:{dice.randrange(60):02} POST /hooks/orders "
            f"status={dice.choice((200, 401, 502, 504))} took={dice.randrange(12_000)}ms id={dice.getrandbits(64):x} "
            f"user=buyer{dice.randrange(900)}@example.org {dice.choice(remarks)}\n"
        )
    return text[:characters]
