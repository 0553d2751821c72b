"""The end of verification. When several accounts share the address, an approver picks one."""

from collections.abc import Sequence
from datetime import timedelta

from helpkin.core.identity.links import link_to
from helpkin.core.matters.cards import customer_fact, thread_link
from helpkin.core.matters.escalation import escalate, redraw_escalation
from helpkin.core.matters.matters import matter_with_agents, matters_with_staff
from helpkin.core.state.cards import Card
from helpkin.core.state.conversation import PostedCard, Verification
from helpkin.core.state.events import ButtonClicked
from helpkin.core.state.people import Customer
from helpkin.core.step.step import Step
from helpkin.core.step.views import clip

_MOST_BUTTONS = 20


async def mark_verified(step: Step, customer: Customer) -> None:
    """Link the person to the account, and tell any staff who have their matters."""
    await link_to(step, customer)
    step.conversation.verification = None
    step.note(step.staff_wording("note.verified", id=customer.id))
    for matter in matters_with_staff(step):
        assert matter.escalation is not None
        step.event_matter = matter
        step.post_to_staff(Card(facts=(customer_fact(step),)), under=matter.escalation.card)
        redraw_escalation(step, matter)


async def resume_request(step: Step) -> None:
    """Go on with what the customer asked before they were verified."""
    if matter_with_agents(step) or not matters_with_staff(step):
        await step.run_agents()
    else:
        step.post_template("verify.done")


async def ask_approver(step: Step, accounts: Sequence[Customer]) -> None:
    t, shown = step.staff_wording, tuple(accounts[:_MOST_BUTTONS])
    card = Card(
        title=t("verify.pick_title"),
        text=t("verify.pick", email=accounts[0].email),
        facts=(customer_fact(step),),
        links=thread_link(step.conversation, t("label.thread")),
        buttons=tuple(t.labelled(clip(f"{one.id} {one.name}", 70), "pick", str(n)) for n, one in enumerate(shown)),
    )
    posted = PostedCard(id=step.post_to_staff(card), card=card)
    step.conversation.verification = Verification(stage="picking", candidates=shown, staff_card=posted)
    step.set_timer("picking", "", step.now + timedelta(minutes=step.rules.staff.minutes_until_reminder("medium")))
    step.post_template("verify.picking")


async def click_pick(step: Step, click: ButtonClicked, ref: str) -> None:
    verification = step.conversation.verification
    posted = verification.staff_card if verification else None
    if verification is None or posted is None or all(button.id != click.button for button in posted.card.buttons):
        step.reply_ephemeral(click, step.staff_wording("stale.gone"))
        return
    customer = verification.candidates[int(ref)]
    footer = step.staff_wording("verify.picked", name=click.by.name, id=customer.id)
    step.edit(posted.id, posted.card.but(buttons=(), footer=footer), "staff")
    await mark_verified(step, customer)
    await resume_request(step)


async def on_unpicked(step: Step, _: str) -> None:
    """Escalate if no approver has picked an account in time."""
    verification = step.conversation.verification
    if verification and verification.stage == "picking" and matter_with_agents(step):
        await escalate(step, "unpicked")
