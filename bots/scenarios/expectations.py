"""What happened, as the journal and the records have it, against what a scenario expects."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from helpkin.bots.scenarios.scenario import ActionLike, Checks, EscalationLike
from helpkin.core.state.action import Action
from helpkin.core.state.journal import Entry, Handoff, ModelReply, SentMessage
from helpkin.core.state.matter import Matter, Ticket


@dataclass(frozen=True)
class Seen:
    journal: Sequence[Entry]
    matters: Sequence[Matter]
    tickets: Sequence[Ticket]
    actions: Sequence[Action]
    amounts: Mapping[str, Mapping[str, Decimal]]
    """For each check that the kind of desk adds, what each record shows."""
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
        """Also those whose call was refused."""
        return list(dict.fromkeys(used.call.tool for answer in self.answers for used in answer.used))

    @property
    def escalations(self) -> list[tuple[str, str]]:
        """Each a cause and a priority."""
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
    """All that there was of its sort."""


def unmet(checks: Checks | None, seen: Seen) -> Iterator[tuple[str, str]]:
    """Each with its key in the file."""
    for claim in _assertions(checks, seen):
        if not claim.holds:
            found = "" if claim.found is None else f" Found: {'; '.join(claim.found) or 'none'}."
            yield claim.key, f"Expected {claim.what}.{found}"


def broken(never: Checks | None, seen: Seen) -> Iterator[tuple[str, str]]:
    return ((claim.key, f"There must never be {claim.what}.") for claim in _assertions(never, seen) if claim.holds)


def _assertions(checks: Checks | None, seen: Seen) -> Iterator[Assertion]:
    if checks is None:
        return
    listed = {
        "agent": ("a turn of the agent {}", seen.agents),
        "tool": ("a call of {}", seen.tools),
        "ticket": ("a ticket that is {}", [str(ticket.status) for ticket in seen.tickets]),
        "ending": ("a matter that ended as {}", [str(matter.ending) for matter in seen.matters if matter.ending]),
    }
    for key, (what, found) in listed.items():
        yield from (Assertion(key, what.format(name), name in found, found) for name in getattr(checks, key))
    for like in checks.action:
        holds = any(_is_like(action, like) for action in seen.actions)
        yield Assertion("action", f"an action{_given(like)}", holds, map(_described, seen.actions))
    for key, by_record in seen.amounts.items():
        for record, amount in getattr(checks, key).items():
            shown = by_record.get(record, Decimal(0))
            yield Assertion(key, f"{amount} {key} on {record}", shown == amount, [str(shown)])
    if wanted := checks.escalation:
        causes = wanted.cause or [cause for cause, _ in seen.escalations]
        holds = any(cause in causes and wanted.priority in (None, priority) for cause, priority in seen.escalations)
        yield Assertion("escalation", f"an escalation{_given(wanted)}", holds, map(", ".join, seen.escalations))
    told = [entry.text for entry in seen.journal if isinstance(entry, SentMessage) and entry.by != "staff"]
    for key, reader, texts in (("says", "the customer", told), ("staff_see", "staff", seen.staff_saw)):
        for words in getattr(checks, key):
            holds = any(_plain(words) in _plain(text) for text in texts)
            yield Assertion(key, f"a message to {reader} with “{words}”", holds)


def _is_like(action: Action, like: ActionLike) -> bool:
    money = action.amount
    facts = {"amount": money and money.amount, "currency": money and money.currency}
    exact = like.model_dump(exclude_none=True, exclude={"why", "reference"})
    return (
        all((facts[name] if name in facts else getattr(action, name)) == value for name, value in exact.items())
        and like.why in (None, *action.why)
        and (like.reference or action.reference).casefold() == action.reference.casefold()
    )


def _given(like: ActionLike | EscalationLike) -> str:
    parts = ((name, value) for name, value in like if value not in (None, ()))
    given = ", ".join(f"{name} {' or '.join(value) if isinstance(value, tuple) else value}" for name, value in parts)
    return given and f" with {given}"


def _described(action: Action) -> str:
    facts = (action.kind, action.reference, action.amount, action.status)
    waits = action.waits_for and f"for {action.waits_for}"
    why = action.why and f"({', '.join(action.why)})"
    return " ".join(str(part) for part in (*facts, waits, why) if part)


def _plain(text: str) -> str:
    """Letter case, spacing, bold type and the shape of an apostrophe make no difference."""
    return " ".join(text.casefold().replace("’", "'").replace("**", "").split())
