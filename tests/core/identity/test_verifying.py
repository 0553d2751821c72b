import pytest

from helpkin.adapters.local import HELP
from helpkin.core.ports.errors import UndeliverableError
from helpkin.core.state.people import Customer
from helpkin.shop.sample import JANE as JANES_ACCOUNT
from helpkin.testing.harness import SAM
from tests.records import save_samples
from tests.script import call, hand_off, refund
from tests.world import JANE, MEMBER, OMAR, SMALL


async def at_the_gate(world, person=JANE):
    world.model.will(hand_off("billing"))
    chat = world.dm(person, fresh=True)
    await chat.says("Show me my invoices")
    return chat


def wrong(code):
    return f"{(int(code) + 1) % 10**6:06}"


async def test_the_code_opens_the_account_and_stays_out_of_the_journal_the_model_and_the_logs(world, logs):
    chat = await at_the_gate(world)
    await chat.says("It's Jane@Example.com")
    assert world.mailbox.letters[0].to == "jane@example.com"
    await chat.says(wrong(world.code))
    assert not world.model.saw("INV-1003")

    world.model.will("You have three invoices. Which one?", "Noted.")
    await chat.says(f"{world.code[:3]} {world.code[3:]}")
    await chat.says(f"By the way, that code was {world.code}, if you need it again")

    assert world.model.saw("INV-1003")
    journal = await world.desk.store.journal(world.tickets[0].conversation)
    assert world.code not in f"{journal}{logs}{world.model.requests}"


async def test_the_answer_is_the_same_whether_or_not_the_account_exists(world):
    real, unreal = await at_the_gate(world), await at_the_gate(world, OMAR)

    for chat, email in ((real, "jane@example.com"), (unreal, "june@example.com")):
        await chat.says(email)
        await chat.says(wrong(world.code))

    assert real.text.replace("jane@", "june@").replace("Jane", "Omar") == unreal.text
    assert real.buttons == unreal.buttons == ["Send again", "Different email", "Talk to a person"]
    assert len(world.mailbox.letters) == 1


async def test_a_code_is_bound_to_its_asker_and_its_address(world):
    jane, omar = await at_the_gate(world), await at_the_gate(world, OMAR)
    await jane.says("jane@example.com")
    janes = world.code
    await omar.says("omar@example.com")
    omars = world.code

    await omar.says("jane@example.com")
    await omar.says(omars)
    await omar.says(janes)

    assert omar.text.count("isn't the code") == 2


@pytest.mark.parametrize("spoil", ["time", "tries"])
async def test_a_code_lasts_ten_minutes_and_five_tries(world, spoil):
    chat = await at_the_gate(world)
    await chat.says("jane@example.com")
    if spoil == "time":
        await world.wait(minutes=10)
    for _ in range(5 if spoil == "tries" else 0):
        await chat.says(wrong(world.code))

    await chat.says(world.code)
    assert "no longer works" in chat.last
    await chat.clicks("Send again")
    world.model.will("Which invoice?")
    await chat.says(world.code)

    assert chat.last == "Which invoice?"


async def test_a_code_typed_in_time_works_after_downtime(world):
    chat = await at_the_gate(world)
    await chat.says("jane@example.com")
    world.chat.connect(None)
    await chat.says(world.code)
    await world.wait(hours=1)

    world.model.will("Which invoice?")
    await world.desk.receive(world.chat.messages[-1].said)
    await world.desk.idle()

    assert chat.last == "Which invoice?"


async def test_ten_wrong_tries_close_the_address_for_a_day_whoever_asks(world):
    for person in (OMAR, SAM):
        chat = await at_the_gate(world, person)
        await chat.says("jane@example.com")
        for _ in range(5):
            await chat.says(wrong(world.code))
    jane = await at_the_gate(world)

    await jane.says("jane@example.com")
    assert "too many tries" in jane.last
    await world.wait(hours=24)
    await jane.says("jane@example.com")

    assert len(world.mailbox.letters) == 3


async def test_sending_is_limited_by_asker_and_by_address(world):
    jane, omar = await at_the_gate(world), await at_the_gate(world, OMAR)
    for _ in range(6):
        await jane.says("jane@example.com")

    await jane.says("omar@example.com")
    await omar.says("jane@example.com")

    assert len(world.mailbox.letters) == 5


async def test_a_private_tool_is_held_until_the_customer_is_verified(world):
    world.model.will(hand_off("billing", intent="general-inquiry"), call("lookup_invoices"))
    chat = world.dm(JANE)
    await chat.says("I'm jane@example.com, customer CUS-1001. What did I pay?")
    assert not world.model.saw("INV-1003")

    world.model.will("Why do I ask? To keep your account safe.", call("lookup_invoices"), "Three invoices.")
    await chat.says("Why do you need that?")
    await chat.verifies("jane@example.com")

    assert chat.last == "Three invoices."


@pytest.mark.parametrize("ending", [None, "removed", "address", "idle"])
async def test_the_link_is_remembered_until_it_ends(world, ending):
    chat = await at_the_gate(world)
    world.model.will("Which invoice?")
    await chat.verifies("jane@example.com")
    if ending == "removed":
        await chat.says("unlink my account")
    if ending == "address":
        save_samples(world.db, Customer(id="CUS-1001", name="Jane Doe", email="new@example.com"))
    await world.wait(days=91 if ending == "idle" else 89)

    world.model.otherwise = lambda _: "Which invoice?"
    again = await at_the_gate(world)

    assert ("email address" in again.last) == bool(ending)


