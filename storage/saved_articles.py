"""The articles that staff saved from conversations. A title is often the customer's own question."""

import json
from collections.abc import Collection
from typing import NamedTuple

from pydantic import JsonValue
from sqlalchemy import bindparam, func, or_, select, update

from helpkin.core.knowledge.passages import passages
from helpkin.core.ports.knowledge import CHAT, SAVED_PREFIX, Article
from helpkin.storage import articles, tables
from helpkin.storage.database import Database
from helpkin.storage.erasing import scrub_file
from helpkin.storage.transaction import Tx

_REMOVED = "[removed]"
_QUOTING = (tables.journal, tables.conversations, tables.matters, tables.tickets, tables.entities, tables.outbox)

a, m = tables.articles.c, tables.matters.c
_ONE = select(a.data).where(a.origin == CHAT, a.source == bindparam("which"))
_ALL = (
    select(a.source, m.conversation, a.data)
    .outerjoin_from(tables.articles, tables.matters, m.id == func.substr(a.source, len(SAVED_PREFIX) + 1))
    .where(a.origin == CHAT)
    .order_by(a.source)
)


class SavedArticle(NamedTuple):
    id: str
    """That of the matter that it was saved from."""
    conversation: str | None
    """None if that conversation was erased."""
    article: Article


def saved_articles(tx: Tx) -> list[SavedArticle]:
    return [
        SavedArticle(source.removeprefix(SAVED_PREFIX), conversation, Article.model_validate_json(data))
        for source, conversation, data in tx.rows(_ALL)
    ]


def saved_article(tx: Tx, matter_id: str) -> Article | None:
    data = tx.value(_ONE, which=SAVED_PREFIX + matter_id)
    return Article.model_validate_json(data) if data else None


def remove_saved_article(db: Database, matter_id: str) -> Article | None:
    """Erase it as thoroughly as `forget` would. Returns it, or None if there is none."""
    with db.transaction() as tx:
        if article := saved_article(tx, matter_id):
            _erase(tx, article)
    scrub_file(db)
    return article


def erase_saved_from(tx: Tx, conversations: Collection[str]) -> int:
    theirs = [saved.article for saved in saved_articles(tx) if saved.conversation in conversations]
    for article in theirs:
        _erase(tx, article)
    return len(theirs)


def _erase(tx: Tx, article: Article) -> None:
    """The article, and its title wherever it was quoted to an agent or to another customer."""
    articles.remove(tx, CHAT, article)
    # A short title may be anybody's words, so only a text that also has the start of a passage counts as a quotation.
    openings = [passage.splitlines()[0][:40] for passage in passages(article.text)]
    for table in _QUOTING if article.title and openings else ():
        quoting = [
            or_(*(table.c.data.contains(form, autoescape=True) for text in texts for form in _stored_forms(text)))
            for texts in ([article.title], openings)
        ]
        for *key, data in tx.rows(select(*table.primary_key, table.c.data).where(*quoting).with_for_update()):
            this = (column == value for column, value in zip(table.primary_key, key, strict=True))
            tx.run(update(table).where(*this), data=_as_json(_without(json.loads(data), article.title, openings)))


def _without(value: JsonValue, title: str, openings: Collection[str]) -> JsonValue:
    match value:
        case dict():
            return {name: _without(part, title, openings) for name, part in value.items()}
        case list():
            return [_without(part, title, openings) for part in value]
        case str() if any(opening in value or _escaped(opening) in value for opening in openings):
            # In JSON the title is replaced as a value, since it may also be the name of a field.
            as_value = f'"title":{_as_json(title)}'
            if as_value in value:
                return value.replace(as_value, f'"title":"{_REMOVED}"')
            return value.replace(title, _REMOVED)
    return value


def _stored_forms(text: str) -> set[str]:
    """A row is JSON, and what an agent was given is JSON inside it."""
    return {_escaped(text), _escaped(_escaped(text))}


def _escaped(text: str) -> str:
    return _as_json(text)[1:-1]


def _as_json(value: JsonValue) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
