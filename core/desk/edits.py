"""Handle edited and deleted messages. Neither changes an action."""

from itertools import takewhile

from helpkin.core.agents.turn import AgentRuntime
from helpkin.core.desk.redacting import Redaction, erase_files, paraphrases_of, redact
from helpkin.core.desk.sorting import (
    ForAgents,
    ForStaff,
    choose_destination,
    ensure_matter_for_agents,
    hold,
    relay_message,
    release,
)
from helpkin.core.identity.codes import hide_codes
from helpkin.core.identity.places import mark_unreachable
from helpkin.core.matters.escalation import raise_waiting_priority, relay_to_staff
from helpkin.core.matters.matters import escalated_matters
from helpkin.core.state.events import MessageChanged
from helpkin.core.state.journal import CustomerMessage, Entry, SentMessage, TurnSummary
from helpkin.core.state.people import Address
from helpkin.core.step.step import Step


async def on_message_changed(step: Step, change: MessageChanged, runtime: AgentRuntime) -> None:
    conversation = step.conversation
    if change.at.message is None:
        home = conversation.home
        is_origin = conversation.origin is not None and conversation.origin.key == change.at.key
        if home.key == change.at.key if isinstance(home, Address) else not is_origin:
            mark_unreachable(step, say_so=False)
        return
    journal = await step.whole_journal()
    # A message that was edited while staff had it is there once for each version.
    key = change.at.message_key
    versions = {
        n: entry
        for n, entry in enumerate(journal)
        if isinstance(entry, CustomerMessage | SentMessage) and entry.message == key
    }
    last = max(versions, default=None)
    for number, entry in versions.items():
        if change.text is None:
            await _delete(step, await step.whole_journal(), number, entry)
        elif number == last and (text := await hide_codes(step, change.text)) != entry.text:
            await _edit(step, runtime, journal, number, entry, text)
    if change.text is None:
        await release(step, key, step.wording("message.deleted"))


async def _delete(step: Step, journal: list[Entry], number: int, entry: CustomerMessage | SentMessage) -> None:
    gone, quotes = step.staff_wording("message.deleted"), [entry.text]
    blanks: dict[str, object] = {"text": gone}
    if isinstance(entry, CustomerMessage):
        since_turn = takewhile(lambda other: not isinstance(other, TurnSummary), reversed(step.window))
        if [other.message for other in since_turn if isinstance(other, CustomerMessage)] == [entry.message]:
            step.conversation.turn_postponed = False
        quotes += paraphrases_of(entry, journal[number:], (*journal[:number], *journal[number + 1 :]))
        blanks |= {"files": (), "ids_in_files": ()}
        erase_files(step, journal, entry)
    await redact(step, journal, number, Redaction([quote for quote in quotes if quote], gone))
    step.rewrite(number, entry.model_copy(update=blanks))


async def _edit(
    step: Step,
    runtime: AgentRuntime,
    journal: list[Entry],
    number: int,
    entry: CustomerMessage | SentMessage,
    text: str,
) -> None:
    """Update the stored copies of a message. If staff have its matter, first sort the new text like a new message."""
    matter = next((matter for matter in escalated_matters(step) if matter.id == entry.matter), None)
    to = await choose_destination(step, runtime, text) if matter and isinstance(entry, CustomerMessage) else None
    stays = to is None or (isinstance(to, ForStaff) and to.matter is matter)
    # If the edit only added words, staff may keep the old text.
    replacement = text if stays else entry.text if entry.text in text else step.staff_wording("message.edited")
    await redact(step, journal, number, Redaction([entry.text] if entry.text else [], replacement))
    step.rewrite(number, entry.model_copy(update={"text": replacement}))
    edited = CustomerMessage(at=step.now, text=text, message=entry.message)
    match to:
        case ForStaff() if stays:
            step.event_matter = to.matter
            relay_to_staff(step, to.matter, text, edited=True)
            raise_waiting_priority(step, to.matter, to.priority)
        case ForStaff():
            relay_message(step, edited, to)
        case ForAgents():
            ensure_matter_for_agents(step)
            step.write(edited)
            await step.run_agents()
        case "ask" | "mixed":
            await hold(step, edited, to)
