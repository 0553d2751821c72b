"""How an agent's reply is posted: at once, or in draft mode after staff have read it."""

from datetime import timedelta

from helpkin.core.matters.cards import customer_fact, thread_link, transcript_card
from helpkin.core.matters.closing import restart_silence_timer
from helpkin.core.matters.escalation import escalate, withdraw_draft
from helpkin.core.matters.matters import current_matter, ensure_matter, find_matter
from helpkin.core.matters.solutions import propose_solution
from helpkin.core.ports.store import Store
from helpkin.core.state.base import new_id
from helpkin.core.state.cards import ButtonId, Card
from helpkin.core.state.conversation import Conversation, Draft, PostedCard
from helpkin.core.state.events import ButtonClicked
from helpkin.core.state.journal import SentMessage
from helpkin.core.state.matter import Matter
from helpkin.core.step.buttons import form_answer, unmasked_form_answer
from helpkin.core.step.step import Step
from helpkin.core.step.views import clip, entries_of_matter
from helpkin.core.text.markup import as_edited

_LONGEST_EDIT = 3000


def post_reply(step: Step, reply: Card, agent: str, *, solves: bool) -> PostedCard:
    if solves:
        return propose_solution(step, step.event_matter or step.matter, reply, by="agent", name=agent)
    posted = step.post_to_customer(reply, by="agent", name=agent)
    step.conversation.last_asked = None if reply.buttons else "question"
    return posted


def hold_reply(step: Step, reply: Card, agent: str, *, solves: bool) -> None:
    """Send the reply to staff as a draft, in place of posting it."""
    t, draft_id = step.staff_wording, new_id("D")
    # A form holds only so much, and what it cut off would be lost.
    verbs = ("send", "edit", "discard") if len(reply.markdown) <= _LONGEST_EDIT else ("send", "discard")
    matter = current_matter(step)
    quotes = transcript_card(step, entries_of_matter(matter.id, step.journal)).quotes
    recent = tuple((name, clip(text, 500)) for name, text in quotes[-2:])
    card = Card(
        title=t("draft.title", agent=reply.badge),
        facts=(customer_fact(step),),
        quotes=(*recent, (t("label.draft"), reply.markdown)),
        links=thread_link(step.conversation, t("label.thread")),
        buttons=tuple(t.button(verb, draft_id, "primary" if verb == "send" else "plain") for verb in verbs),
    )
    posted = PostedCard(id=step.post_to_staff(card), card=card)
    step.conversation.draft = Draft(
        id=draft_id, reply=reply, matter=matter.id, agent=agent, solves=solves, staff_card=posted
    )
    step.set_timer(
        "draft", draft_id, step.now + timedelta(minutes=step.rules.staff.minutes_until_reminder(matter.priority))
    )
    if not any(isinstance(entry, SentMessage) for entry in step.window):
        step.post_template("draft.waiting")
        matter.replied_at = None


def supersede_draft(step: Step) -> None:
    """Withdraw the waiting draft, since the agents are about to answer again."""
    if step.conversation.draft:
        withdraw_draft(step, step.staff_wording("draft.superseded"))
        step.brief("draft", "Your last reply was not sent. Answer everything that is still open.")


async def click_send(step: Step, click: ButtonClicked, ref: str) -> None:
    draft = step.conversation.draft
    text = unmasked_form_answer(click, "text") or (draft.reply.markdown if draft else "")
    outcome = "sent" if draft and text.strip() == draft.reply.markdown.strip() else "edited"
    if _close_draft(step, click, ref, outcome) and draft:
        post_reply(
            step, draft.reply.but(markdown=as_edited(draft.reply.markdown, text)), draft.agent, solves=draft.solves
        )
        if outcome == "edited":
            step.brief(
                "draft", f"Staff changed your last reply. The customer saw this instead:\n{form_answer(click, 'text')}"
            )
        restart_silence_timer(step)


async def click_discard(step: Step, click: ButtonClicked, ref: str) -> None:
    if _close_draft(step, click, ref, "discarded"):
        step.brief("draft", "Staff discarded your last reply, and the customer never saw it.")
        await escalate(step, "draft_discarded", matter=step.event_matter)


async def on_unread(step: Step, draft_id: str) -> None:
    if step.conversation.draft and step.conversation.draft.id == draft_id:
        await escalate(step, "draft_unread", matter=_focus_on_matter_of(step, step.conversation.draft))


async def draft_text(store: Store, button_id: ButtonId) -> dict[str, str]:
    conversation = await store.get(Conversation, button_id.conversation)
    draft = conversation.draft if conversation else None
    return {"text": draft.reply.markdown} if draft and draft.id == button_id.ref else {}


def _focus_on_matter_of(step: Step, draft: Draft) -> Matter:
    step.event_matter = find_matter(step, draft.matter) or ensure_matter(step)
    return step.event_matter


def _close_draft(step: Step, click: ButtonClicked, ref: str, outcome: str) -> bool:
    """Withdraw the button's draft and count the outcome. Return False, and say so, if the button is stale."""
    if step.conversation.draft is None or step.conversation.draft.id != ref:
        step.reply_ephemeral(click, step.staff_wording("stale.draft"))
        return False
    counts = _focus_on_matter_of(step, step.conversation.draft).drafts
    withdraw_draft(step, step.staff_wording(f"draft.{outcome}", name=click.by.name))
    counts[outcome] = counts.get(outcome, 0) + 1
    return True
