"""Any card becomes messages that Discord accepts."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpkin.adapters.discord import render
from helpkin.core.state.cards import Button, Card, Field, Form, Hyperlink
from tests.standins.discord.rules import as_read, notified, source, vet_form, vet_message

SEEDED = settings(max_examples=60, derandomize=True, deadline=None, database=None)
BITS = [*"*_~`|<>[]()\\#-.:@ \n", "a", "1", "👍", "```", "<@1>", "@everyone", "https://a.example/x_y"]
SHORT = st.lists(st.sampled_from(BITS), max_size=12).map("".join)
TEXT = st.builds(lambda text, times: text * times, SHORT, st.sampled_from([1, 1, 40, 500]))
PAIRS = st.lists(st.tuples(SHORT, TEXT), max_size=3).map(tuple)
CARDS = st.builds(Card, badge=SHORT, title=TEXT, text=TEXT, markdown=SHORT, facts=PAIRS, quotes=PAIRS, footer=TEXT)


@SEEDED
@given(CARDS)
def test_every_card_is_accepted_and_pings_nobody(card: Card) -> None:
    for message in (*render.messages("P-1", card), *render.ephemeral_messages(card), render.replacement(card)):
        vet_message(message)
        assert not notified(message)


@SEEDED
@given(st.lists(st.sampled_from(BITS[:-1]), max_size=30).map("".join))
def test_literal_text_reads_back(text: str) -> None:
    assert as_read(render.literal(text)) == text


@pytest.mark.parametrize(
    ("text", "escaped"),
    [
        ("# a\n -# b\n> c\n1. d", "\\# a\n \\-# b\n\\> c\n1\\. d"),
        ("INV-1001 for $49.99, #2", "INV-1001 for $49.99, #2"),
        ("<t:1:R> @here a@b.example", "\\<t:1:R> \\@here a@b.example"),
        ("see https://a.example/x_y_z", "see https://a.example/x_y_z"),
    ],
)
def test_only_markup_is_escaped(text: str, escaped: str) -> None:
    assert render.literal(text) == escaped


def test_every_line_of_a_long_quote_is_set_apart() -> None:
    words = "**Approved by Sam**\r\n" * 300 + "x" * 9000
    texts = [source(part) for part in render.messages("P-1", Card(quotes=(("Jane", words),)))]

    assert {line[:2] for text in texts for line in text.splitlines() if line != "**Jane:**"} == {"> "}
    assert sum(text.count("x") for text in texts) == 9000


@pytest.mark.parametrize("letter", ["語", "क", "👍"])
@pytest.mark.parametrize("length", [1800, 3900, 9000])
def test_text_of_wide_characters_is_accepted_and_whole(letter: str, length: int) -> None:
    card = Card(text=letter * length, markdown=letter * length)
    vet_message(render.replacement(card))
    for parts in (render.messages("P-1", card), render.ephemeral_messages(card)):
        for part in parts:
            vet_message(part)
        assert sum(source(part).count(letter) for part in parts) == 2 * length


def test_a_long_code_block_is_closed_in_every_part_and_in_an_edit() -> None:
    card = Card(markdown="```\n" + "print(1)\n" * 1000 + "```", footer="Ticket T-1")

    assert {source(part).count("```") for part in (*render.messages("P-1", card), render.replacement(card))} == {2}


def test_a_link_cannot_leave_its_brackets() -> None:
    links = (Hyperlink(label="a]", url="https://a.example/x>) y"), Hyperlink(label="b", url="javascript:x"))

    assert source(render.replacement(Card(links=links))) == "[a\\]](<https://a.example/x%3E%29%20y>) · b"


def test_empty_cards_and_wordy_forms_are_accepted() -> None:
    field = Field(name="why", label="Why " * 30, longest=5, initial="far too long")
    form = render.modal("deny", Form(title="Deny " * 30, fields=(field,), submit="Deny"))
    vet_form(form)
    for card in (Card(), Card(buttons=(Button(label="Go", id="go"),))):
        vet_message(*render.messages("P-1", card))

    assert form["components"][0]["component"]["value"] == "far t"
