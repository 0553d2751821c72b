"""The agents of one desk, each with its tools, checked against one another."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from helpkin.core.agents.agent import Agent
from helpkin.core.agents.controls import TRANSFER, control_tools, guidance
from helpkin.core.agents.tools import Tool
from helpkin.core.agents.trade import Trade
from helpkin.core.ports.errors import SetupError
from helpkin.core.ports.model import AgentPrompt
from helpkin.core.state.conversation import FIRST_AGENT
from helpkin.core.text.spelling import suggest


@dataclass(frozen=True)
class BoundAgent:
    name: str
    agent: Agent
    role: AgentPrompt
    tools: Mapping[str, Tool]

    @property
    def sees_accounts(self) -> bool:
        return any(tool.private for tool in self.tools.values())


BoundAgents = Mapping[str, BoundAgent]


class ReloadingAgents(Mapping[str, BoundAgent]):
    """A team that is put together again whenever `version` gives something new, as when an MCP server comes up late."""

    def __init__(self, build: Callable[[], BoundAgents], version: Callable[[], object]) -> None:
        self._build, self._version = build, version
        self._built_at, self._members = version(), build()

    def __getitem__(self, name: str) -> BoundAgent:
        if (version := self._version()) != self._built_at:
            self._built_at, self._members = version, self._build()
        return self._members[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)


def bind_agents(
    agents: Mapping[str, Agent],
    trade: Trade,
    *,
    common: str,
    tools: Sequence[Tool],
    outside: Mapping[str, Tool | None],
) -> BoundAgents:
    """`common` is what every agent is told. `outside` has the MCP tools, with None for those that cannot be had."""
    working = {name: agent for name, agent in agents.items() if agent.enabled}
    if FIRST_AGENT not in working:
        raise SetupError(f"The agent `{FIRST_AGENT}` cannot be switched off, since every conversation begins with it.")
    available = {tool.name: tool for tool in (*trade.tools, *tools, *filter(None, outside.values()))}
    team = {}
    for name, agent in working.items():
        targets = {other: working[other] for other in _handoffs(name, agent, agents) if other in working}
        controls = control_tools(name, targets, trade.intents)
        built_in = [*(tool.name for tool in (*trade.tools, *tools, *controls)), *trade.unserved]
        _must_not_clash(outside, built_in)
        _must_exist(f"Agent `{name}` has the tool", agent.tools, [*built_in, *outside])
        _must_exist(f"Agent `{name}` has the intent", [agent.intent, *agent.examples], [i.name for i in trade.intents])
        chosen = {tool.name: tool for tool in (*(available[t] for t in agent.tools if t in available), *controls)}
        instructions = "\n\n".join(
            filter(None, [common, guidance(name, agent, trade.intents), trade.policy, agent.instructions])
        )
        role = AgentPrompt(name, agent.model, agent.effort, instructions, tuple(tool.spec for tool in chosen.values()))
        team[name] = BoundAgent(name, agent, role, chosen)
    return team


def _handoffs(name: str, agent: Agent, agents: Mapping[str, Agent]) -> Sequence[str]:
    if agent.handoffs is None:
        return sorted(agents.keys() - {name, FIRST_AGENT})
    _must_exist(f"Agent `{name}` hands off to", agent.handoffs, agents)
    return [other for other in agent.handoffs if other != name]


def _must_exist(subject: str, names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise SetupError(f"{subject} `{name}`, which does not exist. {suggest(name, known)}")


def _must_not_clash(outside: Collection[str], built_in: Collection[str]) -> None:
    for name in outside:
        if name in built_in or name.startswith(TRANSFER):
            raise SetupError(f"The name `{name}` is kept for a built-in tool. Rename yours in helpkin.toml.")
