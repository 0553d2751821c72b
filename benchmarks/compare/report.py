"""The targets, and the tables that hold the figures against them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from rich.box import MARKDOWN
from rich.table import Table

from benchmarks.compare.model import PURPOSES
from benchmarks.compare.trial import MODULES, OURS, TUNED, Figures, Size

_HALF, _EQUAL = Fraction(1, 2), Fraction(1)


@dataclass(frozen=True)
class Line:
    figure: str
    label: str
    target: Fraction | None = None
    """For helpkin's figure divided by the best rival's."""
    more_is_better: bool = False


@dataclass(frozen=True)
class Section:
    title: str
    lines: Sequence[Line]
    rivals: Sequence[str]


@dataclass(frozen=True)
class Verdict:
    section: str
    figure: str
    ratio: float
    target: str
    met: bool


def sections(size: Size) -> list[Section]:
    peers = [name for name in MODULES if name not in (OURS, TUNED)]
    mix = [
        Line("calls", "Model calls, a conversation", _HALF),
        Line("duplicate_calls", "Model calls, a known customer's duplicate charge", Fraction(1, 3)),
        Line("wait", "Mean wait until the answer or card, ms", _HALF),
        Line("cost", "Model cost, US cents a conversation", _HALF),
        Line("cpu", "CPU for a turn, ms"),
        Line("turns_a_second", f"Turns a second, {size.at_once} conversations at once", Fraction(2), True),
        Line("megabytes", "Peak memory with both desks, MB"),
    ]
    thread = [
        Line("thread_calls", "Model calls in the thread", _EQUAL),
        Line("thread_wait", "Mean wait in the thread, ms", _EQUAL),
        Line("thread_cost", "Model cost of the thread, US cents", _EQUAL),
        Line("thread_cpu", "CPU for a turn of the thread, ms"),
    ]
    sources = [
        *(Line(purpose, f"Calls a conversation: {purpose}") for purpose in PURPOSES),
        Line("known_calls", "Calls, known customers"),
        Line("unknown_calls", "Calls, unknown customers"),
        Line("known_cost", "US cents, known customers"),
        Line("unknown_cost", "US cents, unknown customers"),
        Line("routed", "Sent on without triage, % (requests for a person apart)"),
        Line("misrouted", "Sent on to the wrong agent, %"),
        Line("turns", "Turns in the mix"),
    ]
    against_tuned = [replace(line, target=None if "cpu" in line.figure else _EQUAL) for line in (*mix, *thread)]
    return [
        Section(f"The mix of {size.visits} conversations", mix, peers),
        Section(f"A thread of {size.thread} plain questions", thread, peers),
        Section("Against pydantic-ai, tuned", against_tuned, [TUNED]),
        Section("Where the difference comes from", sources, [*peers, TUNED]),
    ]


def ratio_of(section: Section, line: Line, results: Mapping[str, Figures]) -> float | None:
    rivals = [results[name][line.figure] for name in section.rivals if name in results]
    if OURS not in results or not rivals:
        return None
    return results[OURS][line.figure] / (max(rivals) if line.more_is_better else min(rivals))


def verdicts(section: Section, results: Mapping[str, Figures]) -> Iterator[Verdict]:
    for line in section.lines:
        if line.target and (ratio := ratio_of(section, line, results)) is not None:
            met = ratio >= float(line.target) if line.more_is_better else ratio <= float(line.target)
            target = f"at {'least' if line.more_is_better else 'most'} {line.target}"
            yield Verdict(section.title, line.figure, ratio, target, met)


def table_of(section: Section, results: Mapping[str, Figures]) -> Table:
    names = [name for name in (OURS, *section.rivals) if name in results]
    judged = {verdict.figure: verdict for verdict in verdicts(section, results)}
    table = Table(section.title, *names, *(("To the best", "Target") if judged else ()), box=MARKDOWN)
    for line in section.lines:
        figures = [results[name][line.figure] for name in names]
        cells = [f"{figure:.0f}" if figure >= 100 else f"{figure:.3g}" for figure in figures]
        if judged:
            verdict = judged.get(line.figure)
            target = f"{verdict.target}: {'met' if verdict.met else 'MISSED'}" if verdict else "none"
            cells += [f"{ratio_of(section, line, results):.2f}×", target]
        table.add_row(line.label, *cells)
    return table
