"""An incident answers every customer whom it matches, with one card and the same updates."""

import re
from datetime import timedelta

from helpkin.core.matters.cards import thread_link
from helpkin.core.matters.closing import restart_silence_timer
from helpkin.core.matters.solutions import propose_solution
from helpkin.core.state.base import new_id
from helpkin.core.state.cards import Card
from helpkin.core.state.changes import Reservation
from helpkin.core.state.desk_state import DeskState, Incident
from helpkin.core.state.events import ButtonClicked, SlashCommand
from helpkin.core.state.matter import Matter
from helpkin.core.step.buttons import unmasked_form_answer
from helpkin.core.step.step import Step

_KEPT_AFTER_ENDING = timedelta(days=7)


async def declare(step: Step, command: SlashCommand) -> None:
    """Declare an incident, as in `incident webhooks, api: Deliveries are late.`"""
    names, _, text = command.text.partition(":")
    keywords = [keyword for name in names.split(",") if (keyword := name.strip().casefold())]
    if not keywords or not text.strip():
        step.reply_ephemeral(command, step.staff_wording("incident.usage"))
        return
    desk_state = await step.desk_state()
    incident = Incident(id=new_id("I", 4), keywords=keywords, updates=[text.strip()])
    kept = [old for old in desk_state.incidents if step.now - (old.ended_at or step.now) < _KEPT_AFTER_ENDING]
    desk_state.incidents = [*kept, incident]
    incident.card = step.post_to_staff(_card(step, incident))
    step.reply_ephemeral(command, step.staff_wording("incident.declared", id=incident.id))


def _card(step: Step, incident: Incident) -> Card:
    t = step.staff_wording
    buttons = (t.button("update_incident", incident.id), t.button("end_incident", incident.id))
    return Card(
        title=t("incident.over_title" if incident.ended_at else "incident.title", id=incident.id),
        text=incident.updates[-1],
        facts=((t("label.keywords"), ", ".join(incident.keywords)),),
        buttons=() if incident.ended_at else buttons,
    )


async def click_update(step: Step, click: ButtonClicked, ref: str) -> None:
    incident = next((incident for incident in (await step.desk_state()).open_incidents if incident.id == ref), None)
    if incident is None:
        step.reply_ephemeral(click, step.staff_wording("incident.over_title", id=ref))
        return
    incident.updates.append(unmasked_form_answer(click, "text"))
    incident.ended_at = step.now if click.button.startswith("end_incident") else None
    step.edit(incident.card, _card(step, incident), "staff")
    followers = await step.store.reserved(incident.id, None)
    sent = step.staff_wording("incident.sent", name=click.by.name, count=len(followers))
    step.post_to_staff(Card(quotes=((sent, incident.updates[-1]),)), under=incident.card)
    for follower in followers:
        step.set_timer("incident", incident.id, step.now, follower.partition(":")[0])


def _follower(step: Step, incident_id: str) -> str:
    """Return the owner of this conversation's reservation on the incident.

    Followers are reservations, since many steps that all wrote to the desk's state would keep colliding.
    """
    return f"{step.conversation.id}:{incident_id}"


def matching(desk_state: DeskState, text: str) -> Incident | None:
    """Return the first open incident whose keyword is in the text."""

    def mentions(keyword: str) -> bool:
        word = re.escape(keyword.removesuffix("s"))
        return re.search(rf"(?<![a-z0-9]){word}s?(?![a-z0-9])", text.casefold()) is not None

    return next((incident for incident in desk_state.open_incidents if any(map(mentions, incident.keywords))), None)


async def join(step: Step, matter: Matter, incident: Incident) -> None:
    """Answer with the incident's latest update, and subscribe the matter to later ones."""
    conversation, t = step.conversation, step.wording
    matter.incident, matter.updates_seen, matter.sourced = incident.id, len(incident.updates), True
    step.reserve(Reservation(incident.id, _follower(step, incident.id)))
    # An update that is being posted just now does not know of this follower yet.
    step.set_timer("incident", incident.id, step.now + timedelta(minutes=1))
    card = Card(title=t("incident.known"), text=incident.updates[-1], footer=t("incident.will_update"))
    step.set_prompt(
        step.post_to_customer(card.but(buttons=(t.button("something_else", matter.id), t.button("person"))))
    )
    joined = step.staff_wording(
        "incident.joined", name=conversation.person.name, count=await step.reserved(incident.id, None)
    )
    links = thread_link(conversation, step.staff_wording("label.thread"))
    step.post_to_staff(Card(text=joined, links=links), under=incident.card)


async def on_update(step: Step, incident_id: str) -> None:
    incident = next((incident for incident in (await step.desk_state()).incidents if incident.id == incident_id), None)
    matter = next((matter for matter in step.matters if matter.incident == incident_id), None)
    if incident is None or matter is None:
        return
    step.event_matter = matter
    news, matter.updates_seen = "\n\n".join(incident.updates[matter.updates_seen :]), len(incident.updates)
    if incident.ended_at:
        matter.incident = None
        step.set_prompt(None)
        propose_solution(step, matter, Card(title=step.wording("incident.over"), text=news))
        restart_silence_timer(step)
    elif news:
        step.post_to_customer(Card(title=step.wording("incident.update"), text=news))


async def click_something_else(step: Step, click: ButtonClicked, ref: str) -> None:
    matter = step.matter
    if matter is None or matter.id != ref or matter.incident is None:
        step.reply_ephemeral(click, step.wording("stale.moved_on"))
        return
    step.release(_follower(step, matter.incident))
    matter.incident = None
    step.set_prompt(None)
    step.brief("incident", "The customer says that their problem is not this incident. Help them with it.")
    await step.run_agents()
