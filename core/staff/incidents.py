"""An incident answers every customer whom it matches, with one card and the same updates."""

import re
from datetime import timedelta

from helpkin.core.matters.cards import thread_link
from helpkin.core.matters.closing import watch_silence
from helpkin.core.matters.solutions import propose_solution
from helpkin.core.state.base import mint
from helpkin.core.state.board import Board, Incident
from helpkin.core.state.cards import Card
from helpkin.core.state.changes import Claim
from helpkin.core.state.events import Clicked, Commanded
from helpkin.core.state.matter import Matter
from helpkin.core.step.routes import answer_as_typed
from helpkin.core.step.step import Step

_KEPT_AFTER_ENDING = timedelta(days=7)


async def declare(step: Step, command: Commanded) -> None:
    """`incident webhooks, api: Deliveries are late.`"""
    names, _, text = command.text.partition(":")
    keywords = [keyword for name in names.split(",") if (keyword := name.strip().casefold())]
    if not keywords or not text.strip():
        step.whisper(command, step.staff_voice("incident.usage"))
        return
    board, incident = await step.board(), Incident(id=mint("I", 4), keywords=keywords, updates=[text.strip()])
    board.incidents = [old for old in board.incidents if step.now - (old.ended_at or step.now) < _KEPT_AFTER_ENDING]
    board.incidents.append(incident)
    incident.card = step.tell_staff(_card(step, incident))
    step.whisper(command, step.staff_voice("incident.declared", id=incident.id))


def _card(step: Step, incident: Incident) -> Card:
    say = step.staff_voice
    buttons = (say.button("update_incident", incident.id), say.button("end_incident", incident.id))
    return Card(
        title=say("incident.over_title" if incident.ended_at else "incident.title", id=incident.id),
        text=incident.updates[-1],
        facts=((say("label.keywords"), ", ".join(incident.keywords)),),
        buttons=() if incident.ended_at else buttons,
    )


async def click_update(step: Step, click: Clicked, ref: str) -> None:
    incident = next((incident for incident in (await step.board()).open_incidents if incident.id == ref), None)
    if incident is None:
        step.whisper(click, step.staff_voice("incident.over_title", id=ref))
        return
    incident.updates.append(answer_as_typed(click, "text"))
    incident.ended_at = step.now if click.button.startswith("end_incident") else None
    step.edit(incident.card, _card(step, incident), "staff")
    followers = await step.store.claimed(incident.id, None)
    sent = step.staff_voice("incident.sent", name=click.by.name, count=len(followers))
    step.tell_staff(Card(quotes=((sent, incident.updates[-1]),)), under=incident.card)
    for follower in followers:
        step.set_timer("incident", incident.id, step.now, follower.partition(":")[0])


def _follower(step: Step, incident_id: str) -> str:
    """Followers are claims on the ledger, since a crowd that all wrote to the board would keep colliding."""
    return f"{step.conversation.id}:{incident_id}"


def matching(board: Board, text: str) -> Incident | None:
    def mentions(keyword: str) -> bool:
        word = re.escape(keyword.removesuffix("s"))
        return re.search(rf"(?<![a-z0-9]){word}s?(?![a-z0-9])", text.casefold()) is not None

    return next((incident for incident in board.open_incidents if any(map(mentions, incident.keywords))), None)


async def join(step: Step, matter: Matter, incident: Incident) -> None:
    conversation, say = step.conversation, step.voice
    matter.incident, matter.updates_seen, matter.sourced = incident.id, len(incident.updates), True
    step.claim(Claim(incident.id, _follower(step, incident.id)))
    # An update that is being posted just now does not know of this follower yet.
    step.set_timer("incident", incident.id, step.now + timedelta(minutes=1))
    card = Card(title=say("incident.known"), text=incident.updates[-1], footer=say("incident.will_update"))
    step.ask(step.tell(card.but(buttons=(say.button("something_else", matter.id), say.button("person")))))
    joined = step.staff_voice(
        "incident.joined", name=conversation.person.name, count=await step.claimed(incident.id, None)
    )
    links = thread_link(conversation, step.staff_voice("label.thread"))
    step.tell_staff(Card(text=joined, links=links), under=incident.card)


async def on_update(step: Step, incident_id: str) -> None:
    incident = next((incident for incident in (await step.board()).incidents if incident.id == incident_id), None)
    matter = next((matter for matter in step.matters if matter.incident == incident_id), None)
    if incident is None or matter is None:
        return
    step.about = matter
    news, matter.updates_seen = "\n\n".join(incident.updates[matter.updates_seen :]), len(incident.updates)
    if incident.ended_at:
        matter.incident = None
        step.ask(None)
        propose_solution(step, matter, Card(title=step.voice("incident.over"), text=news))
        watch_silence(step)
    elif news:
        step.tell(Card(title=step.voice("incident.update"), text=news))


async def click_something_else(step: Step, click: Clicked, ref: str) -> None:
    matter = step.matter
    if matter is None or matter.id != ref or matter.incident is None:
        step.whisper(click, step.voice("stale.moved_on"))
        return
    step.release(_follower(step, matter.incident))
    matter.incident = None
    step.ask(None)
    step.brief("incident", "The customer says that their problem is not this incident. Help them with it.")
    step.conversation.turn_due = True
