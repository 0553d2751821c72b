"""Choosing the agent for a first message from examples, when that is plain."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.knowledge.keywords import is_english, keywords
from core.knowledge.vectors import Embedder, Floats
from core.ports.knowledge import Example
from core.text.phrases import alarming, gist

TRIAGE = "triage"
OFF_TOPIC = "general-inquiry"

# Chosen on the tuning sets of benchmarks/router.py.
NEAR = 0.38
AGENT_LEAD = 0.07
INTENT_LEAD = 0.02
SECOND_SUBJECT = 0.42
WARNING = 0.45

_NEIGHBOURS = 3
_LONGEST = 700
_MOST_CLAUSES = 12
_NOISE = re.compile(r"<[@#!:a][^>\s]*>|<?https?://\S+|(?<!\w):[a-z_+-]+:|[*~`]")
_CLAUSE_END = re.compile(r"[.!?;,]+(?:\s+|$)|\n|\s[-–—]\s|\s(?:and|but|also|plus|btw|oh and)\s", re.IGNORECASE)
# The model cannot tell these from their opposites. "Can't log in" and "hasn't arrived" are not among them.
_NEGATED = re.compile(
    r"\b(?:(?:do ?n['’o]?t|did ?n['’o]?t|never|no longer)(?: \w+ly| even)? (?:want|need|wish|ask|request)"
    r"|(?:please|pls|plz|so|but|just) do ?n['’o]?t|^do ?n['’o]?t (?!know|see|have|understand)"
    r"|no (?:need|problems?|issues?|refunds?|longer an?)|never ?mind|nvm|instead of|rather (?:not|than)"
    r"|(?:that|which) i (?:did ?n['’o]?t|never)|was ?n['’o]?t me|just wanted to say"
    r"|(?:not|isn['’]?t) (?:an?|late|broken|about|asking|looking|after|here|trying|requesting)|nothing(?:['’]?s| is)? wrong)\b",
    re.IGNORECASE,
)
# Too weak to escalate on, but enough to let triage judge the mood.
_TENSE = re.compile(
    r"\b(?:asap|urgent\w*|immediately|right (?:now|away)|emergency|deadline|critical|outage|production is"
    r"|in (?:\w+ )?(?:an hour|minutes|mins)|(?:yet|once) again|(?:down|late|broken|wrong) again|every single"
    r"|(?:second|third|fourth|fifth|last|\d+(?:nd|rd|th)) time|had enough|done with|(?:sick|tired) of|fed up"
    r"|ignor(?:ed|ing)|no ?(?:one|body) (?:\w+ )?(?:answer|repl|respond|help|care)\w*|seriously|honestly"
    r"|angry|furious|upset|annoy\w+|frustrat\w+|disappoint\w+|unhappy|complain\w*|terrible|awful|horrible|worst"
    r"|useless|garbage|rubbish|joke|wtf|ffs|fuck\w*|\w*shit\w*|the hell|damn\w*|oh (?:great|brilliant|wonderful)"
    r"|fraud\w*|scam\w*|stole\w*|hack\w+|suspicious|unauthori[sz]ed (?:charge|payment|access)\w*"
    r"|dispute|chargeback|lawyer|human|(?:talk|speak) (?:to|with))\b",
    re.IGNORECASE,
)
_SHOUTING = re.compile(r"!!!|\?!|!\?|\?\?\?|\b[A-Z]{3,}\W+[A-Z]{2,}\W+[A-Z]{2,}\b|[😡🤬😠😤🖕💢🚨]|:(?:rage|angry):")


@dataclass(frozen=True)
class _Reading:
    """The example that a text is most like, and how far its route is ahead of the others."""

    example: Example
    score: float
    agent_lead: float
    intent_lead: float


class ExampleRouter:
    """Building it and `route` both block."""

    def __init__(self, examples: Sequence[Example], embedder: Embedder) -> None:
        self._examples, self._embedder = examples, embedder
        self._vectors = embedder.embed([example.text for example in examples])
        self._routes: dict[tuple[str, str], list[int]] = {}
        for row, example in enumerate(examples):
            self._routes.setdefault((example.agent, example.intent), []).append(row)

    def route(self, message: str) -> Example | None:
        text = _NOISE.sub(" ", message[: 4 * _LONGEST]).strip()
        if not self._examples or len(message) > 4 * _LONGEST or _needs_judgement(message, text):
            return None
        whole = self._read(text)
        if whole.example.agent == TRIAGE or whole.score < NEAR:
            return None
        if whole.agent_lead < AGENT_LEAD or whole.intent_lead < INTENT_LEAD:
            return None
        clauses = [clause for clause in _CLAUSE_END.split(text) if keywords(clause)]
        if len(clauses) > _MOST_CLAUSES:
            return None
        if len(clauses) > 1 and any(_objects(self._read(clause), whole) for clause in clauses):
            return None
        return whole.example

    def _read(self, text: str) -> _Reading:
        cosines: Floats = np.vecdot(self._vectors, self._embedder.embed([text])[0])
        scores = {route: _score(cosines[rows]) for route, rows in self._routes.items()}
        best = max(scores, key=scores.__getitem__)
        other_agents = (score for route, score in scores.items() if route[0] != best[0])
        other_intents = (score for route, score in scores.items() if route[1] != best[1])
        return _Reading(
            example=self._examples[max(self._routes[best], key=lambda row: cosines[row])],
            score=scores[best],
            agent_lead=scores[best] - max(other_agents, default=0),
            intent_lead=scores[best] - max(other_intents, default=0),
        )


def _score(cosines: Floats) -> float:
    """Half the nearest example and half the mean of a few, so that one new example is enough to teach a route."""
    nearest = np.sort(cosines)[-_NEIGHBOURS:]
    return float(nearest[-1] + nearest.mean()) / 2


def _needs_judgement(message: str, text: str) -> bool:
    if len(text) > _LONGEST or not keywords(text) or not is_english(text):
        return True
    if _SHOUTING.search(message) or _TENSE.search(text) or _NEGATED.search(text):
        return True
    return bool(alarming(message) or gist(message))


def _objects(clause: _Reading, whole: _Reading) -> bool:
    """Whether one part of the message is a warning sign, or a matter for another agent."""
    if clause.example.agent == TRIAGE:
        return clause.example.intent != OFF_TOPIC and clause.score >= WARNING and clause.agent_lead >= AGENT_LEAD
    is_sure = clause.score >= SECOND_SUBJECT and clause.agent_lead >= AGENT_LEAD
    return is_sure and clause.example.agent != whole.example.agent
