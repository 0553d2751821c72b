"""What guided mode shows, and what each button does."""

from typing import Literal, Protocol

from pydantic import Field, JsonValue

from helpkin.core.agents.agent import Agent
from helpkin.core.state.base import Value
from helpkin.core.state.journal import ToolResult
from helpkin.core.step.wording import Wording


class CallTool(Value):
    """Call a tool."""

    type: Literal["use"] = "use"
    tool: str
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    fills: str | None = None
    """The argument that gets what the customer typed."""


class Screen(Value):
    type: Literal["screen"] = "screen"
    text: str
    options: tuple[tuple[str, "CallTool | Screen"], ...] = ()
    """Each a label, and what pressing it does. The one with no label takes whatever is typed next."""
    solves: bool = False


MenuStep = CallTool | Screen


class Menu(Protocol):
    def opening(self, agent: Agent, tools: frozenset[str], t: Wording) -> MenuStep | None:
        """What a customer who has reached this agent is offered first."""

    def after(self, used: ToolResult, tools: frozenset[str], t: Wording) -> MenuStep | None:
        """How to show what one of the desk's own tools gave."""


def to_staff(reason: str, priority: str = "medium", summary: str = "") -> CallTool:
    arguments: dict[str, JsonValue] = {"reason": reason, "priority": priority, "summary": summary}
    return CallTool(tool="escalate_to_human", arguments=arguments)
