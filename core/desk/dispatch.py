"""Tables that map each event, button, command and timer to a handler, and say who may use it."""

from collections.abc import Awaitable, Callable, Mapping
from typing import assert_never

from helpkin.core.actions import confirming, deciding, outcomes
from helpkin.core.actions.rights import permission_error
from helpkin.core.agents.turn import AgentRuntime
from helpkin.core.desk import client_requests, messages, outbox_results, sorting, staff_proposals
from helpkin.core.desk.edits import on_message_changed
from helpkin.core.desk.intake import GET_HELP
from helpkin.core.identity import account_choice, links, places, verifying
from helpkin.core.matters import closing, solutions, survey
from helpkin.core.matters.cards import start_verbs
from helpkin.core.staff import articles, commands, drafts, incidents, lost_cards, notices, queue, takeover
from helpkin.core.state.cards import ButtonId
from helpkin.core.state.changes import Interruption
from helpkin.core.state.events import (
    ActionFinished,
    ButtonClicked,
    ClientRequest,
    Event,
    Failure,
    MessageChanged,
    MessagePosted,
    Notice,
    ReceiverReplied,
    SlashCommand,
    Timer,
    TimerDue,
)
from helpkin.core.state.matter import Matter
from helpkin.core.step.buttons import ButtonRoute, FormField, Who
from helpkin.core.step.services import Services
from helpkin.core.step.step import Step

_TEXT, _REASON = (FormField("text", "paragraph", longest=3000),), (FormField("reason", "paragraph"),)
_STOP = Interruption.STOP

BUTTONS: Mapping[str, ButtonRoute] = {
    GET_HELP: ButtonRoute(places.click_get_help, "customer"),
    "choose": ButtonRoute(messages.click_choose, "customer"),
    "sort": ButtonRoute(sorting.click_sort, "customer"),
    "team": ButtonRoute(sorting.click_team, "customer"),
    "send_nothing": ButtonRoute(sorting.click_send_nothing, "customer"),
    "person": ButtonRoute(solutions.click_person, "customer", urgency=_STOP),
    "keep_trying": ButtonRoute(solutions.click_keep_trying, "customer"),
    "solved": ButtonRoute(solutions.click_solved, "customer"),
    "not_yet": ButtonRoute(solutions.click_not_yet, "customer", (FormField("why", "paragraph", required=False),)),
    "rate": ButtonRoute(survey.click_rate, "customer"),
    "comment": ButtonRoute(survey.click_comment, "customer", (FormField("comment", "paragraph"),)),
    "something_else": ButtonRoute(incidents.click_something_else, "customer"),
    "send_again": ButtonRoute(verifying.click_send_again, "customer"),
    "different_email": ButtonRoute(verifying.click_different_email, "customer"),
    "confirm": ButtonRoute(confirming.click_confirm, "customer", decisive=True),
    "cancel": ButtonRoute(confirming.click_cancel, "customer"),
    "pick": ButtonRoute(account_choice.click_pick, "approver", decisive=True),
    "approve": ButtonRoute(deciding.click_approve, "decider", decisive=True),
    "deny": ButtonRoute(deciding.click_deny, "decider", _REASON),
    "change_amount": ButtonRoute(deciding.click_change_amount, "decider", (FormField("amount", longest=20),)),
    "happened": ButtonRoute(deciding.click_happened, "decider", decisive=True),
    "did_not_happen": ButtonRoute(deciding.click_did_not_happen, "decider"),
    "claim": ButtonRoute(deciding.click_claim, "staff", decisive=True),
    "mark_done": ButtonRoute(deciding.click_mark_done, "staff", (FormField("text", "paragraph", required=False),)),
    "cannot_do": ButtonRoute(deciding.click_cannot_do, "staff", _REASON),
    "take_over": ButtonRoute(takeover.click_take_over, "staff", urgency=_STOP),
    "reply": ButtonRoute(takeover.click_reply, "staff", _TEXT, _STOP),
    "hand_back": ButtonRoute(takeover.click_hand_back, "staff"),
    "resolve": ButtonRoute(
        takeover.click_resolve, "staff", (FormField("summary", required=False, longest=600),), _STOP
    ),
    "assign": ButtonRoute(takeover.click_assign, "staff", (FormField("person", "person"),), _STOP),
    "note": ButtonRoute(takeover.click_note, "staff", _TEXT),
    "wait": ButtonRoute(takeover.click_wait, "staff", urgency=_STOP),
    "send": ButtonRoute(drafts.click_send, "staff", decisive=True),
    "edit": ButtonRoute(drafts.click_send, "staff", _TEXT, prefill=drafts.draft_text),
    "discard": ButtonRoute(drafts.click_discard, "staff"),
    "save_article": ButtonRoute(
        articles.click_save_article, "staff", (FormField("title", longest=150), *_TEXT), prefill=articles.draft_article
    ),
    "update_incident": ButtonRoute(incidents.click_update, "staff", _TEXT),
    "end_incident": ButtonRoute(incidents.click_update, "staff", _TEXT),
}

