"""Rendering an operator's templates with example facts at the start, so that none fails in a conversation."""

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
_EXAMPLE_VALUES: Mapping[str, object] = {
    **dict.fromkeys(("characters", "count", "days", "hours", "megabytes", "messages", "minutes", "most", "rating"), 2),
    **dict.fromkeys(("amount", "asked"), Money(minor=100, currency="USD")),
    **dict.fromkeys(("at", "back"), _NOW),
    **dict.fromkeys(("left", "wait", "waited"), timedelta(hours=1)),
}
_RECEIPT = ("id", "url", "instructions", "code")
_GUARD_HINT = "Put what may be missing inside {% if … %} … {% endif %}."


@dataclass(frozen=True)
class SourceTemplate:
    """An English template, against which its translations and rewordings are checked."""

    key: str
    text: str
    facts: Mapping[str, object]
    """Its extension's example values for facts that are not text."""
    actions: Sequence[ExampleAction] = ()
    """Example actions, if the template belongs to a kind of action."""

    def problem_with(self, text: object) -> str | None:
        """Return what is wrong with `text` as a replacement, as the rest of a sentence that begins with the key."""
        if not isinstance(text, str) or not text.strip():
            return "must be text, and not empty."
        try:
            named = Templates.variables_in(text)
        except ValueError as error:
            return f"is not a valid template: {error}."
        known = {"desk", *(_ACTION_FACTS if self.actions else Templates.variables_in(self.text))}
        if unknown := named - known:
            return f"cannot use `{min(unknown)}`. {suggest(min(unknown), known)}"
        if single := re.search(rf"(?<!\{{)\{{\s*({'|'.join(known)})\s*\}}", text):
            return f"needs double braces: {{{{ {single[1]} }}}}."
        if missing := self._essential_facts() - named:
            return f"is of no use without {{{{ {min(missing)} }}}}."
        if fields := result_fields_in(text):
            # A function's result may be of any type, so there is no example to try it on.
            unkept = fields - result_fields_in(self.text) - set(_RECEIPT)
            return f"cannot use `result.{min(unkept)}`, which the action does not keep." if unkept else None
        return self._render_problem(text) if "{" in text else None

    def _essential_facts(self) -> set[str]:
        """Return the facts that must stay: a code, a link, an article's text, or an amount to agree to."""
        essential = {"code", "url"}
        if self.key.endswith(".what"):
            essential.add("amount")
        if self.key == "guided.article":
            essential.add("text")
        return essential & Templates.variables_in(self.text) - self._optional_facts()

    def _optional_facts(self) -> set[str]:
        """Return the facts that the source tests with `if`, which may therefore be missing."""
        return set(re.findall(r"\b(?:el)?if (\w+)", self.text))

    def _render_problem(self, text: str) -> str | None:
        templates = Templates({SOURCE_LANGUAGE: {"new": text, "old": self.text}}, UTC, "Support")
        may_be_empty = self.actions and not self.key.endswith(".what")
        for facts in self._example_facts():
            try:
                rendered = templates.say("new", SOURCE_LANGUAGE, facts)
            except Exception as error:  # A template can raise whatever an expression can.
                if list(self.actions) == [ExampleAction()]:
                    return f"would fail: {error}. Give its `ActionKind` some `examples` to try it on."
                hint = "A receipt may lack any field: test it with `is defined`." if "receipt" in text else _GUARD_HINT
                return f"would fail: {error}. Check the spelling and the filter. {hint}"
            if rendered.count("None") > text.count("None"):
                return f'would say "None" where a fact is empty. {_GUARD_HINT}'
            if re.search(r"<(built-in|bound) method", rendered):
                return "names a method where it means a value. Write details['items'], not details.items."
            if not (rendered or may_be_empty) and templates.say("old", SOURCE_LANGUAGE, facts):
                return "would sometimes say nothing. Give it an {% else %}."
        return None

    def _example_facts(self) -> Iterator[dict[str, object]]:
        if self.actions:
            # What staff do by hand has no receipt.
            receipts = [{}, dict.fromkeys(_RECEIPT, "text")]
            common = {"reference": "text", "why": (), "today": _NOW}
            for action, receipt in product(self.actions, receipts):
                yield vars(action) | common | {"receipt": receipt, "result": receipt}
        else:
            full = {
                name: {**_EXAMPLE_VALUES, **self.facts}.get(name, "text") for name in Templates.variables_in(self.text)
            }
            yield full
            yield from (full | {optional: None} for optional in self._optional_facts() & full.keys())
