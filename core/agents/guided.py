"""The desk without a language model: a pure function of the journal and the desk's menu."""

import json
from collections.abc import Sequence

from pydantic import TypeAdapter

from helpkin.core.agents.briefing import ARTICLES, briefs, question
from helpkin.core.agents.controls import TRANSFER
from helpkin.core.agents.menus import Menu, Move, Screen, Use, to_staff
from helpkin.core.agents.team import Team
from helpkin.core.matters.matters import alarm_priority
from helpkin.core.ports.model import Answer, Choice, Request
from helpkin.core.state.base import mint
from helpkin.core.state.conversation import FIRST_AGENT
from helpkin.core.state.journal import Answered, Call, Entry, Heard, Used
from helpkin.core.step.views import clip
from helpkin.core.step.words import Voice, Words

_MOST_OPTIONS = 20


def is_choice(journal: Sequence[Entry]) -> bool:
    """The customer's last word answered one of guided mode's own questions."""
    heard = _last_heard(journal)
    return bool(heard and heard.choice)


class Guided:
    def __init__(self, team: Team, menu: Menu, words: Words) -> None:
        self._team, self._menu, self._words = team, menu, words
        self._moves = TypeAdapter[Move](Move)

    async def answer(self, request: Request) -> Answer:
        if request.role.output:
            return Answer(by="guided")
        say = Voice(self._words, request.language)
        move = self._move(request, say)
        if isinstance(move, Use):
            return Answer(calls=(Call(id=mint("guided"), tool=move.tool, arguments=move.arguments),), by="guided")
        introduced = any(isinstance(e, Answered) and e.by == "guided" and e.text for e in request.journal)
        text = move.text if introduced else f"{say('guided.notice')}\n\n{move.text}"
        choices = tuple(Choice(label, then.model_dump_json()) for label, then in move.options[:_MOST_OPTIONS])
        return Answer(text=text, choices=choices, solves=move.solves, by="guided")

    def _move(self, request: Request, say: Voice) -> Move:
        heard, used = _last_heard(request.journal), _last_used(request.journal)
        if used and used.held:
            return Use(tool=used.call.tool, arguments=used.call.arguments)
        if used and used.failed:
            return self._topics(request, say, used.result)
        if used and not used.call.tool.startswith(TRANSFER):
            shown = None if used.proposed else self._menu.after(used, _tools(request), say)
            return shown or self._topics(request, say, say("guided.anything_else"))
        if heard and heard.choice and not used:
            move = self._moves.validate_json(heard.choice)
            if isinstance(move, Use) and move.fills:
                return Use(tool=move.tool, arguments=move.arguments | {move.fills: heard.text})
            return move
        return self._first_move(request, say, arrived=used is not None)

    def _first_move(self, request: Request, say: Voice, *, arrived: bool) -> Move:
        """On reaching an agent, or on a message in the customer's own words."""
        asked, agent = question(request.journal), request.role.agent
        if priority := alarm_priority(asked):
            return to_staff("", priority)
        article = _quoted(request.journal, agent, say)
        replies = [e for e in request.journal if isinstance(e, Answered) and e.by == "guided" and e.text]
        if not arrived and not article and any(reply.agent == agent for reply in replies):
            return to_staff(say("guided.no_answer"))
        if agent == FIRST_AGENT:
            text = f"{article}\n\n{say('guided.or_topic')}" if article else say("guided.topic")
            return self._topics(request, say, text, solves=bool(article))
        opening = self._menu.opening(agent, _tools(request), say) or Screen(text=say("guided.describe"))
        if not article:
            return opening
        options = opening.options if isinstance(opening, Screen) else ((self._title(agent), opening),)
        return Screen(text=article, options=tuple(option for option in options if option[0]), solves=True)

    def _title(self, agent: str) -> str:
        return self._team[agent].agent.title or agent.title()

    def _topics(self, request: Request, say: Voice, text: str, *, solves: bool = False) -> Screen:
        options: list[tuple[str, Move]] = []
        for name, member in self._team.items():
            title = self._title(name)
            arguments = {"reason": "", "context": "", "intent": member.agent.intent}
            if f"{TRANSFER}{name}" in _tools(request):
                options.append((title, Use(tool=f"{TRANSFER}{name}", arguments={**arguments, "mood": "calm"})))
            elif name == request.role.agent != FIRST_AGENT and (
                opening := self._menu.opening(name, _tools(request), say)
            ):
                options.append((title, opening))
        return Screen(text=text, options=tuple(options), solves=solves)


def _tools(request: Request) -> frozenset[str]:
    return frozenset(tool.name for tool in request.role.tools)


def _last_heard(journal: Sequence[Entry]) -> Heard | None:
    return next((entry for entry in reversed(journal) if isinstance(entry, Heard)), None)


def _last_used(journal: Sequence[Entry]) -> Used | None:
    """The latest call, if nothing has been said since."""
    for entry in reversed(journal):
        if isinstance(entry, Heard | Answered):
            return entry.used[-1] if isinstance(entry, Answered) and entry.used else None
    return None


def _quoted(journal: Sequence[Entry], agent: str, say: Voice) -> str:
    """The best article for the customer's latest words, unless it has been quoted already."""
    typed = max((n for n, entry in enumerate(journal) if isinstance(entry, Heard) and not entry.choice), default=0)
    given = briefs(journal[typed:], "articles", agent)
    if not given:
        return ""
    best = json.loads(given[-1].text.removeprefix(ARTICLES))[0]
    text = say("guided.article", title=best["title"], url=best.get("url"), text=clip(best.get("text", ""), 900))
    return "" if any(isinstance(entry, Answered) and text in entry.text for entry in journal) else text
