"""Cards as Block Kit. Literal text goes in rich text and plain text, in which Slack reads no markup."""

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import quote

from helpkin.adapters.chat import Json
from helpkin.adapters.markdown import is_safe_link, pack, shorten, split, tidy
from helpkin.core.state.cards import Button, Card, Field, Form, Hyperlink
from helpkin.core.text.markup import to_plain_text

FORM = "helpkin_form"
ANSWER = "answer"

# Slack allows 3,000 characters in a text object, and about 13,000 in all of a message's blocks.
_PIECE = 2900
_MESSAGE = 11_000
_OVERHEAD = 60
_MOST_BLOCKS = 48
_MOST_HOME_BLOCKS = 99
_BARE_ADDRESS = re.compile(r"(https?://[\w-][^\s<>|\"]*[^\s<>|\".,;:!?)'])", re.ASCII)
_JOINER = "\N{WORD JOINER}"


@dataclass(frozen=True)
class _Piece:
    """A block, and how many characters of a message's limit it takes."""

    block: Json
    characters: int


def messages(card: Card) -> list[Json]:
    """Render the card as one message or, if it is long, several, with the buttons on the last."""
    pages = _pages(card)
    texts = [_fallback(card), *["…"] * (len(pages) - 1)]
    return [{"text": text, "blocks": blocks} for text, blocks in zip(texts, pages, strict=True)]


def replacement(card: Card) -> Json:
    """Render the card for an edit: one message that pings nobody, its longest parts shortened to fit."""
    card, most = card.but(mentions=()), _MESSAGE
    while len(pages := _pages(card)) > 1 and most > 100:
        most = most * 2 // 3
        card = _shortened(card, most)
    blocks = pages[0]
    if len(pages) > 1:
        blocks = [block for block in blocks if block["type"] != "actions"]
        blocks += [_rich("section", [_text("…")]), *(piece.block for piece in _buttons(card.buttons))]
    if not any(block["type"] in ("rich_text", "markdown") for block in blocks):
        # Slack refuses to replace rich text with a message that has none.
        blocks = [_rich("section", [_text(" ")]), *blocks]
    return {"text": _fallback(card), "blocks": blocks}


def home(card: Card) -> Json:
    """Render the card as the Home tab, which cannot hold Markdown."""
    card = card.but(mentions=(), markdown="", text="\n\n".join(filter(None, (card.text, card.markdown))))
    blocks = [block for page in _pages(card.but(buttons=())) for block in page][:_MOST_HOME_BLOCKS]
    return {"type": "home", "blocks": blocks + [piece.block for piece in _buttons(card.buttons)]}


def modal(form: Form, private_metadata: str) -> Json:
    return {
        "type": "modal",
        "callback_id": FORM,
        "private_metadata": private_metadata,
        "title": _plain(form.title, 24),
        "submit": _plain(form.submit, 24),
        "blocks": [_input(field) for field in form.fields],
    }


def _input(field: Field) -> Json:
    if field.kind == "person":
        element: Json = {"type": "users_select"} | ({"initial_user": field.initial} if field.initial else {})
    else:
        element = {"type": "plain_text_input", "multiline": field.kind == "paragraph", "max_length": field.longest}
        element |= {"initial_value": field.initial[: field.longest]} if field.initial else {}
    return {
        "type": "input",
        "block_id": field.name,
        "label": _plain(field.label, 2000),
        "optional": not field.required,
        "element": {**element, "action_id": ANSWER},
    }


def _shortened(card: Card, most: int) -> Card:
    return card.but(
        title=shorten(card.title, most),
        text=shorten(card.text, most),
        markdown=shorten(card.markdown, most),
        facts=tuple((label, shorten(value, most)) for label, value in card.facts),
        quotes=tuple((label, shorten(words, most)) for label, words in card.quotes),
        footer=shorten(card.footer, most),
    )


def _pages(card: Card) -> list[list[Json]]:
    pages: list[list[Json]] = [[]]
    room = _MESSAGE
    for piece in _pieces(card):
        if pages[-1] and (piece.characters > room or len(pages[-1]) == _MOST_BLOCKS):
            pages.append([])
            room = _MESSAGE
        room -= piece.characters + _OVERHEAD
        page = pages[-1]
        if page and page[-1]["type"] == piece.block["type"] == "rich_text":
            page[-1]["elements"] += piece.block["elements"]
        else:
            page.append(piece.block)
    return pages if pages[0] else [[_rich("section", [_text("…")])]]


