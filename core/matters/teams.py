"""Chooses the team for a matter. The main channel gets it only once it is known not to be another team's."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from itertools import takewhile

from helpkin.core.matters.matters import alarm_priority, open_unrelated_matter, quoted, raise_priority, typed_in
from helpkin.core.state.cards import Button, Card
from helpkin.core.state.conversation import FIRST_AGENT, PostedCard
from helpkin.core.state.journal import CustomerMessage, Entry, Handoff, StaffCopy
from helpkin.core.state.matter import Cause, Matter, Referral, TeamChoice
from helpkin.core.step.step import Step
from helpkin.core.step.views import clip, entries_of_matter, is_typed, one_line

UNANSWERED_FOR = timedelta(minutes=10)
"""How long the customer has to pick a team before staff are told that a message is waiting."""
_MOST_TEAMS = 15
_MOST_QUOTES = 4
# The draft's card has shown the matter to its team already.
_AFTER_A_DRAFT: tuple[Cause, ...] = ("draft_discarded", "draft_unread")
# These are for the team that has the matter, whatever else the customer wrote in it.
_CANNOT_MOVE: tuple[Cause, ...] = ("action_failed", "undecided", "unpicked", "error")


async def settle_team(step: Step, matter: Matter, cause: Cause, reason: str, summary: str) -> TeamChoice | None:
    """Choose the team that the matter is for. If that is unclear, ask the customer and return None."""
    referral = withdraw_referral(step, matter)
    typed = typed_in(step, matter)
    settled = cause in _AFTER_A_DRAFT or matter.escalation or matter.team_chosen
    if settled or not typed or len(step.rules.staff_channels) == 1:
        return TeamChoice(step.agent)
    if cause in _CANNOT_MOVE:
        return await _words_or_only_reason(step, matter, cause, reason)
    if choice := await step.choose_team(matter):
        # A model's word is not enough to take a matter from a team that keeps confidences.
        stays = choice.agent == FIRST_AGENT or step.agent in step.rules.agent_channels
        # If they had asked for a person before, the general request is not all that they want one for.
        return replace(
            choice, agent=step.agent if stays else choice.agent, general_only=choice.general_only and not referral
        )
    # A topic that is picked much later may be for something new.
    in_time = step.now - typed[-1].at < UNANSWERED_FOR or step.agent in step.rules.agent_channels
    if in_time and _has_picked_a_topic(step, matter):
        return TeamChoice(step.agent)
    since = referral.since if referral else await _first_movable_entry(step, matter)
    summary, question = summary or one_line(typed[-1].text, 600), await _ask_for_team(step, matter, since)
    matter.referral = Referral(cause=cause, reason=reason, summary=summary, since=since, question=question)
    # An emergency cannot wait for a button, so staff hear of it at once, without the words.
    is_news = not matter.escalated_at or alarm_priority(typed[-1].text) == "urgent"
    wait = timedelta(0) if matter.priority == "urgent" and is_news else UNANSWERED_FOR
    step.set_timer("unreferred", matter.id, step.now + wait)
    return None


async def _words_or_only_reason(step: Step, matter: Matter, cause: Cause, reason: str) -> TeamChoice:
    """Give the main channel only the reason, unless a model finds nothing in the matter that is another team's."""
    if step.agent in step.rules.agent_channels:
        return TeamChoice(step.agent)
    # After an error, the model's call may be the very thing that fails.
    choice = None if cause == "error" else await step.choose_team(matter)
    if choice and choice.agent == FIRST_AGENT:
        return TeamChoice(step.agent)
    return TeamChoice(step.agent, reason or step.staff_wording(f"cause.{cause}"), general_only=True)


