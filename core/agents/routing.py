"""Skipping triage when the local router is sure. It never escalates or acts."""

from helpkin.core.agents.binding import BoundAgent
from helpkin.core.agents.briefing import question
from helpkin.core.agents.controls import TRANSFER
from helpkin.core.ports.knowledge import Router
from helpkin.core.ports.model import ModelAnswer
from helpkin.core.state.base import new_id
from helpkin.core.state.conversation import FIRST_AGENT
from helpkin.core.state.journal import CustomerMessage, ModelReply, ToolCall
from helpkin.core.step.step import Step


async def routed(step: Step, member: BoundAgent, router: Router) -> ModelAnswer | None:
    """The transfer that triage would have made. Only a matter's first words are routed, and none with a file."""
    if member.name != FIRST_AGENT:
        return None
    begun = any(
        isinstance(entry, ModelReply) or (isinstance(entry, CustomerMessage) and entry.files) for entry in step.window
    )
    route = None if begun else await router.route(question(step.window))
    if route is None or step.services.intents[route.intent].for_staff or TRANSFER + route.agent not in member.tools:
        return None
    arguments = {"reason": "", "context": "", "intent": route.intent, "mood": "calm"}
    return ModelAnswer(
        calls=(ToolCall(id=new_id("router"), tool=TRANSFER + route.agent, arguments={**arguments}),), by="router"
    )
