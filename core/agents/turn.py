"""The turn loop: model calls, tool calls and handoffs, until there is an outcome."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal

import structlog

from helpkin.core.agents.binding import BoundAgent, BoundAgents
from helpkin.core.agents.briefing import (
    brief_articles,
    brief_records,
    brief_situation,
    search_and_move_if_internal,
    unanswered_text,
    wants_articles,
)
from helpkin.core.agents.controls import Escalate, NewMatter, Transfer
from helpkin.core.agents.handoffs import changes_team, hand_off, leave_team, transfer_refusal
from helpkin.core.agents.history import history
from helpkin.core.agents.reply_check import reply_fault
from helpkin.core.agents.routing import route_locally
from helpkin.core.agents.tool_runner import NeedsVerification, ToolRunner, milliseconds_since, tool_result
from helpkin.core.extensions.tools import Proposal, ToolError
from helpkin.core.identity.verifying import move_to_private_if_verified
from helpkin.core.ports.knowledge import Article, Knowledge, Router
from helpkin.core.ports.model import Model, ModelAnswer, ModelRequest
from helpkin.core.state.action import Action
from helpkin.core.state.conversation import FIRST_AGENT
from helpkin.core.state.journal import ModelReply, ToolResult, TraceSpan
from helpkin.core.step.step import Step
from helpkin.core.text.phrases import detect_alarm

log = structlog.get_logger()


@dataclass(frozen=True)
class AgentRuntime:
    """What every turn of one desk shares."""

    agents: BoundAgents
    model: Model
    knowledge: Knowledge
    router: Router


Outcome = ModelAnswer | NeedsVerification | Escalate


@dataclass
class Turn:
    """The agents' work on one customer message."""

    step: Step
    runtime: AgentRuntime
    began: float = field(default_factory=time.monotonic)
    agents_asked: list[str] = field(default_factory=list)
    handoffs: list[str] = field(default_factory=list)
    proposals: dict[str, Action] = field(default_factory=dict)
    messages: list[str] = field(default_factory=list)
    """Words that came with tool calls, and go to the customer ahead of whatever ends the turn."""
    trace: list[TraceSpan] = field(default_factory=list)
    cost: Decimal = Decimal(0)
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
            if outcome := await (self._run_tools(answer) if answer.calls else self._check_reply(answer)):
                return outcome
        return Escalate("no_answer")

    @property
    def agent(self) -> BoundAgent:
        return self.runtime.agents[self.step.conversation.agent]

    @property
    def open_proposals(self) -> list[Action]:
        """The actions that this turn proposed, without those that a later call has replaced."""
        return [action for action in self.proposals.values() if action.is_open and self.step.is_saved(action)]

    def text_of(self, outcome: Outcome) -> str:
        """Return all that the customer is to be sent: the words that came with tool calls, then the reply."""
        return "\n\n".join(filter(None, [*self.messages, outcome.text if isinstance(outcome, ModelAnswer) else ""]))

    @property
    def seconds_left(self) -> float:
        return self.step.rules.limits.turn_seconds - (time.monotonic() - self.began)

    async def _ask(self) -> ModelAnswer:
        agent, started = self.agent, time.monotonic()
        answer = await route_locally(self.step, agent, self.runtime.router)
        answer = answer or await self.runtime.model.answer(await self._prepare_request())
        self.agents_asked.append(agent.name)
        self.cost += answer.usage.cost if answer.usage else 0
        name = answer.usage.model if answer.usage else answer.by
        self.trace.append(
            TraceSpan(type=answer.by, name=name, agent=agent.name, milliseconds=milliseconds_since(started))
        )
        return answer

    async def _prepare_request(self) -> ModelRequest:
        step, agent, conversation = self.step, self.agent, self.step.conversation
        if agent.name not in self.agents_asked and wants_articles(step, agent):
            if self.articles is None:
                self.articles = await search_and_move_if_internal(
                    step, self.runtime.knowledge, unanswered_text(step.window)
                )
            self.new_articles[agent.name] = brief_articles(step, self.articles, agent.name)
        brief_situation(step, agent.name)
        await brief_records(step, agent)
        seen = await history(step, agent.name)
        return ModelRequest(
            agent.prompt,
            seen,
            self.seconds_left,
            step.window,
            conversation.language,
            conversation.person.key,
            self.new_articles.get(agent.name, ()),
            self.last_result,
        )

    def _record(self, answer: ModelAnswer, agent: str, results: tuple[ToolResult, ...] = ()) -> None:
        self.step.write(
            ModelReply(
                at=self.step.now,
                agent=agent,
                text=answer.text,
                used=results,
                usage=answer.usage,
                native=answer.native,
                by=answer.by,
            )
        )

    async def _check_reply(self, answer: ModelAnswer) -> Outcome | None:
        """Return the reply if it passes the check. After a first failure, return None so that the agent tries again."""
        step, agent = self.step, self.agent
        if answer.stop == "refused":
            return Escalate("model_refused")
        fault = "It was cut off. Write a shorter one." if answer.stop == "cut_off" else await self._fault(answer)
        self._record(answer, agent.name)
        if fault is None:
            return answer
        self.trace.append(TraceSpan(type="check", name="reply", agent=agent.name, detail=fault))
        if self.warned:
            return Escalate("failed_check", reason=fault)
        self.warned = True
        step.brief("check", f"Your reply was not sent. {fault} Try once more.", agent.name)
        return None

    async def _fault(self, answer: ModelAnswer) -> str | None:
        return await reply_fault(answer.text, self.step, self.agent) if answer.by == "model" else None

    async def _run_tools(self, answer: ModelAnswer) -> Outcome | None:
        """Run the answer's tool calls. Return the outcome, or None if the model must be asked again."""
        step, agent = self.step, self.agent
        runner = ToolRunner(step, self.runtime.knowledge, agent, self.trace, self.seconds_left)
        results = await runner.run(answer.calls)
        transfer, self.last_result = self._pick_transfer(results), results[-1]
        recorded = tuple(tool_result(step, call, result) for call, result in zip(answer.calls, results, strict=True))
        self._record(answer, agent.name, recorded)
        proposals = [result for result in results if isinstance(result, Proposal)]
        self.proposals |= {proposal.action.id: proposal.action for proposal in proposals}
        fault = await self._keep_messages(answer, results)
        if escalation := next((result for result in results if isinstance(result, Escalate)), None):
            alarm = detect_alarm(unanswered_text(step.window)) if answer.by == "guided" else None
            return replace(escalation, cause=alarm or escalation.cause)
        if transfer:
            return await self._transfer(transfer, answer)
        if any(isinstance(result, NeedsVerification) for result in results):
            return NeedsVerification()
        finished = all(isinstance(r, NewMatter) or (isinstance(r, Proposal) and not r.more_to_do) for r in results)
        more, self.second_request = self.second_request, False
        if not (proposals and finished) or more:
            return None
        if fault and not self.warned:
            # The words may have answered a second question, which the card does not.
            self.warned = True
            step.brief("check", "The card is sent. Now write what else they need to know.", agent.name)
            return None
        return ModelAnswer()

    async def _keep_messages(self, answer: ModelAnswer, results: Sequence[object]) -> str | None:
        """Keep the words that came with these calls, or tell the agent that they were not sent.

        Return the fault of a `message` that failed the check.
        """
        step, agent, sent, unsent = self.step, self.agent, list[str](), [answer.text]
        for call, result in zip(answer.calls, results, strict=True):
            tool = agent.tools.get(call.tool)
            if tool and isinstance(message := call.arguments.get(tool.message_argument or ""), str) and message.strip():
                (sent if isinstance(result, Proposal | Transfer | Escalate) else unsent).append(message.strip())
        has_message = bool(sent)
        failed = any(isinstance(result, ToolError | NeedsVerification) for result in results)
        if not has_message and not failed and any(isinstance(result, Proposal) for result in results):
            # With no `message` argument, the text beside a successful proposal is sent in its place.
            sent, unsent = unsent, []
        text = "\n\n".join(dict.fromkeys(filter(None, sent)))
        fault = await self._fault(replace(answer, text=text)) if text else None
        if fault:
            self.trace.append(TraceSpan(type="check", name="message", agent=agent.name, detail=fault))
            step.brief("check", f"Your words were not sent. {fault}", agent.name)
        elif text:
            self.messages.append(text)
        if any(unsent) and not (fault or text):
            step.brief("check", "Your words with that call were not sent.", agent.name)
        return fault if has_message else None

    def _pick_transfer(self, results: list[object]) -> Transfer | None:
        """Pick the one transfer that happens, and replace each refused one in `results` with an error."""
        chosen = None
        for number, result in enumerate(results):
            if isinstance(result, Transfer):
                refusal = transfer_refusal(self.step, result, self.agents_asked, len(self.handoffs), chosen is not None)
                if refusal:
                    results[number] = ToolError(refusal)
                if chosen:
                    self.second_request = True
                    chosen = replace(chosen, context=f"{chosen.context} Also for {result.target}: {result.reason}")
                elif not refusal:
                    chosen = result
        return chosen

    async def _transfer(self, transfer: Transfer, answer: ModelAnswer) -> Outcome | None:
        """Hand off. Return an outcome if that ends the turn."""
        source = self.agent.name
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
        # After a second handoff the intent is less sure to need the account, so each tool checks for itself.
        needs_account = len(self.handoffs) == 1 and self.step.services.intents[transfer.intent].account
        if needs_account and self.agent.sees_accounts and not move_to_private_if_verified(self.step):
            self.trace.append(TraceSpan(type="gate", name="verification", agent=transfer.target))
            return NeedsVerification()
        return None
