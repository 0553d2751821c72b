"""What the report says, worded once for the terminal and the page."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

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
_MOST_ROWS = 10
NOTHING = "–"


@dataclass(frozen=True)
class Row:
    cells: tuple[str, ...]
    share: float | None = None
    """Drawn as a bar."""
    tone: str = ""


@dataclass(frozen=True)
class Section:
    title: str
    heads: tuple[str, ...]
    rows: Sequence[Row]
    note: str = ""
    texts: int = 1
    """How many columns hold words. The rest hold figures."""
    wide: bool = False
    length: int = 0
    """Set for a list of actions, which may be too long to show at once."""


def headlines(found: Figures) -> list[tuple[str, str, str]]:
    """Each a label, a figure, and what stands behind it."""
    outcomes, rated = found.outcomes, found.ratings.total()
    matters, solved = outcomes.total(), outcomes["solved"] + outcomes["resolved"]
    mean = f"{sum(found.ratings.elements()) / rated:.1f} of 5" if rated else NOTHING
    each = _dollars(found.cost / solved) if solved else NOTHING
    return [
        ("Matters", f"{matters:,}", f"in {_some(found.conversations, 'conversation')}"),
        ("Solved", _percent(solved, matters), f"{solved:,} confirmed, {found.unaided:,} with no escalation"),
        ("Escalated", _percent(found.causes.total(), matters), _some(found.causes.total(), "matter")),
        ("Rating", mean, f"from {_some(rated, 'rating')}"),
        ("Cost per solved matter", each, f"{_dollars(found.cost)} of model calls in all"),
    ]


def sections(found: Figures, cause: Callable[[str], str], added: Iterable[ReportSection]) -> list[Section]:
    """Those with something in them. `cause` words a reason for escalation."""
    outcomes = found.outcomes
    intents = Counter({intent or "not classified": count for intent, count in found.intents.items()})
    every = [
        _shares(
            ("Outcomes", "Matters"),
            {label: outcomes[name] for name, label in OUTCOMES.items()},
            "Silence is not counted as solved.",
            tones=list(OUTCOMES),
        ),
        _shares(("Ratings", "Ratings"), {f"{score} of 5": found.ratings[score] for score in range(5, 0, -1)}),
        _waits(found),
        _shares(("Drafts", "Drafts"), {label: found.drafts[name] for name, label in _DRAFTS.items()}),
        _shares(("Reasons for escalation", "Matters"), _largest((cause(c), n) for c, n in found.causes.items())),
        _shares(("Intents", "Matters"), _largest(intents.items())),
        _shares(("Handoff paths", "Matters"), _largest((_path(path), n) for path, n in found.paths.items())),
        _questions(found),
        *map(_from_extension, added),
    ]
    return [section for section in every if section.rows]


def _shares(names: tuple[str, str], counts: Mapping[str, int], note: str = "", tones: Sequence[str] = ()) -> Section:
    total = sum(counts.values())
    rows = [
        Row((label, f"{count:,}", _percent(count, total)), count / total, tones[number] if tones else "")
        for number, (label, count) in enumerate(counts.items() if total else ())
    ]
    return Section(names[0], ("", names[1], "Share"), rows, note)


def _largest(counts: Iterable[tuple[str, int]]) -> dict[str, int]:
    merged = Counter[str]()
    for label, count in counts:
        merged[label] += count
    ranked = sorted(merged.items(), key=lambda pair: (-pair[1], pair[0]))
    if len(ranked) <= _MOST_ROWS + 1:
        return dict(ranked)
    rest = ranked[_MOST_ROWS:]
    return dict(ranked[:_MOST_ROWS]) | {f"{len(rest)} others": sum(count for _, count in rest)}


def _path(handoffs: str) -> str:
    agents: list[str] = []
    for source, _, target in (handoff.partition("->") for handoff in handoffs.split(",") if handoff):
        agents += [target] if agents[-1:] == [source] else [source, target]
    return " → ".join(agents) or "no handoff"


def _waits(found: Figures) -> Section:
    rows = []
    for name, label in _WAITS.items():
        wait, owed = found.waits[name], found.still_waiting.get(name)
        if wait or owed:
            times = (duration(wait.median), duration(wait.p95)) if wait else (NOTHING, NOTHING)
            rows.append(Row((label, *times, f"{wait.count if wait else 0:,}", "" if owed is None else f"{owed:,}")))
    note = "By the clock, nights and weekends included. Those still waiting are not in the times."
    return Section("Waits", ("", "Median", "95th pct", "Ended", "Waiting"), rows, note)


def _questions(found: Figures) -> Section:
    names: dict[str, list[str]] = {}
    for question, name in found.questions:
        names.setdefault(question, []).append(name)
    groups, rows = group(question for question, _ in found.questions), []
    for asked in groups[:_MOST_ROWS]:
        wordings = dict.fromkeys(scrub(question, names[question]) for question in list(dict.fromkeys(asked))[:3])
        rows.append(Row(("\n".join(wordings), f"{len(asked):,}"), len(asked) / len(groups[0])))
    note = f"{_some(found.unanswered, 'question')}."
    if found.unanswered > len(found.questions):
        note += f" The latest {len(found.questions):,} are grouped."
    if len(groups) > len(rows):
        note += f" These are the largest {len(rows)} of {len(groups):,} groups."
    return Section("Questions that no article answered", ("", "Asked"), rows, note, wide=True)


def _from_extension(section: ReportSection) -> Section:
    rows = [Row(cells) for cells in section.rows]
    return Section(section.title, section.heads, rows, texts=section.text_columns, wide=True, length=section.length)


def duration(seconds: float) -> str:
    for unit, size, below in (("s", 1, 90), ("min", 60, 90), ("h", 3600, 48)):
        if seconds < size * below:
            return f"{max(seconds, 0) / size:.{1 if seconds < size * 10 else 0}f} {unit}"
    return f"{seconds / 86400:.1f} days"


def _percent(part: int, whole: int) -> str:
    """Only all is 100%, and only none is 0%."""
    if not whole:
        return NOTHING
    percent = round(part * 100 / whole)
    return "<1%" if part and not percent else ">99%" if percent == 100 and part < whole else f"{percent}%"


def _dollars(amount: Decimal) -> str:
    return f"${amount:,.{4 if 0 < amount < 1 else 2}f}"


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
