"""The three storage ports, with short ways to make what they hold."""

from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import select

from helpkin.core.ports.store import InboxStore, Outbox, Store
from helpkin.core.state.action import Action
from helpkin.core.state.base import new_id
from helpkin.core.state.cards import Card
from helpkin.core.state.changes import Changes, InboxItem, Interruption, Snapshot
from helpkin.core.state.conversation import Conversation
from helpkin.core.state.effects import Post
from helpkin.core.state.events import MessagePosted
from helpkin.core.state.matter import Matter, Ticket
from helpkin.core.state.money import Money
from helpkin.core.state.people import Address, Customer, Person
from helpkin.storage import tables
from helpkin.storage.database import Database
from helpkin.storage.events import SqlInbox
from helpkin.storage.outbox import SqlOutbox
from helpkin.storage.store import SqlStore

NOW = datetime(2026, 3, 2, 12, tzinfo=UTC)
HOUR, DAY = timedelta(hours=1), timedelta(days=1)
JANE = Person(platform="slack", id="U1", name="Jane")
OMAR = Person(platform="slack", id="U2", name="Omar")
ACCOUNT = Customer(id="CUS-1001", name="Jane Doe", email="jane@example.com")
HELP = Address(platform="slack", channel="C0HELP")


def thread(name: str, channel: str = "C0HELP") -> Address:
    return Address(platform="slack", channel=channel, thread=name)


def said(text: str = "Hello", by: Person = JANE) -> MessagePosted:
    return MessagePosted(by=by, at=HELP, text=text, sent=NOW)


def post(text: str = "Hi", **fields: Any) -> Post:
    return Post(**{"to": HELP, "card": Card(text=text)} | fields)


def usd(cents: int) -> Money:
    return Money(minor=cents, currency="USD")


def conversation(name: str = "C-1", **fields: Any) -> Conversation:
    return Conversation(
        **{"id": name, "person": JANE, "opened_at": NOW, "active_at": NOW, "home": thread(name)} | fields
    )


def matter(name: str = "M-1", **fields: Any) -> Matter:
    return Matter(**{"id": name, "conversation": "C-1", "person": JANE, "opened_at": NOW} | fields)


def ticket(name: str = "T-1", **fields: Any) -> Ticket:
    usual = {"conversation": "C-1", "person": JANE.key, "intent": "refund", "subject": "Twice", "opened_at": NOW}
    return Ticket(id=name, **usual | fields)


def action(name: str = "A-1", **fields: Any) -> Action:
    usual = {"kind": "refund", "conversation": "C-1", "matter": "M-1", "asker": JANE, "customer": ACCOUNT}
    return Action(id=name, **usual | {"reference": "INV-1001", "amount": usd(1000), "asked_at": NOW} | fields)


def everything(db: Database) -> dict[str, list[tuple[Any, ...]]]:
    return {
        table.name: sorted((tuple(row) for row in db.stream(select(table))), key=repr)
        for table in tables.metadata.sorted_tables
    }


class Bench:
    def __init__(self, db: Database) -> None:
        self.db = db
        self.events: InboxStore = SqlInbox(db)
        self.store: Store = SqlStore(db)
        self.outbox: Outbox = SqlOutbox(db)

    async def say(
        self,
        text: str = "Hello",
        to: str = "C-1",
        at: datetime = NOW,
        urgency: Interruption = Interruption.NONE,
        **opens: Any,
    ) -> str:
        """Opens the conversation if it is new. Returns the event's key."""
        opened = conversation(to, **opens)
        arrival = InboxItem(new_id("K"), to, said(text, opened.person), urgency, opened)
        assert await self.events.admit(arrival, at)
        return arrival.key

    async def begin(self, of: str = "C-1", at: datetime = NOW) -> Snapshot:
        snapshot = await self.store.begin(of, at, counts=True)
        assert snapshot is not None
        return snapshot

    async def commit(self, snapshot: Snapshot, *entities: Any, at: datetime = NOW, **changes: Any) -> None:
        written = [snapshot.conversation, *entities]
        await self.store.commit(Changes(snapshot.number, snapshot.conversation.id, at, entities=written, **changes))

    async def step(self, *entities: Any, of: str = "C-1", sets: dict[str, Any] | None = None, **changes: Any) -> None:
        """A message, and a step on it that `sets` fields of the conversation."""
        await self.say(to=of)
        snapshot = await self.begin(of)
        for name, value in (sets or {}).items():
            setattr(snapshot.conversation, name, value)
        await self.commit(snapshot, *entities, **changes)
