"""The reply check: no invented id or link, and no outcome that was not recorded."""

import re
from collections.abc import Iterator
from functools import partial

from helpkin.core.agents.binding import BoundAgent
from helpkin.core.ports.errors import UnavailableError
from helpkin.core.state.journal import Briefing, BriefingTopic, CustomerMessage, ModelReply, SentMessage
from helpkin.core.state.money import Money
from helpkin.core.step.step import Step
from helpkin.core.text.claims import OutcomeClaim, claims_in, ids_in, links_in
from helpkin.core.text.masking import EMAIL

# These briefs repeat words of a customer or a model.
_UNVOUCHED: tuple[BriefingTopic, ...] = ("situation", "check")
_NUMBER = r"\d+(?:[.,]\d+)*"
_AMOUNT = re.compile(
    rf"(?<=[$€£¥]){_NUMBER}|(?<=[$€£¥] ){_NUMBER}|(?<![\w.,-]){_NUMBER}(?=\s?(?:[$€£円]|[A-Z]{{3}}\b))"
)
_PLACEHOLDER_HOST = re.compile(r"(([\w-]+\.)*example\.(com|org|net)|localhost)(:\d+)?")


async def reply_fault(reply: str, step: Step, member: BoundAgent) -> str | None:
    """What the agent is told. It never repeats the id or link, which would then pass for known."""
    if not reply.strip():
        return "It was empty."
    if fault := _unknown_name_in(reply, step, member):
        return fault
    for claim in claims_in(reply):
        if not await _is_true(claim, step):
            return f"It spoke of a {claim.kind} that has not been recorded. Call the tool, or do not say so."
    return None


def _unknown_name_in(reply: str, step: Step, member: BoundAgent) -> str | None:
    ids, links = {*ids_in(reply), *re.findall(EMAIL, reply)}, links_in(reply)
    if not (ids or links):
        return None
    vouched, typed = "\n".join([member.role.instructions, *_vouched(step)]), "\n".join(_typed(step))
    posts = [entry for entry in step.window if isinstance(entry, SentMessage)]
    if ids and not all(map(partial(_has, "\n".join([vouched, typed, *(post.text for post in posts)])), ids)):
        return "It named an id or an address that neither the records, your tools nor the customer gave."
    unknown = {link.url for link in links if not _link_is_known(link.url, vouched, typed if link.in_code else None)}
    # A reply that was sent has passed this check, though its source may since have left the window. A card has not.
    sent = (post.text for post in posts if post.by == "agent" and any(url in post.text for url in unknown))
    if unknown and unknown - {link.url for text in sent for link in links_in(text) if not link.in_code}:
        return "It held a link that is in none of the articles or records. Leave it out."
    return None


def _vouched(step: Step) -> Iterator[str]:
    yield from (ticket for matter in step.matters if (ticket := matter.ticket))
    yield from (text for action in step.actions for text in action.receipt.values())
    for entry in step.window:
        match entry:
            case Briefing() if entry.topic not in _UNVOUCHED:
                yield entry.text
            case SentMessage(by="staff"):
                yield entry.text
            case ModelReply():
                yield from (used.result for used in entry.used if not used.failed)


def _typed(step: Step) -> Iterator[str]:
    """Text files count as typed."""
    for entry in step.window:
        if isinstance(entry, CustomerMessage):
            yield from (entry.text, *entry.ids_in_files)


def _has(text: str, name: str) -> bool:
    # In JSON a line break is written `\n`, which is not part of the name that follows it.
    pattern = rf"(?:(?<![A-Za-z0-9.@-])|(?<=\\n)){re.escape(name)}(?![A-Za-z0-9]|[.-][A-Za-z0-9])"
    return re.search(pattern, text, re.IGNORECASE) is not None


def _link_is_known(url: str, vouched: str, typed: str | None) -> bool:
    """A link in code is not clickable, so there it may also be the customer's own, or a placeholder."""
    bare = url.partition("://")[2] or url.removeprefix("mailto:")
    bare = bare.rstrip("/")
    if _has(vouched, bare):
        return True
    host = re.split(r"[/?#]", bare)[0]
    return typed is not None and (_has(typed, bare) or _PLACEHOLDER_HOST.fullmatch(host) is not None)


def _spellings(money: Money | None) -> set[str]:
    """Its digits, with and without decimals that are all zero."""
    if money is None:
        return set()
    return {re.sub(r"\D", "", f"{amount:f}") for amount in (money.amount, money.amount.normalize())}


async def _is_true(claim: OutcomeClaim, step: Step) -> bool:
    matter, customer = step.matter, step.conversation.customer
    if claim.kind == "transfer":
        agents = {handoff.partition("->")[2] for handoff in matter.handoffs} if matter and not claim.promised else ()
        return bool(matter and matter.escalation) or any(_has(claim.sentence, agent) for agent in agents)
    # Only what is decided may be promised, and only what is done may be reported.
    statuses = ("done", "running") if claim.promised else ("done",)
    recorded = [action for action in step.actions if action.kind == claim.kind and action.status in statuses]
    amounts = {re.sub(r"\D", "", amount) for amount in _AMOUNT.findall(claim.sentence)}
    if recorded and not amounts <= {spelling for action in recorded for spelling in _spellings(action.amount)}:
        return False
    named = {one.casefold() for one in ids_in(claim.sentence)} - {(m.ticket or "").casefold() for m in step.matters}
    names = {name.casefold() for action in recorded for name in (action.id, action.reference, *action.receipt.values())}
    if recorded and (named <= names if named else any(matter and action.matter == matter.id for action in recorded)):
        return True
    if claim.promised or not (customer and step.conversation.private):
        return False
    try:
        return await step.services.kind.records_show(customer, claim.kind, named - names)
    except UnavailableError:
        return False
