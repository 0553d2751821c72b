"""Guided mode: menus and buttons in place of a language model, as a pure function of the journal."""

from collections.abc import Sequence

from pydantic import TypeAdapter

from helpkin.core.agents.binding import BoundAgents
from helpkin.core.agents.briefing import unanswered_text
from helpkin.core.agents.controls import TRANSFER, transfer_arguments
from helpkin.core.extensions.desk_kind import DeskKind
from helpkin.core.extensions.menus import CallTool, MenuContext, MenuStep, Screen, to_staff
from helpkin.core.matters.matters import alarm_priority
from helpkin.core.ports.model import Choice, ModelAnswer, ModelRequest
from helpkin.core.ports.wording import Templates, Wording
from helpkin.core.state.base import new_id
from helpkin.core.state.conversation import FIRST_AGENT
from helpkin.core.state.journal import CustomerMessage, Entry, ModelReply, ToolCall, ToolResult
from helpkin.core.step.views import clip, is_typed

_MOST_OPTIONS = 20


def is_choice(journal: Sequence[Entry]) -> bool:
    """Return whether the customer's last message answered one of guided mode's menus."""
    message = _last_message(journal)
    return bool(message and message.choice)


class GuidedMode:
    """A `Model` that answers from the desk's menu and the help articles."""

    def __init__(self, agents: BoundAgents, kind: DeskKind, templates: Templates) -> None:
        self._agents, self._kind, self._templates = agents, kind, templates

    async def answer(self, request: ModelRequest) -> ModelAnswer:
        if request.prompt.output:
            return ModelAnswer(by="guided")
        t = Wording(self._templates, request.language)
        menu_step = self._next_step(request, t)
        if isinstance(menu_step, CallTool):
            return ModelAnswer(
                calls=(ToolCall(id=new_id("guided"), tool=menu_step.tool, arguments=menu_step.arguments),), by="guided"
            )
        text = menu_step.text if _guided_replies(request) else f"{t('guided.notice')}\n\n{menu_step.text}"
        choices = tuple(Choice(label, then.model_dump_json()) for label, then in menu_step.options[:_MOST_OPTIONS])
        return ModelAnswer(text=text, choices=choices, solves=menu_step.solves, by="guided")

    def _next_step(self, request: ModelRequest, t: Wording) -> MenuStep:
        message, result = _last_message(request.journal), _last_tool_result(request.journal)
        if result and result.held:
            return CallTool(tool=result.call.tool, arguments=result.call.arguments)
        if result and result.failed:
            return self._topics(request, t, result.result)
        if result and not result.call.tool.startswith(TRANSFER):
            has_result = request.last_result is not None and not result.proposed
            ctx = self._menu_context(request, t)
            screen = self._kind.menu_after(ctx, result.call.tool, request.last_result) if has_result else None
            return screen or self._topics(request, t, t("guided.anything_else"))
        if message and message.choice and not result:
            menu_step = TypeAdapter[MenuStep](MenuStep).validate_json(message.choice)
            if isinstance(menu_step, CallTool) and menu_step.fills:
                call = CallTool(tool=menu_step.tool, arguments=menu_step.arguments | {menu_step.fills: message.text})
                return self._confirm_team(call, request, t)
            return menu_step
        return self._first_step(request, t, arrived=result is not None)

    def _confirm_team(self, call: CallTool, request: ModelRequest, t: Wording) -> MenuStep:
        """Ask whether typed words are for this team, if there are others, since no model is there to tell."""
        agent = request.prompt.agent
        if len({bound.config.staff_channel for bound in self._agents.values()}) == 1:
            return call
        topics = self._topics(request, t, t("guided.check_team", topic=self._title(agent)))
        others = (option for option in topics.options if option[0] != self._title(agent))
        return Screen(text=topics.text, options=((t("guided.send"), call), *others))

    def _first_step(self, request: ModelRequest, t: Wording, *, arrived: bool) -> MenuStep:
        """Choose what to show when the customer has just `arrived` at an agent, or has typed a message."""
        words, agent = unanswered_text(request.journal), request.prompt.agent
        if priority := alarm_priority(words):
            return to_staff("", priority)
        article = _article_quote(request, t)
        if not arrived and not article and any(reply.agent == agent for reply in _guided_replies(request)):
            return to_staff(t("guided.no_answer"))
        if agent == FIRST_AGENT:
            text = f"{article}\n\n{t('guided.or_topic')}" if article else t("guided.topic")
            return self._topics(request, t, text, solves=bool(article))
        menu = self._kind.menu(self._menu_context(request, t))
        has_written = any(map(is_typed, request.journal))
        if arrived and self._agents[agent].config.staff_channel and has_written and not (menu or article):
            # They have said what it is and whom it is for. If they had to say it again, it might never arrive.
            return to_staff(t("guided.no_answer"))
        opening = menu or Screen(text=t("guided.describe"))
        if not article:
            return opening
        options = opening.options if isinstance(opening, Screen) else ((self._title(agent), opening),)
        return Screen(text=article, options=tuple(option for option in options if option[0]), solves=True)

    def _menu_context(self, request: ModelRequest, t: Wording) -> MenuContext:
        return MenuContext(_tools(request), t, bool(self._agents[request.prompt.agent].config.staff_channel))

    def _title(self, agent: str) -> str:
        return self._agents[agent].config.title or agent.title()

    def _topics(self, request: ModelRequest, t: Wording, text: str, *, solves: bool = False) -> Screen:
        """Build a screen with a button for each agent that can be reached, the current one included."""
        options: list[tuple[str, MenuStep]] = []
        for name, agent in self._agents.items():
            is_current = name == request.prompt.agent and name != FIRST_AGENT
            if TRANSFER + name in _tools(request):
                transfer = CallTool(tool=TRANSFER + name, arguments=transfer_arguments(agent.config.intent))
                options.append((self._title(name), transfer))
            elif is_current and (opening := self._kind.menu(self._menu_context(request, t))):
                options.append((self._title(name), opening))
        return Screen(text=text, options=tuple(options), solves=solves)


def _guided_replies(request: ModelRequest) -> list[ModelReply]:
    return [entry for entry in request.journal if isinstance(entry, ModelReply) and entry.by == "guided" and entry.text]


def _tools(request: ModelRequest) -> frozenset[str]:
    return frozenset(tool.name for tool in request.prompt.tools)


def _last_message(journal: Sequence[Entry]) -> CustomerMessage | None:
    return next((entry for entry in reversed(journal) if isinstance(entry, CustomerMessage)), None)


def _last_tool_result(journal: Sequence[Entry]) -> ToolResult | None:
    """Return the latest tool result, unless the customer or an agent has written since."""
    for entry in reversed(journal):
        if isinstance(entry, CustomerMessage | ModelReply):
            return entry.used[-1] if isinstance(entry, ModelReply) and entry.used else None
    return None


def _article_quote(request: ModelRequest, t: Wording) -> str:
    """Return the best article for the customer's latest words, unless it has been quoted already."""
    if not request.articles:
        return ""
    best = request.articles[0]
    text = t("guided.article", title=best.title, url=best.url, text=clip(best.text, 900))
    return "" if any(isinstance(entry, ModelReply) and text in entry.text for entry in request.journal) else text
