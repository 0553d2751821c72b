"""What staff are shown of a conversation."""

from collections.abc import Sequence

from helpkin.core.state.cards import Button, Card, Hyperlink, Mention
from helpkin.core.state.conversation import Conversation
from helpkin.core.state.journal import Entry, SentMessage
from helpkin.core.state.matter import Escalation, Matter
from helpkin.core.state.people import Address, Customer, Person
from helpkin.core.step.services import Services
from helpkin.core.step.step import Step
from helpkin.core.step.views import clip, transcript
from helpkin.core.text.markup import to_plain_text

_LONGEST_TRANSCRIPT = 10_000
_MOST_ENTRIES = 400


def mention(person: Person) -> Mention:
    return Mention(platform=person.platform, id=person.id)


def customer_fact(step: Step, customer: Customer | None = None) -> tuple[str, str]:
    """Return the line of a staff card that says who the customer is, and whether they are verified."""
    conversation, t = step.conversation, step.staff_wording
    person, customer = conversation.person, customer or conversation.customer
    if customer is None:
        return t("label.customer"), t("staff.unverified", name=person.name, handle=person.key)
    # Outside chat, nobody has proved anything: the client only named the account.
    key = "staff.verified" if conversation.origin else "staff.named"
    account = t(key, name=customer.name, email=customer.email, id=customer.id, handle=person.key)
    return t("label.customer"), account


def thread_link(conversation: Conversation, label: str) -> tuple[Hyperlink, ...]:
    """Return a link to the conversation's thread, if staff can open it."""
    match conversation.home:
        case str(thread):
            return (Hyperlink(label=label, to=thread),)
        case Address(url=str(url), direct=False):
            return (Hyperlink(label=label, url=url),)
    return ()


def transcript_card(step: Step, journal: Sequence[Entry]) -> Card:
    """Build a card of the newest messages that fit. If it is cut, its footer says how to get the rest."""
    t = step.staff_wording
    lines = list(transcript(map(_without_markup, journal[-_MOST_ENTRIES:]), step.conversation.person.name))
    shown: list[tuple[str, str]] = []
    room = _LONGEST_TRANSCRIPT
    for name, text in reversed(lines):
        if room <= 0:
            break
        shown.insert(0, (name, clip(text, _LONGEST_TRANSCRIPT // 4)))
        room -= len(shown[0][1]) + 100
    is_cut = shown != lines or len(journal) > _MOST_ENTRIES
    footer = t("staff.transcript_cut", id=step.conversation.id) if is_cut else ""
    return Card(title=t("label.transcript"), quotes=tuple(shown), footer=footer)


def _without_markup(entry: Entry) -> Entry:
    if isinstance(entry, SentMessage) and entry.by == "agent":
        return entry.model_copy(update={"text": to_plain_text(entry.text)})
    return entry


def escalation_card(step: Step, matter: Matter, escalation: Escalation) -> Card:
    """Build the staff's card. Once the escalation has ended, it says how and has no buttons."""
    t, live = step.staff_wording, matter.escalation is not None
    is_public = step.conversation.home is not None and not step.conversation.private
    quotes = (("reason", escalation.reason), ("summary", escalation.summary), ("tried", escalation.tried))
    return Card(
        title=t("escalation.title", ticket=matter.ticket, priority=t(f"priority.{matter.priority}")),
        text=" ".join([t(f"cause.{escalation.cause}"), *[t("staff.public")] * is_public]),
        facts=(
            customer_fact(step),
            (t("label.status"), escalation_status(step, escalation) if live else matter.last_word),
        ),
        quotes=tuple((t(f"label.{label}"), clip(text, 600)) for label, text in quotes if text),
        links=thread_link(step.conversation, t("label.thread")),
        footer=t("escalation.outside", id=escalation.outside_id) if escalation.outside_id else "",
        buttons=_buttons(step, matter, escalation) if live else (),
    )


def escalation_status(step: Step, escalation: Escalation) -> str:
    if escalation.owner is None:
        return step.staff_wording("escalation.keeps_trying" if escalation.keep_trying else "escalation.unowned")
    key = "escalation.waits_for_customer" if escalation.waits_for_customer else "escalation.owned"
    return step.staff_wording(key, name=escalation.owner.name)


def start_verbs(services: Services) -> list[str]:
    """Return the verbs of the buttons by which staff propose an action from an escalation's card."""
    return [f"start_{name}" for name, kind in services.action_kinds.items() if kind.staff_can_start]


def _buttons(step: Step, matter: Matter, escalation: Escalation) -> tuple[Button, ...]:
    t = step.staff_wording
    first = () if escalation.owner else (t.button("take_over", matter.id, "primary"),)
    verbs = ("reply", "hand_back", "resolve", "assign", "note", "wait", *start_verbs(step.services))
    return (*first, *(t.button(verb, matter.id) for verb in verbs))
