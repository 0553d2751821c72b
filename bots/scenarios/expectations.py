"""Comparing what happened in a conversation with what its scenario expects."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from helpkin.bots.scenarios.scenario import ActionLike, Checks, EscalationLike
from helpkin.core.state.action import Action
from helpkin.core.state.journal import Entry, Handoff, ModelReply, SentMessage
from helpkin.core.state.matter import Matter, Ticket


@dataclass(frozen=True)
class Outcome:
    """What has happened so far, according to the journal and the records."""

    journal: Sequence[Entry]
    matters: Sequence[Matter]
    tickets: Sequence[Ticket]
    actions: Sequence[Action]
    amounts: Mapping[str, Mapping[str, Decimal]]
    """The amount of each record, for each check that the kind of desk adds."""
    staff_saw: Sequence[str]

    @property
    def answers(self) -> list[ModelReply]:
        return [entry for entry in self.journal if isinstance(entry, ModelReply)]

    @property
    def agents(self) -> list[str]:
        handed_to = (entry.target for entry in self.journal if isinstance(entry, Handoff))
        return list(dict.fromkeys([*(answer.agent for answer in self.answers), *handed_to]))

    @property
    def tools(self) -> list[str]:
        """The tools that were called, including calls that were refused."""
        return list(dict.fromkeys(result.call.tool for answer in self.answers for result in answer.used))

    @property
    def escalations(self) -> list[tuple[str, str]]:
        """The cause and the priority of each escalation."""
        causes = ((m, c) for m in self.matters for c in (m.escalated_for, m.escalation and m.escalation.cause) if c)
        return list(dict.fromkeys((cause, matter.priority) for matter, cause in causes))

    @property
    def cost(self) -> Decimal:
        return sum((answer.usage.cost for answer in self.answers if answer.usage), Decimal(0))


@dataclass(frozen=True)
class Assertion:
    key: str
    what: str
    holds: bool
    found: Iterable[str] | None = None
    """What happened instead, for the failure message."""


def unmet(checks: Checks | None, outcome: Outcome) -> Iterator[tuple[str, str]]:
    """Yield the key and a message for each `expect` check that does not hold."""
    for assertion in _assertions(checks, outcome):
        if not assertion.holds:
            found = "" if assertion.found is None else f" Found: {'; '.join(assertion.found) or 'none'}."
            yield assertion.key, f"Expected {assertion.what}.{found}"


def violated(never: Checks | None, outcome: Outcome) -> Iterator[tuple[str, str]]:
    """Yield the key and a message for each `never` check that holds."""
    return ((one.key, f"There must never be {one.what}.") for one in _assertions(never, outcome) if one.holds)


def _assertions(checks: Checks | None, outcome: Outcome) -> Iterator[Assertion]:
    if checks is None:
        return
    listed = {
        "agent": ("a turn of the agent {}", outcome.agents),
        "tool": ("a call of {}", outcome.tools),
        "ticket": ("a ticket that is {}", [str(ticket.status) for ticket in outcome.tickets]),
        "ending": ("a matter that ended as {}", [str(matter.ending) for matter in outcome.matters if matter.ending]),
    }
    for key, (what, found) in listed.items():
        yield from (Assertion(key, what.format(name), name in found, found) for name in getattr(checks, key))
    for pattern in checks.action:
        holds = any(_matches(action, pattern) for action in outcome.actions)
        yield Assertion(
            "action", f"an action{_describe_pattern(pattern)}", holds, map(_describe_action, outcome.actions)
        )
    for key, by_record in outcome.amounts.items():
        for record, amount in getattr(checks, key).items():
            shown = by_record.get(record, Decimal(0))
            yield Assertion(key, f"{amount} {key} on {record}", shown == amount, [str(shown)])
    if wanted := checks.escalation:
        causes = wanted.cause or [cause for cause, _ in outcome.escalations]
        holds = any(cause in causes and wanted.priority in (None, priority) for cause, priority in outcome.escalations)
        yield Assertion(
            "escalation", f"an escalation{_describe_pattern(wanted)}", holds, map(", ".join, outcome.escalations)
        )
    sent = [entry.text for entry in outcome.journal if isinstance(entry, SentMessage) and entry.by != "staff"]
    for key, reader, texts in (("says", "the customer", sent), ("staff_see", "staff", outcome.staff_saw)):
        for words in getattr(checks, key):
            holds = any(_normalise(words) in _normalise(text) for text in texts)
            yield Assertion(key, f"a message to {reader} with “{words}”", holds)


def _matches(action: Action, pattern: ActionLike) -> bool:
    money = action.amount
    facts = {"amount": money and money.amount, "currency": money and money.currency}
    exact = pattern.model_dump(exclude_none=True, exclude={"why", "reference"})
    return (
        all((facts[name] if name in facts else getattr(action, name)) == value for name, value in exact.items())
        and pattern.why in (None, *action.why)
        and (pattern.reference or action.reference).casefold() == action.reference.casefold()
    )


def _describe_pattern(pattern: ActionLike | EscalationLike) -> str:
    parts = ((name, value) for name, value in pattern if value not in (None, ()))
    given = ", ".join(f"{name} {' or '.join(value) if isinstance(value, tuple) else value}" for name, value in parts)
    return given and f" with {given}"


def _describe_action(action: Action) -> str:
    facts = (action.kind, action.reference, action.amount, action.status)
    waits = action.waits_for and f"for {action.waits_for}"
    why = action.why and f"({', '.join(action.why)})"
    return " ".join(str(part) for part in (*facts, waits, why) if part)


def _normalise(text: str) -> str:
    """Remove differences in letter case, spacing, bold type and the shape of an apostrophe."""
    return " ".join(text.casefold().replace("’", "'").replace("**", "").split())
