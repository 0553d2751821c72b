"""Convert between Markdown and plain text."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

_CODE_BLOCK = re.compile(r"(?<!`)(?P<ticks>`{3,})(?!`)(?P<code>.+?)(?<!`)(?P=ticks)(?!`)", re.DOTALL)
_IN_A_LINE = re.compile(
    r"(?P<code>(?<!`)(?P<ticks>`+)(?!`).+?(?<!`)(?P=ticks)(?!`))"
    # An address ends at full-width punctuation too, since Japanese puts no space after one.
    r"|(?P<address>(?ai:https?)://\w[^\s\x00-\x1f<>\"`\u3000-\u303f\uff00-\uffef]*)"
    r"|[\\`*_~\[\]<>|]|&(?=#?\w+;)"
)
_EMPHASIS_OR_LINK = re.compile(r"^\W*\*\*|\*\*\W*$|\]\(|^\*$")
_BEGINS_A_BLOCK = re.compile(r"^(\d+(?=[.)](?:\s|$))|(?=[#+=-]|:-))(.)")


class Parser(MarkdownIt):
    def normalizeLinkText(self, link: str) -> str:
        """Show an address as it was written. The library decodes its `%20`, and a copy of that leads nowhere."""
        return link


PARSER = Parser("commonmark", {"html": False})


def as_typed(text: str) -> str:
    """Return Markdown that shows a person's words as they typed them.

    Web addresses become links and code in backticks stays code. No other character is read as markup.
    """
    text, parts, done = re.sub(r"\r\n?", "\n", text), [], 0
    for block in _CODE_BLOCK.finditer(text):
        if "\n" in block["code"]:
            parts += [_escape_lines(text[done : block.start()].rstrip()), _fence_typed_code(block["code"])]
            done = block.end()
    return "\n".join(filter(None, [*parts, _escape_lines(text[done:].rstrip())]))


def as_edited(markdown: str, edited: str) -> str:
    """Keep the Markdown that a person was given to edit, and show the words that they added as typed."""
    given = set(markdown.split())

    def word(found: re.Match[str]) -> str:
        is_markup = found["code"] or found[0] in given or _EMPHASIS_OR_LINK.search(found[0])
        return as_typed(found[0]) if not is_markup and re.search(r"[\\*_~<]", found[0]) else found[0]

    return re.sub(r"(?P<code>```.*?```|`[^`\n]+`)|[^\s`]+", word, edited, flags=re.DOTALL)


def backticks_around(code: str, least: int) -> str:
    """Return a run of backticks that is longer than any in the code."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])


def _fence_typed_code(code: str) -> str:
    """Fence the code. In chat it may begin on the fence's line, where Markdown would hide it as a language name."""
    named = re.fullmatch(r"([\w+#-]*)\n(.*)\n", code, re.DOTALL)
    language, code = named.groups() if named else ("", code.strip("\n"))
    mark = backticks_around(code, 3)
    return f"{mark}{language}\n{code}\n{mark}"


def _escape_lines(text: str) -> str:
    lines = []
    for line in text.lstrip("\n").split("\n"):
        words = line.strip()
        # Markdown drops the spaces that begin a line, or makes code of it.
        indent = "&nbsp;" * line.expandtabs(4).find(words[0]) if words else ""
        lines.append(indent + _BEGINS_A_BLOCK.sub(r"\1\\\2", _IN_A_LINE.sub(_escape_span, words)))
    return "\n".join(lines)


def _escape_span(found: re.Match[str]) -> str:
    if not (address := found["address"]):
        return found["code"] or f"\\{found[0]}"
    # Punctuation at its end is the sentence's, and so is a bracket that the address did not open.
    while address[-1] in ".,;:!?'" or any(
        address[-1] == close and address.count(close) > address.count(opening) for opening, close in ("()", "[]")
    ):
        address = address[:-1]
    return f"<{address}>" + _IN_A_LINE.sub(_escape_span, found[0][len(address) :])


def to_plain_text(markdown: str) -> str:
    """Return plain text, with each link's address after its words. Lists and code keep their lines."""
    lines = re.split(r"\r\n?|\n", markdown)
    inline = (token for token in PARSER.parse(markdown) if token.type == "inline")
    for token in inline:
        first = token.map[0] if token.map else 0
        marked, plain = token.content.split("\n"), "".join(_words(token.children or [])).split("\n")
        if len(marked) == len(plain):
            for number, (before, after) in enumerate(zip(marked, plain, strict=True), first):
                lines[number] = lines[number].replace(before.strip(), after, 1)
    return "\n".join(lines)


def _words(tokens: list[Token]) -> Iterator[str]:
    address = ""
    for token in tokens:
        if token.type == "link_open":
            address = "" if token.markup == "autolink" else f" ({token.attrs['href']})"
        yield {"softbreak": "\n", "hardbreak": "\n", "link_close": address}.get(token.type, token.content)
