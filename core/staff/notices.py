"""Tells staff of the desk's own problems, once each."""

from datetime import timedelta

from helpkin.core.state.cards import Card, Hyperlink
from helpkin.core.state.events import MessagePosted, Notice
from helpkin.core.step.step import Step
from helpkin.core.step.views import clip

_MOST_LINKS = 20


async def on_notice(step: Step, notice: Notice) -> None:
    notices = (await step.desk_state()).notices
    if notice.on == (notice.topic in notices):
        return
    if notice.on:
        notices[notice.topic] = clip(notice.detail, 300)
    else:
        del notices[notice.topic]
    key = f"notice.{notice.topic}_{'on' if notice.on else 'off'}"
    if step.services.templates.has(key):
        step.post_to_staff(Card(text=step.staff_wording(key, detail=clip(notice.detail, 300))))


async def on_too_old(step: Step, message: MessagePosted) -> None:
    """Collect a message that is too old to answer, for one notice to staff."""
    (await step.desk_state()).backlog.append((message.by.name, message.sent, message.at))
    step.set_timer("backlog", "", step.now + timedelta(seconds=10))


async def on_backlog(step: Step, _: str) -> None:
    desk_state, t = await step.desk_state(), step.staff_wording
    missed, desk_state.backlog = desk_state.backlog, []
    lines = [t("notice.missed_line", name=name, at=sent, place=at.channel_key) for name, sent, at in missed]
    links = tuple(Hyperlink(label=name, url=at.url) for name, _, at in missed if at.url and not at.direct)
    if lines:
        step.post_to_staff(Card(title=t("notice.missed"), text="\n".join(lines), links=links[:_MOST_LINKS]))
