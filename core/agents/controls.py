"""The tools by which an agent steers the conversation: transfer, escalate, and start a new matter."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, JsonValue, create_model

from helpkin.core.agents.agent import Agent
from helpkin.core.extensions.tools import Context, Tool, schema_of, tool
from helpkin.core.ports.model import ToolSpec
from helpkin.core.state.conversation import FIRST_AGENT
from helpkin.core.state.matter import Cause, Intent, Priority

TRANSFER = "transfer_to_"
_OWN_STAFF = " It has staff of its own: always transfer its matters, however urgent, and never escalate them."
_IN_CONFIDENCE = (
    "Your matters are confidential. Another team gets none of the customer's words, only a transfer's reason and "
    "context: put there all that they need, and nothing that was meant for you."
)
Mood = Literal["calm", "upset", "angry"]


@dataclass(frozen=True)
class Transfer:
    target: str
    reason: str
    context: str
    intent: str
    mood: Mood
    urgent: bool = False


@dataclass(frozen=True)
class Escalate:
    cause: Cause
    priority: Priority | None = None
    reason: str = ""
    summary: str = ""


@dataclass(frozen=True)
class NewMatter:
    intent: str
    subject: str


@tool(public=True, proposes=True)
async def escalate_to_human(
    ctx: Context,
    reason: str,
    priority: Priority = "medium",
    summary: Annotated[str, Field(description="What they want, what is known, and any steps to reproduce.")] = "",
) -> Escalate:
    """Give the conversation to the staff. The desk tells the customer what to expect."""
    return Escalate("agent", priority, reason, summary)


def control_tools(name: str, targets: Mapping[str, Agent], intents: Sequence[Intent]) -> list[Tool]:
    """Build an agent's transfer, escalation and new-matter tools. Their text is short since every call sends it."""
    intent = Literal[tuple(intent.name for intent in intents)]  # type: ignore[valid-type]
    fields: dict[str, Any] = {"reason": str, "context": str, "intent": intent, "mood": Mood}
    if name == FIRST_AGENT:
        fields["urgent"] = (bool, False)
    transfers = [
        _control_tool(
            TRANSFER + target,
            agent.description + (_OWN_STAFF if agent.staff_channel else ""),
            partial(Transfer, target),
            **fields,
        )
        for target, agent in targets.items()
    ]
    if name == FIRST_AGENT:
        return [*transfers, escalate_to_human]
    when = "Call first when the customer turns to an unrelated problem."
    new_matter = _control_tool("start_new_matter", when, NewMatter, intent=intent, subject=str)
    return [*(transfer.with_message() for transfer in transfers), escalate_to_human, new_matter]


def transfer_arguments(intent: str) -> dict[str, JsonValue]:
    """Return the arguments of a transfer that the router or a menu chose, with no model to give a reason."""
    return {"reason": "", "context": "", "intent": intent, "mood": "calm"}


def guidance(name: str, agent: Agent, intents: Sequence[Intent]) -> str:
    """Return an agent's instructions on transfers. Only triage, which classifies most matters, is told the intents."""
    if agent.staff_channel and name != FIRST_AGENT:
        return _IN_CONFIDENCE
    transfer = "A transfer's reason is one line, the ticket's subject. Its context is what you have learnt."
    meanings = (f"- {intent.name}: {intent.meaning}" for intent in intents)
    return "\n".join([transfer, "Intents:", *meanings]) if name == FIRST_AGENT else ""


def _control_tool(name: str, description: str, result: Callable[..., object], /, **fields: Any) -> Tool:
    """Build a tool that only returns its arguments as a `result`, which the turn then acts on."""

    async def run(ctx: Context, /, **given: Any) -> object:
        return result(**given)

    arguments, schema = _model_and_schema(**fields)
    return Tool(ToolSpec(name, description, schema), run, arguments, acts=True)


@cache
def _model_and_schema(**fields: Any) -> tuple[type[BaseModel], dict[str, JsonValue]]:
    """Build these once for all the transfers, which take the same arguments."""
    arguments = create_model("Arguments", **fields)
    return arguments, schema_of(arguments)
