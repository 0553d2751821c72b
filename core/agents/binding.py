"""Gives each agent its tools and its prompt, and checks the names that agents refer to."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from helpkin.core.agents.agent import Agent
from helpkin.core.agents.controls import TRANSFER, control_tools, escalate_to_human, guidance
from helpkin.core.extensions.desk_kind import DeskKind
from helpkin.core.extensions.tools import Tool
from helpkin.core.ports.errors import SetupError
from helpkin.core.ports.model import AgentPrompt
from helpkin.core.state.conversation import FIRST_AGENT
from helpkin.core.text.spelling import suggest


@dataclass(frozen=True)
class BoundAgent:
    """An agent's file, with its full prompt and the tools that it may call."""

    name: str
    config: Agent
    prompt: AgentPrompt
    tools: Mapping[str, Tool]

    @property
    def sees_accounts(self) -> bool:
        return any(tool.private for tool in self.tools.values())


BoundAgents = Mapping[str, BoundAgent]


class ReloadingAgents(Mapping[str, BoundAgent]):
    """Binds the agents again whenever `version()` changes, as when an MCP server starts late."""

    def __init__(self, build: Callable[[], BoundAgents], version: Callable[[], object]) -> None:
        self._build, self._version = build, version
        self._built_version, self._agents = version(), build()

    def __getitem__(self, name: str) -> BoundAgent:
        if (version := self._version()) != self._built_version:
            self._built_version, self._agents = version, self._build()
        return self._agents[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._agents)

    def __len__(self) -> int:
        return len(self._agents)


def bind_agents(
    agents: Mapping[str, Agent],
    kind: DeskKind,
    *,
    common: str,
    tools: Sequence[Tool],
    mcp_tools: Mapping[str, Tool | None],
) -> BoundAgents:
    """Give each agent its tools and its whole prompt. Raises `SetupError` for a name that is unknown or taken.

    `common` is what every agent is told. In `mcp_tools`, None stands for a tool that is not available now.
    """
    enabled, intents = {name: agent for name, agent in agents.items() if agent.enabled}, kind.all_intents()
    if FIRST_AGENT not in enabled:
        raise SetupError(f"The agent `{FIRST_AGENT}` cannot be switched off, since every conversation begins with it.")
    names = [*(tool.name for tool in tools), *mcp_tools]
    _must_not_clash(names)
    offered = (tool for tool in tools if tool.offered_if is None or tool.offered_if(kind.env))
    available = {tool.name: tool for tool in (*offered, *filter(None, mcp_tools.values()))}
    bound = {}
    for name, agent in enabled.items():
        targets = {other: enabled[other] for other in _handoff_targets(name, agent, agents) if other in enabled}
        controls = control_tools(name, targets, intents)
        _must_exist(f"Agent `{name}` has the tool", agent.tools, [*names, *(tool.name for tool in controls)])
        _must_exist(f"Agent `{name}` has the intent", [agent.intent, *agent.examples], [i.name for i in intents])
        chosen = {tool.name: tool for tool in (*(available[t] for t in agent.tools if t in available), *controls)}
        parts = [common, guidance(name, agent, intents), kind.instructions, agent.instructions]
        specs = tuple(tool.spec for tool in chosen.values())
        prompt = AgentPrompt(name, agent.model, agent.effort, "\n\n".join(filter(None, parts)), specs)
        bound[name] = BoundAgent(name, agent, prompt, chosen)
    return bound


def _handoff_targets(name: str, agent: Agent, agents: Mapping[str, Agent]) -> Sequence[str]:
    if agent.handoffs is None:
        return sorted(agents.keys() - {name, FIRST_AGENT})
    _must_exist(f"Agent `{name}` hands off to", agent.handoffs, agents)
    return [other for other in agent.handoffs if other != name]


def _must_exist(subject: str, names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise SetupError(f"{subject} `{name}`, which does not exist. {suggest(name, known)}")


def _must_not_clash(names: Sequence[str]) -> None:
    for name in names:
        if names.count(name) > 1 or name.startswith(TRANSFER) or name in (escalate_to_human.name, "start_new_matter"):
            raise SetupError(f"The name `{name}` is kept for a built-in tool, or is used twice. Rename yours.")
