"""Whose event is this? Intake finds or opens the conversation, and stores the event in its inbox."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta

from helpkin.core.actions.rights import has_role
from helpkin.core.desk.message_rate import MessageRate
from helpkin.core.ports.store import Events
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
_SAME_BREATH = timedelta(minutes=2)
_TOO_OLD = timedelta(hours=24)


class Intake:
    def __init__(self, services: Services, events: Events, buttons: Mapping[str, ButtonRoute]) -> None:
        self._services, self._rules, self._events, self._buttons = services, services.rules, events, buttons
        self._rate = MessageRate(services.rules.limits.messages_a_minute)
        # One at a time, so that two quick messages cannot open two conversations.
        self._lock = asyncio.Lock()

    async def admit(self, event: Incoming) -> InboxItem | None:
        """None for a repeat, and for what is none of the desk's business."""
        async with self._lock:
            now = self._services.clock.now()
            arrival = await self._arrival(event, now)
            return arrival if arrival and await self._events.admit(arrival, now) else None

    async def _arrival(self, event: Incoming, now: datetime) -> InboxItem | None:
        if isinstance(event, MessageChanged):
            return await self._amended(event)
        if isinstance(event, MessagePosted):
            return await self._said(event, now)
        if await self._is_blocked(event.by):
            return None
        if isinstance(event, SlashCommand):
            return InboxItem(event.key, DESK, event)
        return await self._clicked(event, now)

    async def _said(self, said: MessagePosted, now: datetime) -> InboxItem | None:
        arrival = None if said.at.channel_key in self._rules.staff_channels else await self._addressed(said, now)
        if arrival is None or await self._is_blocked(said.by):
            return None
        unread = said.model_copy(update={"text": "", "attachments": (), "received": now})
        rate = self._rate.record(said) if arrival.urgency < Interruption.STOP else "allow"
        if rate == "drop" or now - said.sent > _TOO_OLD:
            # Stored all the same, so that a catch-up does not find it again.
            reason = "too_fast" if rate == "drop" else "too_old"
            return InboxItem(arrival.key, DESK, unread.model_copy(update={"refused": reason}))
        if rate == "warn" or len(said.text) > self._rules.limits.message_characters:
            reason = "too_fast" if rate == "warn" else "too_long"
            return replace(arrival, event=unread.model_copy(update={"refused": reason}))
        files = tuple(file.model_copy(update={"name": mask(file.name)}) for file in said.attachments)
        masked = said.model_copy(update={"text": mask(said.text), "attachments": files, "received": now})
        return replace(arrival, event=masked)

    async def _addressed(self, said: MessagePosted, now: datetime) -> InboxItem | None:
        at, key, is_staff = said.at, said.at.message_key, self._rules.is_staff(said.by)
        place = said.roots or at.place
        conversation = await self._events.in_thread(place) if place.thread else None
        if conversation and conversation.person.key != said.by.key:
            return InboxItem(key, conversation.id, said, Interruption.STOP) if is_staff else None
        if conversation is None:
            if not at.direct and not self._calls_for_help(said, is_staff):
                return None
            conversation = await self._continued(said, now)
        elif conversation.home is None and not at.direct:
            # Its private thread is lost. Start anew, so that its history does not come back in public.
            conversation = None
        if conversation:
            return InboxItem(key, conversation.id, said, Interruption.RESTART)
        opened = self._open(said.by, said.roots or at, now)
        return InboxItem(key, opened.id, said, Interruption.RESTART, opened)

    def _calls_for_help(self, said: MessagePosted, is_staff: bool) -> bool:
        if said.calls_desk:
            return True
        at = said.at
        top_level = at.thread is None or said.roots is not None
        if not top_level or at.channel_key not in self._rules.help_channels or (is_staff and not self._rules.sample):
            return False
        if said.calls_other and said.roots is None:
            return False
        return bool(said.attachments or (said.text.strip() and gist(said.text[:200]) not in ("greeting", "thanks")))

    async def _continued(self, said: MessagePosted, now: datetime) -> Conversation | None:
        if not said.at.direct and (said.roots or said.at.thread):
            return None
        latest = await self._events.latest_open(said.by.key, said.at)
        if latest is None or said.at.direct:
            return latest
        return latest if isinstance(latest.home, str) and now - latest.active_at < _SAME_BREATH else None

    def _open(self, person: Person, at: Address, now: datetime) -> Conversation:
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
        """Until they have written enough to tell. English says little, since it is every app's default."""
        own = (person.locale or "")[:2].lower()
        return own if own != SOURCE_LANGUAGE and self._services.templates.speaks(own) else self._rules.desk.language

    async def _clicked(self, click: ButtonClicked, now: datetime) -> InboxItem | None:
        press = ButtonId.parse(click.button)
        if press.verb == GET_HELP:
            latest = await self._events.latest_open(click.by.key, click.at)
            if latest and isinstance(latest.home, str):
                return InboxItem(click.key, latest.id, click)
            opened = self._open(click.by, click.at.place.model_copy(update={"thread": None}), now)
            return InboxItem(click.key, opened.id, click, opens=opened)
        conversation = await self._services.store.get(Conversation, press.conversation)
        route = self._buttons.get(press.verb)
        if conversation is None or route is None:
            return InboxItem(click.key, DESK, click.model_copy(update={"button": "", "answers": {}}))
        # What staff send must reach the customer whole, so theirs is masked only where it is kept.
        if click.by.key == conversation.person.key and not self._rules.is_staff(click.by):
            click = click.model_copy(update={"answers": {name: mask(text) for name, text in click.answers.items()}})
        allowed = has_role(self._rules, route.who, click.by, conversation.person)
        return InboxItem(click.key, conversation.id, click, route.urgency if allowed else Interruption.NONE)

    async def _amended(self, amended: MessageChanged) -> InboxItem | None:
        if amended.at.message is None:
            conversation = await self._events.in_thread(amended.at)
            return InboxItem(amended.key, conversation.id, amended) if conversation else None
        conversation_id = await self._events.conversation_of(amended.at.message_key)
        too_long = len(amended.text or "") > self._rules.limits.message_characters
        if conversation_id is None or conversation_id == DESK or too_long:
            return None
        masked = amended.model_copy(update={"text": amended.text and mask(amended.text)})
        return InboxItem(amended.key, conversation_id, masked, Interruption.RESTART)

    async def _is_blocked(self, person: Person) -> bool:
        desk_state = None if self._rules.is_staff(person) else await self._services.store.get(DeskState, DESK_STATE_ID)
        return desk_state is not None and person.key in desk_state.blocked
