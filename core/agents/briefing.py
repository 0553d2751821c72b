"""What is put before an agent, so that it need not spend a call asking."""

import json
from collections.abc import Sequence
from datetime import timedelta

import structlog
from pydantic_core import to_jsonable_python

from core.agents.team import Member
from core.agents.trade import Trade
from core.identity.places import move_to_private
from core.matters.matters import current_matter
from core.ports.errors import UnavailableError
from core.ports.knowledge import Article, Knowledge
from core.staff.takeover import HANDED_BACK
from core.state.journal import Briefed, Entry, Heard, Turned
from core.state.money import Money
from core.step.step import Step
from core.step.views import clip, first_name

log = structlog.get_logger()
ARTICLES = "Help articles that may bear on this: "
_RECORDS_LAST = timedelta(minutes=5)


def as_json(result: object) -> str:
    """Compact, with amounts as the model should write them and nothing that is empty."""
    return json.dumps(_plain(to_jsonable_python(result)), ensure_ascii=False, separators=(",", ":"))


def _plain(value: object) -> object:
    if isinstance(value, dict):
        if value.keys() == {"minor", "currency"}:
            return str(Money(**value))
        return {key: _plain(part) for key, part in value.items() if part is not None and part not in ("", [])}
    return [_plain(part) for part in value] if isinstance(value, list) else value


def latest(entries: Sequence[Entry], topic: str) -> Briefed | None:
    return next((entry for entry in reversed(entries) if isinstance(entry, Briefed) and entry.topic == topic), None)


def unanswered(entries: Sequence[Entry]) -> Sequence[Entry]:
    """From the first message that the last turn did not see, or else from the latest message."""
    ended = max((number for number, entry in enumerate(entries) if _ends_a_round(entry)), default=-1)
    heard = [number for number, entry in enumerate(entries) if isinstance(entry, Heard)]
    return entries[next((number for number in heard if number > ended), heard[-1] if heard else 0) :]


def _ends_a_round(entry: Entry) -> bool:
    return isinstance(entry, Turned) or (isinstance(entry, Briefed) and entry.topic == HANDED_BACK)


def question(entries: Sequence[Entry]) -> str:
    return "\n".join(entry.text for entry in unanswered(entries) if isinstance(entry, Heard) and not entry.choice)


def introduce(step: Step) -> None:
    conversation, matter = step.conversation, step.matter
    verified = conversation.private and conversation.customer
    lines = [
        f"Today is {step.now.astimezone(step.rules.desk.timezone):%A %Y-%m-%d}.",
        f"The customer's first name is {json.dumps(clip(first_name(conversation), 40), ensure_ascii=False)}.",
        "This place is private." if conversation.private else "This place is public: other people read it.",
        "They are verified." if verified else "Account tools will verify them first, by themselves.",
    ]
    if conversation.previous and conversation.private and matter:
        lines.append(f"Their previous matter here, which has ended: {conversation.previous}")
    _brief_once(step, "situation", " ".join(lines))


async def put_records(step: Step, member: Member, trade: Trade) -> None:
    customer, before = step.conversation.customer, latest(step.window, "records")
    if not (trade.records and customer and step.conversation.private and member.sees_accounts):
        return
    moments = [moment for action in step.actions if (moment := action.ended_at)]
    if before and step.now - before.at < _RECORDS_LAST and all(moment < before.at for moment in moments):
        return
    try:
        records = await trade.records(customer)
    except UnavailableError as error:
        log.warning("records.unavailable", error=str(error))
    else:
        _brief_once(step, "records", f"This customer's recent records, as of now: {as_json(records)}")


async def put_articles(step: Step, knowledge: Knowledge) -> None:
    if asked := question(step.window):
        found = await find_articles(step, knowledge, asked)
        earlier = "".join(entry.text for entry in step.window if isinstance(entry, Briefed))
        if fresh := [article for article in found if as_json(shown(article)) not in earlier]:
            step.brief("articles", ARTICLES + as_json([shown(article) for article in fresh]))


async def find_articles(step: Step, knowledge: Knowledge, asked: str) -> Sequence[Article]:
    """An internal article is quoted only in private, since a public channel may have guests."""
    person = step.conversation.person
    insider = step.rules.is_staff(person) or bool(step.setup.for_employees and person.email)
    found = await knowledge.search(clip(asked, 2000), internal=insider)
    if found and found[0].internal:
        move_to_private(step)
    found = [article for article in found if step.conversation.private or not article.internal]
    if found:
        current_matter(step).sourced = True
    return found


def shown(article: Article) -> dict[str, str | None]:
    return {"title": article.title, "url": article.url, "text": article.text}


def _brief_once(step: Step, topic: str, text: str) -> None:
    before = latest(step.window, topic)
    if before is None or before.text != text:
        step.brief(topic, text)
