"""How often search finds the right article, how often it rightly finds none, and how long it takes.

    python -m benchmarks.search stackExchange-FAQ.xml [--tuning] [--speed]

The file is StackFAQ (Karan and Šnajder, 2018). Each thread becomes an article, and its paraphrases are the questions.
Questions about even-numbered threads are for tuning; the odd ones are reported.
"""

import argparse
import asyncio
import csv
import random
import statistics
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from defusedxml import ElementTree

from helpkin.adapters.documents import WatchedFolder
from helpkin.adapters.embeddings import load_embedder
from helpkin.core.knowledge.library import Library
from helpkin.core.knowledge.rules import KnowledgeRules
from helpkin.core.knowledge.vectors import Embedder
from helpkin.core.ports.knowledge import Article
from helpkin.storage.articles import StoredArticles
from helpkin.storage.database import Database

ROOT = Path(__file__).parents[1]
Questions = Sequence[tuple[str, str]]


def read_threads(path: Path) -> list[tuple[Article, list[str]]]:
    threads = []
    for number, thread in enumerate(ElementTree.fromstring(path.read_bytes())):
        title, answers, asked = (
            [(part.text or "").strip() for part in thread.findall(tag)] for tag in ("question", "answer", "rephr")
        )
        article = Article(title=title[0], source=str(number), text="\n\n".join(answers))
        threads.append((article, [question for question in asked if question != "*"]))
    return threads


async def build(db: Database, articles: Sequence[Article], embedder: Embedder | None) -> Library:
    shelf = StoredArticles(db)
    shelf.replace("benchmark", articles)
    library = Library(shelf, list)
    await (library.embed(embedder) if embedder else library.refresh())
    return library


async def right(library: Library, questions: Questions) -> str:
    """The share with their article in the first three or, where they have none, with no result."""
    count = 0
    for question, source in questions:
        found = [article.source for article in await library.search(question, internal=True)]
        count += source in found if source else not found
    return f"{count}/{len(questions)} ({count / len(questions):.1%})"


async def quality(db: Database, path: Path, embedder: Embedder | None, *, tuning: bool) -> None:
    threads = read_threads(path)
    half = [(text, article.source) for article, asked in threads[not tuning :: 2] for text in asked]
    library = await build(db, [article for article, _ in threads], embedder)
    print("  StackFAQ, recall@3:", await right(library, half))
    untitled = [article.model_copy(update={"title": ""}) for article, _ in threads]
    print("  StackFAQ without titles, recall@3:", await right(await build(db, untitled, embedder), half))
    library = await build(db, [article for article, _ in threads[tuning::2]], embedder)
    print("  StackFAQ without their threads, none found:", await right(library, [(text, "") for text, _ in half]))

    folders = (ROOT / "helpkin").glob("*/knowledge")
    library = await build(db, [article for folder in folders for article in WatchedFolder(folder).articles()], embedder)
    lines = (ROOT / "benchmarks" / "data" / "sample_questions.tsv").read_text(encoding="utf-8").splitlines()
    rows = [row for row in csv.DictReader(lines, delimiter="\t") if (row["half"] == "tuning") == tuning]
    questions = [(row["text"], row["article"]) for row in rows]
    print("  Sample articles, recall@3:", await right(library, [pair for pair in questions if pair[1]]))
    print("  Sample articles, none found:", await right(library, [pair for pair in questions if not pair[1]]))
    print("  Sample articles, StackFAQ's questions, none found:", await right(library, [(q, "") for q, _ in half]))


async def speed(db: Database, path: Path, embedder: Embedder) -> None:
    """10,000 articles, each of four answers drawn at random."""
    threads, draw = read_threads(path), random.Random(0)
    answers = [answer for article, _ in threads for answer in article.text.split("\n\n")]
    articles = [
        Article(title=f"{draw.choice(threads)[0].title} {n}", source=str(n), text="\n\n".join(draw.sample(answers, 4)))
        for n in range(10_000)
    ]
    print(f"10,000 articles of {statistics.mean(len(article.text) for article in articles):.0f} characters")
    for name, model in (("keywords", None), ("first embedding", embedder), ("stored vectors", embedder)):
        start = time.perf_counter()
        library = await build(db, articles, model)
        built, times = time.perf_counter() - start, []
        for question in [question for _, asked in threads for question in asked]:
            start = time.perf_counter()
            await library.search(question, internal=False)
            times.append((time.perf_counter() - start) * 1000)
        cuts = statistics.quantiles(times, n=100)
        print(f"  {name}: ready in {built:.1f} s; search median {cuts[49]:.1f} ms, 99th percentile {cuts[98]:.1f} ms")


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stackfaq", type=Path)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    embedder = await load_embedder(KnowledgeRules().model)
    with tempfile.TemporaryDirectory() as folder, Database.open(f"sqlite:///{folder}/helpkin.db") as db:
        if options.speed:
            return await speed(db, options.stackfaq, embedder)
        for name, model in (("Keywords", None), ("Keywords and meaning", embedder)):
            print(name)
            await quality(db, options.stackfaq, model, tuning=options.tuning)
    return None


if __name__ == "__main__":
    asyncio.run(main())