COMMANDS: Mapping[str, tuple[Callable[[Step, SlashCommand], Awaitable[None]], Who]] = {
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

TIMERS: Mapping[Timer, Callable[[Step, str], Awaitable[None]]] = {
    "silence": closing.on_silence,
    "expire": confirming.on_expiry,
    "watch": outcomes.on_watch,
    "picking": account_choice.on_unpicked,
    "remind": queue.on_reminder,
    "overdue": lost_cards.on_overdue,
    "ended": outcomes.on_ended_elsewhere,
    "draft": drafts.on_unread,
    "incident": incidents.on_update,
    "unsorted": sorting.on_unsorted,
    "held": sorting.on_held_too_long,
    "unreferred": sorting.on_unreferred,
    "backlog": notices.on_backlog,
}


def buttons_of(services: Services) -> dict[str, ButtonRoute]:
    """Return the buttons above, with those that this desk's kinds of action add."""
    approving = (verb for kind in services.action_kinds.values() for verb in kind.approve_verbs)
    kinds = services.action_kinds
    starting = {
        verb: staff_proposals.start_button(kinds[verb.removeprefix("start_")]) for verb in start_verbs(services)
    }
    return dict.fromkeys(approving, BUTTONS["approve"]) | starting | {**BUTTONS}


async def handle(step: Step, event: Event, buttons: Mapping[str, ButtonRoute], runtime: AgentRuntime) -> None:
    step.event_matter = await _matter_of(step, event)
    match event:
        case MessagePosted():
            await messages.on_message(step, event, runtime)
        case ButtonClicked():
            await _on_click(step, event, buttons)
        case SlashCommand():
            await _on_command(step, event)
        case MessageChanged():
            await on_message_changed(step, event, runtime)
        case TimerDue():
            await TIMERS[event.name](step, event.ref)
        case ActionFinished():
            await outcomes.on_finished(step, event)
        case ReceiverReplied():
            await outbox_results.on_receiver_replied(step, event)
        case Failure():
            await outbox_results.on_failure(step, event)
        case Notice():
            await notices.on_notice(step, event)
        case ClientRequest():
            await client_requests.on_client_request(step, event)
        case unknown:
            assert_never(unknown)


async def _matter_of(step: Step, event: Event) -> Matter | None:
    """Return the matter that the event refers to, directly or through one of its actions."""
    match event:
        case ButtonClicked():
            ref = ButtonId.parse(event.button).ref.partition(".")[0]
        case TimerDue() | ReceiverReplied():
            ref = event.ref
        case ActionFinished():
            ref = event.action
        case _:
            return None
    ref = next((action.matter for action in step.actions if action.id == ref), ref)
    matter = await step.get(Matter, ref) if ref.startswith("M-") else None
    return matter if matter and matter.conversation == step.conversation.id else None


async def _on_click(step: Step, click: ButtonClicked, buttons: Mapping[str, ButtonRoute]) -> None:
    button_id = ButtonId.parse(click.button)
    route = buttons.get(button_id.verb)
    if route is None:
        step.reply_ephemeral(click, step.staff_wording("stale.gone"))
    elif refusal := await permission_error(step, click.by, route.who, button_id.ref):
        step.reply_ephemeral(click, step.staff_wording(refusal))
    else:
        if route.who == "customer":
            step.conversation.person = click.by
            closing.restart_silence_timer(step)
            await links.refresh_customer(step, afresh=button_id.verb == "confirm")
        await route.handle(step, click, button_id.ref)


async def _on_command(step: Step, command: SlashCommand) -> None:
    command = command.model_copy(update={"name": command.name.lower()})
    handler, who = COMMANDS.get(command.name, COMMANDS["help"])
    if refusal := await permission_error(step, command.by, who):
        step.reply_ephemeral(command, step.staff_wording(refusal))
    else:
        await handler(step, command)
