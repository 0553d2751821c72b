"""LangGraph swarm: `create_agent` with the caching and approval middleware, checkpointed to SQLite."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_anthropic import ChatAnthropic
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.runtime import get_runtime
from langgraph.types import Command
from langgraph_swarm import create_handoff_tool, create_swarm

from benchmarks.compare.host import MAX_TOKENS, Host, Paused, Session
from benchmarks.compare.roster import Member, Tool
from benchmarks.compare.site import Site


class Swarm(Host):
    def compile(self, saver: AsyncSqliteSaver) -> None:
        agents = [self._agent(name, member) for name, member in self.site.roster.members.items()]
        swarm = create_swarm(agents, default_active_agent="triage", context_schema=Session)
        self._graph: Any = swarm.compile(checkpointer=saver)

    async def run(self, session: Session, texts: list[str]) -> str | Paused:
        return await self._run(session, {"messages": [{"role": "user", "content": text} for text in texts]})

    async def resume(self, session: Session) -> str | Paused:
        return await self._run(session, Command(resume={"decisions": [{"type": "approve"}]}))

    async def _run(self, session: Session, given: Any) -> str | Paused:
        # Of the three modes this writes least: once a turn, like the other peers, and not after every step.
        state = await self._graph.ainvoke(
            given, {"configurable": {"thread_id": session.id}}, context=session, durability="exit"
        )
        if interrupts := state.get("__interrupt__"):
            waiting = interrupts[0].value["action_requests"][0]
            return Paused(waiting["name"], waiting["args"])
        return str(state["messages"][-1].text)

    def _agent(self, name: str, member: Member) -> Any:
        site = self.site
        settings: dict[str, Any] = {"max_tokens": MAX_TOKENS, "effort": member.effort}
        model = ChatAnthropic(model=member.model, base_url=site.url, api_key=site.key, **settings)
        handoffs = [
            create_handoff_tool(agent_name=target, description=site.roster.members[target].description)
            for target in member.handoffs
        ]
        middleware: list[Any] = [AnthropicPromptCachingMiddleware()]
        if approved := [tool.name for tool in member.tools if tool.approved]:
            middleware.append(HumanInTheLoopMiddleware(interrupt_on=dict.fromkeys(approved, True)))
        tools = [*map(self._tool, member.tools), *handoffs]
        return create_agent(
            model, tools, system_prompt=member.instructions, middleware=middleware, context_schema=Session, name=name
        )

    def _tool(self, tool: Tool) -> StructuredTool:
        async def invoke(**arguments: Any) -> str:
            return await self.call(get_runtime(Session).context, tool, arguments)

        return StructuredTool(
            name=tool.name, description=tool.description, args_schema=tool.parameters, coroutine=invoke
        )


@asynccontextmanager
async def contender(site: Site) -> AsyncIterator[Host]:
    async with Swarm.open(site) as host, AsyncSqliteSaver.from_conn_string(str(site.folder / "history.db")) as saver:
        host.compile(saver)
        yield host