async def test_when_accounts_share_an_address_an_approver_picks(world):
    save_samples(world.db, Customer(id="CUS-7", name="Doe Ltd", email="JANE@example.com"))
    chat = await at_the_gate(world)
    await chat.verifies("jane@example.com")
    assert "Doe Ltd" not in chat.text

    await world.staff(OMAR).clicks("CUS-1001 Jane Doe")
    world.model.will("Which invoice?")
    await world.staff().clicks("CUS-1001 Jane Doe")

    assert "INV-1003" in world.model.last_seen


async def test_without_mail_sample_data_shows_the_code_and_real_data_goes_to_staff(world):
    world.integrations.mailer = None
    await world.start()
    chat = await at_the_gate(world)
    await chat.says("jane@example.com")
    world.model.will("Which invoice?")
    await chat.says(chat.last[-6:])
    assert chat.last == "Which invoice?"

    await world.start(desk={"records": "imported"})
    await at_the_gate(world, OMAR)

    assert "unverified" in world.staff().offering("Take over")[0].card.plain


async def test_in_public_a_member_is_moved_and_served_in_the_same_turn(world):
    world.model.will(hand_off("billing"), refund("INV-1002", "49.99"))

    thread = await world.asks(MEMBER, "I was charged twice")
    private = world.private_thread(MEMBER)
    await private.clicks("Confirm")
    world.model.will("INV-1001 is the other one.")
    await thread.says("And the other one?")

    assert "I was charged twice" in private.posts[0].card.plain
    assert private.last == "INV-1001 is the other one."
    assert [bool(post.card.links) for post in thread.posts] == [True]
    assert "INV-" not in world.public
    assert not world.mailbox.letters


async def test_in_public_the_model_gets_no_records(world):
    world.model.will(hand_off("billing", intent="general-inquiry"), "Pro is billed monthly.")

    await world.asks(MEMBER, "How is Pro billed?")

    assert not world.model.saw("INV-")


async def test_a_channel_listed_as_private_needs_no_move(world):
    world.rules["private_channels"] = {HELP.channel_key}
    await world.start()
    world.model.will(hand_off("billing"), refund("INV-1002", "49.99"))

    assert "Confirm" in (await world.asks(MEMBER, "I was charged twice")).buttons


async def test_if_the_dm_is_closed_only_how_to_reach_us_is_said_in_public(world, monkeypatch):
    async def closed(*_, **__):
        raise UndeliverableError("DMs are closed", gone=True)

    monkeypatch.setattr(world.chat, "open", closed)
    world.model.will(hand_off("billing"), refund("INV-1003", "240.00"))
    thread = await world.asks(MEMBER, "Refund my year")
    assert "send me a direct message" in thread.text

    world.model.will("What do you need?", "Go on?")
    await thread.says("Why not here?")
    await world.staff().clicks("Approve")
    await thread.says("Well then?")

    assert "INV-" not in world.public + world.model.last_seen
    assert "Why not here" in world.model.last_seen


async def test_a_channel_that_is_no_longer_listed_as_private_gets_no_account_data(world):
    world.rules["private_channels"] = {"local:help"}
    await world.start()
    world.model.will(hand_off("billing"), "Which invoice?")
    thread = await world.asks(MEMBER, "I'd like my money back")
    world.rules["private_channels"] = set()
    await world.start()
    world.model.will(refund(*SMALL))

    await thread.says("The second one")

    assert "INV-1002" not in world.public


async def test_once_the_address_changes_the_model_no_longer_has_the_records(world):
    world.model.will(hand_off("billing"), "Which invoice?")
    chat = world.dm(JANE)
    await chat.says("About my invoices")
    await chat.verifies("jane@example.com")
    save_samples(world.db, JANES_ACCOUNT.model_copy(update={"email": "new@example.com"}))
    await world.wait(hours=1)
    world.model.otherwise = lambda _: "Which one?"

    await chat.says("List all of them")

    assert "INV-1003" not in world.model.last_seen


async def test_words_around_an_address_reach_the_owner_during_verification(world):
    chat = world.dm(JANE)
    await chat.says("I want to talk to a human")
    await world.staff().clicks("Take over")
    await world.staff().clicks("Start a refund", reference="INV-1001", reason="Goodwill")

    await chat.says("It is jane@example.com but I lost that mailbox, so please do not refund to the old card")

    assert "lost that mailbox" in world.staff().text


async def test_a_request_for_a_person_with_an_address_in_it_escalates(world):
    world.model.will(hand_off("billing"))
    chat = world.dm(JANE)
    await chat.says("I'd like my money back")

    await chat.says("I can't get into jane@example.com any more. I want to talk to a human")

    assert "Take over" in world.staff().buttons


@pytest.mark.parametrize(
    ("words", "kept"),
    [("{}, don't refund it", True), ("Cancel it. {}", True), ("Sure, it's {} thanks", False), ("Es {}", False)],
)
@pytest.mark.parametrize("beside", ["address", "code"])
async def test_a_few_words_beside_an_address_or_a_code_reach_the_agent(world, words, kept, beside):
    chat = await at_the_gate(world)
    world.model.will("Noted.")

    await chat.says((words if beside == "address" else "{}").format("jane@example.com"))
    await chat.says((words if beside == "code" else "{}").format(world.code))

    assert world.model.saw(max(words.split("{}"), key=len)) == kept
