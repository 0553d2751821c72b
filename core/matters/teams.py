"""Where some agents have staff of their own, the main channel gets a matter only once it is known not to be theirs."""

from dataclasses import replace
from datetime import timedelta

from helpkin.core.matters.matters import alarm_priority, open_another, raise_priority
from helpkin.core.state.cards import Button, Card
from helpkin.core.state.conversation import FIRST_AGENT, PostedCard
from helpkin.core.state.journal import Entry, Handoff, StaffCopy
from helpkin.core.state.matter import Cause, Matter, Referral, TeamChoice
from helpkin.core.step.step import Step
from helpkin.core.step.views import clip, first_line, is_typed, part_of

UNANSWERED_FOR = timedelta(minutes=10)
"""After this, staff hear that the customer has not said whom their words are for."""
_MOST_TEAMS = 15
# These follow from an action or a card, which already belongs to a team.
_HAS_A_TEAM: tuple[Cause, ...] = ("action_failed", "undecided", "unpicked", "draft_discarded", "draft_unread", "error")


async def settle_team(step: Step, matter: Matter, cause: Cause, reason: str, summary: str) -> TeamChoice | None:
    """Find the team that the matter is for. None if the customer has had to be asked."""
    asked = withdraw_referral(step, matter)
    written = [entry for entry in part_of(matter.id, step.journal) if is_typed(entry)]
    settled = cause in _HAS_A_TEAM or matter.escalation or matter.team_chosen
    if settled or not written or len(step.rules.staff_channels) == 1:
        return TeamChoice(step.agent)
    if choice := await step.choose_team(matter):
        # A model's word is not enough to take a matter from a team that keeps confidences.
        stays = choice.agent == FIRST_AGENT or step.agent in step.rules.agent_channels
        return replace(choice, agent=step.agent) if stays else choice
    if _has_picked_a_topic(step, matter):
        return TeamChoice(step.agent)
    since = asked.since if asked else await _own_words_end(step, matter)
    summary, question = summary or first_line(written[-1].text, 600), await _ask_for_team(step, matter, since)
    matter.referral = Referral(cause=cause, reason=reason, summary=summary, since=since, question=question)
    # An emergency cannot wait for a button, so staff hear of it at once, without the words.
    is_news = not matter.escalated_at or alarm_priority(written[-1].text) == "urgent"
    wait = timedelta(0) if matter.priority == "urgent" and is_news else UNANSWERED_FOR
    step.set_timer("unreferred", matter.id, step.now + wait)
    return None


async def _ask_for_team(step: Step, matter: Matter, since: int) -> PostedCard:
    t = step.wording
    main = t.labelled(t("sorting.main"), "team", f"{matter.id}.{FIRST_AGENT}")
    buttons = (*team_buttons(step, "team", matter.id), main, t.button("send_nothing", matter.id))
    messages = sum(is_typed(entry) for _, entry in await _entries(step, matter, since))
    text = t("sorting.which_team_for_all" if messages > 1 else "sorting.which_team")
    return step.tell(step.greeting(Card(text=text, buttons=buttons)), routine=True)


def withdraw_referral(step: Step, matter: Matter) -> Referral | None:
    """Take the buttons off the question about the matter's team, and return that question."""
    referral, matter.referral = matter.referral, None
    step.retire(referral.question if referral else None)
    return referral


async def move_to_team(step: Step, matter: Matter, agent: str, since: int | None = None) -> Matter:
    """Return the matter that this agent's staff are to get.

    One that is another team's already stays theirs, and only its entries from number `since` make a new one.
    """
    if step.rules.channel_of(agent) == step.rules.channel_of(step.agent):
        return matter
    if _is_a_teams(step, matter):
        since = await _own_words_end(step, matter) if since is None else since
        fresh = open_another(step, agent)
        words = await refile(step, matter, since, fresh.id)
        raise_priority(fresh, alarm_priority(words) or "medium")
        return fresh
    matter.agent = agent
    if step.conversation.matter == matter.id:
        step.conversation.agent = agent
    if ticket := step.ticket_of(matter):
        ticket.channel = step.rules.channel_of(agent)
    return matter


async def refile(step: Step, matter: Matter, since: int, under: str) -> str:
    """Take the matter's entries from number `since` out of it, and return what the customer wrote in them."""
    moved = await _entries(step, matter, since)
    for number, entry in moved:
        step.rewrite(number, entry.model_copy(update={"matter": under}))
    return "\n".join(entry.text for _, entry in moved if is_typed(entry))


def team_titles(step: Step) -> dict[str, str]:
    """The title of each agent with staff of its own."""
    return {agent: step.services.titles.get(agent, agent.title()) for agent in step.rules.agent_channels}


def team_buttons(step: Step, verb: str, ref: str) -> list[Button]:
    """One for each agent with staff of its own. The agent's name follows `ref` and a dot."""
    titles = team_titles(step).items()
    labels = {agent: clip(step.wording("sorting.team", team=title), 70) for agent, title in titles}
    return [step.wording.labelled(label, verb, f"{ref}.{agent}") for agent, label in labels.items()][:_MOST_TEAMS]


def team_named(step: Step, text: str) -> str | None:
    """The agent with staff of its own whose title, or whose button's label, is all that was typed."""
    for agent, title in team_titles(step).items():
        if text.strip().casefold() in (title.casefold(), step.wording("sorting.team", team=title).casefold()):
            return agent
    return None


async def _entries(step: Step, matter: Matter, since: int = 0) -> list[tuple[int, Entry]]:
    numbered = enumerate((await step.whole_journal())[since:], since)
    return [(number, entry) for number, entry in numbered if entry.matter == matter.id]


def _is_a_teams(step: Step, matter: Matter) -> bool:
    has_had_a_card = matter.escalated_at is not None or any(action.matter == matter.id for action in step.actions)
    return has_had_a_card or step.agent in step.rules.agent_channels


async def _own_words_end(step: Step, matter: Matter) -> int:
    """The number of the first entry that may be for another team than the one that has the matter."""
    if not _is_a_teams(step, matter):
        return 0
    entries = await _entries(step, matter)
    typed = [number for number, entry in entries if is_typed(entry)]
    shown = max((number for number, entry in entries if isinstance(entry, StaffCopy)), default=-1)
    unseen = [] if step.agent in step.rules.agent_channels else [number for number in typed if number > shown]
    return next(iter(unseen or typed[-1:]), 0)


def _has_picked_a_topic(step: Step, matter: Matter) -> bool:
    """An agent has been chosen since the customer last wrote."""
    entries = reversed(part_of(matter.id, step.journal))
    last = next((e for e in entries if isinstance(e, Handoff) or is_typed(e)), None)
    return isinstance(last, Handoff)
