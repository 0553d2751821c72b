"""How often the local router routes, and how often rightly.

    python -m benchmarks.router [MESSAGES.csv] [--tuning]

The file has the columns text and label. Half of it, chosen by a hash of the text, is for tuning and is only
shown with --tuning, which also lists the mistakes.
"""

import argparse
import asyncio
import csv
import statistics
import time
import zlib
from pathlib import Path

import yaml

from helpkin.adapters.embeddings import load_embedder
from helpkin.core.knowledge.router import ExampleRouter
from helpkin.core.knowledge.rules import KnowledgeRules
from helpkin.core.ports.knowledge import Example

ROOT = Path(__file__).parents[1]
Row = dict[str, str]


def built_in_examples(kind: str) -> list[Example]:
    agents = yaml.safe_load((ROOT / "helpkin" / kind / "examples.yml").read_text(encoding="utf-8"))
    return [
        Example(agent=agent, intent=intent, text=text)
        for agent, intents in agents.items()
        for intent, texts in intents.items()
        for text in texts
    ]


def share(part: int, whole: int) -> str:
    return f"{part}/{whole} ({part / whole:.1%})" if whole else "none"


def report(name: str, router: ExampleRouter, rows: list[Row], *, mistakes: bool) -> None:
    routes, times = [], []
    for row in rows:
        start = time.perf_counter()
        routes.append(router.route(row["text"]))
        times.append(time.perf_counter() - start)
    routed = [(row, route) for row, route in zip(rows, routes, strict=True) if route]
    right = [(row, route) for row, route in routed if route.agent == row["label"]]
    off_topic, for_triage = ("other", "it"), ("human", "triage")
    in_scope = {row["label"] for row in rows} - {*off_topic, *for_triage}
    print(f"{name}: {len(rows)} messages, median {statistics.median(times) * 1000:.0f} ms")
    print("  right agent, of all routed:", share(len(right), len(routed)))
    if "intents" in rows[0]:
        exact = sum(route.intent in row["intents"].split() for row, route in right)
        print("  right agent and intent:", share(exact, len(routed)))
    for title, labels in (("in scope", in_scope), ("off topic", off_topic), ("for triage or a person", for_triage)):
        counts = (sum(row["label"] in labels for row in some) for some in ([row for row, _ in routed], rows))
        print(f"  {title}, routed:", share(*counts))
    for row, route in routed if mistakes else ():
        if route.agent != row["label"] or route.intent not in row.get("intents", route.intent).split():
            print(f"    {row['label']} -> {route.agent}/{route.intent}: {row['text']}")


def read(path: Path, delimiter: str) -> list[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("messages", type=Path, nargs="?")
    parser.add_argument("--tuning", action="store_true")
    options = parser.parse_args()
    embedder = asyncio.run(load_embedder(KnowledgeRules().model))
    routers = {kind: ExampleRouter(built_in_examples(kind), embedder) for kind in ("shop", "it")}
    if options.messages:
        half = [row for row in read(options.messages, ",") if zlib.crc32(row["text"].encode()) % 2 != options.tuning]
        report("Short messages, shop", routers["shop"], half, mistakes=options.tuning)
    chat = read(ROOT / "benchmarks" / "data" / f"chat_messages{'_tuning' if options.tuning else ''}.tsv", "\t")
    for kind, router in routers.items():
        report(f"Chat messages, {kind}", router, [row for row in chat if row["desk"] == kind], mistakes=options.tuning)


if __name__ == "__main__":
    main()
