"""One table maps each event, button, command and timer to a handler, and to who may use it."""

from collections.abc import Awaitable, Callable, Mapping
from typing import assert_never

from helpkin.core.actions import confirming, deciding, outcomes
from helpkin.core.agents.turn import Crew
from helpkin.core.desk import messages, requests, sorting, troubles
from helpkin.core.desk.amendments import on_amended
from helpkin.core.desk.intake import GET_HELP
from helpkin.core.identity import links, picking, places, verifying
from helpkin.core.matters import closing, solutions, survey
from helpkin.core.staff import articles, commands, drafts, incidents, lost_cards, notices, queue, takeover
from helpkin.core.state.cards import Press
from helpkin.core.state.changes import Urgency
from helpkin.core.state.events import (
    Amended,
    Clicked,
    Commanded,
    Due,
    Event,
    Failed,
    Finished,
    Noticed,
    Replied,
    Requested,
    Said,
)
from helpkin.core.state.matter import Matter
from helpkin.core.state.people import Person
from helpkin.core.state.rules import Rules
from helpkin.core.step.routes import Ask, Route, Who
from helpkin.core.step.step import Step

_TEXT, _REASON = (Ask("text", "paragraph", longest=3000),), (Ask("reason", "paragraph"),)
_SILENCES = Urgency.SILENCES

BUTTONS: Mapping[str, Route] = {
    GET_HELP: Route(places.click_get_help, "customer"),
    "choose": Route(messages.click_choose, "customer"),
    "sort": Route(sorting.click_sort, "customer"),
    "team": Route(sorting.click_team, "customer"),
    "send_nothing": Route(sorting.click_send_nothing, "customer"),
    "person": Route(solutions.click_person, "customer", urgency=_SILENCES),
    "keep_trying": Route(solutions.click_keep_trying, "customer"),
    "solved": Route(solutions.click_solved, "customer"),
    "not_yet": Route(solutions.click_not_yet, "customer", (Ask("why", "paragraph", required=False),)),
    "rate": Route(survey.click_rate, "customer"),
    "comment": Route(survey.click_comment, "customer", (Ask("comment", "paragraph"),)),
    "something_else": Route(incidents.click_something_else, "customer"),
    "send_again": Route(verifying.click_send_again, "customer"),
    "different_email": Route(verifying.click_different_email, "customer"),
    "confirm": Route(confirming.click_confirm, "customer", decisive=True),
    "cancel": Route(confirming.click_cancel, "customer"),
    "pick": Route(picking.click_pick, "approver", decisive=True),
    "approve": Route(deciding.click_approve, "decider", decisive=True),
    "mark_received": Route(deciding.click_approve, "decider", decisive=True),
    "deny": Route(deciding.click_deny, "decider", _REASON),
    "change_amount": Route(deciding.click_change_amount, "decider", (Ask("amount", longest=20),)),
    "happened": Route(deciding.click_happened, "decider", decisive=True),
    "did_not_happen": Route(deciding.click_did_not_happen, "decider"),
    "claim": Route(deciding.click_claim, "staff", decisive=True),
    "mark_done": Route(deciding.click_mark_done, "staff", (Ask("text", "paragraph", required=False),)),
    "cannot_do": Route(deciding.click_cannot_do, "staff", _REASON),
    "take_over": Route(takeover.click_take_over, "staff", urgency=_SILENCES),
    "reply": Route(takeover.click_reply, "staff", _TEXT, _SILENCES),
    "hand_back": Route(takeover.click_hand_back, "staff"),
    "resolve": Route(takeover.click_resolve, "staff", (Ask("summary", required=False, longest=600),), _SILENCES),
    "assign": Route(takeover.click_assign, "staff", (Ask("person", "person"),), _SILENCES),
    "note": Route(takeover.click_note, "staff", _TEXT),
    "wait": Route(takeover.click_wait, "staff", urgency=_SILENCES),
    "send": Route(drafts.click_send, "staff", decisive=True),
    "edit": Route(drafts.click_send, "staff", _TEXT, prefill=drafts.draft_text),
    "discard": Route(drafts.click_discard, "staff"),
    "save_article": Route(
        articles.click_save_article, "staff", (Ask("title", longest=150), *_TEXT), prefill=articles.draft_article
    ),
    "update_incident": Route(incidents.click_update, "staff", _TEXT),
    "end_incident": Route(incidents.click_update, "staff", _TEXT),
}

