"""Choose the agent for a first message from examples, when the choice is clear."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from helpkin.core.knowledge.keywords import is_english, keywords
from helpkin.core.knowledge.triage_signals import needs_judgement
from helpkin.core.knowledge.vectors import Embedder, Floats
from helpkin.core.ports.knowledge import Example

TRIAGE = "triage"
OFF_TOPIC = "general-inquiry"

# Chosen on the tuning sets of benchmarks/router.py.
NEAR = 0.35
AGENT_LEAD = 0.09
INTENT_LEAD = 0.02
SECOND_SUBJECT = 0.42
WARNING = 0.5
HEAT = 0.5

_NEIGHBOURS = 3
_LONGEST = 700
_MOST_CLAUSES = 12
_FEWEST_WARNINGS = 20
_NOISE = re.compile(r"<[@#!:a][^>\s]*>|<?https?://\S+|(?<!\w):[a-z_+-]+:|[*~`]")
_CLAUSE_END = re.compile(r"[.!?;:,]+(?:\s+|$)|\n|\s[-–—]\s|\s(?:and|but|plus|btw)\s", re.IGNORECASE)


@dataclass(frozen=True)
class _Match:
    """The example that a text is most like, and how far its route is ahead of the others."""

    example: Example
    score: float
    agent_lead: float
    intent_lead: float
    heat: float
    """About 1 for a text in the tone of the warning examples, and 0 for one like the others."""


class ExampleRouter:
    """Routes a message to the agent of its nearest examples. Both the constructor and `route` block."""

    def __init__(self, examples: Sequence[Example], embedder: Embedder) -> None:
        self._examples, self._embedder = examples, embedder
        self._vectors = embedder.embed([example.text for example in examples])
        warnings = np.array([_is_warning(example.agent, example.intent) for example in examples], bool)
        self._heat = _heat_weights(self._vectors, warnings)
        self._routes: dict[tuple[str, str], list[int]] = {}
        for row, example in enumerate(examples):
            self._routes.setdefault((example.agent, example.intent), []).append(row)

    def route(self, message: str) -> Example | None:
        if not self._examples or len(message) > _LONGEST or needs_judgement(message):
            return None
        text = _NOISE.sub(" ", message).strip()
        clauses = [clause for clause in _CLAUSE_END.split(text) if keywords(clause)]
        if not 0 < len(clauses) <= _MOST_CLAUSES or not is_english(text):
            return None
        whole = self._match(text)
        if whole.example.agent == TRIAGE or whole.score < NEAR or whole.heat > HEAT:
            return None
        if whole.agent_lead < AGENT_LEAD or whole.intent_lead < INTENT_LEAD:
            return None
        if len(clauses) > 1 and any(_conflicts(self._match(clause), whole) for clause in clauses):
            return None
        return whole.example

    def _match(self, text: str) -> _Match:
        cosines: Floats = np.vecdot(self._vectors, self._embedder.embed([text])[0])
        nearness: list[float] = cosines.tolist()
        scores = {route: _score([nearness[row] for row in rows]) for route, rows in self._routes.items()}
        best = max(scores, key=scores.__getitem__)
        # Warnings touch every subject, so one is always fairly near. They count by winning, and by their heat.
        rivals = {route: score for route, score in scores.items() if not _is_warning(*route)}
        other_agents = (score for route, score in rivals.items() if route[0] != best[0])
        other_intents = (score for route, score in rivals.items() if route[1] != best[1])
        return _Match(
            example=self._examples[max(self._routes[best], key=nearness.__getitem__)],
            score=scores[best],
            agent_lead=scores[best] - max(other_agents, default=0),
            intent_lead=scores[best] - max(other_intents, default=0),
            heat=float(np.vecdot(cosines + 1, self._heat)),
        )


def _is_warning(agent: str, intent: str) -> bool:
    """Return whether examples of this route are warnings: messages that triage must read, such as angry ones."""
    return agent == TRIAGE and intent != OFF_TOPIC


def _heat_weights(vectors: Floats, warning: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Fit a ridge regression of "is a warning" on the cosines. Nearness follows the subject; this finds the tone."""
    if min(warning.sum(), (~warning).sum()) < _FEWEST_WARNINGS:
        return np.zeros(len(warning))
    # Each side weighs the same in all, however many examples it has.
    slack = 2 * np.where(warning, warning.mean(), 1 - warning.mean())
    return np.linalg.solve(vectors @ vectors.T + 1 + np.diag(slack), warning.astype(float)).astype(np.float64)


def _score(cosines: list[float]) -> float:
    """Average the nearest example with the mean of a few, so that one new example is enough to teach a route."""
    nearest = sorted(cosines)[-_NEIGHBOURS:]
    return (nearest[-1] + sum(nearest) / len(nearest)) / 2


def _conflicts(clause: _Match, whole: _Match) -> bool:
    """Return whether one clause of the message is a warning sign, or a matter for another agent."""
    if clause.agent_lead < AGENT_LEAD or clause.example.agent == whole.example.agent:
        return False
    if clause.example.agent == TRIAGE:
        return _is_warning(clause.example.agent, clause.example.intent) and clause.score >= WARNING
    return clause.score >= SECOND_SUBJECT
