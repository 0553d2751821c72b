"""A card means the same on every platform."""

import re

from helpkin.core.state.cards import Button, Card, Hyperlink, Mention
from helpkin.core.state.events import ButtonClicked, SlashCommand
from helpkin.core.state.files import File
from tests.adapters.chat import Chat
from tests.standins.stage import EMPLOYEE, JANE, OMAR, PNG, SAM, Stage, spot

SOLVED = Button(label="Solved", id="solved:C-1:")
WORDS = [f"w{number}x" for number in range(5000)]


def words_in(text: str) -> list[str]:
    return re.findall(r"w\d+x", text)


async def test_a_card_is_one_message_with_its_parts_in_order(chat: Chat, stage: Stage) -> None:
    card = Card(
        badge="Triage → Billing",
        title="Refund",
        text="Plain words",
        markdown="Some **strong** words",
        facts=(("Amount", "$49.99"),),
        quotes=(("Jane wrote", "Charged twice"),),
        links=(Hyperlink(label="Policy", url="https://example.com/refunds?a=1"),),
        footer="Ticket T-1",
        buttons=(Button(label="Approve", id="a", style="primary"), Button(label="Deny", id="b", style="danger")),
    )
    at = await chat.post(stage.staff, card)

    [shown] = chat.shown()
    order = (
        "Triage → Billing.*Refund.*Plain words.*strong.*Amount.*49.99.*Jane wrote.*Charged twice.*Policy.*Ticket T-1"
    )
    assert re.search(order, shown.text, re.DOTALL)
    assert (spot(shown.at), shown.buttons) == (spot(at), ("Approve", "Deny"))
    assert SAM in shown.readers and JANE not in shown.readers


async def test_literal_text_reads_as_it_was_given(chat: Chat, stage: Stage) -> None:
    odd = r"*a* __b__ ~~c~~ `d` ||e|| [f](https://example.com/g) <b>h</b> &amp; C:\_i"
    card = Card(title=odd, text=odd, facts=((odd, odd),), quotes=(("Said", odd),), footer=odd)

    assert chat.at(await chat.post(stage.help, card)).text.count(odd) == 6


async def test_no_text_pings_anyone(chat: Chat, stage: Stage) -> None:
    bait = f"@everyone @here <!channel> [x](!here) {stage.mention(OMAR)} <@&{stage.staff_group}> `<!here>`"
    card = Card(
        badge=bait,
        title=bait,
        text=bait,
        markdown=f"{bait}\n\n```\n{bait}\n```",
        facts=((bait, bait),),
        quotes=((bait, bait),),
        links=(Hyperlink(label=bait, url="!here"),),
        footer=bait,
    )
    at = await chat.post(stage.help, card)
    assert chat.at(at).pinged == set()

    await chat.adapter.edit(at, card)
    assert chat.at(at).pinged == set()


async def test_mentions_ping_on_their_own_platform_and_never_in_an_edit(chat: Chat, stage: Stage) -> None:
    mentions = (
        Mention(platform=stage.name, id=stage.id_of(SAM)),
        Mention(platform=stage.name, id=stage.staff_group, group=True),
        Mention(platform="elsewhere", id=stage.id_of(OMAR)),
    )
    at = await chat.post(stage.staff, Card(mentions=mentions, text="Urgent"))
    assert chat.at(at).pinged == {stage.id_of(SAM), stage.staff_group}

    await chat.adapter.edit(at, Card(mentions=mentions, text="Taken"))
    assert chat.at(at).pinged == set()


async def test_a_table_keeps_every_cell(chat: Chat, stage: Stage) -> None:
    table = "| Plan | Price |\n|---|---|\n| Basic | $5 |\n| Pro | $20 |"
    text = chat.at(await chat.post(stage.help, Card(markdown=table))).text

    assert re.search(r"Plan.*Basic.*\$5.*Pro.*\$20", text, re.DOTALL)
    assert "---" not in text


async def test_a_long_card_loses_no_word_and_ends_with_its_buttons(chat: Chat, stage: Stage) -> None:
    text, markdown, quote = (" ".join(part) for part in (WORDS[:1000], WORDS[1000:4000], WORDS[4000:]))
    card = Card(text=text, markdown=markdown, quotes=(("Said", quote),), buttons=(SOLVED,))
    at = await chat.post(stage.dm(JANE), card)

    *earlier, last = parts = chat.shown()
    assert words_in(" ".join(part.text for part in parts)) == WORDS
    assert (spot(last.at), last.buttons) == (spot(at), ("Solved",))
    assert not any(part.buttons for part in earlier)


async def test_an_edit_replaces_words_and_buttons(chat: Chat, stage: Stage) -> None:
    at = await chat.post(await chat.open(JANE), Card(title="Waiting", buttons=(SOLVED,)))
    await chat.adapter.edit(at, Card(text="Approved by Sam"))

    assert (chat.at(at).text.strip(), chat.at(at).buttons) == ("Approved by Sam", ())


async def test_a_long_edit_stays_one_message_and_keeps_the_outcome(chat: Chat, stage: Stage) -> None:
    at = await chat.post(stage.staff, Card(text="Waiting"))
    card = Card(title="Refund", quotes=(("Said", " ".join(WORDS)),), footer="Approved by Sam", buttons=(SOLVED,))
    await chat.adapter.edit(at, card)

    [shown] = chat.shown()
    assert re.search("Refund.*w0x w1x.*Approved by Sam", shown.text, re.DOTALL)
    assert shown.buttons == ("Solved",)


