"""What the report says, worded once for the terminal and the page."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from helpkin.bots.terminal import counted
from helpkin.core.extensions.reporting import ReportSection
from helpkin.core.knowledge.gaps import group
from helpkin.core.text.masking import scrub
from helpkin.storage.reports import Figures

OUTCOMES = {
    "solved": "Solved, says the customer",
    "resolved": "Solved, says staff",
    "silent": "Closed in silence",
    "with_staff": "Open, with staff",
    "open": "Open",
}
_DRAFTS = {"sent": "Sent unchanged", "edited": "Edited", "discarded": "Discarded"}
_WAITS = {"reply": "First reply", "staff": "Staff answer to an escalation", "approval": "Staff decision on a request"}
_MAX_ROWS = 10
_NO_VALUE = "–"


@dataclass(frozen=True)
class Section(ReportSection):
    """A table, with what only the built-in ones have."""

    note: str = ""
    wide: bool = False
    shares: Sequence[float] = ()
    """A fraction for each row, which the page draws as a bar."""
    tones: Sequence[str] = ()
    """A CSS class for each bar."""


def headlines(figures: Figures) -> list[tuple[str, str, str]]:
    """Return the headline figures, each as a label, a value and a detail."""
    outcomes, rated = figures.outcomes, figures.ratings.total()
    matters, solved = outcomes.total(), outcomes["solved"] + outcomes["resolved"]
    mean = f"{sum(figures.ratings.elements()) / rated:.1f} of 5" if rated else _NO_VALUE
    each = _dollars(figures.cost / solved) if solved else _NO_VALUE
    return [
        ("Matters", f"{matters:,}", f"in {counted(figures.conversations, 'conversation')}"),
        ("Solved", _percent(solved, matters), f"{solved:,} confirmed, {figures.unaided:,} with no escalation"),
        ("Escalated", _percent(figures.causes.total(), matters), counted(figures.causes.total(), "matter")),
        ("Rating", mean, f"from {counted(rated, 'rating')}"),
        ("Cost per solved matter", each, f"{_dollars(figures.cost)} of model calls in all"),
    ]


def sections(figures: Figures, cause: Callable[[str], str], added: Iterable[ReportSection]) -> list[Section]:
    """Return the sections that have rows. `cause` gives the wording for a reason for escalation."""
    outcomes = figures.outcomes
    intents = Counter({intent or "not classified": count for intent, count in figures.intents.items()})
    every = [
        _shares(
            ("Outcomes", "Matters"),
            {label: outcomes[name] for name, label in OUTCOMES.items()},
            "Silence is not counted as solved.",
            tones=list(OUTCOMES),
        ),
        _shares(("Ratings", "Ratings"), {f"{score} of 5": figures.ratings[score] for score in range(5, 0, -1)}),
        _waits(figures),
        _shares(("Drafts", "Drafts"), {label: figures.drafts[name] for name, label in _DRAFTS.items()}),
        _shares(("Reasons for escalation", "Matters"), _largest((cause(c), n) for c, n in figures.causes.items())),
        _shares(("Intents", "Matters"), _largest(intents.items())),
        _shares(("Handoff paths", "Matters"), _largest((_path(path), n) for path, n in figures.paths.items())),
        _questions(figures),
        *(Section(**vars(section), wide=True) for section in added),
    ]
    return [section for section in every if section.rows]


def _shares(names: tuple[str, str], counts: Mapping[str, int], note: str = "", tones: Sequence[str] = ()) -> Section:
    """Return a table of counts and their shares. `names` are its title and the heading of the counts."""
    total = sum(counts.values())
    rows = [(label, f"{count:,}", _percent(count, total)) for label, count in counts.items() if total]
    shares = [count / total for count in counts.values() if total]
    return Section(names[0], ("", names[1], "Share"), rows, note=note, shares=shares, tones=tones)


def _largest(counts: Iterable[tuple[str, int]]) -> dict[str, int]:
    """Sum the counts by label, largest first, with the smallest folded into one row."""
    merged = Counter[str]()
    for label, count in counts:
        merged[label] += count
    ranked = sorted(merged.items(), key=lambda pair: (-pair[1], pair[0]))
    if len(ranked) <= _MAX_ROWS + 1:
        return dict(ranked)
    rest = ranked[_MAX_ROWS:]
    return dict(ranked[:_MAX_ROWS]) | {f"{len(rest)} others": sum(count for _, count in rest)}


def _path(handoffs: str) -> str:
    agents: list[str] = []
    for source, _, target in (handoff.partition("->") for handoff in handoffs.split(",") if handoff):
        agents += [target] if agents[-1:] == [source] else [source, target]
    return " → ".join(agents) or "no handoff"


def _waits(figures: Figures) -> Section:
    rows = []
    for name, label in _WAITS.items():
        wait, waiting = figures.waits[name], figures.still_waiting.get(name)
        if wait or waiting:
            times = (_duration(wait.median), _duration(wait.p95)) if wait else (_NO_VALUE, _NO_VALUE)
            rows.append((label, *times, f"{wait.count if wait else 0:,}", "" if waiting is None else f"{waiting:,}"))
    note = "By the clock, nights and weekends included. Those still waiting are not in the times."
    return Section("Waits", ("", "Median", "95th pct", "Ended", "Waiting"), rows, note=note)


def _questions(figures: Figures) -> Section:
    names: dict[str, list[str]] = {}
    for question, name in figures.questions:
        names.setdefault(question, []).append(name)
    groups, rows = group(question for question, _ in figures.questions), []
    for asked in groups[:_MAX_ROWS]:
        wordings = dict.fromkeys(scrub(question, names[question]) for question in list(dict.fromkeys(asked))[:3])
        rows.append(("\n".join(wordings), f"{len(asked):,}"))
    note = f"{counted(figures.unanswered, 'question')}."
    if figures.unanswered > len(figures.questions):
        note += f" The latest {len(figures.questions):,} are grouped."
    if len(groups) > len(rows):
        note += f" These are the largest {len(rows)} of {len(groups):,} groups."
    shares = [len(asked) / len(groups[0]) for asked in groups[:_MAX_ROWS]]
    return Section("Questions that no article answered", ("", "Asked"), rows, note=note, wide=True, shares=shares)


def _duration(seconds: float) -> str:
    for unit, size, below in (("s", 1, 90), ("min", 60, 90), ("h", 3600, 48)):
        if seconds < size * below:
            return f"{max(seconds, 0) / size:.{1 if seconds < size * 10 else 0}f} {unit}"
    return f"{seconds / 86400:.1f} days"


def _percent(part: int, whole: int) -> str:
    """Format a share, without rounding it up to 100% or down to 0%."""
    if not whole:
        return _NO_VALUE
    percent = round(part * 100 / whole)
    return "<1%" if part and not percent else ">99%" if percent == 100 and part < whole else f"{percent}%"


def _dollars(amount: Decimal) -> str:
    return f"${amount:,.{4 if 0 < amount < 1 else 2}f}"
