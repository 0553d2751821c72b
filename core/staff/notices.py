"""What staff are told of the desk's own troubles, once each."""

from datetime import timedelta

from helpkin.core.state.cards import Card, Hyperlink
from helpkin.core.state.events import Noticed, Said
from helpkin.core.step.step import Step
from helpkin.core.step.views import clip

_MOST_LINKS = 20


async def on_noticed(step: Step, noticed: Noticed) -> None:
    notices = (await step.board()).notices
    if noticed.on == (noticed.topic in notices):
        return
    if noticed.on:
        notices[noticed.topic] = clip(noticed.detail, 300)
    else:
        del notices[noticed.topic]
    key = f"notice.{noticed.topic}_{'on' if noticed.on else 'off'}"
    if step.setup.words.has(key):
        step.tell_staff(Card(text=step.staff_voice(key, detail=clip(noticed.detail, 300))))


async def on_too_old(step: Step, said: Said) -> None:
    (await step.board()).backlog.append((said.by.name, said.sent, said.at))
    step.set_timer("backlog", "", step.now + timedelta(seconds=10))


async def on_backlog(step: Step, _: str) -> None:
    board, say = await step.board(), step.staff_voice
    missed, board.backlog = board.backlog, []
    lines = [say("notice.missed_line", name=name, at=sent, place=at.channel_key) for name, sent, at in missed]
    links = tuple(Hyperlink(label=name, url=at.url) for name, _, at in missed if at.url and not at.direct)
    if lines:
        step.tell_staff(Card(title=say("notice.missed"), text="\n".join(lines), links=links[:_MOST_LINKS]))
