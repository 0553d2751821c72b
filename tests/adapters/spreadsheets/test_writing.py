import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpkin.adapters.shop_files.rows import record_rows
from helpkin.adapters.spreadsheets.writing import Writer
from helpkin.bots.extensions import built_in_extensions
from tests.adapters.spreadsheets.reader import Reader, invoices
from tests.adapters.spreadsheets.test_vendors import SHOPIFY


def written(form, columns, rows):
    out = io.StringIO(newline="")
    writer = Writer(out, form, columns)
    for row in rows:
        writer.write(row)
    return out.getvalue()


def again(read, kind, form, records):
    rows = [row for record in records for row in record_rows(record)]
    return read(written(form, built_in_extensions().tables[kind].columns, rows), kind, currency="GBP")


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1", "\x00=1"])
def test_text_is_no_formula_in_a_spreadsheet(text):
    [_, [cell]] = csv.reader(io.StringIO(written("csv", ["text"], [{"text": text}]), newline=""))
    assert cell == "'" + text.replace("\x00", "")


def test_json_lines_keep_any_text_on_one_harmless_line():
    text = "=a\u2028b\n\x1b[2J\x9b"
    [line] = written("jsonl", ["text", "absent"], [{"text": text}]).splitlines()
    assert line.isprintable() and json.loads(line) == {"text": text, "absent": None}


@pytest.mark.parametrize("form", ["csv", "jsonl"])
@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("orders", SHOPIFY),
        ("orders", "id,customer_id,status,total,disputed,delivered_at\n007,K-1,delivered,5,yes,2026-03-14"),
        ("customers", "id,name,email,tier\n-1,'t Hooft,+a@example.com,gold\n2,=Zoë,z@example.com,"),
        ("invoices", invoices(amount=["1.234 KWD", "1200 JPY"], description=["@home", ""], date=["", "2026-01-02"])),
        ("invoices", invoices(amount=["1.234 KWD", "5,25 EUR"], status=["refunded", "void"], refunded=["", ""])),
    ],
)
def test_an_export_imports_as_the_same_records(read, kind, text, form):
    records = read(text.replace("1.234 KWD", "1.2340 KWD"), kind)
    assert again(read, kind, form, records) == records


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.text("'=-1a é\n\r\t,;\"\x1b\u0301\xa0", max_size=6), st.sampled_from(["csv", "jsonl"]))
def test_any_name_comes_back_the_same(tmp_path_factory, name, form):
    read = Reader(tmp_path_factory.getbasetemp())
    records = read(json.dumps({"id": "1", "name": name, "email": "a@example.com"}), "customers")
    assert again(read, "customers", form, records) == records
