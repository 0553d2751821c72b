"""pydantic-ai: handoffs in code through output tools, deferred tools for approval, and the history as JSON."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pydantic_ai
from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, RunContext, ToolOutput
from pydantic_ai.messages import ModelMessage, ModelMessagesTypeAdapter
from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
from pydantic_ai.providers.anthropic import AnthropicProvider

from benchmarks.compare.host import MAX_TOKENS, Host, Paused, Session
from benchmarks.compare.roster import Member, Tool


@dataclass(frozen=True)
class Handoff:
    target: str


class PydanticAgents(Host):
    @cached_property
    def agents(self) -> dict[str, Agent[Session, Any]]:
        provider = self.provider()
        return {name: self._agent(name, member, provider) for name, member in self.site.roster.members.items()}

    def provider(self) -> AnthropicProvider:
        return AnthropicProvider(api_key=self.site.key, base_url=self.site.url)

    async def run(self, session: Session, texts: list[str]) -> str | Paused:
        return await self.go_on(session, history_of(session), texts)

    async def resume(self, session: Session) -> str | Paused:
        history = history_of(session)
        allowed = DeferredToolResults(approvals={call.tool_call_id: True for call in waiting_in(history)})
        return await self.go_on(session, history, [], allowed)

    async def go_on(
        self,
        session: Session,
        history: list[ModelMessage],
        texts: list[str],
        allowed: DeferredToolResults | None = None,
    ) -> str | Paused:
        result = await self.agents[session.agent].run(
            texts or None, message_history=history, deferred_tool_results=allowed, deps=session
        )
        if isinstance(result.output, Handoff):
            session.agent = result.output.target
            return await self.handed_off(session, result.all_messages())
        keep(session, result.all_messages())
        if isinstance(result.output, DeferredToolRequests):
            waiting = result.output.approvals[0]
            return Paused(waiting.tool_name, waiting.args_as_dict())
        return str(result.output)

    async def handed_off(self, session: Session, history: list[ModelMessage]) -> str | Paused:
        return await self.go_on(session, history, [])

    def transfer(self, target: str) -> Any:
        async def transfer() -> Handoff:
            return Handoff(target)

        return transfer

    def outputs(self, member: Member) -> list[Any]:
        members = self.site.roster.members
        transfers = [
            ToolOutput(self.transfer(target), name=f"transfer_to_{target}", description=members[target].description)
            for target in member.handoffs
        ]
        return [str, DeferredToolRequests, *transfers]

    def tools(self, member: Member) -> list[Tool]:
        return member.tools

    def _agent(self, name: str, member: Member, provider: AnthropicProvider) -> Agent[Session, Any]:
        settings = AnthropicModelSettings(
            max_tokens=MAX_TOKENS,
            anthropic_effort=member.effort,
            anthropic_cache=True,
            anthropic_cache_instructions=True,
        )
        return Agent(
            AnthropicModel(member.model, provider=provider),
            name=name,
            instructions=member.instructions,
            deps_type=Session,
            output_type=self.outputs(member),
            tools=[self._tool(tool) for tool in self.tools(member)],
            model_settings=settings,
        )

    def _tool(self, tool: Tool) -> pydantic_ai.Tool[Session]:
        async def invoke(context: RunContext[Session], **arguments: Any) -> str:
            return await self.call(context.deps, tool, arguments)

        made = pydantic_ai.Tool[Session].from_schema(
            invoke, tool.name, tool.description, tool.parameters, takes_ctx=True
        )
        made.requires_approval = tool.approved
        return made


def history_of(session: Session) -> list[ModelMessage]:
    return ModelMessagesTypeAdapter.validate_json(session.state or "[]")


def keep(session: Session, history: list[ModelMessage]) -> None:
    session.state = ModelMessagesTypeAdapter.dump_json(history).decode()


def waiting_in(history: list[ModelMessage]) -> list[pydantic_ai.ToolCallPart]:
    return [part for part in history[-1].parts if isinstance(part, pydantic_ai.ToolCallPart)]


contender = PydanticAgents.open
