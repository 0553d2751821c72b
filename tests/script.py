"""A scripted model. A line that is never used, or a call with no line, fails the test."""

import asyncio
import json
from collections import deque
from collections.abc import Callable
from decimal import Decimal

from helpkin.core.ports.errors import UnavailableError
from helpkin.core.ports.model import ModelAnswer, ModelRequest
from helpkin.core.state.base import new_id
from helpkin.core.state.journal import ModelReply, ToolCall, Usage

Line = str | ToolCall | list[ToolCall | str] | ModelAnswer | Exception
INTENTS = {"billing": "refund", "returns": "order-status", "technical": "technical", "access": "access-request"}


def call(tool: str, /, **arguments) -> ToolCall:
    return ToolCall(id=new_id("call"), tool=tool, arguments=arguments)


def hand_off(agent: str, **arguments) -> ToolCall:
    usual = {"reason": f"For {agent}", "context": "", "intent": INTENTS.get(agent, "general-inquiry"), "mood": "calm"}
    return call(f"transfer_to_{agent}", **usual | arguments)


def escalate(reason: str, priority: str = "medium") -> ToolCall:
    return call("escalate_to_human", reason=reason, priority=priority)


def refund(reference: str, amount: str, **arguments) -> ToolCall:
    return call("process_refund", reference=reference, amount=amount, reason="Charged by mistake", **arguments)


def text_of(request: ModelRequest) -> str:
    """All that the model was shown, besides its instructions."""
    parts = (
        " ".join([part.text, *(used.result for used in part.used)]) if isinstance(part, ModelReply) else part
        for part in request.history
    )
    return "\n".join(part for part in parts if isinstance(part, str))


class Script:
    def __init__(self) -> None:
        self.lines: deque[Line] = deque()
        self.otherwise: Callable[[ModelRequest], Line] | None = None
        self.requests: list[ModelRequest] = []
        self.unscripted: list[str] = []
        self.verdicts: dict[str, dict | Exception] = {}
        """How a message with these words is sorted during a wait for staff. Any other stays where it is."""
        self.sorted: list[dict] = []
        self.cost = Decimal("0.001")
        self.called = asyncio.Event()
        self.free = asyncio.Event()
        """Clear it to keep calls under way."""
        self.free.set()

    def will(self, *lines: Line) -> None:
        self.lines.extend(lines)

    def _sort(self, request: ModelRequest) -> ModelAnswer:
        self.sorted.append(question := json.loads(request.history[0]))
        said = str(question.get("message", question.get("conversation")))
        verdict = next((verdict for words, verdict in self.verdicts.items() if words in said), {})
        if isinstance(verdict, Exception):
            raise verdict
        blanks, fields = {"integer": 1, "boolean": False, "string": ""}, request.role.output["properties"]
        usual = {name: blanks[part["type"]] for name, part in fields.items()}
        return ModelAnswer(json.dumps({name: verdict.get(name, value) for name, value in usual.items()}))

    def hold(self) -> None:
        self.called.clear()
        self.free.clear()

    def saw(self, words: str) -> bool:
        return any(words in text_of(request) for request in self.requests)

    @property
    def last_seen(self) -> str:
        return text_of(self.requests[-1])

    async def answer(self, request: ModelRequest) -> ModelAnswer:
        if request.role.output:
            return self._sort(request)
        self.requests.append(request)
        self.called.set()
        await self.free.wait()
        if not self.lines and self.otherwise is None:
            self.unscripted.append(f"{request.role.agent}: {text_of(request)[-300:]}")
            raise UnavailableError("The script has run out.")
        line = self.lines.popleft() if self.lines else self.otherwise(request)
        if isinstance(line, Exception):
            raise line
        if isinstance(line, ModelAnswer):
            return line
        parts = line if isinstance(line, list) else [line]
        return ModelAnswer(
            text="".join(part for part in parts if isinstance(part, str)),
            calls=tuple(part for part in parts if isinstance(part, ToolCall)),
            usage=Usage(model=request.role.model, cost=self.cost),
        )
