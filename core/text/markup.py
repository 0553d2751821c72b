"""Markdown, for places that show text as it is."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from markdown_it import MarkdownIt

if TYPE_CHECKING:
    from markdown_it.token import Token


@cache
def parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False})


def unmarked(markdown: str) -> str:
    """Without emphasis, and with each link's address after its words. Lists and code keep their lines."""
    lines = re.split(r"\r\n?|\n", markdown)
    inline = (token for token in parser().parse(markdown) if token.type == "inline")
    for token in inline:
        first = token.map[0] if token.map else 0
        marked, plain = token.content.split("\n"), "".join(_words(token.children or [])).split("\n")
        for number, (before, after) in enumerate(zip(marked, plain, strict=False), first):
            lines[number] = (
                lines[number].replace(before.strip(), after, 1) if len(marked) == len(plain) else lines[number]
            )
    return "\n".join(lines)


def _words(tokens: "list[Token]") -> Iterator[str]:
    address = ""
    for token in tokens:
        if token.type == "link_open":
            address = "" if token.markup == "autolink" else f" ({token.attrs['href']})"
        yield {"softbreak": "\n", "hardbreak": "\n", "link_close": address}.get(token.type, token.content)
