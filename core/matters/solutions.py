"""A proposed solution, and what the customer says of it."""

from helpkin.core.matters.closing import end_matter
from helpkin.core.matters.escalation import escalate, redraw, relay
from helpkin.core.matters.matters import has_open_action, revive_matter
from helpkin.core.matters.tickets import add_note, ticket_for
from helpkin.core.state.cards import Card
from helpkin.core.state.conversation import Posted
from helpkin.core.state.events import Clicked
from helpkin.core.state.journal import Heard, Speaker
from helpkin.core.state.matter import Matter
from helpkin.core.step.routes import answer
from helpkin.core.step.step import Step
from helpkin.core.step.views import first_line
from helpkin.core.text.masking import mask


def propose_solution(step: Step, matter: Matter | None, card: Card, *, by: Speaker = "desk", name: str = "") -> Posted:
    """Post it with Solved, Not yet and Talk to a person, unless more is still to come."""
    if matter is None or matter.ending or matter.with_staff or has_open_action(step, matter):
        return step.tell(card, by=by, name=name)
    withdraw_solution(step, matter)
    # Each solution has its own number, so that pressing Not yet twice counts once.
    ref, voice = f"{matter.id}.{step.conversation.length}", step.voice
    buttons = (voice.button("solved", ref, "primary"), voice.button("not_yet", ref), voice.button("person", matter.id))
    matter.solution = step.tell(card.but(buttons=(*card.buttons, *buttons)), by=by, name=name)
    return matter.solution


def withdraw_solution(step: Step, matter: Matter) -> None:
    step.retire(matter.solution)
    matter.solution = None


async def solved(step: Step, matter: Matter) -> None:
    if matter.escalation:
        # Only a person ends an escalation.
        withdraw_solution(step, matter)
        relay(step, matter, step.staff_voice("staff.customer_says_solved"))
        step.say("matter.solved_with_staff", ticket=matter.ticket)
    elif has_open_action(step, matter):
        step.say("matter.still_open")
    else:
        resolution = matter.solution.card.plain if matter.solution else matter.subject
        await end_matter(step, matter, "solved", first_line(mask(resolution)))


async def not_yet(step: Step, matter: Matter, why: str) -> None:
    await ticket_for(step, matter)
    tried = first_line(mask(matter.solution.card.plain)) if matter.solution else ""
    add_note(step, matter, step.staff_voice("note.not_yet", tried=tried, why=first_line(why, 600)))
    withdraw_solution(step, matter)
    matter.not_yets += 1
    step.turn_to(matter)
    if matter.not_yets >= step.rules.limits.not_yets:
        await escalate(step, "not_solved", matter=matter)
    else:
        step.brief("not_yet", "The last suggestion did not solve it. Try something different.")
        step.conversation.turn_due = True


async def click_solved(step: Step, click: Clicked, ref: str) -> None:
    if matter := await _with_this_solution(step, click, ref):
        step.write(Heard(at=step.now, text=step.voice("button.solved")))
        await solved(step, matter)


async def click_not_yet(step: Step, click: Clicked, ref: str) -> None:
    if matter := await _with_this_solution(step, click, ref):
        why = answer(click, "why")
        step.write(Heard(at=step.now, text=". ".join(filter(None, [step.voice("button.not_yet"), why]))))
        await not_yet(step, matter, why)


async def click_person(step: Step, click: Clicked, ref: str) -> None:
    """Without a matter's id, the button is for the one being talked about."""
    matter_id = ref or step.conversation.matter
    matter = await revive_matter(step, matter_id) if matter_id else None
    if matter and matter.with_staff:
        step.whisper(click, step.voice("stale.with_staff", ticket=matter.ticket))
    else:
        await escalate(step, "asked", matter=matter)


async def click_keep_trying(step: Step, click: Clicked, ref: str) -> None:
    matter = await step.get(Matter, ref)
    escalation = matter.escalation if matter else None
    if matter is None or escalation is None or escalation.keep_trying:
        step.whisper(click, step.voice("stale.assistant_is_back"))
    elif escalation.owner:
        step.whisper(click, step.voice("escalation.with_owner", name=escalation.owner.name, ticket=matter.ticket))
    else:
        step.retire(escalation.notice)
        escalation.keep_trying, escalation.notice = True, None
        redraw(step, matter)
        step.say("escalation.place_kept")
        step.turn_to(matter)
        step.brief(
            "staff", "While they wait for a person, the customer chose to go on with you. Do not escalate again."
        )
        step.conversation.turn_due = True


async def _with_this_solution(step: Step, click: Clicked, ref: str) -> Matter | None:
    matter = await step.get(Matter, ref.partition(".")[0])
    if matter and matter.solution and any(button.id == click.button for button in matter.solution.card.buttons):
        return matter
    if matter and matter.ending:
        step.whisper(click, step.voice("stale.closed", at=matter.ended_at))
    elif matter and matter.escalation:
        step.whisper(click, step.voice("stale.with_staff", ticket=matter.ticket))
    else:
        step.whisper(click, step.voice("stale.moved_on"))
    return None
