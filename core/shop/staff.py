"""Starting a refund from an escalation's card."""

from helpkin.core.actions.cards import explain
from helpkin.core.actions.lifecycle import show
from helpkin.core.actions.proposing import Proposer, propose
from helpkin.core.identity import verifying
from helpkin.core.identity.links import recognise
from helpkin.core.ports.actions import Blocked, Refuse, Wish
from helpkin.core.ports.errors import UnavailableError
from helpkin.core.staff.takeover import on_escalation
from helpkin.core.state.events import Clicked
from helpkin.core.state.matter import Escalation, Matter
from helpkin.core.step.routes import Ask, Route, answer
from helpkin.core.step.step import Step


@on_escalation
async def _click_refund(step: Step, click: Clicked, matter: Matter, _: Escalation) -> None:
    say, conversation = step.staff_voice, step.conversation
    await recognise(step, afresh=True)
    if not verifying.is_ready(step) or conversation.customer is None:
        step.whisper(click, say("staff.verify_first" if step.setup.can_verify else "staff.cannot_verify"))
        if step.setup.can_verify:
            await verifying.begin(step)
        return
    step.turn_to(matter)
    wish = Wish("refund", answer(click, "reference"), answer(click, "amount") or None, answer(click, "reason"))
    try:
        action = await propose(step, conversation.customer, wish, Proposer("started_by_staff", click.by))
    except UnavailableError:
        step.whisper(click, say("action.unreadable"))
        return
    if isinstance(action, Refuse):
        step.whisper(click, explain(step, say, action))
    elif action.staff_cards or action.waits_for != "staff":
        step.whisper(click, explain(step, say, Blocked(by=action)))
    else:
        show(step, action)


_ASKS = (Ask("reference", longest=100), Ask("amount", required=False, longest=20), Ask("reason", longest=500))
CARD_ROUTES = {"start_refund": Route(_click_refund, "staff", _ASKS)}
