"""The desk without a language model: a pure function of the journal and the desk's menu."""

from collections.abc import Sequence

from pydantic import TypeAdapter

from helpkin.core.agents.binding import BoundAgents
from helpkin.core.agents.briefing import question
from helpkin.core.agents.controls import TRANSFER
from helpkin.core.extensions.desk_kind import DeskKind
from helpkin.core.extensions.menus import CallTool, MenuContext, MenuStep, Screen, to_staff
from helpkin.core.matters.matters import alarm_priority
from helpkin.core.ports.model import Choice, ModelAnswer, ModelRequest
from helpkin.core.ports.wording import Templates, Wording
from helpkin.core.state.base import new_id
from helpkin.core.state.conversation import FIRST_AGENT
from helpkin.core.state.journal import CustomerMessage, Entry, ModelReply, ToolCall, ToolResult
from helpkin.core.step.views import clip

_MOST_OPTIONS = 20


def is_choice(journal: Sequence[Entry]) -> bool:
    """The customer's last word answered one of guided mode's own questions."""
    heard = _last_heard(journal)
    return bool(heard and heard.choice)


class GuidedMode:
    def __init__(self, agents: BoundAgents, kind: DeskKind, templates: Templates) -> None:
        self._agents, self._kind, self._templates = agents, kind, templates
        self._moves = TypeAdapter[MenuStep](MenuStep)

    async def answer(self, request: ModelRequest) -> ModelAnswer:
        if request.role.output:
            return ModelAnswer(by="guided")
        t = Wording(self._templates, request.language)
        move = self._move(request, t)
        if isinstance(move, CallTool):
            return ModelAnswer(
                calls=(ToolCall(id=new_id("guided"), tool=move.tool, arguments=move.arguments),), by="guided"
            )
        introduced = any(isinstance(e, ModelReply) and e.by == "guided" and e.text for e in request.journal)
        text = move.text if introduced else f"{t('guided.notice')}\n\n{move.text}"
        choices = tuple(Choice(label, then.model_dump_json()) for label, then in move.options[:_MOST_OPTIONS])
        return ModelAnswer(text=text, choices=choices, solves=move.solves, by="guided")

    def _move(self, request: ModelRequest, t: Wording) -> MenuStep:
        heard, used = _last_heard(request.journal), _last_used(request.journal)
        if used and used.held:
            return CallTool(tool=used.call.tool, arguments=used.call.arguments)
        if used and used.failed:
            return self._topics(request, t, used.result)
        if used and not used.call.tool.startswith(TRANSFER):
            has_result = request.last_result is not None and not used.proposed
            ctx = self._menu_context(request, t)
            shown = self._kind.menu_after(ctx, used.call.tool, request.last_result) if has_result else None
            return shown or self._topics(request, t, t("guided.anything_else"))
        if heard and heard.choice and not used:
            move = self._moves.validate_json(heard.choice)
            if isinstance(move, CallTool) and move.fills:
                call = CallTool(tool=move.tool, arguments=move.arguments | {move.fills: heard.text})
                return self._once_the_team_is_right(call, request, t)
            return move
        return self._first_move(request, t, arrived=used is not None)

    def _once_the_team_is_right(self, call: CallTool, request: ModelRequest, t: Wording) -> MenuStep:
        """Typed words may be meant for another team, and no model is there to tell. So ask, if there is one."""
        agent = request.role.agent
        if len({bound.agent.staff_channel for bound in self._agents.values()}) == 1:
            return call
        topics = self._topics(request, t, t("guided.check_team", topic=self._title(agent)))
        others = (option for option in topics.options if option[0] != self._title(agent))
        return Screen(text=topics.text, options=((t("guided.send"), call), *others))

    def _first_move(self, request: ModelRequest, t: Wording, *, arrived: bool) -> MenuStep:
        """On reaching an agent, or on a message in the customer's own words."""
        asked, agent = question(request.journal), request.role.agent
        if priority := alarm_priority(asked):
            return to_staff("", priority)
        article = _quoted(request, t)
        replies = [e for e in request.journal if isinstance(e, ModelReply) and e.by == "guided" and e.text]
        if not arrived and not article and any(reply.agent == agent for reply in replies):
            return to_staff(t("guided.no_answer"))
        if agent == FIRST_AGENT:
            text = f"{article}\n\n{t('guided.or_topic')}" if article else t("guided.topic")
            return self._topics(request, t, text, solves=bool(article))
        opening = self._kind.menu(self._menu_context(request, t)) or Screen(text=t("guided.describe"))
        if not article:
            return opening
        options = opening.options if isinstance(opening, Screen) else ((self._title(agent), opening),)
        return Screen(text=article, options=tuple(option for option in options if option[0]), solves=True)

    def _menu_context(self, request: ModelRequest, t: Wording) -> MenuContext:
        return MenuContext(_tools(request), t, bool(self._agents[request.role.agent].agent.staff_channel))

    def _title(self, agent: str) -> str:
        return self._agents[agent].agent.title or agent.title()

    def _topics(self, request: ModelRequest, t: Wording, text: str, *, solves: bool = False) -> Screen:
        options: list[tuple[str, MenuStep]] = []
        for name, member in self._agents.items():
            title = self._title(name)
            arguments = {"reason": "", "context": "", "intent": member.agent.intent}
            if f"{TRANSFER}{name}" in _tools(request):
                options.append((title, CallTool(tool=f"{TRANSFER}{name}", arguments={**arguments, "mood": "calm"})))
            elif name == request.role.agent != FIRST_AGENT and (
                opening := self._kind.menu(self._menu_context(request, t))
            ):
                options.append((title, opening))
        return Screen(text=text, options=tuple(options), solves=solves)


def _tools(request: ModelRequest) -> frozenset[str]:
    return frozenset(tool.name for tool in request.role.tools)


def _last_heard(journal: Sequence[Entry]) -> CustomerMessage | None:
    return next((entry for entry in reversed(journal) if isinstance(entry, CustomerMessage)), None)


def _last_used(journal: Sequence[Entry]) -> ToolResult | None:
    """The latest call, if nothing has been said since."""
    for entry in reversed(journal):
        if isinstance(entry, CustomerMessage | ModelReply):
            return entry.used[-1] if isinstance(entry, ModelReply) and entry.used else None
    return None


def _quoted(request: ModelRequest, t: Wording) -> str:
    """Return the best article for the customer's latest words, unless it has been quoted already."""
    if not request.articles:
        return ""
    best = request.articles[0]
    text = t("guided.article", title=best.title, url=best.url, text=clip(best.text, 900))
    return "" if any(isinstance(entry, ModelReply) and text in entry.text for entry in request.journal) else text
