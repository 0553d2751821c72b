"""Cards and forms, as Discord's components.

Messages use the layout components rather than embeds, which a reader can switch off. They also hold twice as much as
plain content, and keep a number of our choosing, by which a message is recognised in history.
"""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from helpkin.adapters.chat import Json
from helpkin.adapters.markdown import is_safe_link, pack, shorten, split, tidy
from helpkin.core.state.cards import Button, Card, Field, Form, Hyperlink, Mention
from helpkin.core.state.files import File

LIMIT = 4000
_ALWAYS_FITS = LIMIT // 2
"""This many characters fit in a message, however many bytes each takes."""
EPHEMERAL = 1 << 6
_LAYOUT = 1 << 15
_ROW, _BUTTON, _TEXT_INPUT, _USER_SELECT, _TEXT, _CONTAINER, _LABEL = 1, 2, 4, 5, 10, 17, 18
_STYLES = {"primary": 1, "plain": 2, "danger": 4}

_STRING_OPTION, _USER_OPTION = 3, 6
COMMAND = {
    "name": "helpkin",
    "description": "Give the support desk a command",
    "options": [
        {"type": _STRING_OPTION, "name": "name", "description": "The command. Leave it out to see them all"},
        {"type": _STRING_OPTION, "name": "text", "description": "What the command should say or act on"},
        {"type": _USER_OPTION, "name": "member", "description": "The person whom it is about"},
    ],
}

_DISCORD_MARKUP = re.compile(r"[<|]|@(?=everyone|here)")
# A bare address is left whole, since a backslash would become part of the link.
_ANY_MARKUP = re.compile(
    rf"(?P<address>https?://[^\s<>\[\]`*|\\]+)|[\\`*_~\[\]]|{_DISCORD_MARKUP.pattern}"
    r"|(?P<indent>^[^\S\n]*(?:\d+(?=\.\s))?)(?P<leader>[#>-]|(?<=\d)\.)",
    re.MULTILINE,
)


def literal(text: str) -> str:
    """Escape text so that Discord shows it as it is."""

    def escaped(found: re.Match[str]) -> str:
        return found["address"] or f"{found['indent'] or ''}\\{found['leader'] or found[0]}"

    return _ANY_MARKUP.sub(escaped, text)


def digest(key: str) -> str:
    """Hash a key to a string that is short enough for a nonce."""
    return hashlib.blake2s(key.encode(), digest_size=12).hexdigest()


def messages(key: str, card: Card) -> list[Json]:
    """Render the card as one or more messages, with its buttons on the last."""
    parts = _parts(card)
    for number, part in enumerate(parts):
        nonce = digest(f"{key}:{number}")
        part |= {"nonce": nonce, "enforce_nonce": True}
        # Discord numbers the other components from 1, and allows 31 bits.
        part["components"][0]["id"] = 1 << 30 | int(nonce, 16) % (1 << 30)
    parts[0]["allowed_mentions"] |= {
        "users": [mention.id for mention in _mentions(card) if not mention.group][:100],
        "roles": [mention.id for mention in _mentions(card) if mention.group][:100],
    }
    return parts


def ephemeral_messages(card: Card) -> list[Json]:
    return [part | {"flags": _LAYOUT | EPHEMERAL} for part in _parts(card)]


def replacement(card: Card) -> Json:
    """Render the card for an edit: one message, its longest sections shortened so that title and outcome stay."""
    sections = list(_sections(card))
    most = LIMIT
    while _size(text := "\n".join(section.within(most) for section in sections)) > LIMIT and most > 40:
        most = most * 9 // 10
    return _message(card, text if _size(text) <= LIMIT else shorten(text, _ALWAYS_FITS), card.buttons)


def upload(key: str, file: File) -> Json:
    nonce = digest(key)
    attachment = {"id": "0", "filename": file.name, "description": f"File {nonce}"}
    return {"attachments": [attachment], "nonce": nonce, "enforce_nonce": True, "allowed_mentions": {"parse": []}}


def mark_of(message: Json) -> str:
    """Return the mark that identifies a sent message in history, where Discord does not show nonces."""
    marks = [component.get("id") for component in message.get("components") or ()]
    marks += [attachment.get("description") for attachment in message.get("attachments") or ()]
    return str(marks[0]) if marks else ""


def modal(button: str, form: Form) -> Json:
    labels = [{"type": _LABEL, "label": shorten(field.label, 45), "component": _input(field)} for field in form.fields]
    return {"custom_id": button, "title": shorten(form.title, 45), "components": labels}


