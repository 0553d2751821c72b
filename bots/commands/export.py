"""`helpkin export`: the desk's data on standard output."""

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from pathlib import Path

from helpkin.adapters.spreadsheets.writing import Writer
from helpkin.bots.folder import read_folder
from helpkin.core.extensions.reporting import Cells
from helpkin.core.ports.errors import SetupError
from helpkin.core.state.action import Action
from helpkin.core.state.conversation import Conversation
from helpkin.core.state.journal import Entry, ModelReply, Usage
from helpkin.core.state.matter import Ticket
from helpkin.core.step.views import transcript
from helpkin.core.text.spelling import suggest
from helpkin.storage.database import Database
from helpkin.storage.reading import all_actions, all_conversations, all_tickets
from helpkin.storage.records import SqlRecords

_COLUMNS = {
    "actions": "id kind reference amount currency status waits_for automatic decided_by decided_by_id decided_at "
    "asked_at ended_at asked_amount customer_id asked_by started_by settled_by pending receipt_id why reason remark "
    "conversation",
    "tickets": "id status priority intent subject reference customer_id person assignee opened_at ended_at resolution "
    "notes conversation",
    "conversations": "id platform person name customer_id language status opened_at active_at agent tokens cost "
    "transcript",
}


def export(desk: Path, what: str, form: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="", write_through=False)
    folder = read_folder(desk)
    tables = folder.extensions.tables
    if what not in (known := [*_COLUMNS, *tables]):
        raise SetupError(f"There is nothing named `{what}` to export. {suggest(what, known)}")
    with Database.open(folder.database_url) as db:
        try:
            writer = Writer(sys.stdout, form, tables[what].columns if what in tables else _COLUMNS[what].split())
            for row in tables[what].rows(SqlRecords(db, sample=False)) if what in tables else _ROWS[what](db):
                writer.write(row)
            sys.stdout.flush()
        except BrokenPipeError:
            # The reader closed the pipe. Without this, Python's own last flush would complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _action_row(action: Action) -> Cells:
    return {
        **action.model_dump(include=set(_COLUMNS["actions"].split())),
        "status": action.status,
        "waits_for": action.waits_for,
        "pending": action.state == "submitted",
        "amount": action.amount.amount if action.amount else None,
        "currency": action.amount.currency if action.amount else None,
        "asked_amount": action.asked_amount.amount if action.asked_amount else None,
        "customer_id": action.customer.id,
        "asked_by": action.asker.key,
        "decided_by": action.decided_by.name if action.decided_by else None,
        "decided_by_id": action.decided_by.key if action.decided_by else None,
        "started_by": action.started_by.key if action.started_by else None,
        "settled_by": action.settled_by.key if action.settled_by else None,
        # The rest of a receipt may be a discount code, which anyone could spend.
        "receipt_id": action.receipt.get("id"),
        "why": ", ".join(action.why),
    }


def _ticket_row(ticket: Ticket) -> Cells:
    notes = (f"{note.at.isoformat(timespec='seconds')} {note.by}: {note.text}" for note in ticket.notes)
    return {**ticket.model_dump(include=set(_COLUMNS["tickets"].split())), "notes": _join_entries(notes)}


def _conversation_row(conversation: Conversation, journal: list[Entry]) -> Cells:
    usages = usages_in(journal)
    person = conversation.person
    return {
        **conversation.model_dump(include={"id", "language", "opened_at", "active_at", "agent"}),
        "platform": person.platform,
        "person": person.key,
        "name": person.name,
        "customer_id": conversation.customer.id if conversation.customer else None,
        "status": "closed" if conversation.closed else "open",
        "tokens": sum(usage.input + usage.output + usage.cache_read + usage.cache_write for usage in usages),
        "cost": sum((usage.cost for usage in usages), Decimal(0)),
        "transcript": _join_entries(f"{who}: {text}" for who, text in transcript(journal, person.name)),
    }


def usages_in(journal: Iterable[Entry]) -> list[Usage]:
    return [entry.usage for entry in journal if isinstance(entry, ModelReply) and entry.usage]


def _join_entries(entries: Iterator[str]) -> str:
    """Join entries by line. Their further lines are indented, so that none can pass for someone else's entry."""
    return "\n".join("\n  ".join(entry.splitlines()) for entry in entries)


_ROWS: dict[str, Callable[[Database], Iterator[Cells]]] = {
    "actions": lambda db: map(_action_row, all_actions(db)),
    "tickets": lambda db: map(_ticket_row, all_tickets(db)),
    "conversations": lambda db: (_conversation_row(*each) for each in all_conversations(db)),
}
