"""The agents of one desk, each with its tools, checked against one another."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from core.agents.agent import Agent
from core.agents.controls import control_tools, guidance
from core.agents.tools import Tool
from core.agents.trade import Trade
from core.ports.errors import SetupError
from core.ports.model import Role
from core.state.conversation import FIRST_AGENT
from core.text.spelling import suggest


@dataclass(frozen=True)
class Member:
    name: str
    agent: Agent
    role: Role
    tools: Mapping[str, Tool]

    @property
    def sees_accounts(self) -> bool:
        return any(tool.private for tool in self.tools.values())


Team = Mapping[str, Member]


def assemble(
    agents: Mapping[str, Agent],
    trade: Trade,
    *,
    common: str,
    tools: Sequence[Tool],
    own_tools: Mapping[str, Sequence[Tool]],
    unserved: Collection[str] = (),
) -> Team:
    """`common` is what every agent is told. `own_tools` are the MCP tools that each agent's file names."""
    working = {name: agent for name, agent in agents.items() if agent.enabled}
    if FIRST_AGENT not in working:
        raise SetupError(f"The agent `{FIRST_AGENT}` cannot be switched off, since every conversation begins with it.")
    team = {}
    for name, agent in working.items():
        available = {tool.name: tool for tool in (*trade.tools, *tools, *own_tools.get(name, ()))}
        targets = {other: working[other] for other in _handoffs(name, agent, agents) if other in working}
        controls = control_tools(name, targets, trade.intents)
        known = [*available, *trade.unserved, *unserved, *(control.name for control in controls)]
        _must_exist(f"Agent `{name}` has the tool", agent.tools, known)
        _must_exist(f"Agent `{name}` has the intent", [agent.intent, *agent.examples], [i.name for i in trade.intents])
        chosen = {tool.name: tool for tool in (*(available[t] for t in agent.tools if t in available), *controls)}
        instructions = "\n\n".join(
            filter(None, [common, guidance(name, trade.intents), trade.policy, agent.instructions])
        )
        role = Role(name, agent.model, agent.effort, instructions, tuple(tool.spec for tool in chosen.values()))
        team[name] = Member(name, agent, role, chosen)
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
