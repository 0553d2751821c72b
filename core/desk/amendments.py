"""Edits and deletions. Neither changes an action."""

from functools import reduce
from itertools import takewhile

from core.identity.codes import hide_codes
from core.identity.places import lose_home
from core.state.events import Amended
from core.state.journal import Briefed, Entry, Heard, Noted, Told, Turned
from core.state.matter import Matter, Ticket
from core.state.people import Address
from core.step.step import Step
from core.step.views import first_line

_QUOTED_LENGTHS = (600, 300, 140)
# Anything shorter would be found where it was never quoted.
_TELLING = 10


async def on_amended(step: Step, amended: Amended) -> None:
    conversation = step.conversation
    if amended.at.message is None:
        home = conversation.home
        is_origin = conversation.origin is not None and conversation.origin.key == amended.at.key
        if home.key == amended.at.key if isinstance(home, Address) else not is_origin:
            lose_home(step, say_so=False)
        return
    journal = await step.whole_journal()
    waiting = list(takewhile(lambda entry: not isinstance(entry, Turned), reversed(step.window)))
    for number, entry in enumerate(journal):
        if not (isinstance(entry, Heard | Told) and entry.message == amended.at.message_key):
            continue
        unanswered = conversation.turn_due and any(other is entry for other in waiting)
        if amended.text is None:
            await _redact(step, journal, number, entry)
            if unanswered and all(other is entry for other in waiting if isinstance(other, Heard)):
                conversation.turn_due = False
        elif unanswered:
            step.rewrite(number, entry.model_copy(update={"text": hide_codes(conversation, amended.text)}))


async def _redact(step: Step, journal: list[Entry], number: int, entry: Heard | Told) -> None:
    """Our copy, and the subjects and notes that quote it."""
    gone = step.staff_voice("message.deleted")
    blanks: dict[str, object] = {"files": (), "ids_in_files": ()} if isinstance(entry, Heard) else {}
    step.rewrite(number, entry.model_copy(update={"text": gone, **blanks}))
    if not isinstance(entry, Heard):
        return
    step.changes.erased_files |= {file.id for file in entry.files}
    quoted = [first_line(entry.text, most) for most in _QUOTED_LENGTHS if len(entry.text) >= _TELLING]

    def without(text: str) -> str:
        return reduce(lambda rest, quote: rest.replace(quote, gone), quoted, text)

    for later, other in enumerate(journal[number:], number):
        if isinstance(other, Noted | Briefed) and without(other.text) != other.text:
            step.rewrite(later, other.model_copy(update={"text": without(other.text)}))
    step.conversation.previous = without(step.conversation.previous)
    if matter := await step.get(Matter, entry.matter or ""):
        matter.subject, matter.question, matter.gap = map(without, (matter.subject, matter.question, matter.gap))
        if matter.escalation:
            matter.escalation.summary = without(matter.escalation.summary)
        if ticket := await step.get(Ticket, matter.ticket or ""):
            ticket.subject, ticket.resolution = without(ticket.subject), without(ticket.resolution)
            ticket.notes = [note.model_copy(update={"text": without(note.text)}) for note in ticket.notes]
