import asyncio

import pytest

from helpkin.core.state.cards import Mention
from helpkin.core.state.money import Money
from helpkin.storage import entities
from helpkin.testing.harness import SAM, SUE
from tests.script import hand_off, refund
from tests.standins.shop import ShakyShop
from tests.world import LARGE, MEMBER, OMAR


async def test_a_large_refund_waits_for_a_person(world):
    chat = await world.refund_asked(*LARGE)
    card = world.staff().offering("Approve")[0]
    for fact in ("$240.00", "INV-1003", "jane@example.com", "over the automatic limit", "Charged by mistake"):
        assert fact in card.card.plain
    assert "Confirm" not in chat.buttons
    assert world.refunds() == []

    await world.wait(days=5)
    await world.start()
    await world.staff().clicks("Approve")

    assert world.refunds() == [LARGE]
    assert "$240.00" in chat.last
    assert "Approved by Sam. Done." in card.card.plain
    assert not card.card.buttons


async def test_the_first_of_two_decisions_wins(world):
    await world.refund_asked(*LARGE)
    approve, deny = world.staff().offering("Approve"), world.staff().offering("Deny")

    await asyncio.gather(world.staff(SAM).clicks(approve), world.staff(SUE).clicks(approve))
    await world.staff(SUE).clicks(deny, reason="No")

    assert world.refunds() == [LARGE]
    assert "Approved by Sam" in world.staff(SUE).last_ephemeral


async def test_a_denial_reaches_the_customer_and_sends_the_next_request_to_staff(world):
    chat = await world.refund_asked(*LARGE)

    await world.staff().clicks("Deny", reason="It was used for a week")
    assert "It was used for a week" in chat.last
    await world.refund_asked("INV-1003", "20.00")

    assert "earlier request was denied" in world.staff().offering("Approve")[0].card.plain


async def test_change_amount_approves_a_lower_one(world):
    chat = await world.refund_asked(*LARGE)

    await world.staff().clicks("Change amount", amount="120,5")

    assert world.refunds() == [("INV-1003", "120.50")]
    assert "instead of the $240.00" in chat.last


@pytest.mark.parametrize("amount", ["240.01", "0", "-5", "12.345", "1.000", "1.250", "1,200", "1e2", "NaN"])
async def test_change_amount_refuses_anything_else(world, amount):
    await world.refund_asked(*LARGE)

    await world.staff().clicks("Change amount", amount=amount)

    assert "mount" in world.staff().last_ephemeral
    assert world.refunds("waiting") == [LARGE]


async def test_only_approvers_decide_and_only_within_their_ceiling(world):
    await world.start(staff={"approvers": [{"who": "local:sam", "up_to": "200"}]})
    await world.refund_asked(*LARGE)

    for person, refusal in ((OMAR, "only an approver"), (SUE, "only an approver"), (SAM, "more than you may")):
        await world.staff(person).clicks("Approve")
        assert refusal in world.staff(person).last_ephemeral
    await world.staff(SAM).clicks("Change amount", amount="200.00")

    assert world.refunds() == [("INV-1003", "200.00")]


async def test_nobody_approves_their_own_request_under_any_of_their_accounts(world):
    alias = SUE.model_copy(update={"email": "JANE@example.com"})
    world.rules["members"] = tuple(Mention(platform="local", id=person.id) for person in (SAM, SUE, MEMBER))
    await world.start()
    world.model.will(hand_off("billing"), "What do you need?")
    sams_other_hat = world.dm(SAM)
    await sams_other_hat.says("About my invoices")
    await sams_other_hat.verifies("jane@example.com")
    await world.refund_asked(*LARGE)

    for person in (MEMBER, alias, SAM):
        await world.staff(person).clicks("Approve")
        assert "your own request" in world.staff(person).last_ephemeral
    assert world.refunds() == []


async def test_after_two_weeks_the_request_becomes_an_escalation(world):
    chat = await world.refund_asked(*LARGE)

    await world.wait(days=13)
    assert world.tickets[0].status == "in-progress"
    await world.wait(days=1)

    assert world.refunds("expired") == [LARGE]
    assert "Approve" not in world.staff().buttons
    assert world.tickets[0].status == "escalated"
    assert world.tickets[0].id in chat.last


