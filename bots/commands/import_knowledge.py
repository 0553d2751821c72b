"""`helpkin import knowledge`."""

import asyncio
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.progress import MofNCompleteColumn, Progress
from typer import echo

from helpkin.adapters.documents import find_documents, read_files, source_of
from helpkin.adapters.sitemap import Limits, read_sitemap
from helpkin.bots.folder import read_folder
from helpkin.bots.knowledge import library_of, try_load_embedder
from helpkin.bots.terminal import console, counted, fail
from helpkin.core.knowledge.imports import ImportResult, merge
from helpkin.core.knowledge.rules import KnowledgeRules
from helpkin.core.ports.errors import SetupError, UnavailableError
from helpkin.core.text.printable import printable
from helpkin.storage.articles import Counts, StoredArticles
from helpkin.storage.database import Database


def import_knowledge(desk: Path, source: str, internal: bool, public: bool = False, remove: bool = False) -> None:
    if internal + public + remove > 1:
        raise SetupError("Give only one of --internal, --public and --remove.")
    folder, home = read_folder(desk), desk.resolve()
    path = None if re.match("(?i)https?://", source) else Path(source).expanduser().resolve()
    if path and path.is_relative_to((home / "knowledge").resolve()):
        if internal or public or remove:
            raise SetupError(
                "The desk's knowledge folder loads as it is. Edit it, or move files to knowledge/internal."
            )
        return echo("The desk's knowledge folder loads by itself, so there is nothing to import.")
    origin = f"files:{source_of(path, home)}" if path else source
    with Database.open(folder.database_url) as db:
        if remove:
            if not (removed := StoredArticles(db).replace(origin, []).removed):
                fail(f"Nothing was imported from {source}. Name it as you did then.")
            return echo(f"Removed {counted(removed, 'article')}.")
        harvest = _from_files(path, home) if path else _from_sitemap(source, folder.settings.knowledge)
        for skipped, why in sorted(harvest.skipped.items()):
            console(stderr=True).print(printable(f"Skipped {skipped}: {why}."))
        if not harvest.articles:
            fail(f"No article could be read from {source}, so nothing changed.")
        _store(StoredArticles(db), origin, harvest, internal=internal, public=public)
        return asyncio.run(_embed(db, folder.settings.knowledge, home))


def _from_files(path: Path, home: Path) -> ImportResult:
    if not path.exists():
        raise SetupError(f"{path} does not exist. Give a file, a folder, or a sitemap's address with https://.")
    # A folder may hold the desk, whose agents' instructions are not for customers.
    own = [home / name for name in ("agents", "knowledge", "scenarios", "templates")]
    paths = [found for found in find_documents(path) if not any(map(found.is_relative_to, own))]
    with _bar() as bar:
        return read_files(path, bar.track(paths, description="Reading"), home)


def _from_sitemap(address: str, rules: KnowledgeRules) -> ImportResult:
    with _progress("Fetching pages") as report:
        try:
            return asyncio.run(read_sitemap(address, Limits(pages=rules.max_pages), report))
        except UnavailableError as error:
            fail(f"{error} Nothing changed.")


def _store(articles: StoredArticles, origin: str, harvest: ImportResult, *, internal: bool, public: bool) -> None:
    stored = articles.all()
    merged = merge(stored, harvest, internal=internal, public=public)
    if harvest.complete:
        counts = articles.replace(origin, merged.articles)
    else:
        known = {article.source for article in stored}
        for article in merged.articles:
            articles.put(origin, article)
        added = sum(article.source not in known for article in merged.articles)
        counts = Counts(added, len(set(merged.articles) - set(stored)) - added, 0)
    echo(
        f"Imported {counted(len(harvest.articles), 'article')}: "
        f"{counts.added:,} new, {counts.updated:,} changed, {counts.removed:,} removed."
    )
    if merged.kept:
        echo(f"Kept the earlier copy of {counted(merged.kept, 'article')} that could not be read this time.")
    if not harvest.complete:
        echo("Part of the source was not seen, so nothing was removed.")
    if hidden := sum(article.internal for article in merged.articles):
        echo(f"Internal: {counted(hidden, 'article')}.")
    if merged.still_internal:
        echo(f"{merged.still_internal:,} stayed internal from an earlier import. Add --public to change that.")


async def _embed(db: Database, rules: KnowledgeRules, home: Path) -> None:
    """Embed the articles now, so that the desk need not. If this is stopped, the desk does the rest."""
    if embedder := await try_load_embedder(rules, home):
        with _progress(
            "Preparing search by meaning (the articles are saved; Ctrl-C leaves this to the desk)"
        ) as report:
            await library_of(db, home / "knowledge").embed(embedder, report)


def _bar() -> Progress:
    screen, columns = console(stderr=True), (*Progress.get_default_columns(), MofNCompleteColumn())
    return Progress(*columns, console=screen, transient=True, disable=not screen.is_terminal)


@contextmanager
def _progress(doing: str) -> Iterator[Callable[[int, int], None]]:
    console(stderr=True).print(doing)
    with _bar() as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
