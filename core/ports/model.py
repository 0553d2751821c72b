"""The interface of the model behind the agents: Claude, or guided mode."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from pydantic import JsonValue

from helpkin.core.ports.knowledge import Article
from helpkin.core.state.files import File
from helpkin.core.state.journal import Author, Entry, ModelReply, ToolCall, Usage

Effort = Literal["low", "medium", "high"]


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    schema: Mapping[str, JsonValue]


@dataclass(frozen=True, eq=False)
class AgentPrompt:
    """An agent's model, instructions and tools. It is built once and never varies, so that it can be cached."""

    agent: str
    model: str
    effort: Effort | None
    instructions: str
    tools: tuple[ToolSpec, ...]
    output: Mapping[str, JsonValue] | None = None
    """The JSON schema of its answer, where code reads the answer. Guided mode then gives an empty one."""


@dataclass(frozen=True)
class ModelRequest:
    prompt: AgentPrompt
    history: Sequence[str | File | ModelReply]
    """What the agent is told, and its own earlier replies. It begins with text and never ends on a bare reply."""
    seconds: float
    """How much of the turn is left."""
    journal: Sequence[Entry] = ()
    """What `history` was made from."""
    language: str = "en"
    person: str = ""
    articles: Sequence[Article] = ()
    """For guided mode: the articles that the agent was given in this turn, best first."""
    last_result: object = None
    """For guided mode: what the latest tool call of this turn returned."""


@dataclass(frozen=True)
class Choice:
    label: str
    value: str


@dataclass(frozen=True)
class ModelAnswer:
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    stop: Literal["complete", "cut_off", "refused"] = "complete"
    """An answer that is not complete has no calls."""
    usage: Usage | None = None
    native: JsonValue = None
    choices: tuple[Choice, ...] = ()
    """Offered as buttons under the text."""
    solves: bool | None = None
    """Whether the text is a proposed solution, where that is known."""
    by: Author = "model"


class Model(Protocol):
    async def answer(self, request: ModelRequest) -> ModelAnswer:
        """Return the next reply. Raise `UnavailableError` if there is none within `request.seconds`."""
