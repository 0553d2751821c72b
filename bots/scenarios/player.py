"""Playing the customer and the staff at a real desk, on a scratch database."""

import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from helpkin.adapters.local import HELP, STAFF, LocalChat, Mailbox, Message, RefusedError, command_in
from helpkin.bots.folder import STAFF_MEMBER, DeskFolder
from helpkin.bots.scenarios.expectations import Outcome
from helpkin.bots.scenarios.scenario import Names, Scenario, Step
from helpkin.bots.scenarios.scenario_desk import Persona, personas, records_of
from helpkin.bots.template_files import template_files
from helpkin.bots.wiring import sandbox_desk
from helpkin.core.desk.desk import Desk
from helpkin.core.ports.knowledge import CHAT, Article
from helpkin.core.ports.wording import SOURCE_LANGUAGE
from helpkin.core.state.cards import Button, ButtonId
from helpkin.core.state.conversation import Conversation
from helpkin.core.state.desk_state import DESK_STATE_ID, DeskState
from helpkin.core.state.people import Address, Person
from helpkin.storage import inbox, reading
from helpkin.storage.articles import StoredArticles
from helpkin.storage.database import Database
from helpkin.storage.store import SqlStore

_STEP_PAUSE = timedelta(seconds=5)
_SHORTEST_HOP = timedelta(minutes=10)


@dataclass
class _Clock:
    moment: datetime

    def now(self) -> datetime:
        return self.moment


class ScenarioPlayer:
    """Takes a scenario's steps as the customer and as staff. A step that cannot be taken raises `RefusedError`."""

    def __init__(
        self, desk: Desk, folder: DeskFolder, scenario: Scenario, chat: LocalChat, mailbox: Mailbox, clock: _Clock
    ) -> None:
        self._desk, self._chat, self._mailbox, self._clock = desk, chat, mailbox, clock
        self._db, self._english = _database_of(desk), _english(folder)
        self._persona, self._verifies = _persona_in(scenario, folder), scenario.verify
        self.guided = not folder.secret("ANTHROPIC_API_KEY")

    async def take(self, step: Step) -> None:
        if step.say:
            await self._say(step.say)
            for label in step.menu if self.guided else ():
                await self._choose_in_menu(label)
        elif step.click:
            await self._click(self._persona.person, step.click, step.answers)
        elif step.staff and (line := command_in(step.staff)) is not None:
            await self._chat.command(STAFF_MEMBER, STAFF, line)
        elif step.staff:
            await self._click(STAFF_MEMBER, step.staff, step.answers)
        elif step.staff_says:
            if (thread := self._thread()) is None:
                raise RefusedError("The customer has no thread yet.")
            await self._chat.write(STAFF_MEMBER, thread, step.staff_says)
        elif step.wait:
            await self._wait(step.wait)
        await self._settle()

    def outcome(self) -> Outcome:
        db, conversations = self._db, list(reading.all_conversations(self._db))
        kind = self._desk.services.kind
        return Outcome(
            journal=[entry for _, journal in conversations for entry in journal],
            matters=[matter for one, _ in conversations for matter in reading.matters_of(db, one.id)],
            tickets=list(reading.all_tickets(db)),
            actions=list(reading.all_actions(db)),
            amounts={name: read(kind.env.records) for name, read in kind.sample.scenario_amounts.items()},
            staff_saw=[message.card.plain for message in self._shown_to(STAFF_MEMBER)],
        )

    def outage(self) -> str:
        """Return why the model failed, as staff were told."""
        desk_state = reading.find(self._db, DeskState, DESK_STATE_ID)
        return desk_state.notices.get("outage", "") if desk_state else ""

    def stuck(self) -> bool:
        """Return whether the desk left an event unhandled, or gave up on one."""
        with self._db.transaction("read") as tx:
            return bool(inbox.due(tx, self._clock.now()) or reading.parked(self._db))

    def _conversation(self) -> Conversation | None:
        return next((one for one, _ in reversed(list(reading.all_conversations(self._db)))), None)

    def _shown_to(self, person: Person) -> list[Message]:
        private = person is not STAFF_MEMBER
        posts = (message for message in self._chat.messages if message.said is None)
        return [message for message in posts if (self._chat.owner(message.at) == self._persona.person.id) == private]

    async def _say(self, text: str) -> None:
        await self._write(text)
        await self._settle()

    async def _write(self, text: str) -> None:
        await self._chat.write(self._persona.person, self._thread() or HELP, text, calls_desk=True)
        await self._advance()

    def _thread(self) -> Address | None:
        """Return the private thread that the first message opened."""
        return next((message.at.place for message in reversed(self._shown_to(self._persona.person))), None)

    async def _choose_in_menu(self, label: str) -> None:
        """Click a menu's button. Skip it if the router picked that topic, and type it if the menu asks for text."""
        conversation = self._conversation()
        assert conversation is not None
        if self._find_button(self._persona.person, label) is None:
            agent = conversation.agent
            if label.casefold() in (agent, self._desk.services.titles.get(agent, "").casefold()):
                return
            if [shown for shown, _ in conversation.choices.values()] == [""]:
                await self._say(label)
                return
        await self._click(self._persona.person, label, None)
        await self._settle()

    def _find_button(self, person: Person, name: str) -> tuple[Message, Button] | None:
        """Return the latest button whose label, leading id or built-in English label is `name`."""
        for message in reversed(self._shown_to(person)):
            for button in message.card.buttons:
                english = self._english.get(f"button.{ButtonId.parse(button.id).verb}", "")
                if name.casefold() in map(str.casefold, (button.label, button.label.partition(" · ")[0], english)):
                    return message, button
        return None

    async def _click(self, person: Person, name: str, answers: dict[str, str] | str | None) -> None:
        if (found := self._find_button(person, name)) is None:
            labels = dict.fromkeys(button.label for one in self._shown_to(person) for button in one.card.buttons)
            raise RefusedError(f"There is no button “{name}”. The buttons are: {', '.join(labels) or 'none'}.")
        message, button = found
        form = await self._chat.click(person, message.at, button)
        if form is None and answers is not None:
            raise RefusedError(f"“{name}” opens no form, so it takes no `with`.")
        if form:
            given = {form.fields[0].name: answers} if isinstance(answers, str) else answers or {}
            people = {field.name: STAFF_MEMBER for field in form.fields if field.kind == "person"}
            await self._chat.fill(person, message.at, button, {**given, **people})

    async def _wait(self, length: timedelta) -> None:
        """Move the clock in growing hops, so that timers fire in order."""
        start = self._clock.moment
        while (gone := self._clock.moment - start) < length:
            self._clock.moment += min(length - gone, max(_SHORTEST_HOP, gone / 4))
            await self._advance()

    async def _advance(self) -> None:
        """Let the desk finish its work, move the clock a little, and let it handle the timers that are due."""
        await self._desk.idle()
        self._clock.moment += _STEP_PAUSE
        await self._desk.tick()
        await self._desk.idle()

    async def _settle(self) -> None:
        """Let the desk finish, and prove who the customer is if it asks."""
        await self._advance()
        conversation, letters = self._conversation(), len(self._mailbox.letters)
        if self._verifies and conversation and conversation.verification and conversation.verification.stage == "email":
            await self._write(self._persona.email)
            for letter in self._mailbox.letters[letters:]:
                if code := re.search(r"\b\d{6}\b", letter.body):
                    await self._write(code[0])