async def test_the_conversation_goes_on_while_staff_decide(world):
    chat = await world.refund_asked(*LARGE)
    world.model.will("They usually answer within a day.", refund(*LARGE))

    await chat.says("How long will it take?")
    assert "Solved" not in chat.buttons
    await chat.says("Please ask again")

    assert world.staff().buttons.count("Approve") == 1
    assert len(world.actions) == 1


async def test_staff_start_a_refund_from_the_card_and_it_still_needs_approval(world):
    chat = world.dm(MEMBER)
    await chat.says("I want to talk to a human")

    await world.staff().clicks("Start a refund", reference="INV-1101", reason="Goodwill")
    assert "can't find" in world.staff().last_ephemeral
    await world.staff().clicks("Start a refund", reference="INV-1001", reason="Goodwill")
    assert world.refunds() == []
    await world.staff().clicks("Resolve")
    assert "still open" in world.staff().last_ephemeral
    await world.staff(SUE).clicks("Approve")

    assert world.refunds() == [("INV-1001", "49.99")]
    assert "$49.99" in chat.last


async def test_a_refund_for_an_unverified_customer_starts_verification(world):
    thread = await world.escalated()

    await world.staff().clicks("Start a refund", reference="INV-1001", reason="Goodwill")
    await world.private_thread(thread.person).verifies("jane@example.com")
    await world.staff().clicks("Start a refund", reference="INV-1001", amount="10", reason="Goodwill")

    assert world.refunds("waiting") == [("INV-1001", "10.00")]
    assert "INV-1001" not in world.public


async def test_whoever_is_promised_the_decision_here_hears_it_here(world):
    await world.refund_asked(*LARGE)
    second = await world.refund_asked(*LARGE)
    assert "will tell you here" in second.last

    await world.staff().clicks("Approve")

    assert "has been refunded" in second.text


async def test_talk_to_a_person_after_a_denial_gives_staff_the_story(world):
    chat = await world.refund_asked(*LARGE)
    await world.staff().clicks("Deny", reason="It was used")
    await world.wait(days=3)

    await chat.clicks("Talk to a person")

    assert len(world.tickets) == 1
    assert "Transcript" in world.staff().text


@pytest.mark.parametrize(("ceiling", "approves"), [("500", False), ({"EUR": "100"}, False), ({"EUR": "240"}, True)])
async def test_a_ceiling_covers_only_the_currencies_that_it_names(world, ceiling, approves):
    world.sections["staff"] = {"approvers": [{"who": "local:sam", "up_to": ceiling}]}
    shop = await ShakyShop.of(world)
    shop.changes, shop.manual = {"total": Money(minor=240_00, currency="EUR"), "refunded": None}, True
    await world.refund_asked(*LARGE)

    await world.staff().clicks("Approve")

    assert world.actions[0].waits_for == ("task" if approves else "staff")


async def test_approve_is_refused_when_the_balance_has_gone_since_the_card(world):
    shop = await ShakyShop.of(world)
    shop.changes = {"refunded": None}
    chat = await world.refund_asked(*LARGE)
    [waiting] = world.actions
    paid = {"id": "A-EARLIER", "version": 0, "conversation": "C-OTHER", "state": "done"}
    with world.db.transaction() as tx:
        entities.save(tx, waiting.model_copy(update=paid))

    await world.staff().clicks("Approve")

    assert shop.sent == []
    assert "refunded in full already" in chat.last


async def test_a_double_click_on_claim_does_not_mark_it_done(world):
    (await ShakyShop.of(world)).manual = True
    await (await world.refund_asked()).clicks("Confirm")
    card, claim = world.staff().offering("Claim")
    place = card.card.buttons.index(claim)

    await world.staff().clicks((card, claim))
    await world.staff().clicks((card, card.card.buttons[place]))

    assert world.refunds() == []
    assert "Sam is doing it" in world.staff().last_ephemeral
