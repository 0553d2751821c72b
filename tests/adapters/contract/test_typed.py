"""What a member of staff types reaches the customer as it was typed."""

import html
import io
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console

from helpkin.adapters.local import LocalChat
from helpkin.adapters.markdown import tidy
from helpkin.adapters.playground.view import as_html
from helpkin.adapters.slack import render
from helpkin.adapters.terminal import Terminal, lines_of
from helpkin.core.state.cards import Card
from helpkin.core.text.markup import as_typed, to_plain_text
from tests.adapters.chat import Chat
from tests.adapters.playground import desk
from tests.standins.stage import JANE, OMAR, Stage

SIGNED = "https://shop.example.com/_a_/*b*?user=jane&key=8f3a9c2e71&copy=~~c~~%20%7E(d)_"
TYPED = rf"""Open C:\Users\x\.app\__init__.py and type a*b*c in <tag>, ~~not~~ ||this|| &amp; [that](x)\
1. first
1. again
# no heading
> no quote
- no bullet
-# not small
a | b
:--|--
===
Then ({SIGNED})."""
PIECES = [*"\\*_~[]()<>|&#+=-:.!1x \t\n", "&amp;", "&#35;", "1. ", "\n\n", "    ", "---", "https://a.example/"]


def text_of(markup: str) -> str:
    return html.unescape(re.sub("<[^>]+>", "", markup))


async def test_no_character_or_line_break_is_lost(chat: Chat, stage: Stage) -> None:
    assert chat.at(await chat.post(stage.dm(JANE), Card(markdown=as_typed(TYPED)))).text.strip() == TYPED


async def test_code_keeps_its_backslashes_and_nothing_pings(chat: Chat, stage: Stage) -> None:
    bait = f"@everyone <!channel> [x](!here) {stage.mention(OMAR)}"
    typed = f"{bait} `{bait}` `dir C:\\.a\\*`\n```del \\\\b\\_c\n{bait}```"
    shown = chat.at(await chat.post(stage.dm(JANE), Card(markdown=as_typed(typed))))

    assert "dir C:\\.a\\*" in shown.text and "del \\\\b\\_c" in shown.text
    assert shown.pinged == set()


@pytest.mark.parametrize("before", [1400, 1950])
async def test_a_long_address_is_not_cut_between_two_parts(chat: Chat, stage: Stage, before: int) -> None:
    address = "https://files.example.com/a?signature=" + "0f" * 1100
    await chat.post(stage.dm(JANE), Card(markdown=as_typed(f"{'x' * before} {address}")))

    assert any(address in shown.text for shown in chat.shown())


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        (f"See {SIGNED}.", f'<p>See <a href="{html.escape(SIGNED)}">{html.escape(SIGNED)}</a>.</p>\n'),
        ("Run `a *b*` or ` alone", "<p>Run <code>a *b*</code> or ` alone</p>\n"),
        ("Run ```cd x\n  ls``` now", "<p>Run</p>\n<pre><code>cd x\n  ls\n</code></pre>\n<p>\xa0now</p>\n"),
        ("```sh\r\nls\r\n```", '<pre><code class="language-sh">ls\n</code></pre>\n'),
        ("a:\n\n    b: 1", "<p>a:</p>\n<p>\xa0\xa0\xa0\xa0b: 1</p>\n"),
    ],
)
def test_addresses_are_links_code_is_code_and_indents_stay(typed: str, shown: str) -> None:
    assert as_html(as_typed(typed)) == shown


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_markdown_reader_shows_what_was_typed(typed: str) -> None:
    def lines(text: str) -> list[list[str]]:
        return [line.replace("%7C", "|").split() for line in text.split("\n") if line.strip()]

    markdown = as_typed(typed)
    for_chat = tidy(markdown, escape=lambda text: text.replace("<", "&lt;").replace(">", "&gt;"))
    for shown in (text_of(as_html(markdown)), text_of(as_html(for_chat)), to_plain_text(markdown)):
        assert lines(shown) == lines(typed)


def test_a_slack_notification_shows_no_escapes() -> None:
    (message,) = render.messages(Card(markdown=as_typed(r"1. C:\_a")))

    assert message["text"] == r"1. C:\_a"


async def in_terminal(console: Console) -> None:
    chat = LocalChat()
    chat.connect(desk.Notes())

    async def reply() -> None:
        await chat.post("P-1", chat.dm(desk.JANE.id), Card(markdown=as_typed(TYPED)), again=False)

    await Terminal(chat, desk.JANE, desk.SAM, console, lines_of(io.BytesIO(b"Hi\n"), "utf-8"), echo=False).talk(reply)


@pytest.mark.parametrize("piped", [True, False])
async def test_the_terminal_loses_nothing_either(piped: bool) -> None:
    out = io.StringIO()
    await in_terminal(Console(file=out, force_terminal=not piped, color_system=None, width=120))

    assert [line[2:].rstrip() for line in out.getvalue().split("\n") if line[:1] == "│"] == TYPED.split("\n")


async def test_an_address_that_a_narrow_terminal_folds_is_still_one_link() -> None:
    out = io.StringIO()
    await in_terminal(Console(file=out, force_terminal=True, color_system="standard", width=40, legacy_windows=False))

    assert f";{SIGNED}\x1b\\" in out.getvalue()
