"""What the page shows, as JSON. Only `html` is markup; the page sets everything else as text."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import lru_cache
from typing import Any

from helpkin.adapters.local import LOCAL, LocalChat, Mailbox, Message
from helpkin.adapters.markdown import is_safe_link
from helpkin.adapters.playground.scene import Scene
from helpkin.core.state.files import IMAGES
from helpkin.core.state.journal import TurnSummary
from helpkin.core.text.markup import Parser

Json = dict[str, Any]


class _Markdown(Parser):
    def validateLink(self, url: str) -> bool:
        return is_safe_link(url)


# This preset escapes HTML. An image would be loaded from outside, so it becomes a link.
_PARSER = _Markdown("js-default", {"breaks": True}).disable("image")


@lru_cache(maxsize=1024)
def as_html(markdown: str) -> str:
    return str(_PARSER.render(markdown))


def message_view(message: Message, chat: LocalChat, scene: Scene) -> Json:
    card, people = message.card, scene.people
    mentioned = [mention.id for mention in card.mentions if mention.platform == LOCAL]
    return {
        **card.model_dump(mode="json", include={"badge", "title", "text", "facts", "quotes", "footer", "buttons"}),
        "html": as_html(card.markdown),
        "links": [{"label": link.label, "url": link.url} for link in card.links if is_safe_link(link.url)],
        "mentions": [{"id": who, "name": people[who].name if who in people else who} for who in mentioned],
        "files": [{"id": file.id, "name": file.name, "image": file.media_type in IMAGES} for file in message.files],
        "id": message.at.message,
        "channel": message.at.channel,
        "thread": message.at.thread,
        "owner": chat.owner(message.at),
        "by": message.said.by.id if message.said else None,
        "onlyFor": message.only_for.id if message.only_for else None,
        "sent": message.sent.isoformat(),
        "seen": message.acknowledged,
        "edited": message.edited,
        # Once a menu's buttons are gone, nothing else shows what was chosen.
        "pressed": "" if card.buttons or card.title else message.pressed,
    }


def _turn_view(turn: TurnSummary) -> Json:
    return turn.model_dump(mode="json", include={"agent", "handoffs", "trace", "milliseconds", "cost"})


def _conversations(person_id: str, chat: LocalChat, turns: Mapping[str, Sequence[TurnSummary]]) -> list[Json]:
    """Return a view of each DM that this person has had, oldest first."""
    views = []
    for channel in [channel for channel, owner in chat.owners.items() if owner == person_id]:
        if channel == chat.dm(person_id).channel or any(message.at.channel == channel for message in chat.messages):
            views.append({"channel": channel, "turns": [_turn_view(turn) for turn in turns.get(channel, ())]})
    return views


async def page_view(chat: LocalChat, mailbox: Mailbox, scene: Scene) -> Json:
    turns = await scene.turns()
    customers = [
        {
            "id": customer.person.id,
            "about": customer.about,
            "email": customer.email,
            "openers": customer.openers,
            "conversations": _conversations(customer.person.id, chat, turns),
        }
        for customer in scene.customers
    ]
    return {
        "title": scene.title,
        "mode": await scene.mode(),
        "customerWord": scene.customer_word,
        "names": {person.id: person.name for person in scene.people.values()},
        "staff": scene.staff[0].id,
        "customers": customers,
        "messages": [message_view(message, chat, scene) for message in chat.messages],
        "letters": [asdict(letter) for letter in mailbox.letters],
    }
