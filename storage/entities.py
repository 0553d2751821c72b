"""Saving entities as rows, and loading them."""

from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Update, bindparam
from sqlmodel import col, select, update
from sqlmodel.sql.expression import SelectOfScalar

from helpkin.core.ports.store import ConflictError
from helpkin.core.state.action import Action
from helpkin.core.state.base import Entity
from helpkin.core.state.conversation import Conversation
from helpkin.core.state.matter import Matter, Ticket
from helpkin.core.state.people import Address
from helpkin.storage.columns import normalized
from helpkin.storage.tables import ActionRow, ConversationRow, EntityRow, MatterRow, ThreadRow, TicketRow
from helpkin.storage.transaction import Transaction

VersionedRow = ConversationRow | MatterRow | TicketRow | ActionRow | EntityRow
FORGOTTEN = "forgotten:"
"""The prefix of a forgotten action's customer id. The keyed hash of the real id follows it."""

# All other kinds share `EntityRow`.
_TABLES: dict[type[Entity], type[VersionedRow]] = {
    Conversation: ConversationRow,
    Matter: MatterRow,
    Ticket: TicketRow,
    Action: ActionRow,
}


def load[E: Entity](tx: Transaction, kind: type[E], entity_id: str) -> E | None:
    return next(iter(load_where(tx, kind, id=entity_id)), None)


def load_where[E: Entity](tx: Transaction, kind: type[E], /, **columns: str) -> list[E]:
    """Load the entities whose rows have these values, oldest first."""
    return [kind.model_validate_json(data) for data in tx.exec(_select_where(kind, *columns), **columns)]


def select_all(kind: type[Entity]) -> SelectOfScalar[str]:
    """Select the JSON of every entity of a kind, oldest first."""
    table, of_kind = _table_for(kind)
    age = [ConversationRow.opened_at, table.id] if table is ConversationRow else [getattr(table, "number", table.id)]
    return select(table.data).where(*of_kind).order_by(*map(col, age))


def save(tx: Transaction, entity: Entity) -> None:
    """Store an entity under its next version. Raise `ConflictError` if it has changed since it was loaded."""
    kind, columns = type(entity), _columns(tx, entity)
    loaded = {"old_id": entity.id, "old_version": entity.version}
    if not entity.version:
        saved = tx.add(_table_for(kind)[0], id=entity.id, **columns)
    elif kind is Conversation and tx.run(_update_where(kind, "home"), **loaded, old_home=columns["home"], **columns):
        return  # Its home has not moved, so there is no thread to bind.
    else:
        saved = tx.run(_update_where(kind), **loaded, **columns) == 1
    if not saved:
        raise ConflictError(f"{type(entity).__name__} {entity.id} is no longer at version {entity.version}")
    if isinstance(entity, Conversation) and isinstance(entity.home, Address):
        bind_thread(tx, entity.id, entity.home)


def bind_thread(tx: Transaction, conversation: str, thread: Address) -> None:
    """Record that messages in this thread belong to the conversation."""
    if thread.thread:
        row = {"key": thread.key, "conversation": conversation, "data": thread.place.model_dump_json()}
        tx.upsert(ThreadRow, row | {"platform": thread.platform, "channel": thread.channel_key})


@cache
def _select_where(kind: type[Entity], *columns: str) -> SelectOfScalar[str]:
    return select_all(kind).filter_by(**{name: bindparam(name) for name in columns})


@cache
def _update_where(kind: type[Entity], *columns: str) -> Update:
    """Match the id, the version and these columns, each against the parameter `old_<name>`."""
    table, of_kind = _table_for(kind)
    matching: dict[str, Any] = {name: bindparam(f"old_{name}") for name in ("id", "version", *columns)}
    return update(table).where(*of_kind).filter_by(**matching)


def _table_for(kind: type[Entity]) -> tuple[type[VersionedRow], list[ColumnElement[bool]]]:
    """Return a kind's table, and the conditions that leave out the other kinds in it."""
    return (_TABLES[kind], []) if kind in _TABLES else (EntityRow, [col(EntityRow.kind) == kind.tag])


def _columns(tx: Transaction, entity: Entity) -> dict[str, Any]:
    """Return the columns of an entity's next version. Each copies the field of its name, unless it is derived."""
    entity = entity.model_copy(update={"version": entity.version + 1})
    columns = _derived_columns(tx, entity) | {"data": entity.model_dump_json()}
    copied = _table_for(type(entity))[0].model_fields.keys() - {"id", "number", *columns}
    return columns | {name: getattr(entity, name, None) for name in copied}


def _derived_columns(tx: Transaction, entity: Entity) -> dict[str, Any]:
    match entity:
        case Conversation(home=home, origin=origin, person=person, customer=customer):
            place = home if isinstance(home, Address) else None
            return {
                "person": person.key,
                "customer_id": customer.id if customer else None,
                "customer_email": normalized(customer.email) if customer else None,
                "profile_email": normalized(person.email or "") or None,
                "open_on": None if entity.closed else (place or origin or person).platform,
                "origin_channel": origin.channel_key if origin else None,
                "home_channel": place.channel_key if place else None,
                "home": place.key if place else home or "",
                "direct": place.place.model_dump_json() if place and place.direct and not place.thread else None,
            }
        case Matter():
            return {
                "with_staff_since": (entity.escalated_at or entity.opened_at) if entity.escalation else None,
                "handoffs": ",".join(entity.handoffs),
                **{f"drafts_{outcome}": entity.drafts.get(outcome, 0) for outcome in ("sent", "edited", "discarded")},
                "unanswered": bool(entity.gap),
            }
        case Ticket():
            return {}
        case Action(amount=amount):
            owner, decider = entity.customer.id, None if entity.automatic else entity.decided_by
            return {
                "denied": entity.state == "denied",
                "customer": owner.removeprefix(FORGOTTEN) if owner.startswith(FORGOTTEN) else tx.hashed(owner),
                "record": normalized(entity.reference),
                "decider": f"{decider.name} ({decider.key})" if decider else None,
                "amount": amount.minor if amount else None,
                "currency": amount.currency if amount else None,
                "with_staff_since": (entity.waiting_since or entity.asked_at) if entity.needs_staff else None,
            }
    return {"kind": entity.tag}
