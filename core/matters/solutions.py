"""A proposed solution, and what the customer says of it."""

from helpkin.core.matters.closing import end_matter
from helpkin.core.matters.escalation import escalate, redraw_escalation, relay_to_staff
from helpkin.core.matters.matters import has_outstanding_action, reopen_matter, withdraw_solution
from helpkin.core.matters.tickets import add_note, ensure_ticket
from helpkin.core.state.cards import Card
from helpkin.core.state.conversation import PostedCard
from helpkin.core.state.events import ButtonClicked
from helpkin.core.state.journal import CustomerMessage, Speaker
from helpkin.core.state.matter import Matter
from helpkin.core.step.buttons import form_answer
from helpkin.core.step.step import Step
from helpkin.core.step.views import one_line
from helpkin.core.text.masking import mask


def propose_solution(
    step: Step, matter: Matter | None, card: Card, *, by: Speaker = "desk", name: str = ""
) -> PostedCard:
    """Post the card with Solved, Not yet and Talk to a person. If more is still to come, post it without them."""
    if matter is None or matter.ending or matter.with_staff or has_outstanding_action(step, matter):
        return step.post_to_customer(card, by=by, name=name)
    withdraw_solution(step, matter)
    # Each solution has its own number, so that pressing Not yet twice counts once.
    ref, t = f"{matter.id}.{step.conversation.length}", step.wording
    buttons = (t.button("solved", ref, "primary"), t.button("not_yet", ref), t.button("person", matter.id))
    matter.solution = step.post_to_customer(card.but(buttons=(*card.buttons, *buttons)), by=by, name=name)
    return matter.solution


async def mark_solved(step: Step, matter: Matter) -> None:
    """End a matter that the customer calls solved, unless staff have it or an action is open."""
    if matter.escalation:
        # Only a person ends an escalation.
        withdraw_solution(step, matter)
        relay_to_staff(step, matter, step.staff_wording("staff.customer_says_solved"))
        step.post_template("matter.solved_with_staff", ticket=matter.ticket)
    elif has_outstanding_action(step, matter):
        step.post_template("matter.still_open")
    else:
        resolution = matter.solution.card.plain if matter.solution else matter.subject
        await end_matter(step, matter, "solved", one_line(mask(resolution)))


async def mark_not_solved(step: Step, matter: Matter, why: str) -> None:
    """Have the agents try again, or escalate after too many failed solutions."""
    await ensure_ticket(step, matter)
    tried = one_line(mask(matter.solution.card.plain)) if matter.solution else ""
    add_note(step, matter, step.staff_wording("note.not_yet", tried=tried, why=one_line(why, 600)))
    withdraw_solution(step, matter)
    matter.not_yets += 1
    step.switch_matter(matter)
    if matter.not_yets >= step.rules.limits.not_yets:
        await escalate(step, "not_solved", matter=matter)
    else:
        step.brief("not_yet", "The last suggestion did not solve it. Try something different.")
        await step.run_agents()


async def click_solved(step: Step, click: ButtonClicked, ref: str) -> None:
    if matter := await _matter_or_reply_stale(step, click, ref):
        step.write(CustomerMessage(at=step.now, text=step.wording("button.solved")))
        await mark_solved(step, matter)


async def click_not_yet(step: Step, click: ButtonClicked, ref: str) -> None:
    if matter := await _matter_or_reply_stale(step, click, ref):
        why = form_answer(click, "why")
        step.write(CustomerMessage(at=step.now, text=". ".join(filter(None, [step.wording("button.not_yet"), why]))))
        await mark_not_solved(step, matter, why)


async def click_person(step: Step, click: ButtonClicked, ref: str) -> None:
    """Escalate the button's matter, or the one being talked about if it names none."""
    matter_id = ref or step.conversation.matter
    matter = await reopen_matter(step, matter_id) if matter_id else None
    if matter and matter.with_staff:
        step.reply_ephemeral(click, step.wording("stale.with_staff", ticket=matter.ticket))
    else:
        await escalate(step, "asked", matter=matter)


async def click_keep_trying(step: Step, click: ButtonClicked, ref: str) -> None:
    matter = await step.get(Matter, ref)
    escalation = matter.escalation if matter else None
    if matter is None or escalation is None or escalation.keep_trying:
        step.reply_ephemeral(click, step.wording("stale.assistant_is_back"))
    elif escalation.owner:
        step.reply_ephemeral(
            click, step.wording("escalation.with_owner", name=escalation.owner.name, ticket=matter.ticket)
        )
    else:
        step.remove_buttons(escalation.notice)
        escalation.keep_trying, escalation.notice = True, None
        redraw_escalation(step, matter)
        step.post_template("escalation.place_kept")
        step.switch_matter(matter)
        step.brief(
            "staff", "While they wait for a person, the customer chose to go on with you. Do not escalate again."
        )
        await step.run_agents()


async def _matter_or_reply_stale(step: Step, click: ButtonClicked, ref: str) -> Matter | None:
    """Return the matter if the button is on its current solution. Otherwise say why the button is stale."""
    matter = await step.get(Matter, ref.partition(".")[0])
    if matter and matter.solution and any(button.id == click.button for button in matter.solution.card.buttons):
        return matter
    if matter and matter.ending:
        step.reply_ephemeral(click, step.wording("stale.closed", at=matter.ended_at))
    elif matter and matter.escalation:
        step.reply_ephemeral(click, step.wording("stale.with_staff", ticket=matter.ticket))
    else:
        step.reply_ephemeral(click, step.wording("stale.moved_on"))
    return None
