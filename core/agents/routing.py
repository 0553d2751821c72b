"""Skips triage when the local router is sure. The router never escalates or acts."""

from helpkin.core.agents.binding import BoundAgent
from helpkin.core.agents.briefing import unanswered_text
from helpkin.core.agents.controls import TRANSFER, transfer_arguments
from helpkin.core.ports.knowledge import Router
from helpkin.core.ports.model import ModelAnswer
from helpkin.core.state.base import new_id
from helpkin.core.state.conversation import FIRST_AGENT
from helpkin.core.state.journal import CustomerMessage, ModelReply, ToolCall
from helpkin.core.step.step import Step


async def route_locally(step: Step, agent: BoundAgent, router: Router) -> ModelAnswer | None:
    """Return the transfer that triage would have made. Only a matter's opening text is routed, and not with a file."""
    if agent.name != FIRST_AGENT:
        return None
    begun = any(
        isinstance(entry, ModelReply) or (isinstance(entry, CustomerMessage) and entry.files) for entry in step.window
    )
    route = None if begun else await router.route(unanswered_text(step.window))
    if route is None or step.services.intents[route.intent].for_staff or TRANSFER + route.agent not in agent.tools:
        return None
    call = ToolCall(id=new_id("router"), tool=TRANSFER + route.agent, arguments=transfer_arguments(route.intent))
    return ModelAnswer(calls=(call,), by="router")
