"""pydantic-ai as far as an expert would take it.

The transfer names the intent, by which records or articles are fetched ahead. A run stops at an action or an
escalation, and a template says the rest. Code verifies the customer and answers a short thanks. HTTP is by aiohttp.
"""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cached_property
from typing import Any, Literal

from anthropic import AsyncAnthropic, DefaultAioHttpClient
from pydantic_ai import RunContext, ToolOutput
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, TextPart, ToolReturnPart
from pydantic_ai.providers.anthropic import AnthropicProvider

from benchmarks.compare.host import ESCALATE, Paused, Session, note
from benchmarks.compare.peers.pydantic_agents import Handoff, PydanticAgents, history_of, keep, waiting_in
from benchmarks.compare.roster import Member, Tool
from benchmarks.compare.site import Site
from helpkin.core.agents.briefing import article_for_model, as_json

_THANKS = re.compile(r"[^?]{0,40}\b(thanks|thank you|thx|cheers|appreciated)\b[^?]{0,25}", re.IGNORECASE)
_RECENT = 6


class Tuned(PydanticAgents):
    @cached_property
    def client(self) -> AsyncAnthropic:
        return AsyncAnthropic(api_key=self.site.key, base_url=self.site.url, http_client=DefaultAioHttpClient())

    def provider(self) -> AnthropicProvider:
        return AnthropicProvider(anthropic_client=self.client)

    async def run(self, session: Session, texts: list[str]) -> str | Paused:
        text = texts[-1]
        if session.held:
            return await self._verify(session, text)
        if _THANKS.fullmatch(text):
            return "You're welcome."
        ahead = await self._fetch(session, text) if session.intent else []
        return await self.go_on(session, history_of(session), [*texts, *ahead])

    async def resume(self, session: Session) -> str | Paused:
        history = history_of(session)
        (call,) = waiting_in(history)
        tool = next(tool for tool in self.site.roster.members[session.agent].tools if tool.name == call.tool_name)
        result = await self.call(session, tool, call.args_as_dict())
        receipt = f"That has gone through: {result}"
        returned = ModelRequest([ToolReturnPart(call.tool_name, result, call.tool_call_id)])
        keep(session, [*history, returned, ModelResponse([TextPart(receipt)])])
        return receipt

    async def handed_off(self, session: Session, history: list[ModelMessage]) -> str | Paused:
        if self.site.roster.intents[session.intent] and session.customer is None:
            session.held = True
            keep(session, history)
            return "What is the email address on your account?"
        asked = [part.content[-1] for message in history for part in message.parts if part.part_kind == "user-prompt"]
        return await self.go_on(session, history, await self._fetch(session, str(asked[-1])))

    def transfer(self, target: str) -> Any:
        intents = Literal[tuple(self.site.roster.intents)]  # type: ignore[valid-type]

        async def transfer(context: RunContext[Session], intent: intents) -> Handoff:  # type: ignore[valid-type]
            context.deps.intent = intent
            return Handoff(target)

        return transfer

    def outputs(self, member: Member) -> list[Any]:
        tool = next(tool for tool in member.tools if tool.name == ESCALATE)

        async def escalate(
            context: RunContext[Session], reason: str, priority: str = "medium", summary: str = ""
        ) -> str:
            return await self.call(context.deps, tool, {"reason": reason, "priority": priority, "summary": summary})

        return [*super().outputs(member), ToolOutput(escalate, name=tool.name, description=tool.description)]

    def tools(self, member: Member) -> list[Tool]:
        return [tool for tool in member.tools if tool.name != ESCALATE]

    async def _verify(self, session: Session, text: str) -> str | Paused:
        if "@" in text:
            return await self.send_code(session, text)
        if not await self.check_code(session, text):
            return "That isn't the code."
        session.held = False
        return await self.go_on(session, history_of(session), [note("They are verified."), *await self._fetch(session)])

    async def _fetch(self, session: Session, asked: str = "") -> list[str]:
        """Records for a matter of the account, articles for any other, and neither twice."""
        customer, shop = session.customer, self.backend
        if not self.site.roster.intents[session.intent]:
            found = [
                as_json(article_for_model(article)) for article in await self.knowledge.search(asked, internal=False)
            ]
        elif customer and self.site.kind == "shop":
            reads = (
                shop.invoices(customer.id, _RECENT),
                shop.orders(customer.id, _RECENT),
                shop.subscriptions(customer.id),
            )
            found = [as_json(await asyncio.gather(*reads))]
        else:
            found = []
        fresh = [text for text in found if text not in session.given]
        session.given += fresh
        return [note(text) for text in fresh]


@asynccontextmanager
async def contender(site: Site) -> AsyncIterator[Tuned]:
    async with Tuned.open(site) as host, host.client:
        yield host
