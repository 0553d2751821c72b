"""The report as one HTML page, with no scripts and no outside requests."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from helpkin.bots.report.period import Period
from helpkin.bots.report.sections import OUTCOMES, Section

PAGE_OPENING = re.compile(rb"\s*<!doctype html>.*--with_staff:", re.DOTALL)
"""Recognises a page that any version of the report wrote, by a name in its style sheet."""
_MAX_LABELS = 6


def page(
    desk: str,
    period: Period,
    volume: Sequence[Counter[str]],
    headlines: Sequence[tuple[str, str, str]],
    sections: Sequence[Section],
) -> str:
    jinja = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    top, starts = _round_up(max(part.total() for part in volume)), period.starts
    every = -(-len(starts) // _MAX_LABELS)
    return jinja.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8")).render(
        desk=desk,
        period=period,
        headlines=headlines,
        sections=sections,
        outcomes=OUTCOMES,
        blocks=list(_blocks(period, volume, top)),
        lines=[(100 - quarter * 25, f"{top * quarter // 4:,}") for quarter in range(5)],
        labels=[((n + 0.5) * 100 / len(starts), f"{day.day} {day:%b}") for n, day in enumerate(starts)][::every],
    )


def _blocks(period: Period, volume: Sequence[Counter[str]], top: int) -> Iterator[dict[str, object]]:
    """Yield a rectangle for each outcome in each column, measured in percentages of the chart."""
    slot = 100 / len(volume)
    width = min(slot * 0.76, 8)
    for number, (day, counts) in enumerate(zip(period.starts, volume, strict=True)):
        y = 100.0
        for outcome, label in OUTCOMES.items():
            if height := counts[outcome] * 100 / top:
                y -= height
                tip = f"{day}: {counts[outcome]:,} of {counts.total():,}. {label}"
                x = (number + 0.5) * slot - width / 2
                yield {"outcome": outcome, "x": x, "y": y, "width": width, "height": height, "tip": tip}


def _round_up(most: int) -> int:
    """Round up to a number whose quarters are round too."""
    quarters = (digits * 10**power // 10 for power in range(1, 12) for digits in (10, 15, 20, 25, 30, 40, 50, 60, 80))
    return next(quarter * 4 for quarter in (1, 2, 3, 4, 5, 6, 8, *quarters) if quarter * 4 >= most)
