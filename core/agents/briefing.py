"""What is put before an agent, so that it need not spend a call asking."""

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
_RECORDS_LAST = timedelta(minutes=5)


def as_json(result: object) -> str:
    """Compact, with amounts as the model should write them and nothing that is empty or obvious."""
    return json.dumps(_plain(to_jsonable_python(result)), ensure_ascii=False, separators=(",", ":"))


def _plain(value: object) -> object:
    if isinstance(value, dict):
        if value.keys() == {"minor", "currency"}:
            return str(Money(**value))
        said = ((key, part) for key, part in value.items() if key != "customer_id" and part is not False)
        return {key: _plain(part) for key, part in said if part not in (None, "", [])}
    return [_plain(part) for part in value] if isinstance(value, list) else value


def briefs(entries: Sequence[Entry], topic: BriefingTopic, agent: str) -> list[Briefing]:
    return [entry for entry in entries if isinstance(entry, Briefing) and (entry.topic, entry.agent) == (topic, agent)]


def unanswered(entries: Sequence[Entry]) -> Sequence[Entry]:
    """From the first message that the last turn did not see, or else from the latest message."""
    ended = max((number for number, entry in enumerate(entries) if _ends_a_round(entry)), default=-1)
    heard = [number for number, entry in enumerate(entries) if isinstance(entry, CustomerMessage)]
    return entries[next((number for number in heard if number > ended), heard[-1] if heard else 0) :]


def _ends_a_round(entry: Entry) -> bool:
    return isinstance(entry, TurnSummary) or (isinstance(entry, Briefing) and entry.topic == "handed_back")


def question(entries: Sequence[Entry]) -> str:
    return "\n".join(
        entry.text for entry in unanswered(entries) if isinstance(entry, CustomerMessage) and not entry.choice
    )


def introduce(step: Step, agent: str) -> None:
    conversation = step.conversation
    asked = "being asked for their email address and a code" if conversation.verification else "not verified"
    standing = "verified" if conversation.customer else asked
    lines = [
        f"Today is {step.now.astimezone(step.rules.desk.timezone):%a %Y-%m-%d}.",
        f"First name: {json.dumps(clip(first_name(conversation), 40), ensure_ascii=False)}.",
        f"They are {standing}." if conversation.private else "This place is public: other people read it.",
    ]
    if conversation.previous and conversation.private:
        lines.append(f"Their previous matter here, which has ended: {conversation.previous}")
    _brief_once(step, "situation", " ".join(lines), agent)


async def put_records(step: Step, member: BoundAgent) -> None:
    customer, before = step.conversation.customer, briefs(step.window, "records", member.name)
    if not (customer and step.conversation.private and member.sees_accounts):
        return
    moments = [moment for action in step.actions if (moment := action.ended_at)]
    if before and step.now - before[-1].at < _RECORDS_LAST and all(moment < before[-1].at for moment in moments):
        return
    try:
        records = await step.services.kind.recent_records(customer, member.tools, question(step.window))
    except UnavailableError as error:
        log.warning("records.unavailable", error=str(error))
        return
    if records is not None:
        _brief_once(step, "records", f"Their recent records: {as_json(records)}", member.name)


def wants_articles(step: Step, member: BoundAgent) -> bool:
    """A matter that has just turned out to be about the account is answered from the records."""
    intent = step.services.intents.get(current_matter(step).intent or "")
    about_account = intent is not None and intent.account and member.sees_accounts
    is_first_word = not any(isinstance(entry, ModelReply) and entry.agent == member.name for entry in step.window)
    return "search_knowledge" in member.tools and not (about_account and is_first_word)


def put_articles(step: Step, found: Sequence[Article], agent: str) -> list[Article]:
    """Give the agent the paragraphs that are new to it, and return those.

    Once a subject is under way, only the best match adds to it.
    """
    earlier = "".join(brief.text for brief in briefs(step.window, "articles", agent))
    fresh = [
        article.model_copy(update={"text": "\n\n".join(paragraphs)})
        for article in (found[:1] if earlier else found)
        if (paragraphs := [one for one in article.text.split("\n\n") if as_json(one)[1:-1] not in earlier])
    ]
    if fresh:
        step.brief("articles", f"Help articles: {as_json([shown(article) for article in fresh])}", agent)
    return fresh


async def search_and_move_if_internal(step: Step, knowledge: Knowledge, asked: str) -> Sequence[Article]:
    """An internal article is quoted only in private, since a public channel may have guests."""
    person = step.conversation.person
    insider = step.rules.is_staff(person) or bool(step.services.kind.trusts_workspace and person.email)
    found = await knowledge.search(clip(asked, 2000), internal=insider) if asked.strip() else ()
    if found and found[0].internal:
        move_to_private(step)
    found = [article for article in found if step.conversation.private or not article.internal]
    if found:
        current_matter(step).sourced = True
    return found


def shown(article: Article) -> dict[str, str | None]:
    return {"title": article.title, "url": article.url, "text": article.text}


def _brief_once(step: Step, topic: BriefingTopic, text: str, agent: str) -> None:
    before = briefs(step.window, topic, agent)
    if not before or before[-1].text != text:
        step.brief(topic, text, agent)
