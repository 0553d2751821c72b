"""Merge a new import of articles with what was stored from the same source."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from helpkin.core.ports.knowledge import Article


@dataclass
class ImportResult:
    """The result of reading a folder or a sitemap once."""

    articles: list[Article] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """Why each source could not be read this time."""
    gone: set[str] = field(default_factory=set)
    """Skipped sources that say they no longer exist."""
    complete: bool = True
    """False when part of the listing was not seen, so that being absent from it proves nothing."""


@dataclass(frozen=True)
class Merged:
    articles: list[Article]
    kept: int
    """How many could not be read this time, and were left as they were."""
    still_internal: int
    """How many are internal only because they were before."""


def merge(stored: Sequence[Article], harvest: ImportResult, *, internal: bool = False, public: bool = False) -> Merged:
    """Return the articles to store. Only `public` makes an internal article public: a forgotten flag must not."""
    read = {article.source: article for article in harvest.articles}
    failed = harvest.skipped.keys() - harvest.gone
    kept = {article.source: article for article in stored if article.source in failed}
    were_internal = {article.source for article in stored if article.internal and not public}
    articles = [
        article.model_copy(update={"internal": True}) if internal or source in were_internal else article
        for source, article in (kept | read).items()
    ]
    still_internal = 0 if internal else sum(not read[source].internal for source in were_internal & read.keys())
    return Merged(articles, len(kept), still_internal)
