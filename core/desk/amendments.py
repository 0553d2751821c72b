"""Edits and deletions. Neither changes an action."""

from core.identity.codes import hide_codes
from core.identity.places import lose_home
from core.state.events import Amended
from core.state.journal import Heard, Told, Turned
from core.state.people import Address
from core.step.step import Step
from core.step.views import first_line


async def on_amended(step: Step, amended: Amended) -> None:
    conversation = step.conversation
    if amended.at.message is None:
        home = conversation.home
        is_origin = conversation.origin is not None and conversation.origin.key == amended.at.key
        if home.key == amended.at.key if isinstance(home, Address) else not is_origin:
            lose_home(step, say_so=False)
        return
    journal = await step.whole_journal()
    for number, entry in enumerate(journal):
        if not (isinstance(entry, Heard | Told) and entry.message == amended.at.message_key):
            continue
        unanswered = conversation.turn_due and not any(isinstance(later, Turned) for later in journal[number:])
        if amended.text is None:
            _redact(step, number, entry)
            others = (other for other in journal[number:] if isinstance(other, Heard) and other is not entry)
            follows_answer = number <= conversation.window or not isinstance(journal[number - 1], Heard)
            conversation.turn_due &= not (unanswered and follows_answer and not any(others))
        elif unanswered:
            step.rewrite(number, entry.model_copy(update={"text": hide_codes(conversation, amended.text)}))


def _redact(step: Step, number: int, entry: Heard | Told) -> None:
    """Our copy, and the subjects that were made from it."""
    gone = step.staff_voice("message.deleted")
    changes: dict[str, object] = {"text": gone}
    if isinstance(entry, Heard):
        step.changes.erased_files |= {file.id for file in entry.files}
        changes |= {"files": (), "ids_in_files": ()}
    step.rewrite(number, entry.model_copy(update=changes))
    whole = first_line(entry.text, len(entry.text) + 1)

    def without(text: str) -> str:
        return gone if text and whole and (whole in text or whole.startswith(text.removesuffix("…"))) else text

    for matter in step.matters:
        matter.subject, matter.gap = without(matter.subject), without(matter.gap)
        if matter.escalation:
            matter.escalation.summary = without(matter.escalation.summary)
        if ticket := step.ticket_of(matter):
            ticket.subject = without(ticket.subject)
