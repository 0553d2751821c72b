"""A desk's past: closed conversations of the last 90 days, with a row in each table that grows with them."""

import os
import shutil
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from sqlalchemy import Table, text

from benchmarks.compare.mix import cases
from benchmarks.report import DAYS, case, chance
from helpkin.core.state.action import Action
from helpkin.core.state.base import new_id
from helpkin.core.state.conversation import Conversation
from helpkin.core.state.journal import CustomerMessage, Entry, ModelReply, SentMessage, TurnSummary, Usage
from helpkin.core.state.matter import Matter, Ticket
from helpkin.core.state.people import Address
from helpkin.storage import entities, tables
from helpkin.storage.database import Database
from helpkin.storage.transaction import Transaction

_ORIGINALS = 1000
_MARK = "COPY"
"""It ends each id of an original, and a copy's number follows it."""
_TURNS = 2
_GROWING = ("conversations", "threads", "journal", "matters", "tickets", "actions", "inbox", "bindings", "ledger")


def give_history(folder: Path, count: int) -> None:
    shutil.copy(_made(folder.parent, count), folder / "helpkin.db")
    os.sync()  # Or the desk's commits would wait for the copy to reach the disk.


@cache
def _made(scratch: Path, count: int) -> Path:
    """SQLite copies a thousand originals, since making each one would take minutes."""
    file, now = scratch / f"history-{count}.db", datetime.now(UTC)
    with Database.open(Database.url_of(file)) as db, db.transaction() as tx:
        for days_ago in sorted((chance.uniform(0, DAYS - 1) for _ in range(min(count, _ORIGINALS))), reverse=True):
            _original(tx, now - timedelta(days=days_ago), now)
        tx.run(text("PRAGMA cache_size = -200000"))
        for name in _GROWING if count > _ORIGINALS else ():
            _multiply(tx, tables.metadata.tables[name], count // _ORIGINALS)
    return file


def _original(tx: Transaction, at: datetime, now: datetime) -> None:
    matter, *refunds = case(at)
    assert isinstance(matter, Matter)
    person = matter.person.model_copy(update={"id": matter.person.id + _MARK})
    matter.id, matter.conversation, matter.person = matter.id + _MARK, matter.conversation + _MARK, person
    of = {"conversation": matter.conversation}
    home = Address(platform=person.platform, channel="1", thread=f"{chance.getrandbits(60)}{_MARK}")
    entries = [entry for _ in range(_TURNS) for entry in _turn(matter)]
    times = {"opened_at": at, "active_at": at}
    past = Conversation(id=matter.conversation, person=person, home=home, closed=True, length=len(entries), **times)
    entities.save(tx, past)
    if matter.escalated_at:
        matter.ticket = new_id("T") + _MARK
        about = {"person": person.key, "intent": matter.intent, "subject": matter.subject}
        entities.save(tx, Ticket(id=matter.ticket, opened_at=at, **of, **about))
    entities.save(tx, matter)
    for refund in refunds:
        assert isinstance(refund, Action)
        entities.save(
            tx, refund.model_copy(update={"id": refund.id + _MARK, "matter": matter.id, "asker": person, **of})
        )
    for number, entry in enumerate(entries):
        tx.add(tables.EntryRow, **of, number=number, type=entry.type, at=at, data=entry.model_dump_json())
    for _ in range(_TURNS):
        name = new_id("E") + _MARK
        tx.add(tables.BindingRow, **of, id=name, data=home.model_dump_json())
        for key in (tx.hashed("spend"), tx.hashed(person.key) + _MARK):
            tx.add(tables.ReservationRow, owner=name, key=key, amount=4000, at=at, lasting=False)
        if now - at < timedelta(days=29):  # A running desk has pruned older keys.
            tx.add(tables.InboxRow, **of, key=name, at=at, attempts=1)


def _turn(matter: Matter) -> list[Entry]:
    question, answer = chance.choice([(asked, known.answer) for asked, known in cases().items() if known.answer])
    at, agent, usage = matter.opened_at, "technical", Usage(model="claude-sonnet-5-5", input=900, output=80)
    return [
        CustomerMessage(at=at, text=question, matter=matter.id),
        ModelReply(at=at, agent=agent, text=answer, usage=usage),
        SentMessage(at=at, by="agent", name=agent, text=answer),
        TurnSummary(at=at, reply=answer, agent=agent, handoffs=(), trace=(), milliseconds=900, cost=matter.cost),
    ]


def _multiply(tx: Transaction, table: Table, times: int) -> None:
    names = [f'"{column.name}"' for column in table.columns if column is not table.autoincrement_column]
    values = [f"iif(typeof({name}) = 'text', replace({name}, :mark, :mark || copy), {name})" for name in names]
    marked = " OR ".join(f"instr({name}, :mark)" for name in names)
    statement = f"""
        WITH RECURSIVE copies(copy) AS (SELECT 1 UNION ALL SELECT copy + 1 FROM copies WHERE copy + 1 < :times)
        INSERT INTO {table.name} ({", ".join(names)})
        SELECT {", ".join(values)} FROM {table.name} CROSS JOIN copies WHERE {marked}"""
    tx.run(text(statement), mark=_MARK, times=times)
