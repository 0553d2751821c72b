"""The reply check: no invented id or link, and no outcome that was not recorded."""

import re
from collections.abc import Iterator

from helpkin.core.agents.binding import BoundAgent
from helpkin.core.ports.errors import UnavailableError
from helpkin.core.state.journal import Briefing, BriefingTopic, CustomerMessage, ModelReply, SentMessage
from helpkin.core.state.money import Money
from helpkin.core.step.step import Step
from helpkin.core.text.claims import OutcomeClaim, claims_in, ids_in, links_in
from helpkin.core.text.masking import EMAIL

# These briefings repeat words of a customer or a model, so they prove nothing.
_UNTRUSTED: tuple[BriefingTopic, ...] = ("situation", "check")
_NUMBER = r"\d+(?:[.,]\d+)*"
_AMOUNT = re.compile(
    rf"(?<=[$€£¥]){_NUMBER}|(?<=[$€£¥] ){_NUMBER}|(?<![\w.,-]){_NUMBER}(?=\s?(?:[$€£円]|[A-Z]{{3}}\b))"
)
_PLACEHOLDER_HOST = re.compile(r"(([\w-]+\.)*example\.(com|org|net)|localhost)(:\d+)?")


async def reply_fault(reply: str, step: Step, agent: BoundAgent) -> str | None:
    """Return what is wrong with the reply, for the agent. It omits the id or link, which would then pass for known."""
    if not reply.strip():
        return "It was empty."
    if fault := _unknown_name_in(reply, step, agent):
        return fault
    for claim in claims_in(reply):
        if not await _is_true(claim, step):
            return f"It spoke of a {claim.kind} that has not been recorded. Call the tool, or do not say so."
    return None


def _unknown_name_in(reply: str, step: Step, agent: BoundAgent) -> str | None:
    ids, links = {*ids_in(reply), *re.findall(EMAIL, reply)}, links_in(reply)
    trusted, typed = "\n".join([agent.prompt.instructions, *_trusted_texts(step)]), "\n".join(_typed_texts(step))
    posts = [entry for entry in step.window if isinstance(entry, SentMessage)]
    known = "\n".join([trusted, typed, *(post.text for post in posts)])
    if not all(_mentions(known, name) for name in ids):
        return "It named an id or an address that neither the records, your tools nor the customer gave."
    unknown = {link.url for link in links if not _link_is_known(link.url, trusted, typed if link.in_code else None)}
    # A reply that was sent has passed this check, though its source may since have left the window. A card has not.
    sent = (post.text for post in posts if post.by == "agent" and any(url in post.text for url in unknown))
    if unknown - {link.url for text in sent for link in links_in(text) if not link.in_code}:
        return "It held a link that is in none of the articles or records. Leave it out."
    return None


def _trusted_texts(step: Step) -> Iterator[str]:
    """Yield the texts that a reply may take ids and links from: those that no customer or model wrote."""
    yield from (ticket for matter in step.matters if (ticket := matter.ticket))
    yield from (str(value) for action in step.actions for value in action.receipt.values())
    for entry in step.window:
        match entry:
            case Briefing() if entry.topic not in _UNTRUSTED:
                yield entry.text
            case SentMessage(by="staff"):
                yield entry.text
            case ModelReply():
                yield from (result.result for result in entry.used if not result.failed)


def _typed_texts(step: Step) -> Iterator[str]:
    """Yield the customer's messages, and the ids in their text files."""
    for entry in step.window:
        if isinstance(entry, CustomerMessage):
            yield from (entry.text, *entry.ids_in_files)


def _mentions(text: str, name: str) -> bool:
    # In JSON a line break is written `\n`, which is not part of the name that follows it.
    pattern = rf"(?:(?<![A-Za-z0-9.@-])|(?<=\\n)){re.escape(name)}(?![A-Za-z0-9]|[.-][A-Za-z0-9])"
    return re.search(pattern, text, re.IGNORECASE) is not None


def _link_is_known(url: str, trusted: str, typed: str | None) -> bool:
    """Return whether the link is trusted. In code, where it is not clickable, it may be typed or a placeholder."""
    bare = (url.partition("://")[2] or url.removeprefix("mailto:")).rstrip("/")
    if _mentions(trusted, bare):
        return True
    host = re.split(r"[/?#]", bare)[0]
    return typed is not None and (_mentions(typed, bare) or _PLACEHOLDER_HOST.fullmatch(host) is not None)


def _spellings(money: Money | None) -> set[str]:
    """Return the amount's digits, with and without trailing zeros in its decimals."""
    if money is None:
        return set()
    return {re.sub(r"\D", "", f"{amount:f}") for amount in (money.amount, money.amount.normalize())}


async def _is_true(claim: OutcomeClaim, step: Step) -> bool:
    """Return whether the desk's actions or the customer's records support the claim."""
    matter, customer = step.matter, step.conversation.customer
    if claim.kind == "transfer":
        agents = {handoff.partition("->")[2] for handoff in matter.handoffs} if matter and not claim.promised else ()
        return bool(matter and matter.escalation) or any(_mentions(claim.sentence, agent) for agent in agents)
    # Only what is decided may be promised, and only what is done may be reported.
    statuses = ("done", "running") if claim.promised else ("done",)
    recorded = [action for action in step.actions if action.kind == claim.kind and action.status in statuses]
    amounts = {re.sub(r"\D", "", amount) for amount in _AMOUNT.findall(claim.sentence)}
    if recorded and not amounts <= {spelling for action in recorded for spelling in _spellings(action.amount)}:
        return False
    named = {one.casefold() for one in ids_in(claim.sentence)} - {(m.ticket or "").casefold() for m in step.matters}
    names = {
        str(name).casefold() for action in recorded for name in (action.id, action.reference, *action.receipt.values())
    }
    if recorded and (named <= names if named else any(matter and action.matter == matter.id for action in recorded)):
        return True
    if claim.promised or not (customer and step.conversation.private):
        return False
    try:
        return await step.services.kind.records_show(customer, claim.kind, named - names)
    except UnavailableError:
        return False
