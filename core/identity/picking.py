"""The end of verification. When several accounts share the address, an approver picks one."""

from collections.abc import Sequence
from datetime import timedelta

from helpkin.core.identity.links import link_to
from helpkin.core.matters.cards import thread_link, who
from helpkin.core.matters.escalation import escalate, redraw
from helpkin.core.matters.matters import with_agents, with_staff
from helpkin.core.state.cards import Card
from helpkin.core.state.conversation import Posted, Verification
from helpkin.core.state.events import Clicked
from helpkin.core.state.people import Customer
from helpkin.core.step.step import Step
from helpkin.core.step.views import clip

_MOST_BUTTONS = 20


async def admit(step: Step, customer: Customer) -> None:
    await link_to(step, customer)
    step.conversation.verification = None
    step.note(step.staff_voice("note.verified", id=customer.id))
    if with_agents(step) or not with_staff(step):
        step.conversation.turn_due = True
    else:
        step.say("verify.done")
    for matter in with_staff(step):
        assert matter.escalation is not None
        step.about = matter
        step.tell_staff(Card(facts=(who(step),)), under=matter.escalation.card)
        redraw(step, matter)


async def ask_approver(step: Step, accounts: Sequence[Customer]) -> None:
    say, shown = step.staff_voice, tuple(accounts[:_MOST_BUTTONS])
    card = Card(
        title=say("verify.pick_title"),
        text=say("verify.pick", email=accounts[0].email),
        facts=(who(step),),
        links=thread_link(step.conversation, say("label.thread")),
        buttons=tuple(say.labelled(clip(f"{one.id} {one.name}", 70), "pick", str(n)) for n, one in enumerate(shown)),
    )
    posted = Posted(id=step.tell_staff(card), card=card)
    step.conversation.verification = Verification(stage="picking", candidates=shown, staff_card=posted)
    step.set_timer("picking", "", step.now + timedelta(minutes=step.rules.staff.patience("medium")))
    step.say("verify.picking")


async def click_pick(step: Step, click: Clicked, ref: str) -> None:
    verification = step.conversation.verification
    posted = verification.staff_card if verification else None
    if verification is None or posted is None or all(button.id != click.button for button in posted.card.buttons):
        step.whisper(click, step.staff_voice("stale.gone"))
        return
    customer = verification.candidates[int(ref)]
    footer = step.staff_voice("verify.picked", name=click.by.name, id=customer.id)
    step.edit(posted.id, posted.card.but(buttons=(), footer=footer), "staff")
    await admit(step, customer)


async def on_unpicked(step: Step, _: str) -> None:
    verification = step.conversation.verification
    if verification and verification.stage == "picking" and with_agents(step):
        await escalate(step, "unpicked")
