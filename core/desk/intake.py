"""Find or open the conversation that an incoming event belongs to, and store the event in its inbox."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta

from helpkin.core.actions.rights import has_role
from helpkin.core.desk.message_rate import MessageRate
from helpkin.core.ports.store import InboxStore
from helpkin.core.ports.wording import SOURCE_LANGUAGE
from helpkin.core.state.base import new_id
from helpkin.core.state.cards import ButtonId
from helpkin.core.state.changes import InboxItem, Interruption
from helpkin.core.state.conversation import DESK, Conversation
from helpkin.core.state.desk_state import DESK_STATE_ID, DeskState
from helpkin.core.state.events import ButtonClicked, Incoming, MessageChanged, MessagePosted, SlashCommand
from helpkin.core.state.people import Address, Person
from helpkin.core.step.buttons import ButtonRoute
from helpkin.core.step.services import Services
from helpkin.core.text.masking import mask
from helpkin.core.text.phrases import gist

GET_HELP = "get_help"
_FOLLOW_UP_WINDOW = timedelta(minutes=2)
_TOO_OLD = timedelta(hours=24)


class Intake:
    def __init__(self, services: Services, events: InboxStore, buttons: Mapping[str, ButtonRoute]) -> None:
        self._services, self._rules, self._events, self._buttons = services, services.rules, events, buttons
        self._rate = MessageRate(services.rules.limits.messages_a_minute)
        # One at a time, so that two quick messages cannot open two conversations.
        self._lock = asyncio.Lock()

    async def admit(self, event: Incoming) -> InboxItem | None:
        """Store the event and return its inbox item. Return None for a duplicate, or one that the desk ignores."""
        async with self._lock:
            now = self._services.clock.now()
            item = await self._route(event, now)
            return item if item and await self._events.admit(item, now) else None

    async def _route(self, event: Incoming, now: datetime) -> InboxItem | None:
        if isinstance(event, MessageChanged):
            return await self._route_change(event)
        if isinstance(event, MessagePosted):
            return await self._route_message(event, now)
        if await self._is_blocked(event.by):
            return None
        if isinstance(event, SlashCommand):
            return InboxItem(event.key, DESK, event)
        return await self._route_click(event, now)

    async def _route_message(self, message: MessagePosted, now: datetime) -> InboxItem | None:
        """Return the message's inbox item, with secrets masked, or with no text if it breaks a limit."""
        if message.at.channel_key in self._rules.staff_channels:
            return None
        item = await self._assign_conversation(message, now)
        if item is None or await self._is_blocked(message.by):
            return None
        unread = message.model_copy(update={"text": "", "attachments": (), "received": now})
        rate = self._rate.record(message) if item.urgency < Interruption.STOP else "allow"
        if rate == "drop" or now - message.sent > _TOO_OLD:
            # Stored all the same, so that a catch-up does not find it again.
            reason = "too_fast" if rate == "drop" else "too_old"
            return InboxItem(item.key, DESK, unread.model_copy(update={"refused": reason}))
        if rate == "warn" or len(message.text) > self._rules.limits.message_characters:
            reason = "too_fast" if rate == "warn" else "too_long"
            return replace(item, event=unread.model_copy(update={"refused": reason}))
        files = tuple(file.model_copy(update={"name": mask(file.name)}) for file in message.attachments)
        masked = message.model_copy(update={"text": mask(message.text), "attachments": files, "received": now})
        return replace(item, event=masked)

    async def _assign_conversation(self, message: MessagePosted, now: datetime) -> InboxItem | None:
        """Return an inbox item for the message's conversation, new or existing. Return None if it has none."""
        at, key, is_staff = message.at, message.at.message_key, self._rules.is_staff(message.by)
        place = message.roots or at.place
        conversation = await self._events.in_thread(place) if place.thread else None
        if conversation and conversation.person.key != message.by.key:
            return InboxItem(key, conversation.id, message, Interruption.STOP) if is_staff else None
        if conversation is None:
            if not at.direct and not self._calls_for_help(message, is_staff):
                return None
            conversation = await self._continued_conversation(message, now)
        elif conversation.home is None and not at.direct:
            # Its private thread is lost. Start anew, so that its history does not come back in public.
            conversation = None
        if conversation:
            return InboxItem(key, conversation.id, message, Interruption.RESTART)
        opened = self._new_conversation(message.by, message.roots or at, now)
        return InboxItem(key, opened.id, message, Interruption.RESTART, opened)

    def _calls_for_help(self, message: MessagePosted, is_staff: bool) -> bool:
        if message.calls_desk:
            return True
        at = message.at
        top_level = at.thread is None or message.roots is not None
        if not top_level or at.channel_key not in self._rules.help_channels or (is_staff and not self._rules.sample):
            return False
        if message.calls_other and message.roots is None:
            return False
        text = message.text
        return bool(message.attachments or (text.strip() and gist(text[:200]) not in ("greeting", "thanks")))

    async def _continued_conversation(self, message: MessagePosted, now: datetime) -> Conversation | None:
        """Return the open conversation that a DM, or a quick second post in a channel, continues."""
        if not message.at.direct and (message.roots or message.at.thread):
            return None
        latest = await self._events.latest_open(message.by.key, message.at)
        if latest is None or message.at.direct:
            return latest
        return latest if isinstance(latest.home, str) and now - latest.active_at < _FOLLOW_UP_WINDOW else None

    def _new_conversation(self, person: Person, at: Address, now: datetime) -> Conversation:
        needs_thread = not (at.direct or at.thread)
        return Conversation(
            id=new_id("C"),
            person=person,
            language=self._language_of(person),
            opened_at=now,
            active_at=now,
            origin=at.place,
            home=new_id("P") if needs_thread else at.place,
            unopened=needs_thread,
            private=needs_thread or self._rules.is_private(at),
        )

    def _language_of(self, person: Person) -> str:
        """Guess the language from the person's locale. English is ignored, since it is every app's default."""
        own = (person.locale or "")[:2].lower()
        return (
            own if own != SOURCE_LANGUAGE and self._services.templates.has_language(own) else self._rules.desk.language
        )

    async def _route_click(self, click: ButtonClicked, now: datetime) -> InboxItem | None:
        button_id = ButtonId.parse(click.button)
        if button_id.verb == GET_HELP:
            latest = await self._events.latest_open(click.by.key, click.at)
            if latest and isinstance(latest.home, str):
                return InboxItem(click.key, latest.id, click)
            opened = self._new_conversation(click.by, click.at.place.model_copy(update={"thread": None}), now)
            return InboxItem(click.key, opened.id, click, opens=opened)
        conversation = await self._services.store.get(Conversation, button_id.conversation)
        route = self._buttons.get(button_id.verb)
        if conversation is None or route is None:
            return InboxItem(click.key, DESK, click.model_copy(update={"button": "", "answers": {}}))
        # What staff type must reach the customer unmasked, so it is masked only when it is written to the journal.
        if click.by.key == conversation.person.key and not self._rules.is_staff(click.by):
            click = click.model_copy(update={"answers": {name: mask(text) for name, text in click.answers.items()}})
        allowed = has_role(self._rules, route.who, click.by, conversation.person)
        return InboxItem(click.key, conversation.id, click, route.urgency if allowed else Interruption.NONE)

    async def _route_change(self, change: MessageChanged) -> InboxItem | None:
        if change.at.message is None:
            conversation = await self._events.in_thread(change.at)
            return InboxItem(change.key, conversation.id, change) if conversation else None
        conversation_id = await self._events.conversation_of(change.at.message_key)
        too_long = len(change.text or "") > self._rules.limits.message_characters
        if conversation_id is None or conversation_id == DESK or too_long:
            return None
        masked = change.model_copy(update={"text": change.text and mask(change.text)})
        return InboxItem(change.key, conversation_id, masked, Interruption.RESTART)

    async def _is_blocked(self, person: Person) -> bool:
        desk_state = None if self._rules.is_staff(person) else await self._services.store.get(DeskState, DESK_STATE_ID)
        return desk_state is not None and person.key in desk_state.blocked
