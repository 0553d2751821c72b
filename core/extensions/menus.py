"""What guided mode shows, and what each button does."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from pydantic import Field, JsonValue

from helpkin.core.ports.wording import Wording
from helpkin.core.state.base import Value


class CallTool(Value):
    """Call a tool."""

    type: Literal["use"] = "use"
    tool: str
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    fills: str | None = None
    """The argument that gets what the customer typed."""


class Screen(Value):
    """Show a text, with buttons."""

    type: Literal["screen"] = "screen"
    text: str
    options: tuple[tuple[str, CallTool | Screen], ...] = ()
    """Each a label, and what pressing it does. The one with no label takes whatever is typed next."""
    solves: bool = False
    """It may be the whole answer, so it gets Solved and Not yet."""


MenuStep = CallTool | Screen


@dataclass(frozen=True)
class MenuContext:
    """The agent whose menu is wanted."""

    tools: Collection[str]
    wording: Wording
    has_own_staff: bool
    """What it escalates goes to a staff channel of its own."""


def to_staff(reason: str, priority: str = "medium", summary: str = "") -> CallTool:
    """The step that escalates the matter."""
    arguments: dict[str, JsonValue] = {"reason": reason, "priority": priority, "summary": summary}
    return CallTool(tool="escalate_to_human", arguments=arguments)
