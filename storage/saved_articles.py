"""The articles that staff saved from conversations. A title is often the customer's own question."""

import json
from collections.abc import Collection
from typing import Any, NamedTuple

from pydantic import JsonValue
from sqlmodel import col, func, or_, select

from helpkin.core.knowledge.passages import passages
from helpkin.core.ports.knowledge import CHAT, SAVED_PREFIX, Article
from helpkin.storage import articles
from helpkin.storage.database import Database
from helpkin.storage.erasing import scrub_file
from helpkin.storage.tables import ArticleRow, ConversationRow, EntityRow, EntryRow, MatterRow, OutboxRow, TicketRow
from helpkin.storage.transaction import Transaction

_REMOVED = "[removed]"
_MAY_QUOTE: Any = (EntryRow, ConversationRow, MatterRow, TicketRow, EntityRow, OutboxRow)


class SavedArticle(NamedTuple):
    id: str
    """The id of the matter that it was saved from."""
    conversation: str | None
    """None if that conversation was erased."""
    article: Article


def saved_articles(tx: Transaction) -> list[SavedArticle]:
    saved_from = col(MatterRow.id) == func.substr(ArticleRow.source, len(SAVED_PREFIX) + 1)
    query = select(ArticleRow.source, MatterRow.conversation, ArticleRow.data).outerjoin(MatterRow, saved_from)
    return [
        SavedArticle(source.removeprefix(SAVED_PREFIX), conversation, Article.model_validate_json(data))
        for source, conversation, data in tx.exec(query.where(ArticleRow.origin == CHAT).order_by(ArticleRow.source))
    ]


def saved_article(tx: Transaction, matter_id: str) -> Article | None:
    query = select(ArticleRow.data).where(ArticleRow.origin == CHAT, ArticleRow.source == SAVED_PREFIX + matter_id)
    data = tx.exec(query).first()
    return Article.model_validate_json(data) if data else None


def remove_saved_article(db: Database, matter_id: str) -> Article | None:
    """Erase an article as thoroughly as `forget` would. Return it, or None if there is none."""
    with db.transaction() as tx:
        if article := saved_article(tx, matter_id):
            _erase(tx, article)
    scrub_file(db)
    return article


def erase_saved_from(tx: Transaction, conversations: Collection[str]) -> int:
    theirs = [saved.article for saved in saved_articles(tx) if saved.conversation in conversations]
    for article in theirs:
        _erase(tx, article)
    return len(theirs)


def _erase(tx: Transaction, article: Article) -> None:
    """Erase the article, and its title wherever it was quoted to an agent or to another customer."""
    articles.remove(tx, CHAT, article)
    # A short title may be anybody's words, so only a text that also has the start of a passage counts as a quotation.
    openings = [passage.splitlines()[0][:40] for passage in passages(article.text)]
    for table in _MAY_QUOTE if article.title and openings else ():
        quoting = [
            or_(*(col(table.data).contains(form, autoescape=True) for text in texts for form in _stored_forms(text)))
            for texts in ([article.title], openings)
        ]
        with tx.session() as session:
            for row in session.exec(select(table).where(*quoting).with_for_update()).all():
                row.data = _as_json(_redact_title(json.loads(row.data), article.title, openings))


def _redact_title(value: JsonValue, title: str, openings: Collection[str]) -> JsonValue:
    match value:
        case dict():
            return {name: _redact_title(part, title, openings) for name, part in value.items()}
        case list():
            return [_redact_title(part, title, openings) for part in value]
        case str() if any(opening in value or _escaped(opening) in value for opening in openings):
            # In JSON the title is replaced as a value, since it may also be the name of a field.
            as_value = f'"title":{_as_json(title)}'
            if as_value in value:
                return value.replace(as_value, f'"title":"{_REMOVED}"')
            return value.replace(title, _REMOVED)
    return value


def _stored_forms(text: str) -> set[str]:
    """Escape a text once and twice: a row is JSON, and what an agent was given is JSON inside it."""
    return {_escaped(text), _escaped(_escaped(text))}


def _escaped(text: str) -> str:
    return _as_json(text)[1:-1]


def _as_json(value: JsonValue) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