def _input(field: Field) -> Json:
    shared = {"custom_id": field.name, "required": field.required}
    if field.kind == "person":
        return shared | {"type": _USER_SELECT, "min_values": int(field.required), "max_values": 1}
    shared |= {"type": _TEXT_INPUT, "style": 1 if field.kind == "line" else 2, "max_length": field.longest}
    return shared | ({"value": field.initial[: field.longest]} if field.initial else {})


def _size(text: str) -> int:
    """Count two bytes as at least one character: past about 10,000 bytes, Discord answers with a server error."""
    return max(len(text), (len(text.encode(errors="replace")) + 1) // 2)


@dataclass(frozen=True)
class _Section:
    """Text and how to format it. It is cut before it is formatted, so that every piece of a quote is quoted."""

    words: str
    style: Callable[[str], str] = literal

    def pieces(self) -> list[str]:
        if _size(styled := self.style(self.words)) <= LIMIT:
            return [styled]
        head = shorten(self.words, min(len(self.words) * LIMIT // _size(styled), len(self.words) - 1))[:-1]
        halves = (head, self.words[len(head) :].lstrip())
        return [piece for half in halves if half for piece in _Section(half, self.style).pieces()]

    def within(self, most: int) -> str:
        return self.style(shorten(self.words, most))


class _Markdown(_Section):
    def pieces(self) -> list[str]:
        parts = split(self.words, LIMIT)
        return parts if all(_size(part) <= LIMIT for part in parts) else split(self.words, _ALWAYS_FITS)

    def within(self, most: int) -> str:
        return self.words if len(self.words) <= most else f"{split(self.words, most - 2)[0]}\n…"


def _sections(card: Card) -> Iterator[_Section]:
    sections = [
        _Markdown(" ".join(f"<@{'&' * mention.group}{mention.id}>" for mention in _mentions(card))),
        _Section(card.badge, _small),
        _Section(card.title, _bold),
        _Section(card.text),
        _Markdown(tidy(card.markdown, escape=_escape_markdown)),
        *(_labelled(label, value, " ", _hanging) for label, value in card.facts),
        *(_labelled(label, words, "\n", _quoted) for label, words in card.quotes),
        _Markdown(" · ".join(map(_link, card.links))),
        _Section(card.footer, _small),
    ]
    return (section for section in sections if section.words.strip())


def _escape_markdown(text: str) -> str:
    return re.sub(rf"^>|{_DISCORD_MARKUP.pattern}", r"\\\g<0>", text)


def _labelled(label: str, words: str, gap: str, style: Callable[[str], str]) -> _Section:
    lead = _bold(f"{shorten(label, 200)}:") + gap if label.strip() else ""
    return _Section(words.strip() or "–", lambda piece: lead + style(piece))


def _bold(text: str) -> str:
    return f"**{literal(' '.join(text.split()))}**"


def _small(text: str) -> str:
    return "\n".join(f"-# {literal(line)}" for line in text.splitlines() if line.strip())


def _hanging(text: str) -> str:
    """Indent the further lines of a fact, so that none passes for a fact of its own."""
    return "\n  ".join(map(literal, text.splitlines()))


def _quoted(text: str) -> str:
    return "\n".join(f"> {literal(line)}" for line in text.splitlines())


def _link(link: Hyperlink) -> str:
    if not is_safe_link(link.url):
        return literal(link.label)
    url = re.sub(r"[\s<>()]", lambda found: f"%{ord(found[0]):02X}", link.url)
    # Discord does not mask a link behind words that look like another.
    return f"{literal(link.label)} (<{url}>)" if "://" in link.label else f"[{literal(link.label)}](<{url}>)"


def _mentions(card: Card) -> list[Mention]:
    return [mention for mention in dict.fromkeys(card.mentions) if mention.platform == "discord"]


def _parts(card: Card) -> list[Json]:
    texts = pack((piece for section in _sections(card) for piece in section.pieces()), "\n", LIMIT, _size)
    *earlier, last = texts or [""]
    return [*(_message(card, text, ()) for text in earlier), _message(card, last, card.buttons)]


def _message(card: Card, text: str, buttons: Sequence[Button]) -> Json:
    components: list[Json] = [{"type": _TEXT, "content": text or "…"}] if text or not buttons else []
    for start in range(0, len(buttons), 5):
        components.append({"type": _ROW, "components": [_button(button) for button in buttons[start : start + 5]]})
    if card.title or card.facts:
        components = [{"type": _CONTAINER, "components": components}]
    return {"flags": _LAYOUT, "components": components, "allowed_mentions": {"parse": []}}


def _button(button: Button) -> Json:
    return {"type": _BUTTON, "style": _STYLES[button.style], "label": shorten(button.label, 80), "custom_id": button.id}
