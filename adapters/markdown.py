"""Markdown that is safe to show in chat, in pieces that fit."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from markdown_it.tree import SyntaxTreeNode

from helpkin.core.text.markup import Parser, backticks_around

Escape = Callable[[str], str]

_ALLOWED_TARGET = re.compile(r"(https?://|mailto:)\S", re.IGNORECASE)
_WEB_ADDRESS = re.compile(r"https?://[^\s<>]+", re.IGNORECASE)
# A bare address stays whole, since a backslash in it would break the link that chat makes of it.
_ADDRESS_OR_PUNCTUATION = re.compile(r"(https?://[^\s<>\[\]`*|\\]+)|([\\`*_~\[\]])")
_MARKS = {"strong": "**", "em": "*", "s": "~~"}
_STAYS_ESCAPED = frozenset("#-+.)=:|&")
"""Markup only in certain places, so they are escaped where the source escaped them."""
_FENCE = re.compile(r"(?P<lead>(?:[ >]|[-*+] |\d+[.)] )*)(?P<mark>`{3,}|~{3,})(?P<info>[^`]*)")
_BREAKS = ("\n\n", "\n", ". ", " ")


def tidy(markdown: str, *, escape: Escape, escape_code: Escape = str) -> str:
    """Rewrite Markdown with only what chat shows well and safely.

    Markdown's own punctuation is escaped here. `escape` gets the text between, and `escape_code` gets code.
    """
    writer = _Writer(escape, escape_code)
    try:
        return writer.blocks(SyntaxTreeNode(_PARSER.parse(markdown)))
    except RecursionError:
        # The parser puts no bound on emphasis within emphasis.
        return writer.text(markdown)


def is_safe_link(url: str) -> bool:
    """Return whether this is a web or mail link. Other schemes can run code or ping people."""
    return bool(_ALLOWED_TARGET.match(url))


def split(markdown: str, limit: int) -> list[str]:
    """Cut at natural breaks into parts of at most `limit` characters, each with its code fences closed."""
    parts = []
    rest = markdown.strip("\n")
    while len(rest) > limit:
        part, rest = _take(rest, limit)
        parts.append(part)
    return [part for part in (*parts, rest) if part.strip()]


def pack(pieces: Iterable[str], separator: str, limit: int, size: Callable[[str], int] = len) -> list[str]:
    """Join consecutive pieces with a one-character separator, for as long as the result fits in `limit`."""
    texts: list[str] = []
    for piece in pieces:
        if texts and size(texts[-1]) + size(piece) < limit:
            texts[-1] += separator + piece
        else:
            texts.append(piece)
    return texts


def shorten(text: str, limit: int) -> str:
    """Cut text to at most `limit` characters, ending in an ellipsis if anything was cut."""
    return text if len(text) <= limit else f"{text[: _break(text, limit - 1)].rstrip()}…"[:limit]


class _Parser(Parser):
    def validateLink(self, url: str) -> bool:
        """Accept every link, for the writer to judge. One that the parser refused would stay in the text."""
        return True


_PARSER = _Parser("js-default").disable("text_join")


@dataclass(frozen=True)
class _Writer:
    """Writes a syntax tree back as Markdown."""

    escape: Escape
    escape_code: Escape

    def blocks(self, parent: SyntaxTreeNode, between: str = "\n\n") -> str:
        return between.join(filter(None, map(self._block, parent.children)))

    def _block(self, node: SyntaxTreeNode) -> str:
        match node.type:
            case "heading":
                return _bold(self._inline(node))
            case "fence" | "code_block":
                mark, language = backticks_around(node.content, 3), re.split(r"[^\w+#-]", node.info.strip())[0]
                code = self.escape_code(node.content).rstrip("\n")
                return f"{mark}{language}\n{code}\n{mark}"
            case "blockquote":
                return "\n".join(f"> {line}" for line in self.blocks(node).split("\n"))
            case "bullet_list" | "ordered_list":
                return self._list(node)
            case "table":
                return self._table(node)
            case "hr":
                return "———"
            case _:
                return self._inline(node)

    def _list(self, node: SyntaxTreeNode) -> str:
        items = []
        for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
            marker = f"{number}. " if node.type == "ordered_list" else "- "
            items.append(marker + self.blocks(item, "\n").replace("\n", "\n" + " " * len(marker)))
        return "\n".join(items)

    def _table(self, node: SyntaxTreeNode) -> str:
        """Write each row as a list item that names its columns, which also reads well on a phone."""
        names, *rows = (
            [self._inline(cell) for cell in row.children] for part in node.children for row in part.children
        )
        lines = [
            " · ".join(
                f"{_bold(name)}: {cell}" if name else cell for name, cell in zip(names, row, strict=True) if cell
            )
            for row in rows
        ]
        return "\n".join(f"- {line}" for line in lines if line) or " · ".join(names)

    def _inline(self, parent: SyntaxTreeNode) -> str:
        written = ""
        for node in parent.children:
            span = self._span(node)
            # An exclamation mark just before a link would make an image of it.
            written += f" {span}" if written.endswith("!") and span.startswith("[") else span
        return written

    def _span(self, node: SyntaxTreeNode) -> str:
        match node.type:
            case "text_special" if node.content in _STAYS_ESCAPED:
                return f"\\{node.content}"
            case "text" | "text_special":
                return self.text(node.content)
            case "softbreak" | "hardbreak":
                return "\n"
            case "code_inline":
                mark, gap = backticks_around(node.content, 1), " " * ("`" in node.content)
                return f"{mark}{gap}{self.escape_code(node.content)}{gap}{mark}"
            case "link" | "image":
                return self._link(node)
            case kind:
                mark = _MARKS.get(kind, "")
                return f"{mark}{self._inline(node)}{mark}"

    def _link(self, node: SyntaxTreeNode) -> str:
        label, url = self._inline(node), str(node.attrs.get("href") or node.attrs.get("src", ""))
        holds_link = any(inner.type in ("link", "image") for inner in node.walk(include_self=False))
        if node.markup == "autolink" and _WEB_ADDRESS.fullmatch(address := node.children[0].content):
            # Both platforms read no emphasis between angle brackets. To Slack, a bar there begins a label.
            return f"<{address.replace('|', '%7C')}>"
        if not is_safe_link(url) or node.markup == "autolink" or holds_link:
            return label
        url = url.replace("(", "%28").replace(")", "%29")
        return f"[{label}]({url})" if label and label != url else url

    def text(self, text: str) -> str:
        pieces = _ADDRESS_OR_PUNCTUATION.split(text)
        written: tuple[Escape, ...] = (self.escape, str, "\\{}".format)
        return "".join(written[index % 3](piece) for index, piece in enumerate(pieces) if piece)


def _bold(text: str) -> str:
    return f"**{text}**" if text and "*" not in text else text


def _break(text: str, room: int) -> int:
    """Return where to cut: after the strongest break in the second half of the first `room` characters."""
    for separator in _BREAKS:
        if (found := text.rfind(separator, room // 2, room)) > 0:
            return found + len(separator)
    return room


def _outside_addresses(text: str, cut: int) -> int:
    """Move a cut that would halve a web address to just before it, unless the address begins the text."""
    for address in _WEB_ADDRESS.finditer(text):
        start = len(text[: address.start()].removesuffix("<"))
        if start >= cut:
            break
        if cut <= address.end() and text[:start].strip() and not _open_fence(text[:start]):
            return start
    return cut


def _open_fence(text: str) -> re.Match[str] | None:
    opened = None
    for line in filter(None, map(_FENCE.fullmatch, text.split("\n"))):
        if opened is None:
            opened = line
        elif line["mark"].startswith(opened["mark"]) and not line["info"].strip():
            opened = None
    return opened


def _take(text: str, limit: int) -> tuple[str, str]:
    """Return the first part and the rest, closing and reopening a code fence that the cut would split."""
    room = limit
    while True:
        cut = _outside_addresses(text, _break(text, room))
        head, rest = text[:cut], text[cut:]
        fence = _open_fence(head)
        # A fence line that fills much of a part cannot be repeated in every one.
        if fence is None or len(fence[0]) + 1 > limit // 4:
            return head.rstrip(), rest.lstrip("\n")
        closing = re.sub("[^>]", " ", fence["lead"]) + fence["mark"]
        part = head.removesuffix("\n") + f"\n{closing}"
        if len(part) <= limit:
            return part, f"{closing}{fence['info']}\n{rest}"
        room = limit - len(closing) - 1
