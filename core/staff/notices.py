"""What staff are told of the desk's own troubles, once each."""

from datetime import timedelta

from helpkin.core.state.cards import Card, Hyperlink
from helpkin.core.state.events import MessagePosted, Notice
from helpkin.core.step.step import Step
from helpkin.core.step.views import clip

_MOST_LINKS = 20


async def on_noticed(step: Step, noticed: Notice) -> None:
    notices = (await step.desk_state()).notices
    if noticed.on == (noticed.topic in notices):
        return
    if noticed.on:
        notices[noticed.topic] = clip(noticed.detail, 300)
    else:
        del notices[noticed.topic]
    key = f"notice.{noticed.topic}_{'on' if noticed.on else 'off'}"
    if step.services.templates.has(key):
        step.tell_staff(Card(text=step.staff_wording(key, detail=clip(noticed.detail, 300))))


async def on_too_old(step: Step, said: MessagePosted) -> None:
    (await step.desk_state()).backlog.append((said.by.name, said.sent, said.at))
    step.set_timer("backlog", "", step.now + timedelta(seconds=10))


async def on_backlog(step: Step, _: str) -> None:
    desk_state, t = await step.desk_state(), step.staff_wording
    missed, desk_state.backlog = desk_state.backlog, []
    lines = [t("notice.missed_line", name=name, at=sent, place=at.channel_key) for name, sent, at in missed]
    links = tuple(Hyperlink(label=name, url=at.url) for name, _, at in missed if at.url and not at.direct)
    if lines:
        step.tell_staff(Card(title=t("notice.missed"), text="\n".join(lines), links=links[:_MOST_LINKS]))
