"""An agent is instructions, tools, a model, and the agents that it may hand off to."""

from pydantic import Field

from helpkin.core.ports.model import Effort
from helpkin.core.state.rules import Handle, Section


class Agent(Section):
    """The front matter of an agent's file. Each docstring here is a line of the agent reference."""

    title: str = ""
    """How its badge and its button in guided mode read. Without it, the file's name."""
    description: str
    """What it handles. Other agents read this to decide whether to hand off."""
    enabled: bool = True
    """False switches it off, and no agent hands off to it."""
    model: str = "claude-sonnet-5-5"
    """A Claude model."""
    effort: Effort | None = "low"
    """How much it thinks: low, medium or high."""
    tools: tuple[str, ...] = ()
    """The tools that it may use. Every agent can also escalate."""
    handoffs: tuple[str, ...] | None = None
    """The agents that it may hand off to. Without it, every other specialist."""
    intent: str = "general-inquiry"
    """The intent of a matter that reaches it by its button in guided mode."""
    examples: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """First messages by intent, from which the local router learns to skip triage."""
    staff_channel: Handle | None = None
    """Where its cards go, if not to the staff channel."""
    draft: bool = False
    """Its replies go to staff first, and its actions need Approve."""
    instructions: str = ""
    """The rest of the file."""