@asynccontextmanager
async def open_player(
    folder: DeskFolder, scenario: Scenario, articles: Sequence[Article]
) -> AsyncIterator[ScenarioPlayer]:
    """Open a scratch desk with the scenario's records and these articles, and yield its player."""
    persona, zone = _persona_in(scenario, folder), folder.settings.desk.timezone
    # The clock starts in the morning, so that no run happens to cross midnight.
    clock = _Clock(datetime.combine(datetime.now(zone).date(), time(10), zone))
    chat, mailbox = LocalChat(clock, rooted=False), Mailbox()
    async with sandbox_desk(folder, chat, mailer=mailbox, clock=clock, wait=True) as desk:
        await desk.services.kind.env.records.save(*records_of(scenario, folder.kind, persona, clock.moment.date()))
        StoredArticles(_database_of(desk)).replace(CHAT, articles)
        chat.connect(desk)
        yield ScenarioPlayer(desk, folder, scenario, chat, mailbox, clock)


async def names_in(folder: DeskFolder) -> Names:
    """Return every name that a scenario may use at this desk."""
    async with sandbox_desk(folder.without_embeddings(), LocalChat()) as desk:
        runtime, keys = desk.runtime, _english(folder)
        names = {
            "customer": set(personas(folder.kind)),
            "agent": set(folder.agents),
            "tool": {
                *(tool.name for extension in folder.active_extensions for tool in extension.tools),
                *(tool for agent in runtime.agents.values() for tool in agent.tools),
            },
            "kind of action": set(desk.services.action_kinds),
            "cause": {key.removeprefix("cause.") for key in keys if key.startswith("cause.")},
            "reason for approval": {key.removeprefix("why.") for key in keys if key.startswith("why.")},
        }
        if records := {record.id for record in folder.kind.sample.records(desk.services.clock.now().date())}:
            # The reference of an action that is a function is its name.
            names["record"] = records | {
                one.name for extension in folder.active_extensions for one in extension.function_actions
            }
    return {category: frozenset(known) for category, known in names.items()}


def _persona_in(scenario: Scenario, folder: DeskFolder) -> Persona:
    by_id = personas(folder.kind)
    return by_id[scenario.customer or next(iter(by_id))]


def _english(folder: DeskFolder) -> Mapping[str, str]:
    return template_files(folder.extensions).built_in[SOURCE_LANGUAGE]


def _database_of(desk: Desk) -> Database:
    assert isinstance(desk.store, SqlStore)
    return desk.store.db
