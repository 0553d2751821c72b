"""The context that an agent is given with a question, to save it a tool call: the situation, records and articles."""

import json
from collections.abc import Sequence
from datetime import timedelta

import structlog
from pydantic_core import to_jsonable_python

from helpkin.core.agents.binding import BoundAgent
from helpkin.core.identity.places import move_to_private
from helpkin.core.matters.matters import current_matter
from helpkin.core.ports.errors import UnavailableError
from helpkin.core.ports.knowledge import Article, Knowledge
from helpkin.core.state.journal import Briefing, BriefingTopic, CustomerMessage, Entry, ModelReply, TurnSummary
from helpkin.core.state.money import Money
from helpkin.core.step.step import Step
from helpkin.core.step.views import clip, first_name

log = structlog.get_logger()
_RECORDS_FRESH_FOR = timedelta(minutes=5)


def as_json(result: object) -> str:
    """Serialize a result compactly for the model, with amounts as text and empty fields left out."""
    return json.dumps(_compact(to_jsonable_python(result)), ensure_ascii=False, separators=(",", ":"))


def _compact(value: object) -> object:
    if isinstance(value, dict):
        if value.keys() == {"minor", "currency"}:
            return str(Money(**value))
        fields = ((key, part) for key, part in value.items() if key != "customer_id" and part is not False)
        return {key: _compact(part) for key, part in fields if part not in (None, "", [])}
    return [_compact(part) for part in value] if isinstance(value, list) else value


def briefings(entries: Sequence[Entry], topic: BriefingTopic, agent: str) -> list[Briefing]:
    return [entry for entry in entries if isinstance(entry, Briefing) and (entry.topic, entry.agent) == (topic, agent)]


def unanswered(entries: Sequence[Entry]) -> Sequence[Entry]:
    """Return the entries from the first message that the last turn did not see, or else from the latest message."""
    ended = max((number for number, entry in enumerate(entries) if _ends_a_round(entry)), default=-1)
    messages = [number for number, entry in enumerate(entries) if isinstance(entry, CustomerMessage)]
    start = next((number for number in messages if number > ended), max(messages, default=0))
    return entries[start:]


def _ends_a_round(entry: Entry) -> bool:
    return isinstance(entry, TurnSummary) or (isinstance(entry, Briefing) and entry.topic == "handed_back")


def unanswered_text(entries: Sequence[Entry]) -> str:
    """Return the customer's unanswered messages as one text, without their menu choices."""
    return "\n".join(
        entry.text for entry in unanswered(entries) if isinstance(entry, CustomerMessage) and not entry.choice
    )


def brief_situation(step: Step, agent: str) -> None:
    """Tell the agent the date, the customer's name, and whether they are verified and in private."""
    conversation = step.conversation
    unverified = "being asked for their email address and a code" if conversation.verification else "not verified"
    status = "verified" if conversation.customer else unverified
    lines = [
        f"Today is {step.now.astimezone(step.rules.desk.timezone):%a %Y-%m-%d}.",
        f"First name: {json.dumps(clip(first_name(conversation), 40), ensure_ascii=False)}.",
        f"They are {status}." if conversation.private else "This place is public: other people read it.",
    ]
    if conversation.previous and conversation.private:
        lines.append(f"Their previous matter here, which has ended: {conversation.previous}")
    _brief_if_changed(step, "situation", " ".join(lines), agent)


async def brief_records(step: Step, agent: BoundAgent) -> None:
    """Give the agent the customer's recent records, unless it got them lately and no action has ended since."""
    customer, before = step.conversation.customer, briefings(step.window, "records", agent.name)
    if not (customer and step.conversation.private and agent.sees_accounts):
        return
    endings = [action.ended_at for action in step.actions if action.ended_at]
    if before and step.now - before[-1].at < _RECORDS_FRESH_FOR and all(at < before[-1].at for at in endings):
        return
    try:
        records = await step.services.kind.recent_records(customer, agent.tools, unanswered_text(step.window))
    except UnavailableError as error:
        log.warning("records.unavailable", error=str(error))
        return
    if records is not None:
        _brief_if_changed(step, "records", f"Their recent records: {as_json(records)}", agent.name)


def wants_articles(step: Step, agent: BoundAgent) -> bool:
    """Return whether to search for this agent. Its first reply on an account matter uses the records instead."""
    intent = step.services.intents.get(current_matter(step).intent or "")
    about_account = intent is not None and intent.account and agent.sees_accounts
    is_first_reply = not any(isinstance(entry, ModelReply) and entry.agent == agent.name for entry in step.window)
    return "search_knowledge" in agent.tools and not (about_account and is_first_reply)


def brief_articles(step: Step, found: Sequence[Article], agent: str) -> list[Article]:
    """Give the agent the paragraphs that are new to it, and return those.

    If it has been given articles before, only the best match is added.
    """
    earlier = "".join(brief.text for brief in briefings(step.window, "articles", agent))
    fresh = [
        article.model_copy(update={"text": "\n\n".join(paragraphs)})
        for article in (found[:1] if earlier else found)
        if (paragraphs := [one for one in article.text.split("\n\n") if as_json(one)[1:-1] not in earlier])
    ]
    if fresh:
        step.brief("articles", f"Help articles: {as_json([article_for_model(article) for article in fresh])}", agent)
    return fresh


async def search_and_move_if_internal(step: Step, knowledge: Knowledge, query: str) -> Sequence[Article]:
    """Search the articles, and move to a private thread if the best one is internal: a channel may have guests."""
    person = step.conversation.person
    insider = step.rules.is_staff(person) or bool(step.services.kind.trusts_workspace and person.email)
    found = await knowledge.search(clip(query, 2000), internal=insider) if query.strip() else ()
    if found and found[0].internal:
        move_to_private(step)
    found = [article for article in found if step.conversation.private or not article.internal]
    if found:
        current_matter(step).sourced = True
    return found


def article_for_model(article: Article) -> dict[str, str | None]:
    return {"title": article.title, "url": article.url, "text": article.text}


def _brief_if_changed(step: Step, topic: BriefingTopic, text: str, agent: str) -> None:
    before = briefings(step.window, topic, agent)
    if not before or before[-1].text != text:
        step.brief(topic, text, agent)