async def _ask_for_team(step: Step, matter: Matter, since: int) -> PostedCard:
    t = step.wording
    main = t.labelled(t("sorting.main"), "team", f"{matter.id}.{FIRST_AGENT}")
    buttons = (*team_buttons(step, "team", matter.id), main, t.button("send_nothing", matter.id))
    typed = [entry for _, entry in await _entries(step, matter, since) if is_typed(entry)]
    text = t("sorting.which_team_for_all" if len(typed) > 1 else "sorting.which_team")
    # The buttons may be pressed days later, so the card shows what they would send.
    card = step.with_greeting(Card(text=text, quotes=quoted(step, typed[:_MOST_QUOTES]), buttons=buttons))
    return step.post_to_customer(card, recorded=card.text, routine=True)


def withdraw_referral(step: Step, matter: Matter) -> Referral | None:
    """Take the buttons off the question about the matter's team, and return that question."""
    referral, matter.referral = matter.referral, None
    step.remove_buttons(referral.question if referral else None)
    return referral


async def move_to_team(step: Step, matter: Matter, agent: str, since: int | None = None) -> Matter:
    """Move the matter to this agent's staff, and return the matter that they get.

    A matter that another team already has stays theirs. Only its entries from number `since` move, to a new one.
    """
    if step.rules.channel_of(agent) == step.rules.channel_of(step.agent):
        return matter
    if _belongs_to_a_team(step, matter):
        since = await _first_movable_entry(step, matter) if since is None else since
        fresh = open_unrelated_matter(step, agent)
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
    move_entries(step, moved, under)
    return "\n".join(entry.text for _, entry in moved if is_typed(entry))


def move_entries(step: Step, entries: Iterable[tuple[int, Entry]], matter_id: str) -> None:
    """File these numbered journal entries under another matter."""
    for number, entry in entries:
        step.rewrite(number, entry.model_copy(update={"matter": matter_id}))


def team_titles(step: Step) -> dict[str, str]:
    """Return the title of each agent with staff of its own."""
    return {agent: step.services.titles.get(agent, agent.title()) for agent in step.rules.agent_channels}


def team_buttons(step: Step, verb: str, ref: str) -> list[Button]:
    """Build a button for each agent with staff of its own. The agent's name follows `ref` and a dot."""
    titles = team_titles(step).items()
    labels = {agent: clip(step.wording("sorting.team", team=title), 70) for agent, title in titles}
    return [step.wording.labelled(label, verb, f"{ref}.{agent}") for agent, label in labels.items()][:_MOST_TEAMS]


def team_named(step: Step, text: str) -> str | None:
    """Return the agent with staff of its own whose title, or button label, is the whole text."""
    for agent, title in team_titles(step).items():
        if text.strip().casefold() in (title.casefold(), step.wording("sorting.team", team=title).casefold()):
            return agent
    return None


async def _entries(step: Step, matter: Matter, since: int = 0) -> list[tuple[int, Entry]]:
    numbered = enumerate((await step.whole_journal())[since:], since)
    return [(number, entry) for number, entry in numbered if entry.matter == matter.id]


def _belongs_to_a_team(step: Step, matter: Matter) -> bool:
    has_had_a_card = matter.escalated_at is not None or any(action.matter == matter.id for action in step.actions)
    return has_had_a_card or step.agent in step.rules.agent_channels


async def _first_movable_entry(step: Step, matter: Matter) -> int:
    """Return the number of the first entry that may be for another team than the one that has the matter."""
    if not _belongs_to_a_team(step, matter):
        return 0
    entries = await _entries(step, matter)
    typed = [number for number, entry in entries if is_typed(entry)]
    # An action's card shows none of their words.
    copies = (number for number, entry in entries if matter.escalated_at and isinstance(entry, StaffCopy))
    shown = max(copies, default=-1)
    unseen = [] if step.agent in step.rules.agent_channels else [number for number in typed if number > shown]
    return next(iter(unseen or typed[-1:]), 0)


def _has_picked_a_topic(step: Step, matter: Matter) -> bool:
    """Return whether the customer has picked an agent from a menu since they last typed. A model's pick is none."""
    since = list(takewhile(lambda entry: not is_typed(entry), reversed(entries_of_matter(matter.id, step.journal))))
    return all(any(isinstance(entry, kind) for entry in since) for kind in (CustomerMessage, Handoff))
