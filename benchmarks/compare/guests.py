"""The customer and the staff member, who go through a visit and check how it ended."""

import asyncio
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from benchmarks.compare.backend import Backend
from benchmarks.compare.mix import PERSON, Case, Visit, cases
from helpkin.core.state.people import Customer

TAKE_OVER = "Take over"
_PATIENCE = 60
_ASKS = re.compile(r"email address|six-digit code")


class WrongOutcomeError(Exception):
    pass


@dataclass(frozen=True)
class Shown:
    """A post for the customer, or for staff about them."""

    text: str
    buttons: tuple[str, ...] = ()
    for_staff: bool = False
    handle: Any = None
    """Whatever the contender needs to find it again."""


class Contender(Protocol):
    """It calls `guest.show` for each post, once that is stored."""

    async def say(self, guest: Guest, text: str) -> None: ...

    async def press(self, guest: Guest, card: Shown, button: str) -> None: ...

    async def idle(self) -> None:
        """Wait for work that goes on after a reply."""


@dataclass
class Guest:
    number: int
    visit: Visit
    backend: Backend
    turns: int = 0
    """Messages and presses."""
    waits: list[float] = field(default_factory=list)
    """For each question, the seconds until its answer or card. The guest's own replies take none."""
    shown: list[Shown] = field(default_factory=list)
    _unread: asyncio.Queue[Shown] = field(default_factory=asyncio.Queue)

    def __post_init__(self) -> None:
        # A name of their own, or one guest's prompt would be cached for the next.
        name = "Jo" + "".join("abdeiklmno"[int(digit)] for digit in str(self.number))
        self.account = Customer(id=f"CUS-9{self.number}", name=f"{name} Doe", email=f"{name.lower()}@example.com")

    def show(self, shown: Shown) -> None:
        self.shown.append(shown)
        self._unread.put_nowait(shown)

    async def go(self, contender: Contender) -> None:
        for text in self.visit.asks:
            case, began = cases()[text], time.perf_counter()
            card = await self._ask(contender, text, case)
            self.waits.append(time.perf_counter() - began)
            if case.card:
                self.turns += 1
                await contender.press(self, card, case.card)
                await self._next(self._is_receipt)
        if thanks := self.visit.thanks:
            with_staff = self.visit.case.kind == PERSON
            await self._say(contender, thanks, lambda post: thanks in post.text if with_staff else not post.for_staff)

    def check(self) -> None:
        """Once all is quiet: the deed was done once, a person was called only if asked for, and proof was given."""
        case, email = self.visit.case, self.account.email
        done = [deed.what for deed in self.backend.deeds[email]]
        called = sum(TAKE_OVER in post.buttons for post in self.shown)
        unproved = case.needs_account and not self.visit.known and email not in self.backend.codes
        wanted = [case.deed.format(number=self.number)] if case.deed else []
        if done != wanted or called != (case.kind == PERSON) or unproved:
            raise self._wrong(f"done: {done}, wanted: {wanted}, people called: {called}, unproved: {unproved}")

    async def _ask(self, contender: Contender, text: str, case: Case) -> Shown:
        while True:
            post = await self._say(contender, text, lambda post: _settles(post, case) or bool(_ASKS.search(post.text)))
            if _settles(post, case):
                return post
            text = await self._code() if "six-digit code" in post.text else self.account.email

    async def _code(self) -> str:
        async with asyncio.timeout(_PATIENCE):
            while self.account.email not in self.backend.codes:  # noqa: ASYNC110 - the mail may follow its notice
                await asyncio.sleep(0.001)
        return self.backend.codes[self.account.email]

    async def _say(self, contender: Contender, text: str, ends: Callable[[Shown], bool]) -> Shown:
        self.turns += 1
        await contender.say(self, text)
        return await self._next(ends)

    async def _next(self, wanted: Callable[[Shown], bool]) -> Shown:
        try:
            async with asyncio.timeout(_PATIENCE):
                while not wanted(post := await self._unread.get()):
                    pass
        except TimeoutError:
            raise self._wrong("what should come next never did") from None
        return post

    def _is_receipt(self, post: Shown) -> bool:
        return not post.for_staff and any(deed.receipt in post.text for deed in self.backend.deeds[self.account.email])

    def _wrong(self, problem: str) -> WrongOutcomeError:
        return WrongOutcomeError("\n  ".join([f"{self.visit.asks[0]!r}: {problem}", *(p.text for p in self.shown)]))


def _settles(post: Shown, case: Case) -> bool:
    if case.answer:
        return not post.for_staff and all(part in post.text for part in case.answer.split("{found}"))
    return (case.card or TAKE_OVER) in post.buttons
