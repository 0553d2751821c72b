"""Handle the events that the outbox produces: a failed delivery, or an outside system's reply."""

from helpkin.core.identity.places import mark_unreachable
from helpkin.core.matters.cards import customer_fact
from helpkin.core.matters.escalation import escalate, redraw_escalation
from helpkin.core.matters.receivers import MIRROR, WEBHOOK
from helpkin.core.staff.lost_cards import replace_card
from helpkin.core.state.cards import Card, Mention
from helpkin.core.state.conversation import DESK
from helpkin.core.state.events import Failure, ReceiverReplied
from helpkin.core.state.matter import Matter, Ticket
from helpkin.core.state.people import Address
from helpkin.core.step.step import Step
from helpkin.core.step.views import clip


async def on_failure(step: Step, failure: Failure) -> None:
    conversation, t = step.conversation, step.staff_wording
    if failure.what == "event" and conversation.id != DESK:
        await escalate(step, "error")
    elif failure.what == "staff":
        await replace_card(step, failure)
    elif failure.what == "customer" and failure.gone:
        if _is_home(step, failure.to):
            mark_unreachable(step)
        for matter in step.matters:
            if matter.escalation:
                step.post_to_staff(Card(text=t("staff.unreachable")), under=matter.escalation.card)
    else:
        facts = () if conversation.id == DESK else (customer_fact(step),)
        key = "notice.waiting_customer" if failure.waits else f"notice.parked_{failure.what}"
        text = t(key, reason=clip(failure.reason, 300))
        step.post_to_staff(Card(text=text, facts=facts, footer=conversation.id))


def _is_home(step: Step, to: Address | Mention | str | None) -> bool:
    home = step.conversation.home
    return home.key == to.key if isinstance(home, Address) and isinstance(to, Address) else home == to


async def on_receiver_replied(step: Step, reply: ReceiverReplied) -> None:
    outside_id = reply.answer.get("id", "")
    if reply.receiver == MIRROR and (ticket := await step.get(Ticket, reply.ref)):
        ticket.mirror = outside_id or ticket.mirror
    elif reply.receiver == WEBHOOK and (matter := await step.get(Matter, reply.ref)) and matter.escalation:
        matter.escalation.outside_id = outside_id
        redraw_escalation(step, matter)
        step.post_template("escalation.filed", id=outside_id, minutes=reply.answer.get("minutes", ""))