def _pieces(card: Card) -> Iterator[_Piece]:
    pings = (
        f"<!subteam^{who.id}>" if who.group else f"<@{who.id}>" for who in card.mentions if who.platform == "slack"
    )
    yield from _markup(pings, " ")
    yield from _small(card.badge)
    for part in _cut(card.title):
        yield _Piece(_rich("section", [_text(part, bold=True)]), len(part))
    yield from _paragraphs("", card.text)
    for part in split(tidy(card.markdown, escape=_escape_markdown, escape_code=_escape_code), _PIECE):
        yield _Piece({"type": "markdown", "text": part}, len(part))
    for label, value in card.facts:
        yield from _paragraphs(label and f"{label}: ", value)
    for label, words in card.quotes:
        yield from _paragraphs(label, "")
        yield from (_Piece(_rich("quote", [_text(part)]), len(part)) for part in _cut(words))
    yield from _markup(map(_link, card.links), "\n")
    yield from _small(card.footer)
    yield from _buttons(card.buttons)


def _cut(text: str) -> Iterator[str]:
    """Cut literal text into parts that fit a block. Unlike `split`, this adds no code fences."""
    while text.strip():
        part = text if len(text) <= _PIECE else shorten(text, _PIECE)[:-1] or text[:_PIECE]
        text = text[len(part) :]
        if part.strip():
            yield part


def _paragraphs(label: str, text: str) -> Iterator[_Piece]:
    lead = [_text(shorten(label, 300), bold=True)] if label.strip() else []
    for part in list(_cut(text)) or [""] * len(lead):
        # Slack makes no links of its own in rich text.
        runs = enumerate(_BARE_ADDRESS.split(part))
        spans = [{"type": "link", "url": run, "text": run} if odd % 2 else _text(run) for odd, run in runs if run]
        spans, lead = lead + spans, []
        yield _Piece(_rich("section", spans), sum(len(span["text"]) + len(span.get("url", "")) for span in spans))


def _small(text: str) -> Iterator[_Piece]:
    for part in _cut(text):
        yield _Piece({"type": "context", "elements": [_plain(part, _PIECE)]}, len(part))


def _markup(items: Iterable[str], between: str) -> Iterator[_Piece]:
    """Yield sections of mentions or links, each kept whole. They are the only live markup in a message."""
    for text in pack(filter(None, items), between, _PIECE):
        yield _Piece({"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}}, len(text))


def _link(link: Hyperlink) -> str:
    label = _escape(shorten(link.label.strip() or link.url, 150))
    markup = f"<{_escape(quote(link.url, safe='%/:?#[]@!$&()*+,;='))}|{label}>"
    return markup if is_safe_link(link.url) and len(markup) < _PIECE else label


def _buttons(buttons: tuple[Button, ...]) -> Iterator[_Piece]:
    elements = [
        {"type": "button", "action_id": f"press_{number}", "value": button.id, "text": _plain(button.label, 75)}
        | ({} if button.style == "plain" else {"style": button.style})
        for number, button in enumerate(buttons)
    ]
    if elements:
        yield _Piece({"type": "actions", "elements": elements}, sum(len(b.label[:75] + b.id) for b in buttons))


def _fallback(card: Card) -> str:
    """Return the plain text that a notification shows."""
    words = card.but(markdown=to_plain_text(card.markdown)).plain
    return _escape(shorten(words.strip() or card.badge.strip() or "…", 300))


def _rich(kind: str, spans: list[Json]) -> Json:
    return {"type": "rich_text", "elements": [{"type": f"rich_text_{kind}", "elements": spans}]}


def _text(text: str, *, bold: bool = False) -> Json:
    return {"type": "text", "text": text} | ({"style": {"bold": True}} if bold else {})


def _plain(text: str, most: int) -> Json:
    return {"type": "plain_text", "text": shorten(text.strip() or "…", most), "emoji": False}


def _escape(text: str) -> str:
    return html.escape(text, quote=False)


def _escape_markdown(text: str) -> str:
    """Escape mentions, which are live in a Markdown block. `&` stays, since escaping it would break URLs."""
    text = re.sub(r"(?<!\w)@(?=(here|channel|everyone)\b)", f"@{_JOINER}", text)
    return text.replace("<", "&lt;").replace(">", "&gt;")


def _escape_code(code: str) -> str:
    """Break mentions with a zero-width character, since an entity would show as typed in code."""
    return re.sub(r"(<|\]\()(?=[!@#])", rf"\1{_JOINER}", code)
