"""Edits and deletions. Neither changes an action."""

from itertools import takewhile

from helpkin.core.agents.turn import AgentRuntime
from helpkin.core.desk.redacting import Redaction, erase_files, redact, written_from
from helpkin.core.desk.sorting import ForAgents, ForStaff, destination_of, hold, matter_for_agents, pass_on, release
from helpkin.core.identity.codes import hide_codes
from helpkin.core.identity.places import lose_home
from helpkin.core.matters.escalation import raise_waiting_priority, relay_to_staff
from helpkin.core.matters.matters import escalated
from helpkin.core.state.events import MessageChanged
from helpkin.core.state.journal import CustomerMessage, Entry, SentMessage, TurnSummary
from helpkin.core.state.people import Address
from helpkin.core.step.step import Step


async def on_amended(step: Step, amended: MessageChanged, runtime: AgentRuntime) -> None:
    conversation = step.conversation
    if amended.at.message is None:
        home = conversation.home
        is_origin = conversation.origin is not None and conversation.origin.key == amended.at.key
        if home.key == amended.at.key if isinstance(home, Address) else not is_origin:
            lose_home(step, say_so=False)
        return
    journal = await step.whole_journal()
    # A message that was edited while staff had it is there once for each version.
    key = amended.at.message_key
    versions = {
        n: entry
        for n, entry in enumerate(journal)
        if isinstance(entry, CustomerMessage | SentMessage) and entry.message == key
    }
    last = max(versions, default=None)
    for number, entry in versions.items():
        if amended.text is None:
            await _delete(step, await step.whole_journal(), number, entry)
        elif number == last and (text := await hide_codes(step, amended.text)) != entry.text:
            await _edit(step, runtime, journal, number, entry, text)
    if amended.text is None:
        await release(step, key, step.wording("message.deleted"))


async def _delete(step: Step, journal: list[Entry], number: int, entry: CustomerMessage | SentMessage) -> None:
    gone, quotes = step.staff_wording("message.deleted"), [entry.text]
    blanks: dict[str, object] = {"text": gone}
    if isinstance(entry, CustomerMessage):
        since_turn = takewhile(lambda other: not isinstance(other, TurnSummary), reversed(step.window))
        if [other.message for other in since_turn if isinstance(other, CustomerMessage)] == [entry.message]:
            step.conversation.turn_postponed = False
        quotes += written_from(entry, journal[number:], (*journal[:number], *journal[number + 1 :]))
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
    """Our copies follow the edit. If staff have the matter, the new words are sorted first, like a new message."""
    matter = next((matter for matter in escalated(step) if matter.id == entry.matter), None)
    to = await destination_of(step, runtime, text) if matter and isinstance(entry, CustomerMessage) else None
    stays = to is None or (isinstance(to, ForStaff) and to.matter is matter)
    # Words that were only added to are still theirs to read.
    replacement = text if stays else entry.text if entry.text in text else step.staff_wording("message.edited")
    await redact(step, journal, number, Redaction([entry.text] if entry.text else [], replacement))
    step.rewrite(number, entry.model_copy(update={"text": replacement}))
    heard = CustomerMessage(at=step.now, text=text, message=entry.message)
    match to:
        case ForStaff() if stays:
            step.about = to.matter
            relay_to_staff(step, to.matter, text, edited=True)
            raise_waiting_priority(step, to.matter, to.priority)
        case ForStaff():
            pass_on(step, heard, to)
        case ForAgents():
            matter_for_agents(step)
            step.write(heard)
            await step.run_agents()
        case "ask" | "mixed":
            await hold(step, heard, to)
