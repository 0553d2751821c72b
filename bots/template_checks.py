"""Trying an operator's wording on made-up facts at the start, so that no fault is found in a conversation."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import product

from helpkin.core.extensions.function_actions import result_fields_in
from helpkin.core.ports.actions import ExampleAction
from helpkin.core.ports.wording import SOURCE_LANGUAGE, Templates
from helpkin.core.state.money import Money
from helpkin.core.text.spelling import suggest

_ACTION_FACTS = ("reference", "amount", "details", "why", "record", "receipt", "result", "today")
_NOW = datetime(2030, 1, 2, tzinfo=UTC)
_NOT_TEXT: Mapping[str, object] = {
    **dict.fromkeys(("characters", "count", "days", "hours", "megabytes", "messages", "minutes", "most", "rating"), 2),
    **dict.fromkeys(("amount", "asked"), Money(minor=100, currency="USD")),
    **dict.fromkeys(("at", "back"), _NOW),
    **dict.fromkeys(("left", "wait", "waited"), timedelta(hours=1)),
}
_RECEIPT = ("id", "url", "instructions", "code")
_GUARD = "Put what may be missing inside {% if … %} … {% endif %}."


@dataclass(frozen=True)
class Original:
    """A built-in template in English, and what it is given."""

    key: str
    text: str
    facts: Mapping[str, object]
    """Examples of those that are not text, from its extension."""
    actions: Sequence[ExampleAction] = ()
    """Examples, if its section is that of a kind of action."""

    def problem_with(self, text: object) -> str | None:
        """Return what is wrong with this wording in its place, as the rest of a sentence that begins with its key."""
        if not isinstance(text, str) or not text.strip():
            return "must be text, and not empty."
        try:
            used = Templates.facts_in(text)
        except ValueError as error:
            return f"is not a valid template: {error}."
        known = {"desk", *(_ACTION_FACTS if self.actions else Templates.facts_in(self.text))}
        if unknown := used - known:
            return f"cannot use `{min(unknown)}`. {suggest(min(unknown), known)}"
        if single := re.search(rf"(?<!\{{)\{{\s*({'|'.join(known)})\s*\}}", text):
            return f"needs double braces: {{{{ {single[1]} }}}}."
        if missing := self._essential_facts() - used:
            return f"is of no use without {{{{ {min(missing)} }}}}."
        return self._failure(text) if "{" in text else None

    def _essential_facts(self) -> set[str]:
        """A code or a link to pass on, an article's text, and the amount that someone is asked to agree to."""
        essential = {
            "code",
            "url",
            *["amount"] * self.key.endswith(".what"),
            *["text"] * (self.key == "guided.article"),
        }
        return essential & Templates.facts_in(self.text) - self._optional_facts()

    def _optional_facts(self) -> set[str]:
        """A fact that the built-in wording tests for may be missing."""
        return set(re.findall(r"\b(?:el)?if (\w+)", self.text))

    def _failure(self, text: str) -> str | None:
        templates = Templates({SOURCE_LANGUAGE: {"new": text, "old": self.text}}, UTC, "Support")
        may_be_empty = self.actions and not self.key.endswith(".what")
        for facts in self._trials():
            try:
                said = templates.say("new", SOURCE_LANGUAGE, facts)
            except Exception as error:  # A template can raise whatever an expression can.
                return f"would fail: {error}. Check the spelling and the filter. {_GUARD}"
            if said.count("None") > text.count("None"):
                return f'would say "None" where a fact is empty. {_GUARD}'
            if re.search(r"<(built-in|bound) method", said):
                return "names a method where it means a value. Write details['items'], not details.items."
            if not (said or may_be_empty) and templates.say("old", SOURCE_LANGUAGE, facts):
                return "would sometimes say nothing. Give it an {% else %}."
        return None

    def _trials(self) -> Iterator[dict[str, object]]:
        if self.actions:
            # What staff do by hand has no receipt.
            receipts = [{}, dict.fromkeys((*_RECEIPT, *result_fields_in(self.text)), "text")]
            for action, receipt in product(self.actions, receipts):
                yield {
                    **vars(action),
                    "reference": "text",
                    "why": (),
                    "today": _NOW,
                    "receipt": receipt,
                    "result": receipt,
                }
        else:
            full = {name: {**_NOT_TEXT, **self.facts}.get(name, "text") for name in Templates.facts_in(self.text)}
            yield full
            yield from (full | {optional: None} for optional in self._optional_facts() & full.keys())
