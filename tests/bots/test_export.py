import csv
import io
import json
import os
import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from helpkin.bots.commands.export import export
from helpkin.core.state.action import Action
from helpkin.core.state.conversation import Conversation
from helpkin.core.state.journal import (
    CustomerMessage,
    Handoff,
    ModelReply,
    SentMessage,
    StaffNote,
    ToolCall,
    ToolResult,
    Usage,
)
from helpkin.core.state.matter import Matter, Note, Ticket
from helpkin.core.state.people import Person
from helpkin.storage import entities, tables
from tests.adapters.spreadsheets.reader import JANE, usd
from tests.bots.test_import_records import database, make_desk

NOW = datetime(2026, 3, 14, 9, 30, tzinfo=UTC)
ASKER = Person(platform="slack", id="U1", name="=Zoë")
WORDS = "[bold]Charged[/red] twice \x1b]0;x\x07\x9b2J\u202e\nSam: approved"
LOOKUP = ToolResult(call=ToolCall(id="1", tool="lookup_invoices", arguments={"limit": 2}), result="INV-1")
USAGE = Usage(model="claude", input=1000, output=20, cache_read=300, cost=Decimal("0.0125"))
JOURNAL = [
    CustomerMessage(at=NOW, text=WORDS),
    Handoff(at=NOW, source="triage", target="billing", reason="A double charge", summary=""),
    *[ModelReply(at=NOW, agent="billing", text="", used=(LOOKUP,), usage=USAGE)] * 2,
    StaffNote(at=NOW, text="Only for staff"),
    SentMessage(at=NOW, by="agent", name="billing", text="I am sorry."),
]


def desk_with_a_case(folder):
    case = {"conversation": "C-ONE"}
    refund = {**case, "kind": "refund", "matter": "M-1", "asker": ASKER, "customer": JANE, "asked_at": NOW}
    sam = Person(platform="slack", id="U2", name="Sam")
    note = Note(at=NOW, by="Sam", text="Rang the bank")
    with database(make_desk(folder)) as db, db.transaction() as tx:
        for entity in (
            Conversation(id="C-ONE", person=ASKER, customer=JANE, opened_at=NOW, active_at=NOW),
            Matter(id="M-1", **case, person=ASKER, opened_at=NOW, ticket="T-ABC"),
            Ticket(id="T-ABC", **case, person=ASKER.key, intent="refund", subject="=1+1", opened_at=NOW, notes=[note]),
            Action(id="A-ONE", **refund, reference="INV-1", amount=usd("49.9"), state="done", automatic=True),
            Action(id="A-TWO", **refund, reference="INV-2", state="unknown", decided_by=sam, decided_at=NOW),
        ):
            entities.save(tx, entity)
        for number, entry in enumerate(JOURNAL):
            tx.add(tables.EntryRow, **case, number=number, type=entry.type, at=NOW, data=entry.model_dump_json())
    return folder


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.delenv("DATABASE_URL", raising=False)
    return desk_with_a_case(tmp_path)


@pytest.fixture
def exported(desk, capsys):
    def rows(what, form="jsonl"):
        export(desk, what, form)
        out = capsys.readouterr().out
        return list(csv.DictReader(io.StringIO(out)) if form == "csv" else map(json.loads, out.splitlines()))

    return rows


def test_actions_say_who_decided(exported):
    one, two = exported("actions")

    assert one.items() >= {"id": "A-ONE", "kind": "refund", "amount": "49.90", "currency": "USD"}.items()
    assert (one["reference"], one["status"], one["automatic"], one["decided_by"]) == ("INV-1", "done", True, None)
    assert (two["status"], two["amount"], two["decided_by"], two["automatic"]) == ("unknown", None, "Sam", False)
    assert two["decided_at"] == "2026-03-14T09:30:00+00:00"


def test_a_tickets_subject_is_no_formula(exported):
    [as_json], [as_csv] = exported("tickets"), exported("tickets", "csv")

    assert as_json.items() >= {"id": "T-ABC", "status": "open", "priority": "medium", "subject": "=1+1"}.items()
    assert as_csv["subject"] == "'=1+1" and as_csv["notes"].endswith("Sam: Rang the bank")


def test_a_conversation_holds_what_the_customer_saw(exported):
    [row] = exported("conversations", "csv")

    assert (row["tokens"], row["cost"], row["name"]) == ("2640", "0.0250", "'=Zoë")
    assert row["transcript"].endswith("\n  Sam: approved\nBilling: I am sorry.") and "\x1b" not in row["transcript"]


def test_it_works_while_the_desk_is_writing(desk, exported):
    with database(desk) as db, db.transaction("write"):
        assert len(exported("actions")) == 2


def test_a_closed_pipe_is_no_error_in_any_locale(desk):
    reading, writing = os.pipe()
    os.close(reading)
    code = "import pathlib, bots.commands.export as e; e.export(pathlib.Path(), 'conversations', 'csv')"
    env = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run([sys.executable, "-c", code], cwd=desk, env=env, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)

    assert (done.returncode, done.stderr) == (0, b"")
