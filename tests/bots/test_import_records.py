import subprocess
import sys
from pathlib import Path

import pytest

from helpkin.bots.commands.export import export
from helpkin.bots.commands.import_records import import_records
from helpkin.shop.records import Invoice
from helpkin.storage.database import Database
from tests.adapters.spreadsheets.reader import invoices, usd
from tests.adapters.spreadsheets.test_vendors import SHOPIFY
from tests.records import all_records


def make_desk(folder, records="imported"):
    folder.mkdir(exist_ok=True)
    (folder / "helpkin.toml").write_text(f'[desk]\nkind = "shop"\nrecords = "{records}"\n')
    return folder


def database(desk):
    return Database.open(f"sqlite:///{desk}/helpkin.db")


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.delenv("DATABASE_URL", raising=False)
    return make_desk(tmp_path)


def load(desk, text, kind="invoices"):
    (desk / "file.csv").write_text(text, newline="")
    import_records(desk, kind, desk / "file.csv", None)


def stored(desk):
    with database(desk) as db:
        return list(all_records(db, Invoice))


def test_an_import_can_be_repeated_and_updates_by_id(desk, capsys):
    load(desk, invoices(amount=["1", "2"]))
    load(desk, invoices(amount=["1", "2"]))
    load(desk, invoices(amount=["3"]))

    assert [invoice.total for invoice in stored(desk)] == [usd("3"), usd("2")]
    said = capsys.readouterr()
    assert "Imported 2 invoices." in said.out and "Saving 2" in said.err and "will not use" not in said.out


def test_a_terminal_gets_a_progress_bar(desk, capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")

    load(desk, invoices(amount=["1", "2"]))

    assert "100%" in capsys.readouterr().err and len(stored(desk)) == 2


def test_one_bad_row_changes_nothing(desk, capsys):
    load(desk, invoices(amount=["1"]))
    before = stored(desk)

    with pytest.raises(SystemExit, match="1"):
        load(desk, invoices(amount=["9", "[/red]\u202e:smile:"]))

    assert stored(desk) == before
    assert "Row 3, column 'amount': '[/red]\\u202e:smile:'" in capsys.readouterr().err


def test_a_file_without_refunds_forgets_none(desk):
    load(desk, invoices(refunded=["2.00", "0"]))
    load(desk, invoices(amount=["5", "5"]))

    assert [invoice.refunded for invoice in stored(desk)] == [usd("2"), None]


def test_the_command_tells_a_bad_file_from_wrong_usage(desk):
    def status(*options):
        words = ["--desk", str(desk), "import", "invoices", str(desk / "file.csv"), *options]
        return subprocess.run([Path(sys.executable).with_name("helpkin"), *words], capture_output=True).returncode

    (desk / "file.csv").write_text(invoices(date=["01/02/2026"]))

    assert (status(), status("--dates", "ymd"), status("--dates", "dmy")) == (1, 2, 0)
    assert str(stored(desk)[0].dated) == "2026-02-01"


def test_a_desk_on_other_records_says_so(desk, capsys):
    load(make_desk(desk, "sample"), invoices(amount=["1"]))

    assert 'records = "imported"' in capsys.readouterr().out


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_records_move_to_another_desk_by_export(desk, capsys, form):
    def exported(desk, kind):
        capsys.readouterr()
        export(desk, kind, form)
        return capsys.readouterr().out

    other = make_desk(desk / "other")
    files = {
        "customers": "id,name,email\nK-1,=Zoë,jane@example.com",
        "orders": SHOPIFY,
        "invoices": invoices(amount="7"),
    }
    for kind, text in files.items():
        load(desk, text, kind)
        load(other, exported(desk, kind), kind)
        assert exported(other, kind) == exported(desk, kind) and "K-1" in exported(other, kind)
