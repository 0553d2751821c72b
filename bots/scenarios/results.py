"""Results, for people and as JUnit XML."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from rich.text import Text

from helpkin.bots.scenarios.running import Result, Verdict
from helpkin.core.text.printable import printable

JUNIT_OPENING = re.compile(rb'<\?xml[^>]*>\s*<testsuites name="helpkin"')
"""Tells the results that `junit` wrote from other files."""
_STYLES: dict[Verdict, str] = {"passed": "green", "failed": "bold red", "malformed": "bold red", "not run": "yellow"}
_TAGS = {"failed": "failure", "malformed": "error", "not run": "skipped"}


def lines_of(result: Result) -> Iterator[Text]:
    notes = [result.reason]
    if result.runs:
        notes += [f"{result.passes} of {result.runs}" * (result.runs > 1)]
        notes += [f"${result.cost:.4f}" if result.model else "guided"]
    note = ", ".join(filter(None, notes))
    verdict = (f"  {result.verdict:<10}", _STYLES[result.verdict])
    yield Text.assemble(verdict, " ".join(printable(result.name).split()), (note and f"  ({note})", "dim"))
    yield from (Text(f"      {fault}") for fault in _faults(result))
    yield from (Text(f"      | {printable(line)}", "dim") for line in result.transcript)


def summary(results: Sequence[Result], repeat: int) -> Iterator[str]:
    counts = Counter(result.verdict for result in results)
    asked = [result for result in results if result.model and result.runs]
    yield (
        ", ".join(f"{counts[verdict]} {verdict}" for verdict in _STYLES if counts[verdict] or verdict == "passed") + "."
    )
    if asked:
        always, runs = sum(result.verdict == "passed" for result in asked), sum(result.runs for result in asked)
        times = f" all {repeat} times ({sum(result.passes for result in asked)} of {runs} runs)" * (repeat > 1)
        yield f"With the model, {always} of {len(asked)} passed{times}, for ${sum(r.cost for r in asked):.4f}."
    elif any(result.runs for result in results):
        yield "No model took part, so this checks the desk's rules and not its agents."


def junit(results: Sequence[Result]) -> str:
    root = Element("testsuites", name="helpkin")
    for path in dict.fromkeys(result.path for result in results):
        own = [result for result in results if result.path == path]
        suite = SubElement(root, "testsuite", _totals(own), name=shown(path))
        for result in own:
            names = {"classname": printable(path.stem), "name": printable(result.name), "file": shown(path)}
            case = SubElement(suite, "testcase", names, line=str(result.line), time=f"{result.seconds:.3f}")
            if tag := _TAGS.get(result.verdict):
                faults = _faults(result)
                detail = SubElement(case, tag, message=next(iter(faults), result.reason))
                runs = [f"Passed {result.passes} of {result.runs} runs."] * (result.runs > 1)
                detail.text = printable("\n".join([*faults, *runs, *result.transcript]), multiline=True)
    root.attrib |= _totals(results)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def shown(path: Path) -> str:
    here = Path.cwd()
    return printable(str(path.relative_to(here) if path.is_relative_to(here) else path))


def _totals(results: Sequence[Result]) -> dict[str, str]:
    counts = Counter(result.verdict for result in results)
    totals = {"failures": counts["failed"], "errors": counts["malformed"], "skipped": counts["not run"]}
    seconds = round(sum(result.seconds for result in results), 3)
    return {name: str(value) for name, value in {"tests": len(results), **totals, "time": seconds}.items()}


def _faults(result: Result) -> list[str]:
    return [f"{shown(result.path)}:{line}: {' '.join(printable(text).split())}" for line, text in result.faults]
