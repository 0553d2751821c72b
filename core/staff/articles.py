"""Turning what staff answered into a help article."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import JsonValue

from helpkin.core.ports.knowledge import SAVED_PREFIX, Article, Knowledge
from helpkin.core.ports.store import Store
from helpkin.core.staff.takeover import ARTICLES
from helpkin.core.state.cards import ButtonId, Card
from helpkin.core.state.conversation import Conversation
from helpkin.core.state.effects import CallReceiver
from helpkin.core.state.events import ButtonClicked
from helpkin.core.state.journal import CustomerMessage, SentMessage
from helpkin.core.state.matter import Matter
from helpkin.core.step.buttons import form_answer
from helpkin.core.step.step import Step
from helpkin.core.step.views import entries_of_matter, one_line
from helpkin.core.text.claims import ids_in
from helpkin.core.text.masking import mask, scrub
from helpkin.core.text.phrases import gist

_SALUTATION = re.compile(r"^\w+ \[name\][,.!]?\s*|(?<=[.!?,\n])[\s–-]*\[name\]\W*$", re.MULTILINE)
_SENTENCE = re.compile(r"[^.!?。？]*[?？]")


async def draft_article(store: Store, button_id: ButtonId) -> dict[str, str]:
    """Prefill the form with the saved article, or else the question and staff's replies without personal details."""
    if published := await store.saved_article(button_id.ref):
        return {"title": published.title, "text": published.text}
    matter, conversation = await store.get(Matter, button_id.ref), await store.get(Conversation, button_id.conversation)
    if matter is None or conversation is None:
        return {}
    entries = entries_of_matter(matter.id, await store.journal(conversation.id))
    questions = [entry.text for entry in entries if isinstance(entry, CustomerMessage) and gist(entry.text) is None]
    replies = [entry for entry in entries if isinstance(entry, SentMessage) and entry.by == "staff"]
    names = [conversation.person.name, (conversation.customer or conversation.person).name, *(r.name for r in replies)]

    def anonymize(text: str) -> str:
        for found in sorted(ids_in(text), key=len, reverse=True):
            text = text if found.upper().startswith("ERR") else text.replace(found, "[id]")
        return _SALUTATION.sub("", scrub(text, names))

    opening = anonymize(matter.gap or next(iter(questions), matter.subject))
    # Only the question itself is kept, since personal details tend to be in the sentences around it.
    title = one_line(next(iter(_SENTENCE.findall(opening)), opening), 100)
    return {"title": title, "text": anonymize("\n\n".join(reply.text for reply in replies))}


async def click_save_article(step: Step, click: ButtonClicked, ref: str) -> None:
    title, text = one_line(mask(form_answer(click, "title"))), mask(form_answer(click, "text"))
    article = Article(title=title, source=SAVED_PREFIX + ref, text=text)
    step.send(CallReceiver(receiver=ARTICLES, ref=ref, payload=article.model_dump(mode="json")))
    saved = step.staff_wording("staff.article_saved", name=click.by.name)
    step.post_to_staff(Card(title=saved, quotes=((article.title, article.text),)))


@dataclass(frozen=True)
class ArticleSaver:
    """The receiver that files an approved article."""

    knowledge: Knowledge

    async def send(self, key: str, payload: Mapping[str, JsonValue]) -> Mapping[str, str]:
        await self.knowledge.save(Article.model_validate(payload))
        return {}
