import html
import re
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from helpkin.adapters import markdown
from helpkin.adapters.markdown import shorten, split

tidy = partial(markdown.tidy, escape=lambda text: text.replace("<", "&lt;").replace(">", "&gt;"))
quick = settings(derandomize=True, max_examples=200, deadline=None, database=None)


@pytest.mark.parametrize(
    "text",
    [
        "Plain **bold**, *slanted*, ~~struck~~ and `a < b`.",
        "1. One\n2. Two\n   - inner\n\n> Quoted\n> twice",
        "```python\nif a < b:\n\n    print(a_b)\n```",
        "See [the guide](https://example.com/a_b?x=1&y=2) or https://example.com/c_d_e.",
        "[Write to us](mailto:help@example.com)",
        "\\# not a heading, \\*not slanted\\*",
    ],
)
def test_what_chat_shows_well_is_kept(text: str) -> None:
    assert tidy(text) == text


@pytest.mark.parametrize(
    ("text", "tidied"),
    [
        ("[x](!here)", "x"),
        ("[x](javascript:alert(1))", "x"),
        ("[x]\n\n[x]: @U123", "x"),
        ("![chart](https://example.com/c.png)", "[chart](https://example.com/c.png)"),
        ("\\![x](https://example.com)", "! [x](https://example.com)"),
        ("<b>hi</b> <!channel> &lt;!here&gt;", "&lt;b&gt;hi&lt;/b&gt; &lt;!channel&gt; &lt;!here&gt;"),
        ("<https://example.com/a_b|c> <a_b@example.com>", "<https://example.com/a_b%7Cc> a\\_b@example.com"),
        ("# Steps", "**Steps**"),
        ("| Plan | Price |\n|---|---|\n| Pro | $9 |\n| Free | |", "- **Plan**: Pro · **Price**: $9\n- **Plan**: Free"),
    ],
)
def test_the_rest_is_rewritten(text: str, tidied: str) -> None:
    assert tidy(text) == tidied


def test_an_escape_that_knows_markdown_does_not_escape_twice() -> None:
    assert markdown.tidy("2 * 3", escape=lambda text: re.sub(r"([*\\])", r"\\\1", text)) == "2 \\* 3"


def test_endless_nesting_is_shown_as_text() -> None:
    assert tidy("*" * 3000 + "<b>" + "*" * 3000) == "\\*" * 3000 + "&lt;b&gt;" + "\\*" * 3000


def test_code_has_an_escape_of_its_own() -> None:
    assert tidy("a `b`\n\n    c", escape_code=str.upper) == "a `B`\n\n```\nC\n```"


@quick
@given(st.lists(st.sampled_from([*"[]()!<>\\`*|x \n", "](!here)", "](https://a.example)", "![", "&#91;", "<b>"])))
def test_no_image_html_or_odd_link_survives(pieces: list[str]) -> None:
    shown = MarkdownIt("commonmark").render(tidy("".join(pieces)))
    assert "<img" not in shown and "<b>" not in shown
    assert all(html.unescape(url).startswith("https://") for url in re.findall('href="([^"]*)"', shown))


def test_a_split_prefers_paragraphs() -> None:
    assert split("One two three.\n\nFour five. Six seven.", 28) == ["One two three.", "Four five. Six seven."]


def test_a_fence_is_closed_and_opened_again() -> None:
    lines = [f"    line({number})" for number in range(40)]
    parts = split("\n".join(["```python", *lines, "```"]), 120)
    assert all(part.startswith("```python\n") and part.endswith("\n```") and len(part) <= 120 for part in parts)
    assert [line for part in parts for line in part.split("\n")[1:-1]] == lines


@quick
@given(st.lists(st.sampled_from(["word ", "é" * 70, "\n", "\n\n", "\n```\n", "\n> ```\n", ". "])), st.integers(1, 200))
def test_a_split_fits_and_loses_nothing(pieces: list[str], limit: int) -> None:
    parts = split("".join(pieces), limit)
    words = partial(re.sub, r"[\s`>]", "")
    assert all(0 < len(part) <= limit for part in parts)
    assert words("".join(parts)) == words("".join(pieces))


@pytest.mark.parametrize(
    ("text", "limit", "short"),
    [("fits", 4, "fits"), ("one two three", 10, "one two…"), ("x" * 9, 4, "xxx…"), ("xy", 1, "…"), ("xy", 0, "")],
)
def test_shorten(text: str, limit: int, short: str) -> None:
    assert shorten(text, limit) == short
