"""The OpenAI Agents SDK: handoffs, `SQLiteSession`, `needs_approval` with a stored `RunState`, Claude by LiteLLM.

LiteLLM is the newest that installs beside helpkin's `tokenizers`, which the shared article search needs.
"""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import cached_property
from typing import Any

import litellm
from agents import (
    Agent,
    FunctionTool,
    ModelSettings,
    RunContextWrapper,
    Runner,
    RunState,
    SQLiteSession,
    set_tracing_disabled,
)
from agents.extensions.handoff_prompt import prompt_with_handoff_instructions
from agents.extensions.models.litellm_model import LitellmModel
from agents.tool_context import ToolContext

from benchmarks.compare.host import MAX_TOKENS, Host, Paused, Session
from benchmarks.compare.roster import Member, Tool
from benchmarks.compare.site import Site

_CACHED = [{"location": "message", "role": "system"}, {"location": "message", "index": -1}]


class OpenAiAgents(Host):
    @cached_property
    def agents(self) -> dict[str, Agent[Session]]:
        members = self.site.roster.members
        agents = {name: self._agent(name, member) for name, member in members.items()}
        for name, member in members.items():
            agents[name].handoffs = [agents[target] for target in member.handoffs]
        return agents

    async def run(self, session: Session, texts: list[str]) -> str | Paused:
        return await self._run(session, [{"role": "user", "content": text} for text in texts])

    async def resume(self, session: Session) -> str | Paused:
        context = RunContextWrapper(session)
        state = await RunState.from_string(self.agents[session.agent], session.state, context_override=context)
        for interruption in state.get_interruptions():
            state.approve(interruption)
        return await self._run(session, state)

    async def _run(self, session: Session, given: Any) -> str | Paused:
        session.state = ""
        context = None if isinstance(given, RunState) else session
        with closing(history_of(self.site, session.id)) as history:
            result = await Runner.run(self.agents[session.agent], given, context=context, session=history)
        if result.interruptions:
            session.state = result.to_state().to_string(context_serializer=lambda _: {})
            waiting = result.interruptions[0]
            return Paused(waiting.name or "", json.loads(waiting.arguments or "{}"))
        session.agent = result.last_agent.name
        return str(result.final_output)

    def _agent(self, name: str, member: Member) -> Agent[Session]:
        extra = {"cache_control_injection_points": _CACHED, "output_config": {"effort": member.effort}}
        return Agent(
            name=name,
            handoff_description=member.description,
            instructions=prompt_with_handoff_instructions(member.instructions),
            model=LitellmModel(f"anthropic/{member.model}", base_url=self.site.url, api_key=self.site.key),
            model_settings=ModelSettings(max_tokens=MAX_TOKENS, extra_args=extra),
            tools=[self._tool(tool) for tool in member.tools],
        )

    def _tool(self, tool: Tool) -> FunctionTool:
        async def invoke(context: ToolContext[Session], arguments: str) -> str:
            return await self.call(context.context, tool, json.loads(arguments))

        return FunctionTool(
            tool.name, tool.description, tool.parameters, invoke, strict_json_schema=False, needs_approval=tool.approved
        )


def history_of(site: Site, session: str) -> SQLiteSession:
    return SQLiteSession(session, site.folder / "history.db")


@asynccontextmanager
async def contender(site: Site) -> AsyncIterator[Host]:
    set_tracing_disabled(True)
    # LiteLLM's own list may be older than these models, and it searches and complains at each call for one it lacks.
    traits = {"litellm_provider": "anthropic", "mode": "chat", "input_cost_per_token": 0, "output_cost_per_token": 0}
    litellm.suppress_debug_info = True
    litellm.register_model({member.model: dict(traits) for member in site.roster.members.values()})
    # One stays open, since SQLite checkpoints whenever a file's last connection closes.
    with closing(history_of(site, "idle")) as idle:
        await idle.get_items()
        async with OpenAiAgents.open(site) as host:
            yield host
