"""Staff propose an action for the customer, from an escalation's card."""

from typing import Any

from pydantic import JsonValue

from helpkin.core.actions.cards import refusal_text
from helpkin.core.actions.lifecycle import show_action
from helpkin.core.actions.proposing import Proposer, propose
from helpkin.core.identity import verifying
from helpkin.core.identity.links import refresh_customer
from helpkin.core.ports.actions import ActionKind, ActionRequest, Blocked, Refuse
from helpkin.core.ports.errors import UnavailableError
from helpkin.core.staff.takeover import on_escalation
from helpkin.core.state.cards import ButtonId
from helpkin.core.state.events import ButtonClicked
from helpkin.core.state.matter import Escalation, Matter
from helpkin.core.step.buttons import ButtonRoute, FormField, form_answer
from helpkin.core.step.step import Step

_FIELDS = (
    FormField("reference", longest=100),
    FormField("amount", required=False, longest=20),
    FormField("reason", longest=500),
)


def start_button(kind: ActionKind[Any]) -> ButtonRoute:
    more = (FormField(name, required=False, longest=500) for name in kind.start_fields)
    return ButtonRoute(click_start_action, "staff", (*_FIELDS, *more))


@on_escalation
async def click_start_action(step: Step, click: ButtonClicked, matter: Matter, _: Escalation) -> None:
    """Propose the action that staff entered in the form. The button's verb is `start_` and the action's kind."""
    t, conversation = step.staff_wording, step.conversation
    await refresh_customer(step, afresh=True)
    if not verifying.move_to_private_if_verified(step) or conversation.customer is None:
        step.reply_ephemeral(click, t("staff.verify_first" if step.services.can_verify else "staff.cannot_verify"))
        if step.services.can_verify:
            await verifying.start_verification(step)
        return
    step.switch_matter(matter)
    kind = ButtonId.parse(click.button).verb.removeprefix("start_")
    reference, amount, reason = (form_answer(click, field.name) for field in _FIELDS)
    more: dict[str, JsonValue] = {
        name: form_answer(click, name) for name in step.services.action_kinds[kind].start_fields
    }
    request = ActionRequest(kind, reference, amount or None, reason, more)
    try:
        action = await propose(step, conversation.customer, request, Proposer("started_by_staff", click.by))
    except UnavailableError:
        step.reply_ephemeral(click, t("action.unreadable"))
        return
    if isinstance(action, Refuse):
        step.reply_ephemeral(click, refusal_text(step, t, action))
    elif action.staff_cards or action.state != "awaiting_staff":
        step.reply_ephemeral(click, refusal_text(step, t, Blocked(by=action)))
    else:
        show_action(step, action)
