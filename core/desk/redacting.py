"""Remove a message's text from everything that quotes it, and from what a model wrote about it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from pydantic import BaseModel

from helpkin.core.state.cards import Card
from helpkin.core.state.effects import Edit
from helpkin.core.state.journal import CustomerMessage, Entry, ModelReply, StaffCopy, TurnSummary
from helpkin.core.state.matter import Matter, Ticket
from helpkin.core.step.step import Step

# The fields of entries, entities and cards that hold free text, and those that lead to them.
_AGENT_WRITTEN = ("reason", "context", "summary", "subject", "query")
_FREE_TEXT = {
    *_AGENT_WRITTEN,
    "text",
    "detail",
    "reply",
    "question",
    "gap",
    "tried",
    "resolution",
    "previous",
    "quotes",
}
# A shorter quote would match text that never quoted it.
_MIN_QUOTE_LENGTH = 10


@dataclass(frozen=True)
class Redaction:
    """Replaces the given quotes in a model's free-text fields."""

    quotes: Sequence[str]
    replacement: str

    def apply[M: BaseModel](self, model: M) -> M:
        """Return a redacted copy, or the same object if it holds none of the quotes."""
        before = model.model_dump()
        after = self._walk(before, is_text=False)
        return model if after == before else type(model).model_validate(after)

    def _walk(self, value: Any, *, is_text: bool) -> Any:
        if isinstance(value, dict):
            return {name: self._walk(part, is_text=name in _FREE_TEXT) for name, part in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(self._walk(part, is_text=is_text) for part in value)
        return self._without(value) if is_text and isinstance(value, str) else value

    def _without(self, text: str) -> str:
        # The longest first, since one may begin with another.
        for quote in sorted(self.quotes, key=len, reverse=True):
            for spelling in dict.fromkeys([quote, " ".join(quote.split())]):
                text = self.replacement if text == spelling else self._cut(text, spelling)
        return text

    def _cut(self, text: str, quote: str) -> str:
        """Replace each occurrence of the quote, including one that was clipped and ends in an ellipsis."""
        start = text.find(quote[:_MIN_QUOTE_LENGTH]) if len(quote) >= _MIN_QUOTE_LENGTH else -1
        while start >= 0:
            end = start + sum(takewhile(bool, map(str.__eq__, text[start:], quote, strict=False)))
            if end - start == len(quote) or text.startswith("…", end):
                text = text[:start] + self.replacement + text[end:].removeprefix("…")
                end = start + len(self.replacement)
            start = text.find(quote[:_MIN_QUOTE_LENGTH], end)
        return text


def paraphrases_of(message: CustomerMessage, later: Sequence[Entry], rest: Iterable[Entry]) -> Iterator[str]:
    """Yield the reasons, summaries and subjects that agents may have paraphrased from the message.

    These are all of those in the turn that answered it, and later ones with a word that no other message has.
    """
    others = {word for entry in rest if isinstance(entry, CustomerMessage) for word in _words(entry.text)}
    unique_words, in_same_turn = _words(message.text) - others, True
    for entry in later:
        in_same_turn &= not isinstance(entry, TurnSummary)
        for result in entry.used if isinstance(entry, ModelReply) else ():
            written = (text for name in _AGENT_WRITTEN if isinstance(text := result.call.arguments.get(name), str))
            yield from (text for text in written if text and (in_same_turn or unique_words & _words(text)))


async def redact(step: Step, journal: Sequence[Entry], start: int, redaction: Redaction) -> None:
    """Redact the journal from `start` on, the cards that staff were shown, and the conversation's entities."""
    latest = {entry.post: entry for entry in journal[start:] if isinstance(entry, StaffCopy)}
    for number, entry in enumerate(journal[start:], start):
        if isinstance(entry, CustomerMessage) or (clean := redaction.apply(entry)) is entry:
            continue
        step.rewrite(number, clean.model_copy(update={"native": None}) if isinstance(clean, ModelReply) else clean)
        if isinstance(clean, StaffCopy) and latest[clean.post] is entry:
            step.send(Edit(post=clean.post, card=clean.card, side="staff", erases=True))
    matters = [await step.get(Matter, one) for one in {entry.matter for entry in journal[start:]} if one]
    tickets = [await step.get(Ticket, matter.ticket) for matter in matters if matter and matter.ticket]
    for question in (matter.referral.question for matter in matters if matter and matter.referral):
        if (card := redaction.apply(question.card)) is not question.card:
            step.edit(question.id, card)
    for entity in filter(None, (step.conversation, *matters, *tickets, *step.actions)):
        vars(entity).update(vars(redaction.apply(entity)))


def erase_files(step: Step, journal: Sequence[Entry], message: CustomerMessage) -> None:
    """Delete the message's stored files, and the copies that were posted for staff."""
    step.changes.erased_files |= {file.id for file in message.files}
    for entry in journal:
        if isinstance(entry, StaffCopy) and entry.file in {file.id for file in message.files}:
            step.send(Edit(post=entry.post, card=Card(), side="staff", erases=True))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text.casefold()))
