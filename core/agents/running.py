"""Decides whether the agents take a turn, and carries out the turn's outcome."""

from dataclasses import replace
from typing import assert_never

from helpkin.core.actions.lifecycle import show_action
from helpkin.core.agents.briefing import unanswered_text
from helpkin.core.agents.controls import Escalate
from helpkin.core.agents.history import trim_history
from helpkin.core.agents.tool_runner import NeedsVerification, milliseconds_since
from helpkin.core.agents.turn import AgentRuntime, Outcome, Turn
from helpkin.core.identity import verifying
from helpkin.core.identity.verifying import is_verified_in_private
from helpkin.core.matters.escalation import escalate
from helpkin.core.matters.matters import (
    current_matter,
    ensure_matter,
    find_matter,
    matter_with_agents,
    matters_with_staff,
)
from helpkin.core.matters.tickets import ticket_if_needed
from helpkin.core.ports.model import ModelAnswer
from helpkin.core.staff import incidents
from helpkin.core.staff.drafts import hold_reply, post_reply, supersede_draft
from helpkin.core.state.base import new_id
from helpkin.core.state.cards import Card
from helpkin.core.state.conversation import FIRST_AGENT
from helpkin.core.state.journal import TurnSummary
from helpkin.core.step.step import Step
from helpkin.core.step.views import clip, one_line
from helpkin.core.text.phrases import detect_alarm


async def run_agents(step: Step, runtime: AgentRuntime) -> None:
    """Take one turn on the matter being talked about, unless staff have it or an incident answers it."""
    step.event_matter = None
    if (matters_with_staff(step) and not matter_with_agents(step)) or step.conversation.home is None:
        return
    matter, desk_state, asked = ensure_matter(step), await step.desk_state(), unanswered_text(step.window)
    if desk_state.paused:
        await escalate(step, "paused")
        return
    is_new = not any(isinstance(entry, TurnSummary) for entry in step.window) and not matter.updates_seen
    if is_new and (incident := incidents.matching(desk_state, asked)) and not detect_alarm(asked, outages=False):
        await incidents.join(step, matter, incident)
        return
    matter.question = matter.question or one_line(asked, 300)
    if step.conversation.agent not in runtime.agents:
        # It has been switched off since it last spoke here.
        step.conversation.agent = FIRST_AGENT
    supersede_draft(step)
    trim_history(step)
    if step.conversation.agent == FIRST_AGENT and not is_new:
        step.brief("triage", "Ask nothing more: hand off, answer from an article, or escalate.", FIRST_AGENT)
    turn = Turn(step, runtime)
    outcome = await turn.run()
    await _conclude(turn, outcome)
    _record_summary(turn, outcome)
    if isinstance(outcome, NeedsVerification) and is_verified_in_private(step):
        # Their chat profile was proof enough.
        await run_agents(step, runtime)


async def _conclude(turn: Turn, outcome: Outcome) -> None:
    """Post the reply and then the action cards, so that a bare yes answers a card. Then act on the outcome."""
    step = turn.step
    answer = outcome if isinstance(outcome, ModelAnswer) else ModelAnswer(solves=False)
    if text := turn.text_of(outcome):
        _post_answer(
            turn, replace(answer, text=text, by="model" if turn.messages and not answer.choices else answer.by)
        )
    for number, action in enumerate(turn.open_proposals):
        # The turn may have gone on to another matter, and another team.
        step.event_matter = find_matter(step, action.matter)
        show_action(step, action, "" if number else step.take_badge())
    step.event_matter = None
    match outcome:
        case ModelAnswer():
            await ticket_if_needed(step, current_matter(step))
        case NeedsVerification():
            await verifying.start_verification(step, step.take_badge())
        case Escalate():
            await escalate(
                step, outcome.cause, priority=outcome.priority, reason=outcome.reason, summary=outcome.summary
            )
        case unknown:
            assert_never(unknown)


def _post_answer(turn: Turn, answer: ModelAnswer) -> None:
    step, name = turn.step, turn.agent.name
    reply, solves = Card(badge=step.take_badge(), markdown=answer.text), answer.solves
    if solves is None:
        asks = any(mark in answer.text.strip().rpartition("\n\n")[2] for mark in "?？")
        solves = not asks and not turn.open_proposals and (name != FIRST_AGENT or current_matter(step).sourced)
    if answer.by == "model" and step.rules.drafts(name):
        hold_reply(step, reply, name, solves=solves)
    elif answer.by == "model":
        if step.conversation.choices:
            step.set_prompt(None)
        post_reply(step, reply, name, solves=solves)
    else:
        _offer_choices(step, reply, answer, solves=solves)


def _offer_choices(step: Step, reply: Card, answer: ModelAnswer, *, solves: bool) -> None:
    choices = {new_id("K", 6): (clip(choice.label, 70), choice.value) for choice in answer.choices}
    buttons = [step.wording.labelled(label, "choose", ref) for ref, (label, _) in choices.items() if label]
    person = [] if solves else [step.wording.button("person")]
    card = step.with_greeting(reply).but(buttons=(*buttons, *person))
    step.set_prompt(post_reply(step, card, step.conversation.agent, solves=solves))
    step.conversation.choices = choices


def _record_summary(turn: Turn, outcome: Outcome) -> None:
    step = turn.step
    current_matter(step).cost += turn.cost
    step.write(
        TurnSummary(
            at=step.now,
            reply=turn.text_of(outcome),
            agent=turn.agent.name,
            handoffs=tuple(turn.handoffs),
            trace=tuple(turn.trace),
            milliseconds=milliseconds_since(turn.began),
            cost=turn.cost,
        )
    )
