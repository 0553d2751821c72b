"""What waits for staff: the queue, and the digest of what is overdue."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from helpkin.core.actions.cards import action_text, status_line
from helpkin.core.matters.cards import escalation_status, mention
from helpkin.core.matters.hours import next_working_moment
from helpkin.core.state.action import Action
from helpkin.core.state.cards import Card, Hyperlink, Mention
from helpkin.core.state.conversation import FIRST_AGENT
from helpkin.core.state.effects import Post
from helpkin.core.state.matter import PRIORITIES, Matter, Priority
from helpkin.core.state.people import Address
from helpkin.core.step.step import Step
from helpkin.core.step.views import clip

_MOST_SHOWN = 20
_BETWEEN_DIGESTS = timedelta(minutes=10)
_WHOLE_QUEUE = "queue"
"""In place of a card's id, on the one timer that checks every card."""


@dataclass(frozen=True)
class QueueItem:
    """An escalation or an action that waits for staff."""

    id: str
    matter: str
    conversation: str
    title: str
    status: str
    priority: Priority
    since: datetime | None
    """None while nobody is owed an answer."""
    card: str | None
    owner: Mention | None


async def queue_items(step: Step) -> list[QueueItem]:
    """Return all that waits for staff, the most pressing first."""
    items = _items(step, *await step.store.waiting_for_staff())
    return sorted(items, key=lambda item: (not item.since, -PRIORITIES.index(item.priority), item.since or step.now))


def _items(step: Step, matters: Sequence[Matter], actions: Sequence[Action]) -> list[QueueItem]:
    """Return an item for each of these matters and actions that waits for staff."""
    escalations = [
        QueueItem(
            matter.id,
            matter.id,
            matter.conversation,
            f"{matter.ticket} {matter.person.name}",
            escalation_status(step, escalation),
            matter.priority,
            escalation.waiting_since,
            escalation.card,
            mention(escalation.owner) if escalation.owner else None,
        )
        for matter in matters
        if (escalation := matter.escalation)
    ]
    decisions = [
        QueueItem(
            action.id,
            action.matter,
            action.conversation,
            action_text(step, step.staff_wording, action, "what"),
            status_line(step, action),
            "medium",
            action.waiting_since,
            next(iter(action.staff_cards), None),
            mention(action.claimed_by) if action.claimed_by else None,
        )
        for action in actions
        if action.needs_staff
    ]
    return escalations + decisions


def queue_card(step: Step, title: str, items: Sequence[QueueItem]) -> Card:
    t, shown = step.staff_wording, items[:_MOST_SHOWN]
    lines = (
        t(
            "queue.line",
            title=clip(item.title, 80),
            priority=t(f"priority.{item.priority}"),
            status=item.status,
            waited=step.now - item.since if item.since and item.since <= step.now else None,
        )
        for item in shown
    )
    return Card(
        title=title,
        text="\n".join(lines) or t("queue.empty"),
        links=tuple(Hyperlink(label=clip(item.title, 40), to=item.card) for item in shown if item.card),
        footer=t("queue.more", count=len(items) - len(shown)) if len(items) > len(shown) else "",
    )


async def on_reminder(step: Step, ref: str) -> None:
    """Post a digest of all that is overdue when one card's timer runs out, or set that timer again."""
    items, desk_state = await _watched_by(step, ref), await step.desk_state()
    due = min((_next_reminder(step, item, desk_state.digest_at) for item in items if item.since), default=None)
    if due and due <= step.now:
        await _post_digest(step)
    elif due:
        step.set_timer("remind", ref, due)


async def _watched_by(step: Step, ref: str) -> list[QueueItem]:
    """Return what the timer with this reference is for, if it still waits."""
    if ref == _WHOLE_QUEUE:
        return await queue_items(step)
    matter, action = await step.store.get(Matter, ref), await step.store.get(Action, ref)
    return _items(step, [matter] if matter else [], [action] if action else [])


async def _post_digest(step: Step) -> None:
    """List what is overdue, and move all their timers on, so that none of them needs a step of its own."""
    overdue = [item for item in await queue_items(step) if item.since and _overdue_at(step, item) <= step.now]
    for channel, items in (await _by_channel(step, overdue)).items():
        owners = {item.owner for item in items}
        mentions = (*filter(None, owners), *(step.rules.members if None in owners else ()))
        card = queue_card(step, step.staff_wording("queue.overdue"), items).but(mentions=mentions)
        step.send(Post(to=Address.of_channel(channel), card=card, side="staff"))
        (await step.desk_state()).digest_at = step.now
    for item in overdue:
        step.set_timer("overdue", item.id, step.now, item.conversation)
        step.set_timer("remind", item.id, _next_reminder(step, item, step.now))
    # A card may have become more urgent during this step, and its earlier timer is replaced above. So look again.
    step.set_timer("remind", _WHOLE_QUEUE, step.now)


async def _by_channel(step: Step, items: Sequence[QueueItem]) -> dict[str, list[QueueItem]]:
    """Group the items by staff channel, so that no team learns of another's matters."""
    channels: dict[str, list[QueueItem]] = {}
    for item in items:
        matter = await step.store.get(Matter, item.matter) if step.rules.agent_channels else None
        channels.setdefault(step.rules.channel_of(matter.agent if matter else FIRST_AGENT), []).append(item)
    return channels


def _overdue_at(step: Step, item: QueueItem) -> datetime:
    return next_working_moment(step.rules, item.since or step.now) + _patience(step, item)


def _next_reminder(step: Step, item: QueueItem, digest_at: datetime | None) -> datetime:
    due = _overdue_at(step, item)
    if digest_at:
        due = digest_at + _patience(step, item) if digest_at >= due else max(due, digest_at + _BETWEEN_DIGESTS)
    return next_working_moment(step.rules, max(due, step.now))


def _patience(step: Step, item: QueueItem) -> timedelta:
    return timedelta(minutes=step.rules.staff.minutes_until_reminder(item.priority))
