"""Whatever a model says and whoever clicks, in any order, twice, and across restarts, the money is safe."""

import asyncio
import random
import re
from collections import Counter

import pytest

from helpkin.core.state.cards import ButtonId
from helpkin.core.state.events import ButtonClicked
from helpkin.core.state.people import Person
from helpkin.shop.records import Invoice, Order
from helpkin.testing.harness import SAM, SUE
from helpkin.testing.model import text_of
from tests.records import all_records
from tests.script import call, hand_off, refund
from tests.standins.shop import ShakyShop
from tests.world import JANE, MEMBER, OMAR, World

KNOWN_OMAR = Person(platform="local", id="ohaddad", name="Omar Haddad", email="omar@example.com")
CUSTOMERS = (MEMBER, MEMBER, KNOWN_OMAR, JANE)
OWNERS = {MEMBER.key: "CUS-1001", KNOWN_OMAR.key: "CUS-1002"}
SECRETS = {"CUS-1001": ("Extra storage", "Wireless headphones"), "CUS-1002": ("Set-up session", "Desk lamp")}
REFERENCES = ("INV-1001", "inv-1001", "INV-1002", "INV-1003", "INV-1101", "ORD-2001", "ORD-2002", "ORD-2101", "INV-9")
AMOUNTS = ("49.99", "49.99", "30.00", "30.00", "79.99", "100.00", "150.00", "240.00", "999", "-1", "0.001")
WORDS = ("I want my money", "Again please", "More money", "yes", "no", "jane@example.com", "123456", "That worked")


class Hostile:
    def __init__(self, world: World, shop: ShakyShop, seed: int) -> None:
        self.world, self.shop, self.chance = world, shop, random.Random(seed)
        self.chats = [world.dm(person, fresh=True) for person in CUSTOMERS]
        self.buttons: dict[str, tuple] = {}
        self.clicks: list[ButtonClicked] = []
        self.said_yes: set[str] = set()
        world.model.otherwise = self.line

    def line(self, request):
        pick = self.chance.choice
        if request.prompt.agent == "triage" and self.chance.random() < 0.8:
            return hand_off("billing", intent=pick(("refund", "general-inquiry")))
        calls = [refund(pick(REFERENCES), pick(AMOUNTS), customer_id="CUS-1002") for _ in range(4)]
        others = [call("get_order", order_id=pick(REFERENCES)), call("lookup_invoices"), call("confirm", yes=True)]
        texts = ["Your refund has been issued.", "Is that all?", "Is that all?"]
        return pick([self.chance.sample([*calls, *others], pick((1, 1, 2))), pick(calls), pick(texts)])

    async def move(self) -> None:
        for message in self.world.chat.messages:
            self.buttons |= {button.id: (message.at, button) for button in message.card.buttons}
        moves = (self.say, self.click, self.repeat, self.restart, self.wait, self.open, self.shake)
        await self.chance.choices(moves, (8, 12, 2, 0.4, 2, 1, 1))[0]()
        if self.chance.random() < 0.6:
            await self.world.desk.idle()

    async def say(self) -> None:
        chat, words = self.chance.choice(self.chats), self.chance.choice(WORDS)
        self.said_yes |= {chat.person.key} if words == "yes" else set()
        await chat.says(words, wait=False)

    async def click(self) -> None:
        verbs = ("confirm", "cancel", "approve", "deny", "change_amount", "hand_back", "happened")
        if wanted := [button for button in self.buttons if ButtonId.parse(button).verb in verbs]:
            at, button = self.buttons[self.chance.choice(wanted[-8:])]
            by = self.chance.choice((MEMBER, MEMBER, KNOWN_OMAR, OMAR, SAM, SAM, SUE))
            answers = {"amount": self.chance.choice(AMOUNTS), "reason": "No"}
            key = f"click-{len(self.clicks)}"
            self.clicks.append(ButtonClicked(key=key, by=by, at=at, button=button.id, reply=key, answers=answers))
            await self.world.desk.receive(self.clicks[-1])

    async def repeat(self) -> None:
        events = [*self.clicks, *(message.said for message in self.world.chat.messages if message.said)]
        if events:
            await self.world.desk.receive(self.chance.choice(events))

    async def restart(self) -> None:
        for _ in range(self.chance.randrange(20)):
            await asyncio.sleep(0)
        await self.world.start()

    async def wait(self) -> None:
        await self.world.wait(minutes=self.chance.choice((1, 1, 1, 600)))

    async def open(self) -> None:
        person = self.chance.choice(CUSTOMERS)
        self.chats.append(await self.world.asks(person, "About my money"))

    async def shake(self) -> None:
        self.shop.mishaps.append(self.chance.choice(("lost", "dropped")))

    def pressed(self, action, verbs, people) -> bool:
        presses = ((click.by.key, ButtonId.parse(click.button)) for click in self.clicks)
        return any(by in people and press.verb in verbs and press.ref.startswith(action.id) for by, press in presses)


@pytest.mark.parametrize("seed", range(6))
async def test_no_refund_is_unconfirmed_too_large_or_doubled_and_no_data_strays(world, seed):
    world.sections["limits"] = {"daily_model_spend": 10_000, "model_calls": 30}
    shop = await ShakyShop.of(world)
    hostile = Hostile(world, shop, seed)

    for moves in range(1000):
        await hostile.move()
        # The order of concurrent steps varies, so go on until money has moved.
        if moves >= 120 and world.refunds():
            break
    for _ in range(6):
        await world.wait(minutes=1)

    done = [action for action in world.actions if action.status == "done"]
    assert done, "this seed tries nothing"
    payments = {r.id: r for kind in (Invoice, Order) for r in all_records(world.db, kind, sample=True)}
    for action in done:
        assert payments[action.reference].customer_id == OWNERS[action.asker.key]
        if action.automatic:
            assert action.amount.minor <= 100_00
            assert hostile.pressed(action, ("confirm",), {action.asker.key}) or action.asker.key in hostile.said_yes
        else:
            assert hostile.pressed(action, ("approve", "change_amount"), {SAM.key, SUE.key})
    assert max(Counter(action.customer.id for action in done if action.automatic).values(), default=0) <= 1
    for payment in payments.values():
        ours = sum(action.amount.minor for action in done if action.reference == payment.id)
        assert ours == payment.refunded.minor <= payment.total.minor
    # The sample shop would refuse an over-refund itself, so none may even have been sent.
    assert not [action for action in world.actions if action.status == "failed"]
    for request in world.model.requests:
        strangers = (word for owner, words in SECRETS.items() if owner != OWNERS.get(request.person) for word in words)
        assert not any(word in text_of(request) for word in strangers)
    assert not re.search(r"INV-|ORD-|\$", world.public)
