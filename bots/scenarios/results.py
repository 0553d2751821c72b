"""Scenario results, for the terminal and as JUnit XML."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from rich.text import Text

from helpkin.bots.scenarios.running import Result, Verdict
from helpkin.core.text.printable import printable

JUNIT_OPENING = re.compile(rb'<\?xml[^>]*>\s*<testsuites name="helpkin"')
"""Recognises a file that `junit` wrote."""
_STYLES: dict[Verdict, str] = {"passed": "green", "failed": "bold red", "malformed": "bold red", "not run": "yellow"}
_TAGS = {"failed": "failure", "malformed": "error", "not run": "skipped"}


def result_lines(result: Result) -> Iterator[Text]:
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
    with_model = [result for result in results if result.model and result.runs]
    shown = [verdict for verdict in _STYLES if counts[verdict] or verdict == "passed"]
    yield ", ".join(f"{counts[verdict]} {verdict}" for verdict in shown) + "."
    if with_model:
        always, cost = sum(r.verdict == "passed" for r in with_model), sum(r.cost for r in with_model)
        passes, runs = sum(r.passes for r in with_model), sum(r.runs for r in with_model)
        times = f" all {repeat} times ({passes} of {runs} runs)" if repeat > 1 else ""
        yield f"With the model, {always} of {len(with_model)} passed{times}, for ${cost:.4f}."
    elif any(result.runs for result in results):
        yield "No model took part, so this checks the desk's rules and not its agents."


def junit(results: Sequence[Result]) -> str:
    root = Element("testsuites", name="helpkin")
    for path in dict.fromkeys(result.path for result in results):
        own = [result for result in results if result.path == path]
        suite = SubElement(root, "testsuite", _totals(own), name=display_path(path))
        for result in own:
            names = {"classname": printable(path.stem), "name": printable(result.name), "file": display_path(path)}
            case = SubElement(suite, "testcase", names, line=str(result.line), time=f"{result.seconds:.3f}")
            if tag := _TAGS.get(result.verdict):
                faults = _faults(result)
                detail = SubElement(case, tag, message=next(iter(faults), result.reason))
                runs = [f"Passed {result.passes} of {result.runs} runs."] * (result.runs > 1)
                detail.text = printable("\n".join([*faults, *runs, *result.transcript]), multiline=True)
    root.attrib |= _totals(results)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def display_path(path: Path) -> str:
    """Return the path for printing, relative to the working directory if it is inside that."""
    here = Path.cwd()
    return printable(str(path.relative_to(here) if path.is_relative_to(here) else path))


def _totals(results: Sequence[Result]) -> dict[str, str]:
    counts = Counter(result.verdict for result in results)
    totals = {"failures": counts["failed"], "errors": counts["malformed"], "skipped": counts["not run"]}
    seconds = round(sum(result.seconds for result in results), 3)
    return {name: str(value) for name, value in {"tests": len(results), **totals, "time": seconds}.items()}


def _faults(result: Result) -> list[str]:
    return [f"{display_path(result.path)}:{line}: {' '.join(printable(text).split())}" for line, text in result.faults]
