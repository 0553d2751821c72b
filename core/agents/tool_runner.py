"""Running the tool calls of one model reply."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import ValidationError

from helpkin.core.actions.cards import refusal_text
from helpkin.core.actions.proposing import propose
from helpkin.core.agents.binding import BoundAgent
from helpkin.core.agents.briefing import as_json, search_and_move_if_internal
from helpkin.core.agents.controls import Escalate, NewMatter, Transfer
from helpkin.core.agents.handoffs import start_new_matter
from helpkin.core.extensions.tools import Context, Proposal, ToolError
from helpkin.core.identity.verifying import move_to_private_if_verified
from helpkin.core.matters.matters import current_matter
from helpkin.core.ports.actions import ActionRequest, Refuse
from helpkin.core.ports.errors import UnavailableError
from helpkin.core.ports.knowledge import Article, Knowledge
from helpkin.core.state.action import Action
from helpkin.core.state.journal import ToolCall, ToolResult, TraceSpan
from helpkin.core.step.step import Step

_MOST_CALLS = 12
_LEAST_SECONDS = 5


@dataclass(frozen=True)
class NeedsVerification:
    """The customer must be verified first. It is both a private tool's result and a turn's outcome."""


@dataclass(frozen=True)
class ToolRunner:
    """Runs one agent's tool calls, and is the `TurnAccess` that those tools get."""

    step: Step
    knowledge: Knowledge
    agent: BoundAgent
    trace: list[TraceSpan]
    seconds: float

    async def run(self, calls: Sequence[ToolCall]) -> list[object]:
        """Return each call's result. Tools that act run one by one, a new matter first; the rest run concurrently."""
        tools, results = self.agent.tools, dict[int, object]()
        allowed = dict(enumerate(calls[:_MOST_CALLS]))
        acting = [number for number, call in allowed.items() if call.tool in tools and tools[call.tool].acts]
        for number in sorted(acting, key=lambda number: calls[number].tool != "start_new_matter"):
            results[number] = await self._run(calls[number])
        reading = [number for number in allowed if number not in results]
        results.update(zip(reading, await asyncio.gather(*(self._run(calls[n]) for n in reading)), strict=True))
        return [results.get(number, ToolError("Too many calls at once.")) for number in range(len(calls))]

    async def propose(self, request: ActionRequest) -> Action | ToolError:
        step = self.step
        assert step.conversation.customer and step.conversation.private, "Only a private tool can propose an action."
        action = await propose(step, step.conversation.customer, request)
        return ToolError(refusal_text(step, step.wording, action)) if isinstance(action, Refuse) else action

    async def search_articles(self, question: str) -> Sequence[Article]:
        return await search_and_move_if_internal(self.step, self.knowledge, question)

    async def _run(self, call: ToolCall) -> object:
        step, name, started = self.step, self.agent.name, time.monotonic()
        tool = self.agent.tools.get(call.tool)
        if tool is None:
            self.trace.append(TraceSpan(type="check", name=call.tool, agent=name, detail="Not this agent's tool."))
            return ToolError("You do not have that tool. Use your own, or hand off.")
        if tool.private and not move_to_private_if_verified(step):
            self.trace.append(TraceSpan(type="gate", name=call.tool, agent=name))
            return NeedsVerification()
        ctx = Context(step.services.kind.env, step.wording, step.conversation.customer if tool.private else None, self)
        try:
            async with asyncio.timeout(max(self.seconds, _LEAST_SECONDS)):
                result = await tool.run(ctx, call.arguments)
        except ValidationError as error:
            return ToolError("; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()))
        except (UnavailableError, TimeoutError) as error:
            return Escalate("records_down", reason=str(error))
        if isinstance(result, NewMatter):
            start_new_matter(step, result)
        elif not isinstance(result, Transfer | Escalate):
            self.trace.append(
                TraceSpan(type="tool", name=call.tool, agent=name, milliseconds=milliseconds_since(started))
            )
            current_matter(step).sourced |= not isinstance(result, ToolError)
        return result


def tool_result(step: Step, call: ToolCall, result: object) -> ToolResult:
    """Turn what a tool returned into the text that the model reads."""
    match result:
        case ToolError(text=text):
            return ToolResult(call=call, result=text, failed=True)
        case NeedsVerification():
            text = "Not run yet: the desk is verifying the customer. Call it again when you are told that they are."
            return ToolResult(call=call, result=text, failed=True, held=True)
        case Proposal(action=action) if not step.is_saved(action):
            return ToolResult(
                call=call, result="Your other call covers this, so the two make one request.", proposed=True
            )
        case Proposal(action=action):
            text = f"{action.id} is {action.status}, for: {action.waits_for or 'the back end'}. It is not done yet."
            notice = "The desk shows the customer its card and announces the outcome."
            return ToolResult(call=call, result=f"{text} {notice}", proposed=True)
        case Transfer() | Escalate() | NewMatter():
            return ToolResult(call=call, result="Done.")
    return ToolResult(call=call, result=result if isinstance(result, str) else as_json(result))


def milliseconds_since(started: float) -> int:
    return round((time.monotonic() - started) * 1000)