COMMANDS: Mapping[str, tuple[Callable[[Step, Commanded], Awaitable[None]], Who]] = {
    "help": (commands.show_help, "anyone"),
    "home": (commands.show_home, "anyone"),
    "unlink": (links.command_unlink, "anyone"),
    "queue": (commands.show_queue, "staff"),
    "pause": (commands.pause, "staff"),
    "resume": (commands.pause, "staff"),
    "block": (commands.block, "staff"),
    "unblock": (commands.block, "staff"),
    "incident": (incidents.declare, "staff"),
}

TIMERS: Mapping[str, Callable[[Step, str], Awaitable[None]]] = {
    "silence": closing.on_silence,
    "expire": confirming.on_expiry,
    "watch": outcomes.on_watch,
    "picking": picking.on_unpicked,
    "remind": queue.on_reminder,
    "overdue": lost_cards.on_overdue,
    "ended": outcomes.on_ended_elsewhere,
    "draft": drafts.on_unread,
    "incident": incidents.on_update,
    "unsorted": sorting.on_unsorted,
    "unreferred": sorting.on_unreferred,
    "backlog": notices.on_backlog,
}


def may_try(rules: Rules, who: Who, person: Person, customer: Person) -> bool:
    """As far as can be told without the action that a button refers to."""
    match who:
        case "anyone" | "decider":
            return True
        case "customer":
            return person.key == customer.key
        case "staff":
            return rules.is_staff(person)
        case "approver":
            return rules.may_approve(person)


async def handle(step: Step, event: Event, buttons: Mapping[str, Route], crew: Crew) -> None:
    step.about = await _matter_of(step, event)
    match event:
        case Said():
            await messages.on_said(step, event, crew)
        case Clicked():
            await _on_click(step, event, buttons)
        case Commanded():
            await _on_command(step, event)
        case Amended():
            await on_amended(step, event, crew)
        case Due():
            await TIMERS[event.name](step, event.ref)
        case Finished():
            await outcomes.on_finished(step, event)
        case Replied():
            await troubles.on_replied(step, event)
        case Failed():
            await troubles.on_failed(step, event)
        case Noticed():
            await notices.on_noticed(step, event)
        case Requested():
            await requests.on_requested(step, event)
        case unknown:
            assert_never(unknown)


async def _matter_of(step: Step, event: Event) -> Matter | None:
    """The matter that a button, a timer or an answer refers to, directly or through one of its actions."""
    match event:
        case Clicked():
            ref = Press.parse(event.button).ref.partition(".")[0]
        case Due() | Replied():
            ref = event.ref
        case Finished():
            ref = event.action
        case _:
            return None
    ref = next((action.matter for action in step.actions if action.id == ref), ref)
    matter = await step.get(Matter, ref) if ref.startswith("M-") else None
    return matter if matter and matter.conversation == step.conversation.id else None


async def _on_click(step: Step, click: Clicked, buttons: Mapping[str, Route]) -> None:
    press = Press.parse(click.button)
    route = buttons.get(press.verb)
    if route is None:
        step.whisper(click, step.staff_voice("stale.gone"))
    elif refusal := await _refusal(step, click, route.who, press.ref):
        step.whisper(click, step.staff_voice(refusal))
    else:
        if route.who == "customer":
            step.conversation.person = click.by
            closing.watch_silence(step)
            await links.recognise(step, afresh=press.verb == "confirm")
        await route.handle(step, click, press.ref)


async def _refusal(step: Step, click: Clicked, who: Who, ref: str) -> str | None:
    if not may_try(step.rules, who, click.by, step.conversation.person):
        return f"rights.{who}_only"
    if who == "approver" and click.by.key == step.conversation.person.key and not step.rules.rehearsal:
        return "rights.own_request"
    return await deciding.objection(step, click, ref) if who == "decider" else None


async def _on_command(step: Step, command: Commanded) -> None:
    command = command.model_copy(update={"name": command.name.lower()})
    handler, who = COMMANDS.get(command.name, COMMANDS["help"])
    if may_try(step.rules, who, command.by, step.conversation.person):
        await handler(step, command)
    else:
        step.whisper(command, step.staff_voice(f"rights.{who}_only"))
