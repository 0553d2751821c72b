"""The turn loop. There is one of it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import structlog

from helpkin.core.agents.binding import BoundAgent, BoundAgents
from helpkin.core.agents.briefing import (
    introduce,
    put_articles,
    put_records,
    question,
    search_and_move_if_internal,
    wants_articles,
)
from helpkin.core.agents.controls import Escalate, NewMatter, Transfer
from helpkin.core.agents.handoffs import changes_team, hand_off, leave_team, refusal_of
from helpkin.core.agents.history import history
from helpkin.core.agents.reply_check import reply_fault
from helpkin.core.agents.routing import routed
from helpkin.core.agents.tool_runner import NeedsVerification, ToolRunner, milliseconds_since, tool_result
from helpkin.core.extensions.tools import Proposal, ToolError
from helpkin.core.identity.verifying import move_to_private_if_verified
from helpkin.core.ports.knowledge import Article, Knowledge, Router
from helpkin.core.ports.model import Model, ModelAnswer, ModelRequest
from helpkin.core.state.action import Action
from helpkin.core.state.conversation import FIRST_AGENT
from helpkin.core.state.journal import ModelReply, ToolResult, TraceSpan
from helpkin.core.step.step import Step
from helpkin.core.text.phrases import alarming

log = structlog.get_logger()


@dataclass(frozen=True)
class AgentRuntime:
    """What every turn of one desk shares."""

    agents: BoundAgents
    model: Model
    knowledge: Knowledge
    router: Router


@dataclass(frozen=True)
class Reply:
    answer: ModelAnswer


@dataclass(frozen=True)
class Verify:
    pass


Outcome = Reply | Verify | Escalate


@dataclass
class Turn:
    step: Step
    runtime: AgentRuntime
    began: float = field(default_factory=time.monotonic)
    ran: list[str] = field(default_factory=list)
    handoffs: list[str] = field(default_factory=list)
    offers: dict[str, Action] = field(default_factory=dict)
    messages: list[str] = field(default_factory=list)
    """Words that came with tool calls, and go to the customer ahead of whatever ends the turn."""
    trace: list[TraceSpan] = field(default_factory=list)
    answers: list[ModelAnswer] = field(default_factory=list)
    warned: bool = False
    second_request: bool = False
    """Two transfers were tried at once, so the first agent's card does not end the turn."""
    articles: Sequence[Article] | None = None
    """What the search found for the customer's question, once it has been made."""
    new_articles: dict[str, Sequence[Article]] = field(default_factory=dict)
    """By agent, the part of those that it had not been given before."""
    last_result: object = None
    """What the latest tool call returned."""

    async def run(self) -> Outcome:
        for _ in range(self.step.rules.limits.model_calls):
            answer = await self._ask()
            if outcome := await (self._use(answer) if answer.calls else self._check(answer)):
                return outcome
        return Escalate("no_answer")

    @property
    def member(self) -> BoundAgent:
        return self.runtime.agents[self.step.conversation.agent]

    @property
    def open_offers(self) -> list[Action]:
        """Without those that a later call of the turn has replaced."""
        return [action for action in self.offers.values() if action.is_open and self.step.is_kept(action)]

    def text_of(self, outcome: Outcome) -> str:
        return "\n\n".join(filter(None, [*self.messages, outcome.answer.text if isinstance(outcome, Reply) else ""]))

    @property
    def seconds_left(self) -> float:
        return self.step.rules.limits.turn_seconds - (time.monotonic() - self.began)

    async def _ask(self) -> ModelAnswer:
        member, started = self.member, time.monotonic()
        answer = await routed(self.step, member, self.runtime.router)
        answer = answer or await self.runtime.model.answer(await self._request())
        self.ran.append(member.name)
        self.answers.append(answer)
        name = answer.usage.model if answer.usage else answer.by
        self.trace.append(
            TraceSpan(type=answer.by, name=name, agent=member.name, milliseconds=milliseconds_since(started))
        )
        return answer

    async def _request(self) -> ModelRequest:
        step, member, conversation = self.step, self.member, self.step.conversation
        if member.name not in self.ran and wants_articles(step, member):
            if self.articles is None:
                self.articles = await search_and_move_if_internal(step, self.runtime.knowledge, question(step.window))
            self.new_articles[member.name] = put_articles(step, self.articles, member.name)
        introduce(step, member.name)
        await put_records(step, member)
        seen = await history(step, member.name)
        return ModelRequest(
            member.role,
            seen,
            self.seconds_left,
            step.window,
            conversation.language,
            conversation.person.key,
            self.new_articles.get(member.name, ()),
            self.last_result,
        )

    def _record(self, answer: ModelAnswer, agent: str, used: tuple[ToolResult, ...] = ()) -> ModelReply:
        said = {"text": answer.text, "usage": answer.usage, "native": answer.native, "by": answer.by}
        return ModelReply.model_validate({"at": self.step.now, "agent": agent, "used": used, **said})

    async def _check(self, answer: ModelAnswer) -> Outcome | None:
        step, member = self.step, self.member
        if answer.stop == "refused":
            return Escalate("model_refused")
        fault = "It was cut off. Write a shorter one." if answer.stop == "cut_off" else await self._fault(answer)
        step.write(self._record(answer, member.name))
        if fault is None:
            return Reply(answer)
        self.trace.append(TraceSpan(type="check", name="reply", agent=member.name, detail=fault))
        if self.warned:
            return Escalate("failed_check", reason=fault)
        self.warned = True
        step.brief("check", f"Your reply was not sent. {fault} Try once more.", member.name)
        return None

    async def _fault(self, answer: ModelAnswer) -> str | None:
        return await reply_fault(answer.text, self.step, self.member) if answer.by == "model" else None

    async def _use(self, answer: ModelAnswer) -> Outcome | None:
        step, member = self.step, self.member
        results = await ToolRunner(step, self.runtime.knowledge, member, self.trace, self.seconds_left).run(
            answer.calls
        )
        transfer, self.last_result = self._one_transfer(results), results[-1]
        used = tuple(tool_result(step, call, result) for call, result in zip(answer.calls, results, strict=True))
        step.write(self._record(answer, member.name, used))
        offers = [result for result in results if isinstance(result, Proposal)]
        self.offers |= {offer.action.id: offer.action for offer in offers}
        fault = await self._keep_words(answer, results)
        if escalation := next((result for result in results if isinstance(result, Escalate)), None):
            alarm = alarming(question(step.window)) if answer.by == "guided" else None
            return replace(escalation, cause=alarm or escalation.cause)
        if transfer:
            return await self._follow(transfer, answer)
        if any(isinstance(result, NeedsVerification) for result in results):
            return Verify()
        finished = all(isinstance(r, NewMatter) or (isinstance(r, Proposal) and not r.more_to_do) for r in results)
        more, self.second_request = self.second_request, False
        if not (offers and finished) or more:
            return None
        if fault and not self.warned:
            # The words may have answered a second question, which the card does not.
            self.warned = True
            step.brief("check", "The card is sent. Now write what else they need to know.", member.name)
            return None
        return Reply(ModelAnswer())

    async def _keep_words(self, answer: ModelAnswer, results: Sequence[object]) -> str | None:
        """Keep the words that came with these calls, or tell the agent that they were not sent.

        Returns the fault of a `message` that failed the check.
        """
        step, member, sent, unsent = self.step, self.member, list[str](), [answer.text]
        for call, result in zip(answer.calls, results, strict=True):
            tool = member.tools.get(call.tool)
            if tool and isinstance(message := call.arguments.get(tool.message_argument or ""), str) and message.strip():
                (sent if isinstance(result, Proposal | Transfer | Escalate) else unsent).append(message.strip())
        has_message = bool(sent)
        if not has_message and not any(isinstance(result, ToolError | NeedsVerification) for result in results):
            sent, unsent = (unsent, []) if any(isinstance(result, Proposal) for result in results) else ([], unsent)
        text = "\n\n".join(dict.fromkeys(filter(None, sent)))
        fault = await self._fault(replace(answer, text=text)) if text else None
        if fault:
            self.trace.append(TraceSpan(type="check", name="message", agent=member.name, detail=fault))
            step.brief("check", f"Your words were not sent. {fault}", member.name)
        elif text:
            self.messages.append(text)
        if any(unsent) and not (fault or text):
            step.brief("check", "Your words with that call were not sent.", member.name)
        return fault if has_message else None

    def _one_transfer(self, results: list[object]) -> Transfer | None:
        """Each transfer that may not happen becomes a problem that says why."""
        chosen = None
        for number, result in enumerate(results):
            if isinstance(result, Transfer):
                refusal = refusal_of(self.step, result, self.ran, len(self.handoffs), chosen is not None)
                if refusal:
                    results[number] = ToolError(refusal)
                if chosen:
                    self.second_request = True
                    chosen = replace(chosen, context=f"{chosen.context} Also for {result.target}: {result.reason}")
                elif not refusal:
                    chosen = result
        return chosen

    async def _follow(self, transfer: Transfer, answer: ModelAnswer) -> Outcome | None:
        source = self.member.name
        if changes_team(self.step, transfer):
            await leave_team(self.step, "\n\n".join(self.messages))
            self.messages = []
        elif self.messages:
            transfer = replace(transfer, context=f"{transfer.context} Sent ahead of your reply: {self.messages[-1]}")
        elif answer.text and source != FIRST_AGENT:
            transfer = replace(transfer, context=f"{transfer.context} My answer so far, not sent: {answer.text}")
        self.handoffs.append(f"{source}->{transfer.target}")
        self.trace.append(TraceSpan(type="handoff", name=self.handoffs[-1], agent=source, detail=transfer.reason))
        log.info("handoff.started", **{"from": source, "to": transfer.target, "reason": transfer.intent})
        if escalation := hand_off(self.step, transfer, first=len(self.handoffs) == 1, by=answer.by):
            return escalation
        # When agents pass a message on among themselves, what it needs is not plain, so the tools' own gate decides.
        plainly = len(self.handoffs) == 1 and self.step.services.intents[transfer.intent].account
        if plainly and self.member.sees_accounts and not move_to_private_if_verified(self.step):
            self.trace.append(TraceSpan(type="gate", name="verification", agent=transfer.target))
            return Verify()
        return None
