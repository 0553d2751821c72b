"""Customers and staff. They never repeat a message, and they press again a button that did nothing."""

import asyncio
import random
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from benchmarks.chaos.model import ANSWER, TAG
from benchmarks.chaos.weather import Weather
from helpkin.core.state.people import Address
from tests.standins.discord import DiscordStage
from tests.standins.mail import Mailbox
from tests.standins.slack import SlackStage
from tests.standins.stage import DESK, SAM, SUE, Actor, Shown
from tests.standins.stripe_api import Stripe

MOVES = 4
"""How far each conversation moves the run on."""
RECEIPT = "has been refunded"
_WAYS_OUT = {
    "passed this to the team": "passed to staff",
    "This is guided mode": "guided mode",
    "code no longer works": "code expired",
}
_PRESS_AGAIN_SECONDS = 2.5


class DivertedError(Exception):
    """The desk answered, but with a person, with guided mode, or too late for the code."""


@dataclass
class Town:
    slack: SlackStage
    discord: DiscordStage
    stripe: Stripe
    mailbox: Mailbox
    weather: Weather
    staff_side: SlackStage | DiscordStage
    moves: int = 0


@dataclass(eq=False)
class Customer:
    town: Town
    number: int
    dice: random.Random
    errand: str
    stage: SlackStage | DiscordStage
    awaiting: str = "their turn"
    ending: str | None = None
    tags: list[str] = field(default_factory=list)
    owed: bool = False
    """The desk took their Confirm, or staff's Approve."""
    _moves: int = 0
    _root: Address | None = None
    _threads: list[Address] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.email = f"buyer{self.number}@shop.example"
        self.actor = Actor(f"Buyer{self.number}x", self.email, guest=self.dice.random() < 0.6)
        self.stage.id_of(self.actor)
        stripe = self.town.stripe
        self.account = stripe.customer(self.email, self.actor.name)
        # A part of the charge, so that Stripe would not itself refuse a second refund.
        self.amount = 240_00 if self.errand == "large refund" else 49_99
        self.charge = stripe.charge(self.account, 3 * self.amount)
        self.invoice = stripe.invoice(self.account, 3 * self.amount, self.charge)["number"]

    @property
    def refunds(self) -> list[dict]:
        return [refund for refund in self.town.stripe.all("refunds") if refund["charge"] == self.charge["id"]]

    @property
    def answered(self) -> list[str]:
        return TAG.findall(" ".join(tags for shown in self.seen() for tags in ANSWER.findall(shown.text)))

    def seen(self) -> list[Shown]:
        """The desk's posts to this person."""
        if isinstance(stage := self.stage, SlackStage):
            roots = [*stage.workspace.dm(self.actor).top.values()]
            roots += [stage.workspace.messages[str(self._root.message)]] if self._root else []
            posts = (post for root in roots for post in (root, *root.replies.values()) if post.by == DESK)
            return [stage.workspace.show(post) for post in posts]
        if self._root and (self.ending or not self._threads):
            own = [channel for channel in stage.world.channels.values() if channel.name.startswith(self.actor.name)]
            joined = (thread for thread in own if self.actor in thread.members)
            self._threads = [stage.help.model_copy(update={"thread": thread.id}) for thread in joined]
        places = (stage.dm(self.actor), *self._threads)
        return [shown for place in places for shown in stage.shown_in(place) if not shown.ephemeral]

    async def live(self) -> None:
        try:
            await {"question": self._ask, "person": self._ask_for_a_person}.get(self.errand, self._get_refund)()
            self.ending = self.errand
        except DivertedError as diverted:
            self.ending = str(diverted)
        self.town.moves += MOVES - self._moves

    async def _ask(self) -> None:
        place = await self._open(self._question())
        if self.dice.random() < 0.5:
            await asyncio.sleep(self.dice.random())
            await self.stage.write(self.actor, place, self._question())
        await self._until("an answer", lambda: set(self.tags) <= set(self.answered))
        await self.stage.write(self.actor, self.seen()[-1].at.place, self._question())
        await self._until("a second answer", lambda: set(self.tags) <= set(self.answered))
        await self._press("Solved", lambda: self._post("Glad that's sorted"))

    async def _ask_for_a_person(self) -> None:
        await self._open("I want to talk to a human")
        await self._until("a ticket", lambda: self._post("passed this to the team"))
        await self._until("a card for staff", lambda: self._card("Take over"), firm=True)

    async def _get_refund(self) -> None:
        await self._open(f"I was charged twice, so please give back {self.amount // 100}.{self.amount % 100:02}")
        if self.actor.guest or self.stage.name == "discord":
            await self._verify()
        await self._until("an offer", lambda: self._post("Refund of"))
        if self._post("Nothing happens until you confirm"):
            await self._press("Confirm", lambda: not self._offering("Confirm"))
        else:
            await self._until("a card for staff", lambda: self._card("Approve"), firm=True)
            await self._decide("Approve")
        self.owed = True
        await self._until("a receipt", lambda: self._post(RECEIPT) or self._card("It happened"))
        if not self._post(RECEIPT):
            await asyncio.gather(*self.town.weather.late)
            await self._decide("It happened" if self.refunds else "It didn't")
            self.town.weather.counts["staff: settled an unknown refund"] += 1
            await self._until("a receipt", lambda: self._post(RECEIPT))
        await self._press("Solved", lambda: self._post("Glad that's sorted"))

    async def _verify(self) -> None:
        place = (await self._until("the question for an address", lambda: self._post("email address"))).at.place
        await self.stage.write(self.actor, place, self.email)
        await self._until("word of a code", lambda: self._post("six-digit code"))
        mails = await self._until("the code", lambda: self.town.mailbox.to(self.email), firm=True)
        await self.stage.write(self.actor, place, re.findall(r"\d{6}", mails[-1].body)[0])

    def _question(self) -> str:
        self.tags.append(f"{self.number}{'abc'[len(self.tags)]}")
        return f"The dashboard stays blank when I open page{self.tags[-1]} in the morning"

    async def _open(self, text: str) -> Address:
        """Returns where they would add to it."""
        # Discord lists no DMs, so a first one that is sent while the desk is down is never read.
        if self.stage.name == "slack" and self.dice.random() < 0.25:
            return (await self.stage.write(self.actor, self.stage.dm(self.actor), text)).place
        self._root = await self.stage.write(self.actor, self.stage.help, text)
        return self._root if self.stage.name == "slack" else self.stage.help

    def _post(self, words: str) -> Shown | None:
        return next((shown for shown in self.seen() if words in shown.text), None)

    def _offering(self, label: str) -> Shown | None:
        return next((shown for shown in reversed(self.seen()) if label in shown.buttons), None)

    def _card(self, label: str) -> Shown | None:
        side = self.town.staff_side
        if isinstance(side, SlackStage):
            cards = [*map(side.workspace.show, side.workspace.channel(side.staff.channel).top.values())]
        else:
            cards = side.shown_in(side.staff)
        return next((card for card in cards if label in card.buttons and self.actor.name in card.text), None)

    async def _press(self, label: str, worked: Callable[[], object]) -> None:
        async def keep_pressing() -> None:
            while True:
                if button := self._offering(label):
                    await _click(self.stage, self.actor, button, label)
                await asyncio.sleep(_PRESS_AGAIN_SECONDS if button else 0.2)

        pressing = asyncio.create_task(keep_pressing())
        try:
            await self._until(f"{label} to work", worked)
        finally:
            pressing.cancel()

    async def _decide(self, label: str) -> None:
        """Two approvers at once."""
        self.awaiting = f"{label} to work"
        while card := self._card(label):
            await asyncio.gather(*(_click(self.town.staff_side, who, card, label) for who in (SAM, SUE)))
            await asyncio.sleep(_PRESS_AGAIN_SECONDS / 2)

    async def _until[T](self, what: str, find: Callable[[], T | None], *, firm: bool = False) -> T:
        """With `firm`, nothing else will do."""
        self.awaiting = what
        while not (found := find()):
            for words, ending in () if firm else _WAYS_OUT.items():
                if self._post(words):
                    raise DivertedError(ending)
            await asyncio.sleep(0.15)
        if self._moves < MOVES - 1:
            self._moves, self.town.moves = self._moves + 1, self.town.moves + 1
        return found


async def _click(stage: SlackStage | DiscordStage, by: Actor, on: Shown, label: str) -> None:
    # The stages assert that the desk is there and acknowledges, which here it often is not and does not.
    with suppress(AssertionError, TimeoutError):
        await asyncio.wait_for(stage.click(by, on.at, label), 3)