async def test_twenty_five_buttons_fit_and_a_long_label_is_no_obstacle(chat: Chat, stage: Stage) -> None:
    buttons = [Button(label=f"INV-{number}", id=f"pick::{number}") for number in range(24)]
    at = await chat.post(stage.dm(JANE), Card(title="Which?", buttons=(*buttons, Button(label="Other " * 30, id="o"))))
    await stage.click(JANE, at, "INV-23")

    assert len(chat.at(at).buttons) == 25
    assert (await chat.hears(ButtonClicked)).button == "pick::23"


async def test_an_opened_thread_is_hidden_from_other_customers(chat: Chat, stage: Stage) -> None:
    question = await chat.said(await stage.write(JANE, stage.help, "I was charged twice"))
    thread = await chat.open(JANE, near=question.at)
    reply = await chat.post(thread, Card(text="Your invoice"))

    assert thread.private and thread.message is None
    assert reply.key == thread.key != (await chat.open(JANE)).key
    for shown in (await stage.sees("Hello Jane"), chat.at(reply)):
        assert JANE in shown.readers
        assert not {OMAR, EMPLOYEE} & shown.readers


async def test_a_dm_is_read_by_that_person_alone(chat: Chat, stage: Stage) -> None:
    dm = await chat.adapter.direct(stage.id_of(EMPLOYEE))

    assert dm.direct and dm.private and dm.key == stage.dm(EMPLOYEE).key
    assert chat.at(await chat.post(dm, Card(text="Please approve"))).readers == {EMPLOYEE}


async def test_a_file_goes_under_the_card_once(chat: Chat, stage: Stage) -> None:
    card = await chat.post(stage.staff, Card(text="Escalated"))
    file = File(id="F-1", name="error.png", media_type="image/png", data=PNG)
    for key, again in (("U-1", False), ("U-1", True), ("U-2", True)):
        await chat.adapter.upload(key, card, file, again=again)

    uploads = [(shown.at.thread, shown.files) for shown in chat.shown() if shown.files]
    assert uploads == [(card.message, (("error.png", PNG),))] * 2


async def test_a_file_and_each_part_of_a_long_post_can_be_erased(chat: Chat, stage: Stage) -> None:
    card = await chat.post(stage.staff, Card(text="Escalated"))
    file = File(id="F-1", name="error.png", media_type="image/png", data=PNG)
    await chat.adapter.upload("U-1", card, file, again=False)
    uploaded = await chat.adapter.upload("U-1", card, file, again=True)
    long = await chat.post(card, Card(quotes=(("Jane", " ".join(WORDS)),)))

    for at in (uploaded, long, *(long.model_copy(update={"message": part}) for part in long.earlier)):
        await chat.adapter.erase(at)

    assert not [shown for shown in chat.shown() if shown.files or words_in(shown.text)]
    assert "Escalated" in chat.at(card).text


async def test_again_goes_by_the_key_and_not_by_the_words(chat: Chat, stage: Stage) -> None:
    thread, card = await chat.open(JANE), Card(text="That code is not right")
    first = await chat.adapter.post("P-1", thread, card, again=False)
    second = await chat.adapter.post("P-2", thread, card, again=True)

    assert spot(await chat.adapter.post("P-1", thread, card, again=True)) == spot(first) != spot(second)
    assert sum(card.text in shown.text for shown in chat.shown()) == 2


async def test_opening_again_after_a_restart_finds_the_same_thread(chat: Chat, stage: Stage) -> None:
    opening = ("P-1", chat.person(JANE), stage.help, Card(text="Hello"))
    thread = await chat.adapter.open(*opening, again=False)
    await chat.restart()

    assert (await chat.adapter.open(*opening, again=True)).key == thread.key
    assert len(chat.shown()) == 1


async def test_a_whisper_reaches_only_who_clicked_or_commanded(chat: Chat, stage: Stage) -> None:
    card = await chat.post(stage.help, Card(text="Did that help?", buttons=(SOLVED,)))
    await stage.click(OMAR, card, "Solved")
    await stage.command(SAM, "queue")
    await chat.adapter.reply_ephemeral((await chat.hears(ButtonClicked)).reply, Card(text="Not yours"))
    await chat.adapter.reply_ephemeral((await chat.hears(SlashCommand)).reply, Card(text="Nobody is waiting"))

    refusal, queue = await stage.sees("Not yours"), await stage.sees("Nobody is waiting")
    assert (refusal.ephemeral, refusal.readers, queue.ephemeral, queue.readers) == (
        True,
        {OMAR},
        True,
        {SAM},
    )
    assert chat.at(card).buttons == ("Solved",)


async def test_a_message_is_acknowledged_without_a_post(chat: Chat, stage: Stage) -> None:
    said = await chat.said(await stage.write(JANE, stage.help, "Hello?"))
    assert not stage.acknowledged(said.at)

    for _ in range(2):
        await chat.adapter.acknowledge(said.at)

    assert stage.acknowledged(said.at)
    assert chat.shown() == []
