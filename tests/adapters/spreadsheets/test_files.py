import sys
import zipfile
from datetime import date, datetime

import pytest
import xlsxwriter

from helpkin.adapters.spreadsheets import files, table
from helpkin.shop.records import Invoice
from tests.adapters.spreadsheets.reader import HEADER, invoices, save_workbook, usd

ROW = "R-1,K-1,19.90,2026-03-14,paid"
PLAIN = f"{HEADER}\n{ROW}\n"
INVOICE = Invoice(id="R-1", customer_id="K-1", total=usd("19.90"), status="paid", dated=date(2026, 3, 14))
CELLS = ["R-1", "K-1", 19.9, date(2026, 3, 14), "paid"]
SAVED = {
    "semicolons and decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "a comma in a name among semicolons": PLAIN.replace(",", ";").replace("status", "status;Notes, internal"),
    "tabs in UTF-16": PLAIN.replace(",", "\t").encode("utf-16"),
    "a byte order mark": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old line ends": PLAIN.replace("\n", "\r"),
    "a terminal's colours": PLAIN.replace("paid", "\x1b[32mpaid\x1b[0m"),
    "spaces": PLAIN.replace(",", " , "),
    "quotes": '"' + PLAIN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "names as words": f"Invoice #,Customer ID,AMOUNT,Invoice date,Status\n{ROW}",
    "a title": f"Invoices; March, 2026\n\nsep=,\n{PLAIN}",
    "empty rows": f"{HEADER}\n\n  \n{ROW}\n,,,,\n",
    "a repeated header and row": PLAIN + PLAIN,
    "totals": f"{PLAIN}Total:,,19.90,,\n",
    "a code fence": f"```csv\n{PLAIN}```",
    "a row of units": f"{HEADER}\n,,USD,,\n{ROW}",
    "a footer": f"{PLAIN}Total,,19.90\n\nExported on 15 March 2026\n",
    "totals without a label": f"{PLAIN},,19.90,,\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_however_it_was_saved_it_is_the_same_invoice(read, form):
    assert read(SAVED[form]) == [INVOICE]


@pytest.mark.parametrize(
    ("name", "encoding"), [("François Lefèvre", "cp1252"), ("Иван Петров", "cp1251"), ("山田 太郎", "utf-8")]
)
def test_names_survive_their_encoding(read, name, encoding):
    reading = read.whole(f"id;name;email\r\n1;{name};a@example.com\r\n".encode(encoding), "customers")
    assert reading.records[0].name == name
    assert bool(reading.notes) == (encoding != "utf-8")


def test_one_accent_at_the_end_of_a_long_file_survives(read):
    filler = "".join(f"{n},{'x' * 300},a@example.com\n" for n in range(1000))
    assert read(f"id,name,email\n{filler}z,Zoe\u0308,z@example.com", "customers")[-1].name == "Zoë"


def test_rows_that_were_passed_over_are_named(read):
    assert "Rows taken for totals or remarks: 2 (row 3, 5)." in read.whole(SAVED["a footer"]).notes


def test_a_customer_called_total_is_kept(read):
    assert [each.name for each in read("name,id,email\nTotal,1,a@example.com\nTotal,1,", "customers")] == ["Total"]


@pytest.mark.parametrize(
    ("content", "why"),
    [
        ("", "is empty"),
        (f"{HEADER}\n", "no rows"),
        ("invoice_id,customer_id,cost,status\n1,2,3,paid", "missing: amount. The likeliest header has: 'invoice_id'"),
        (f"{HEADER},Amount\n{ROW},3", "two columns are named 'amount'"),
        (f"{HEADER}\nR-1,K-1,19,90,2026-03-14,paid", "Row 2 has 6 cells"),
        (f'{HEADER},memo\n{ROW},"open\n{ROW},x', "Row 2: a quotation mark"),
        (f"{PLAIN}R-2,K-1,1", "Row 3, column 'status'"),
        (f"{PLAIN}R-2", "Row 3, column 'amount'"),
        (f"{PLAIN}r-1,K-1,19.90,2026-03-14,void", "differs from row 2"),
        (f"{PLAIN}R-1,K-1,29.90,2026-03-14,paid", "Row 3, column 'amount': '29.90' differs from row 2"),
        (PLAIN.replace("R-1", "5.81E+12"), "rounded by a spreadsheet"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not readable text"),
        ("just some words", "No row names the columns"),
        ('{"id": 1}\n[', "Row 2: this is not one JSON object"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(read, content, why):
    assert why in read.refusal(content)


def test_the_first_problems_are_listed_together(read):
    lines = read.refusal(invoices(amount=["x"] * 30)).splitlines()
    assert len(lines) == 21 and lines[19].startswith("Row 21,")


def test_files_past_the_limits_are_refused(read, monkeypatch):
    monkeypatch.setattr(table, "MOST_ROWS", 2)
    assert "over 2 rows" in read.refusal(invoices(amount=["1"] * 3))
    monkeypatch.setattr(files, "MOST_UNPACKED_BYTES", 1000)
    assert "unpacks to over" in read.refusal(read.workbook(HEADER.split(","), CELLS))
    with (read.folder / "huge.csv").open("wb") as huge:
        huge.truncate(files.MOST_BYTES + 1)
    assert "over 100 MB" in read.refusal(read.folder / "huge.csv")


def far_cell_xlsx(folder, cell="ALL20000"):
    with xlsxwriter.Workbook(folder / "far.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row("A1", HEADER.split(","))
        sheet.write(cell, "x")
    return folder / "far.xlsx"


def last_cell_xlsx(folder):
    return far_cell_xlsx(folder, "XFD1048576")


def one_long_text_in_many_cells_xlsx(folder):
    return save_workbook(folder / "long.xlsx", {"Data": [["x" * 32_000] * 100] * 150})


def ods(folder, *rows):
    """Each row is how often it is repeated, how often its cells are, and their texts."""
    cell = '<table:table-cell table:number-columns-repeated="{}" office:value-type="string"><text:p>{}</text:p>'
    body = "".join(
        f'<table:table-row table:number-rows-repeated="{down}">'
        + "".join(f"{cell.format(across, text)}</table:table-cell>" for text in texts)
        + "</table:table-row>"
        for down, across, texts in rows
    )
    with zipfile.ZipFile(folder / "a.ods", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="Data">{body}</table:table>')
    return folder / "a.ods"


def repeated_cells_ods(folder):
    return ods(folder, (10_000, 1000, ["x"]))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on memory")
@pytest.mark.parametrize("make", [far_cell_xlsx, last_cell_xlsx, one_long_text_in_many_cells_xlsx, repeated_cells_ods])
def test_a_small_workbook_that_would_fill_the_memory_is_refused(read, make):
    assert "MB of memory" in read.refusal(make(read.folder))


def test_an_open_document_is_read(read):
    assert read(ods(read.folder, (1, 1, HEADER.split(",")), (1, 1, ROW.split(",")))) == [INVOICE]


@pytest.mark.parametrize("date_1904", [False, True])
def test_a_workbook_gives_its_own_dates_and_numbers(read, date_1904):
    late = datetime.fromisoformat("2026-02-01 23:59")
    file = read.workbook(
        ["Invoices"], [], HEADER.split(","), CELLS, [7, 8, 0.1 + 0.2, late, "paid"], date_1904=date_1904
    )
    first, second = read(file)
    assert first == INVOICE
    assert (second.id, second.customer_id, second.total, second.dated) == ("7", "8", usd("0.30"), date(2026, 2, 1))


@pytest.mark.parametrize(
    ("cells", "why"), [(["R-1", "K-1", 1.234], "have 2 decimals"), ([1.2345678901234568e17, "K-1", 1], "rounded")]
)
def test_a_workbooks_number_is_not_rounded(read, cells, why):
    refusal = read.refusal(read.workbook([], [], ["", *HEADER.split(",")], ["", *cells, "", "paid"]))
    assert refusal.startswith("Row 4,") and why in refusal


def test_a_failed_formula_is_not_an_empty_cell(read):
    with xlsxwriter.Workbook(read.folder / "a.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["id", "customer_id", "amount", "status", "refunded"])
        sheet.write_row(1, 0, ["R-1", "K-1", 5, "paid"])
        sheet.write_formula(1, 4, "=1/0", None, "#DIV/0!")
    assert "Row 2, column 'refunded': '#DIV/0!'" in read.refusal(read.folder / "a.xlsx")


def test_the_one_sheet_that_fits_is_read(read):
    rows = [HEADER.split(","), CELLS]
    assert read(save_workbook(read.folder / "a.xlsx", {"Empty": [], "Notes": [["Hello"]], "Data": rows})) == [INVOICE]
    assert "'May', 'June'" in read.refusal(save_workbook(read.folder / "b.xlsx", {"May": rows, "June": rows}))


def test_a_broken_or_absent_workbook_is_refused(read):
    file = read.workbook(HEADER.split(","), CELLS)
    file.write_bytes(file.read_bytes()[:900])
    assert "workbook cannot be read" in read.refusal(file)
    assert "No such file" in read.refusal(read.folder / "absent.xlsx")
