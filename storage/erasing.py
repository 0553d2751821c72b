"""Removing personal text from entities, and from the database file."""

import sqlite3
import time
from collections.abc import Collection
from contextlib import closing
from datetime import datetime
from decimal import Decimal
from typing import Literal, get_origin

from helpkin.core.state.action import Action
from helpkin.core.state.base import Entity
from helpkin.core.state.people import Customer, Person
from helpkin.storage.database import Database
from helpkin.storage.entities import FORGOTTEN

NOBODY = Person(platform="", id="", name="")
PATIENCE_SECONDS = 30.0

# These lists say what stays, so a field that is added later is erased until someone decides otherwise.
_KEPT_FIELDS = {
    *("id", "conversation", "matter", "ticket", "person", "customer", "customer_id", "reference"),
    *("language", "origin", "home", "agent"),
    *("intent", "handoffs", "escalated_for", "ending", "survey", "incident", "drafts"),
    *("escalated_by", "live", "assignee", "mirror", "channel"),
}
_KEPT_ACTION_FIELDS = {"id", "conversation", "matter", "kind", "reference", "amount", "decided_by", "follows"}


class StillReadingError(Exception):
    """The rows are deleted, but another program's read keeps old copies in SQLite's log."""


def redact_text[E: Entity](entity: E, keeping: set[str] = _KEPT_FIELDS) -> E:
    """Return a copy with every field blank, except numbers, times, flags, choices and those in `keeping`."""
    blank = {
        name: "" if field.is_required() else field.get_default(call_default_factory=True)
        for name, field in type(entity).model_fields.items()
        if name not in keeping
        and get_origin(field.annotation) is not Literal
        and not isinstance(getattr(entity, name), int | Decimal | datetime | None)
    }
    return type(entity).model_validate(dict(entity) | blank)


def anonymised(action: Action, customer_hash: str, now: datetime, kept_details: Collection[str]) -> Action:
    """Return a copy with only what the limits and the accounts still need."""
    kept = redact_text(action, {*_KEPT_ACTION_FIELDS, "asker", "customer"})
    kept.asker, kept.customer = NOBODY, Customer(id=FORGOTTEN + customer_hash, name="", email="")
    record = action.record if isinstance(action.record, dict) else {}
    facts = action.details | {f"record.{name}": value for name, value in record.items()}
    kept.details = {name.removeprefix("record."): facts[name] for name in kept_details if name in facts}
    if action.decided_by and action.decided_by.key == action.asker.key:
        kept.decided_by = None
    if action.status == "waiting":
        kept.state, kept.waiting_since, kept.ended_at = "expired", None, now
    return kept


def scrub_file(db: Database) -> None:
    """Leave no old copy of a row in a SQLite file or its log."""
    if db.path is None:
        return
    with db.engine.connect() as connection:
        # secure_delete misses the copies that stay behind when rows move between pages.
        connection.exec_driver_sql("VACUUM")
    deadline = time.monotonic() + PATIENCE_SECONDS
    # Each try is short, since it holds up the desk's writes while it waits for readers.
    with closing(sqlite3.connect(db.path, timeout=0.2)) as file:
        while file.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            if time.monotonic() > deadline:
                raise StillReadingError(
                    f"The data is deleted, but another program is reading {db}, so old copies remain in its log. "
                    "Let that program finish, then run this command again."
                )
            time.sleep(0.05)
