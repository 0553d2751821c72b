"""Entities to rows and back."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from sqlalchemy import Executable, Table, bindparam, select, update

from helpkin.core.ports.store import ConflictError
from helpkin.core.state.action import Action
from helpkin.core.state.base import Entity
from helpkin.core.state.conversation import Conversation
from helpkin.core.state.matter import Matter, Ticket
from helpkin.core.state.people import Address
from helpkin.storage import tables
from helpkin.storage.columns import folded
from helpkin.storage.transaction import Tx, Values

E = TypeVar("E", bound=Entity)
FORGOTTEN = "forgotten:"
"""Begins the customer id of a forgotten action. The keyed hash of the real one follows."""


def _same(entity: Entity, *names: str) -> Values:
    return {name: getattr(entity, name) for name in names}


def _conversation(_: Tx, conversation: Conversation) -> Values:
    home, origin = conversation.home, conversation.origin
    place = home if isinstance(home, Address) else None
    return {
        **_same(conversation, "opened_at", "active_at"),
        "person": conversation.person.key,
        "customer_id": conversation.customer.id if conversation.customer else None,
        "customer_email": folded(conversation.customer.email) if conversation.customer else None,
        "profile_email": folded(conversation.person.email or "") or None,
        "erased_at": None,
        "open_on": None if conversation.closed else (place or origin or conversation.person).platform,
        "origin_channel": origin.channel_key if origin else None,
        "home_channel": place.channel_key if place else None,
        "home": place.key if place else home or "",
        "direct": place.place.model_dump_json() if place and place.direct and not place.thread else None,
    }


def _matter(_: Tx, matter: Matter) -> Values:
    return {
        **_same(matter, "conversation", "ticket", "opened_at", "ended_at", "ending", "intent", "priority"),
        **_same(matter, "escalated_for", "escalated_at", "replied_at", "staff_replied_at", "rating", "cost"),
        "with_staff_since": (matter.escalated_at or matter.opened_at) if matter.escalation else None,
        "handoffs": ",".join(matter.handoffs),
        **{f"drafts_{fate}": matter.drafts.get(fate, 0) for fate in ("sent", "edited", "discarded")},
        "unanswered": bool(matter.gap),
    }


def _ticket(_: Tx, ticket: Ticket) -> Values:
    names = "conversation", "person", "customer_id", "status", "priority", "opened_at", "ended_at"
    return {**_same(ticket, *names), "erased_at": None}


def _action(tx: Tx, action: Action) -> Values:
    customer, decider = action.customer.id, None if action.automatic else action.decided_by
    return {
        **_same(action, "conversation", "matter", "kind", "status", "reference", "automatic"),
        "denied": action.state == "denied",
        **_same(action, "asked_at", "decided_at", "ended_at"),
        "customer": customer.removeprefix(FORGOTTEN) if customer.startswith(FORGOTTEN) else tx.hashed(customer),
        "record": folded(action.reference),
        "decider": f"{decider.name} ({decider.key})" if decider else None,
        "amount": action.amount.minor if action.amount else None,
        "currency": action.amount.currency if action.amount else None,
        "with_staff_since": (action.waiting_since or action.asked_at) if action.needs_staff else None,
    }


def _other(_: Tx, entity: Entity) -> Values:
    return {"kind": entity.tag, "conversation": getattr(entity, "conversation", None)}


_OWN_TABLES: dict[type[Entity], tuple[Table, Callable[[Tx, Any], Values]]] = {
    Conversation: (tables.conversations, _conversation),
    Matter: (tables.matters, _matter),
    Ticket: (tables.tickets, _ticket),
    Action: (tables.actions, _action),
}


class _Shelf:
    """Where one kind of entity is kept, with its statements."""

    def __init__(self, kind: type[Entity]) -> None:
        self.table, self.columns = _OWN_TABLES.get(kind, (tables.entities, _other))
        c = self.table.c
        of_kind = [] if kind in _OWN_TABLES else [c.kind == kind.tag]
        this = [*of_kind, c.id == bindparam("which")]
        self.one = select(c.data).where(*this)
        self.every = select(c.data).where(*of_kind).order_by(c.get("number", c.get("opened_at", c.id)), c.id)
        self.update = update(self.table).where(*this, c.version == bindparam("was"))


_shelf = cache(_Shelf)
_UPDATE_AT_HOME = _shelf(Conversation).update.where(tables.conversations.c.home == bindparam("still_at"))


def load(tx: Tx, kind: type[E], entity_id: str) -> E | None:
    data = tx.value(_shelf(kind).one, which=entity_id)
    return kind.model_validate_json(data) if data else None


def every(kind: type[Entity]) -> Executable:
    """Selects the `data` of all of them, oldest first."""
    return _shelf(kind).every


def save(tx: Tx, entity: Entity) -> None:
    """Store it under its next version. Raises `ConflictError` if the stored one is not the one that was loaded."""
    shelf, version = _shelf(type(entity)), entity.version + 1
    data = entity.model_copy(update={"version": version}).model_dump_json()
    row = {**shelf.columns(tx, entity), "version": version, "data": data}
    this = {"which": entity.id, "was": entity.version}
    if not entity.version:
        saved = tx.add(shelf.table, {**row, "id": entity.id})
    elif isinstance(entity, Conversation) and tx.run(_UPDATE_AT_HOME, **row, **this, still_at=row["home"]):
        # Nearly always, and then there is no thread to bind.
        return
    else:
        saved = tx.run(shelf.update, **row, **this) == 1
    if not saved:
        raise ConflictError(f"{type(entity).__name__} {entity.id} is no longer at version {entity.version}")
    if isinstance(entity, Conversation) and isinstance(entity.home, Address):
        bind_thread(tx, entity.id, entity.home)


def bind_thread(tx: Tx, conversation: str, thread: Address) -> None:
    if thread.thread:
        row = {"key": thread.key, "platform": thread.platform, "channel": thread.channel_key}
        tx.put(tables.threads, [{**row, "conversation": conversation, "data": thread.place.model_dump_json()}])
