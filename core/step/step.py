"""The unit of work for one event. A step reads freely, and gathers its writes for one commit."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import datetime
from typing import cast

from helpkin.core.ports.wording import Wording
from helpkin.core.state.base import Entity
from helpkin.core.state.cards import Card
from helpkin.core.state.changes import Changes, Reservation, Snapshot
from helpkin.core.state.conversation import DESK, PostedCard
from helpkin.core.state.desk_state import DESK_STATE_ID, DeskState
from helpkin.core.state.effects import LOWEST_RANK, Edit, Effect, EphemeralReply, Post, Side, Upload
from helpkin.core.state.events import ButtonClicked, SlashCommand, Timer, TimerDue
from helpkin.core.state.journal import Briefing, BriefingTopic, Entry, SentMessage, Speaker, StaffCopy, StaffNote
from helpkin.core.state.matter import Matter, TeamChoice, Ticket
from helpkin.core.state.people import Address
from helpkin.core.step.services import Services
from helpkin.core.step.views import first_name
from helpkin.core.text.masking import mask


class Step:
    """Gives a handler the conversation's state, and collects the changes that it makes."""

    def __init__(
        self,
        services: Services,
        snapshot: Snapshot,
        run_agents: Callable[[Step], Awaitable[None]],
        choose_team: Callable[[Step, Matter], Awaitable[TeamChoice | None]],
    ) -> None:
        self._run_agents, self._choose_team = run_agents, choose_team
        self.services = services
        self.rules = services.rules
        self.store = services.store
        self.now = services.clock.now()
        self.conversation = snapshot.conversation
        self.journal = snapshot.journal
        self.matters = snapshot.matters
        self.actions = snapshot.actions
        self.changes = Changes(snapshot.number, snapshot.conversation.id, self.now)
        self.staff_wording = Wording(services.templates, self.rules.desk.language, self.conversation.id)
        self.event_matter: Matter | None = None
        """The matter that the event concerns, which may differ from the current one."""
        self._journal_start, self._shared = self.conversation.window, snapshot.shared
        self._entities: dict[tuple[type[Entity], str], tuple[Entity, str]] = {}
        for entity in (self.conversation, *self.matters, *snapshot.tickets, *self.actions):
            self.track(entity)

    # The agents. They are passed in, since the package that has them imports this one.

    async def run_agents(self) -> None:
        """Have the agents answer what is unanswered. `run_agents` in `core/agents/running.py` does the work."""
        await self._run_agents(self)

    async def choose_team(self, matter: Matter) -> TeamChoice | None:
        """Ask a model which team the matter is for. Return None if no model answers."""
        return await self._choose_team(self, matter)

    # Entities

    def track[E: Entity](self, entity: E) -> E:
        """Save the entity's changes at commit. Return the step's own copy, if it has one already."""
        key = type(entity), entity.id
        if key not in self._entities:
            # The conversation is always written, since its version is what keeps two steps from overlapping.
            unchanged = entity.version and entity is not self.conversation
            self._entities[key] = entity, entity.model_dump_json() if unchanged else ""
        return self.tracked_copy(entity)

    def untrack(self, entity: Entity) -> None:
        """Drop an entity that this step made."""
        del self._entities[type(entity), entity.id]

    def is_saved(self, entity: Entity) -> bool:
        """Return whether the entity is stored, or will be at commit."""
        return bool(entity.version) or (type(entity), entity.id) in self._entities

    def tracked_copy[E: Entity](self, entity: E) -> E:
        """Return the step's own copy of the entity, with its changes, or else the entity itself."""
        return self._tracked(type(entity), entity.id) or entity

    def _tracked[E: Entity](self, kind: type[E], entity_id: str) -> E | None:
        entity, _ = self._entities.get((kind, entity_id), (None, ""))
        return entity if isinstance(entity, kind) else None

    async def get[E: Entity](self, kind: type[E], entity_id: str) -> E | None:
        """Return the step's copy of an entity, or load it and track it."""
        entity = self._tracked(kind, entity_id) or cast(E | None, self._shared.get((kind, entity_id)))
        if entity is None and (kind, entity_id) not in self._shared:
            entity = await self.store.get(kind, entity_id)
        return self.track(entity) if entity else None

    async def desk_state(self) -> DeskState:
        if state := await self.get(DeskState, DESK_STATE_ID):
            return state
        # With its JSON as the baseline, a new one is saved only if the step changes it.
        state = DeskState(id=DESK_STATE_ID)
        self._entities[DeskState, state.id] = state, state.model_dump_json()
        return state

    def changed[E: Entity](self, kind: type[E]) -> list[E]:
        """Return the tracked entities of this kind that are new or modified."""
        return [
            entity
            for entity, before in self._entities.values()
            if isinstance(entity, kind) and (not before or entity.model_dump_json() != before)
        ]

    @property
    def matter(self) -> Matter | None:
        """The current matter: the one that the customer is talking about."""
        return next((m for m in self.matters if m.id == self.conversation.matter and not m.ending), None)

    def switch_matter(self, matter: Matter) -> None:
        """Make this the current matter, and restore the agent that last had it."""
        conversation = self.conversation
        if conversation.matter != matter.id:
            self._save_agent_on_matter()
            conversation.matter, conversation.agent, conversation.trail = matter.id, matter.agent, []
        self.event_matter = None

    def _save_agent_on_matter(self) -> None:
        for matter in self.matters:
            if matter.id == self.conversation.matter:
                matter.agent = self.conversation.agent

    @property
    def agent(self) -> str:
        """The agent of the matter that the event concerns."""
        about = self.event_matter
        return about.agent if about and about.id != self.conversation.matter else self.conversation.agent

    @property
    def staff_channel(self) -> Address:
        return Address.of_channel(self.rules.channel_of(self.agent))

    def ticket_of(self, matter: Matter) -> Ticket | None:
        return self._tracked(Ticket, matter.ticket or "")

    # The journal

    @property
    def window(self) -> list[Entry]:
        """The entries that agents may see: the current matter's, and the desk's posts on others since it began."""
        return [entry for _, entry in self.numbered_window()]

    def numbered_window(self) -> list[tuple[int, Entry]]:
        start, matter = self.conversation.window, self.matter

        def is_seen(entry: Entry) -> bool:
            is_news = isinstance(entry, SentMessage) and entry.by == "desk" and matter and entry.at > matter.opened_at
            return not isinstance(entry, StaffCopy) and bool(
                entry.matter in (None, self.conversation.matter) or is_news
            )

        entries = enumerate(self.journal[start - self._journal_start :], start)
        return [(number, entry) for number, entry in entries if is_seen(entry)]

    def start_window(self, *, keeping: int = 0) -> None:
        """Hide the window's entries from the agents for good, except the last `keeping`."""
        end = self._journal_start + len(self.journal)
        self.conversation.window = self.numbered_window()[-keeping][0] if keeping else end

    def write(self, entry: Entry) -> None:
        """Add to the journal, as part of the matter that the event concerns unless the entry names another."""
        matter = entry.matter or (self.event_matter.id if self.event_matter else self.conversation.matter or "")
        self.journal.append(entry.model_copy(update={"matter": matter}))

    def brief(self, topic: BriefingTopic, text: str, agent: str | None = None) -> None:
        """Add a note to the journal that only the agents see, or only the named one."""
        self.write(Briefing(at=self.now, topic=topic, text=text, agent=agent))

    def note(self, text: str) -> None:
        """Add a note to the journal that only staff see."""
        self.write(StaffNote(at=self.now, text=text))

    async def whole_journal(self) -> list[Entry]:
        earlier = await self.store.journal(self.conversation.id) if self._journal_start else ()
        return [*earlier[: self._journal_start], *self.journal]

    def rewrite(self, number: int, entry: Entry) -> None:
        self.changes.entries[number] = entry
        if number >= self._journal_start:
            self.journal[number - self._journal_start] = entry

    # Effects

    @property
    def wording(self) -> Wording:
        return Wording(self.services.templates, self.conversation.language, self.conversation.id)

    def send(self, effect: Effect) -> str:
        """Queue an effect and return its id. Record what staff are shown, so that a deletion can reach it."""
        self.changes.effects.append(effect)
        if isinstance(effect, Upload):
            self.write(StaffCopy(at=self.now, post=effect.id, file=effect.file))
        of_customer = self.conversation.id != DESK
        if isinstance(effect, Post | Edit) and effect.side == "staff" and effect.card.quotes and of_customer:
            card = effect.card.but(mentions=(), quotes=tuple((name, mask(text)) for name, text in effect.card.quotes))
            self.write(StaffCopy(at=self.now, post=effect.post if isinstance(effect, Edit) else effect.id, card=card))
        return effect.id

    def post_to_customer(
        self,
        card: Card,
        *,
        by: Speaker = "desk",
        name: str = "",
        recorded: str | None = None,
        routine: bool = False,
        rank: int | None = None,
    ) -> PostedCard:
        """Post a card to the customer, and journal its masked text. Pass `recorded` to store that text instead."""
        conversation, text = self.conversation, mask(card.plain if recorded is None else recorded)
        self.write(SentMessage(at=self.now, by=by, name=name, text=text, routine=routine))
        conversation.offered, conversation.last_asked, conversation.greeted = None, None, True
        by_agent = by == "agent"
        post = Post(to=conversation.home or "", card=card, by_agent=by_agent, rank=rank or int(by_agent))
        if conversation.home:
            self.send(post)
        if matter := self.event_matter or self.matter:
            matter.replied_at = matter.replied_at or self.services.clock.now()
        return PostedCard(id=post.id, card=card)

    def post_template(self, key: str, /, **facts: object) -> PostedCard:
        """Post the template with this key to the customer."""
        return self.post_to_customer(Card(text=self.wording(key, **facts)))

    def with_greeting(self, card: Card) -> Card:
        """Return the card, with a greeting in front if it is the desk's first post in the conversation."""
        if self.conversation.greeted:
            return card
        part = "markdown" if card.markdown else "text"
        name = "".join(letter for letter in first_name(self.conversation) if letter.isalnum() or letter in "-'")
        return card.but(**{part: f"{self.wording('message.hello', name=name)} {getattr(card, part)}"})

    def set_prompt(self, posted: PostedCard | None, *, answered: str = "") -> None:
        """Make this the only question whose buttons work. The previous one loses its buttons, and shows `answered`."""
        last = self.conversation.prompt
        self.remove_buttons(
            PostedCard(id=last.id, card=last.card.but(footer=f"→ {answered}")) if last and answered else last
        )
        self.conversation.prompt, self.conversation.choices = posted, {}

    def take_badge(self) -> str:
        """Return the agent's badge and clear the handoff trail: `Triage → Billing` once, then `Billing`."""
        names, self.conversation.trail = [*self.conversation.trail, self.conversation.agent], []
        return " → ".join(self.services.titles.get(name, name.title()) for name in names)

    def post_to_staff(self, card: Card, *, under: str | None = None) -> str:
        return self.send(Post(to=under or self.staff_channel, card=card, side="staff", fallback=self.staff_channel))

    def edit(self, post: str, card: Card, side: Side = "customer") -> None:
        self.send(Edit(post=post, card=card, side=side, rank=LOWEST_RANK))

    def remove_buttons(self, posted: PostedCard | None, side: Side = "customer") -> None:
        """Remove the buttons from a posted card."""
        if posted and posted.card.buttons:
            self.edit(posted.id, posted.card.but(buttons=()), side)

    def reply_ephemeral(self, to: ButtonClicked | SlashCommand, what: Card | str) -> None:
        card = Card(text=what) if isinstance(what, str) else what
        self.send(EphemeralReply(platform=to.by.platform, reply=to.reply, card=card))

    # Timers and the ledger

    def set_timer(self, name: Timer, ref: str, when: datetime, conversation: str | None = None) -> None:
        self.changes.timers.append((conversation or self.conversation.id, TimerDue(name=name, ref=ref, when=when)))

    def reserve(self, reservation: Reservation) -> None:
        self.changes.reservations.append(reservation)

    def release(self, owner: str) -> None:
        """End all of this owner's reservations."""
        self.changes.releases.add(owner)
        self.changes.reservations = [one for one in self.changes.reservations if one.owner != owner]

    async def reserved(self, key: str, since: datetime | None, *, besides: str = "") -> int:
        """Return the total reserved under a key, counting this step's changes but not the owner `besides`."""
        stored = await self.store.reserved(key, since)
        amounts = {owner: amount for owner, amount in stored.items() if owner not in self.changes.releases}
        amounts |= {one.owner: one.amount for one in self.changes.reservations if one.key == key}
        return sum(amount for owner, amount in amounts.items() if owner != besides)

    async def try_reserve(self, *reservations: Reservation) -> bool:
        """Make all of these reservations if each fits its limit, and otherwise none. Return whether they fit."""
        for reservation in reservations:
            if (
                reservation.most is not None
                and await self.reserved(reservation.key, reservation.since) + reservation.amount > reservation.most
            ):
                return False
        self.changes.reservations += reservations
        return True

    def finish(self) -> Changes:
        """Return everything that the commit must write."""
        self._save_agent_on_matter()
        stored = self.conversation.length
        entries = dict(enumerate(self.journal[stored - self._journal_start :], stored))
        self.conversation.length += len(entries)
        return replace(self.changes, entities=self.changed(Entity), entries=self.changes.entries | entries)
