"""A model that says what a test tells it to."""

import json
from collections import deque
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from helpkin.core.ports.errors import UnavailableError
from helpkin.core.ports.model import ModelAnswer, ModelRequest
from helpkin.core.state.base import new_id
from helpkin.core.state.journal import ModelReply, ToolCall, Usage

Line = str | ToolCall | list[ToolCall | str] | ModelAnswer | Exception
"""One answer: a text, a call, several of those at once, or an error to raise."""


def call(tool: str, /, **arguments: Any) -> ToolCall:
    return ToolCall(id=new_id("call"), tool=tool, arguments=arguments)


def hand_off(agent: str, **arguments: Any) -> ToolCall:
    usual = {"reason": f"For {agent}", "context": "", "intent": "general-inquiry", "mood": "calm"}
    return call(f"transfer_to_{agent}", **usual | arguments)


def text_of(request: ModelRequest) -> str:
    """Return all that the model was shown, besides its instructions."""
    parts = (
        " ".join([part.text, *(used.result for used in part.used)]) if isinstance(part, ModelReply) else part
        for part in request.history
    )
    return "\n".join(part for part in parts if isinstance(part, str))


class ScriptedModel:
    def __init__(self) -> None:
        self.lines: deque[Line] = deque()
        self.requests: list[ModelRequest] = []
        self.unscripted: list[str] = []
        """The calls that came when no line was left."""
        self.verdicts: dict[str, dict[str, Any] | Exception] = {}
        """What it answers when asked who may read a message with these words. Any other message stays where it is."""
        self.cost = Decimal("0.001")

    def will(self, *lines: Line) -> None:
        """Add the answers to the next calls, whichever agents make them."""
        self.lines.extend(lines)

    def saw(self, words: str) -> bool:
        return any(words in text_of(request) for request in self.requests)

    @property
    def last_seen(self) -> str:
        return text_of(self.requests[-1])

    async def answer(self, request: ModelRequest) -> ModelAnswer:
        if request.prompt.output:
            return self.classify(json.loads(text_of(request)), request.prompt.output)
        self.requests.append(request)
        line = await self.next_line(request)
        if isinstance(line, Exception):
            raise line
        if isinstance(line, ModelAnswer):
            return line
        parts = line if isinstance(line, list) else [line]
        return ModelAnswer(
            text="".join(part for part in parts if isinstance(part, str)),
            calls=tuple(part for part in parts if isinstance(part, ToolCall)),
            usage=Usage(model=request.prompt.model, cost=self.cost),
        )

    async def next_line(self, request: ModelRequest) -> Line:
        if self.lines:
            return self.lines.popleft()
        self.unscripted.append(f"{request.prompt.agent}: {text_of(request)[-300:]}")
        return UnavailableError("The script has run out.")

    def classify(self, question: Mapping[str, Any], schema: Mapping[str, Any]) -> ModelAnswer:
        said = str(question.get("message", question.get("conversation")))
        verdict = next((verdict for words, verdict in self.verdicts.items() if words in said), {})
        if isinstance(verdict, Exception):
            raise verdict
        blanks = {"integer": 1, "boolean": False, "string": ""}
        fields = schema["properties"].items()
        return ModelAnswer(json.dumps({name: verdict.get(name, blanks[part["type"]]) for name, part in fields}))
