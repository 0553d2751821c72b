"""`helpkin ask`: the route and the articles for a question, without a language model."""

import asyncio
import json
import sys
from collections.abc import Sequence
from contextlib import AsyncExitStack
from pathlib import Path

from helpkin.bots.folder import read_folder
from helpkin.bots.knowledge import open_folder_knowledge
from helpkin.bots.terminal import replace_bad_characters
from helpkin.core.ports.knowledge import Article, Example
from helpkin.core.text.printable import printable
from helpkin.storage.database import Database


def ask(desk: Path, question: str, as_json: bool) -> None:
    """Answer a question. For `-`, read one question a line, and answer each before reading the next."""
    folder = read_folder(desk)
    replace_bad_characters(sys.stdin)
    replace_bad_characters(sys.stdout)
    questions = (line.removeprefix("\ufeff").strip() for line in sys.stdin) if question == "-" else [question]
    # The loop runs only for each answer, so that Ctrl-C works while we wait for a line.
    with Database.open(folder.database_url) as db, asyncio.Runner() as runner:
        stack = AsyncExitStack()
        knowledge, router = runner.run(stack.enter_async_context(open_folder_knowledge(db, folder, wait=True)))
        try:
            for asked in questions:
                route, articles = runner.run(router.route(asked)), runner.run(knowledge.search(asked, internal=True))
                answer = _as_json(asked, route, articles) if as_json else _as_text(asked, route, articles)
                sys.stdout.write(answer + "\n")
                sys.stdout.flush()
        finally:
            runner.run(stack.aclose())


def _as_json(question: str, route: Example | None, articles: Sequence[Article]) -> str:
    return json.dumps(
        {
            "question": question,
            "route": route.agent if route else None,
            "intent": route.intent if route else None,
            "example": route.text if route else None,
            "articles": [article.model_dump() for article in articles],
        }
    )


def _as_text(question: str, route: Example | None, articles: Sequence[Article]) -> str:
    lines = [
        question,
        f'  Route: {route.agent} ({route.intent}), like "{route.text}"'
        if route
        else "  Route: none, so triage decides",
        *(
            f"  {number}. {article.title}{' (internal)' * article.internal}  {article.url or article.source}"
            for number, article in enumerate(articles, 1)
        ),
        *([] if articles else ["  No article"]),
    ]
    return "\n".join(map(printable, lines))
