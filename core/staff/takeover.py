"""The buttons on an escalation's card, and staff's messages in the customer's thread."""

from collections.abc import Awaitable, Callable
from functools import wraps

from helpkin.core.matters.cards import mention
from helpkin.core.matters.closing import end_matter, restart_silence_timer
from helpkin.core.matters.escalation import end_escalation, hand_to_staff, redraw_escalation
from helpkin.core.matters.matters import has_outstanding_action, matter_with_agents, matters_with_staff, open_matter
from helpkin.core.matters.tickets import add_note
from helpkin.core.state.cards import Card
from helpkin.core.state.events import ButtonClicked, MessagePosted, ReceiverName
from helpkin.core.state.journal import UNSORTED, SentMessage
from helpkin.core.state.matter import Escalation, Matter
from helpkin.core.state.people import Person
from helpkin.core.step.buttons import Handler, form_answer, unmasked_form_answer
from helpkin.core.step.step import Step
from helpkin.core.step.views import one_line
from helpkin.core.text.markup import as_typed

ARTICLES: ReceiverName = "articles"


def on_escalation(handle: Callable[[Step, ButtonClicked, Matter, Escalation], Awaitable[None]]) -> Handler:
    """Give a button's handler its matter and escalation. A stale button says what has happened since."""

    @wraps(handle)
    async def handler(step: Step, click: ButtonClicked, ref: str) -> None:
        matter = await step.get(Matter, ref)
        if matter and matter.escalation:
            await handle(step, click, matter, matter.escalation)
        else:
            step.reply_ephemeral(
                click, matter.last_word if matter and matter.last_word else step.staff_wording("stale.gone")
            )

    return handler


def _assign(step: Step, matter: Matter, escalation: Escalation, owner: Person) -> None:
    """Make this person the escalation's owner, and stop the agents answering."""
    if step.conversation.matter == matter.id:
        step.changes.withdraws_replies, step.conversation.turn_postponed = True, False
    escalation.keep_trying = False
    step.remove_buttons(escalation.notice)
    escalation.notice = None
    if escalation.owner is None or escalation.owner.key != owner.key:
        escalation.owner = owner
        add_note(step, matter, step.staff_wording("note.owned", name=owner.name))
        redraw_escalation(step, matter)


def _mark_answered(step: Step, matter: Matter, escalation: Escalation) -> None:
    escalation.waiting_since = None
    matter.staff_replied_at, matter.replied_at = matter.staff_replied_at or step.now, matter.replied_at or step.now
    restart_silence_timer(step)


async def on_staff_message(step: Step, message: MessagePosted) -> None:
    """Take a staff member's message as a takeover of their own matter, or else of the one being talked about."""
    entry = SentMessage(
        at=step.now, by="staff", name=message.by.name, text=message.text, message=message.at.message_key
    )
    step.conversation.offered = step.conversation.last_asked = None
    current = matter_with_agents(step)
    open_matters = [*([current] if current else []), *matters_with_staff(step)]
    theirs = [
        m for m in open_matters if m.escalation and m.escalation.owner and m.escalation.owner.key == message.by.key
    ]
    if not theirs and len({step.rules.channel_of(matter.agent) for matter in open_matters}) > 1:
        # Nothing says which team they are on, so they take over nothing.
        step.write(entry.model_copy(update={"matter": UNSORTED}))
        return
    matter = step.event_matter = next(iter(theirs or open_matters), None) or open_matter(step)
    step.write(entry)
    escalation = matter.escalation or await hand_to_staff(step, matter, "staff_spoke")
    _assign(step, matter, escalation, escalation.owner or message.by)
    _mark_answered(step, matter, escalation)


@on_escalation
async def click_take_over(step: Step, click: ButtonClicked, matter: Matter, escalation: Escalation) -> None:
    if escalation.owner:
        step.reply_ephemeral(click, step.staff_wording("escalation.owned", name=escalation.owner.name))
    else:
        _assign(step, matter, escalation, click.by)
        step.post_template("escalation.joined", name=click.by.name)


@on_escalation
async def click_reply(step: Step, click: ButtonClicked, matter: Matter, escalation: Escalation) -> None:
    text = unmasked_form_answer(click, "text")
    _assign(step, matter, escalation, escalation.owner or click.by)
    if step.conversation.home is None:
        step.post_to_staff(
            Card(text=step.staff_wording("staff.unreachable"), quotes=((click.by.name, text),)), under=escalation.card
        )
        return
    badge = step.wording("staff.badge", name=click.by.name)
    card = Card(mentions=(mention(matter.person),), badge=badge, markdown=as_typed(text))
    step.post_to_customer(card, by="staff", name=click.by.name, recorded=text)
    sent = step.staff_wording("staff.sent", name=click.by.name)
    step.post_to_staff(Card(quotes=((sent, text),)), under=escalation.card)
    _mark_answered(step, matter, escalation)


@on_escalation
async def click_hand_back(step: Step, click: ButtonClicked, matter: Matter, _: Escalation) -> None:
    last_word = step.staff_wording("escalation.handed_back", name=click.by.name)
    add_note(step, matter, last_word)
    # If they have turned to another matter with the agents, their next message is for that one.
    if matter_with_agents(step) is None:
        step.switch_matter(matter)
    end_escalation(step, matter, last_word)
    matter.not_yets = matter.handoff_turns = 0
    step.post_template("escalation.assistant_is_back")
    step.brief("handed_back", "Staff have handed the conversation back. Do not escalate again for what came before.")
    restart_silence_timer(step)


@on_escalation
async def click_resolve(step: Step, click: ButtonClicked, matter: Matter, _: Escalation) -> None:
    t = step.staff_wording
    if has_outstanding_action(step, matter):
        step.reply_ephemeral(click, t("staff.action_open"))
        return
    if step.conversation.held:
        step.reply_ephemeral(click, t("staff.unsorted"))
    last_word = t("escalation.resolved", name=click.by.name)
    save = (t.button("save_article", matter.id),) if ARTICLES in step.services.receivers else ()
    end_escalation(step, matter, last_word, *save)
    await end_matter(step, matter, "resolved", one_line(form_answer(click, "summary"), 600) or last_word)
    restart_silence_timer(step)


@on_escalation
async def click_assign(step: Step, click: ButtonClicked, matter: Matter, escalation: Escalation) -> None:
    if click.picked is None or not step.rules.is_staff(click.picked):
        step.reply_ephemeral(click, step.staff_wording("staff.not_staff"))
        return
    _assign(step, matter, escalation, click.picked)
    text = step.staff_wording("staff.assigned", name=click.picked.name, by=click.by.name)
    step.post_to_staff(Card(mentions=(mention(click.picked),), text=text), under=escalation.card)


@on_escalation
async def click_note(step: Step, click: ButtonClicked, matter: Matter, escalation: Escalation) -> None:
    text = form_answer(click, "text")
    add_note(step, matter, text, by=click.by.name)
    step.post_to_staff(
        Card(quotes=((step.staff_wording("staff.noted", name=click.by.name), text),)), under=escalation.card
    )


@on_escalation
async def click_wait(step: Step, click: ButtonClicked, matter: Matter, escalation: Escalation) -> None:
    _assign(step, matter, escalation, escalation.owner or click.by)
    escalation.waits_for_customer, escalation.waiting_since, matter.nudged = True, None, False
    redraw_escalation(step, matter)
    restart_silence_timer(step)
