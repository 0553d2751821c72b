"""Times `helpkin import` and `helpkin export` on 100,000 generated rows, from process start to exit."""

import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import xlsxwriter

ROWS = 100_000
HELPKIN = Path(sys.executable).with_name("helpkin")
chance = random.Random(1)


def day() -> date:
    return date(2024, 1, 1) + timedelta(days=chance.randrange(900))


def amount() -> float:
    return chance.randrange(100, 200_000) / 100


def customers() -> Iterator[list[object]]:
    yield ["customer_id", "name", "email"]
    yield from ([f"K-{n}", f"Zoë Number {n}", f"k{n}@example.com"] for n in range(ROWS))


def invoices() -> Iterator[list[object]]:
    yield ["invoice_id", "customer_id", "amount", "date", "status", "currency"]
    yield from ([f"R-{n}", f"K-{chance.randrange(ROWS)}", amount(), day(), "paid", "USD"] for n in range(ROWS))


def orders() -> Iterator[list[object]]:
    """In Shopify's shape, with two items to an order and 60 columns that are not read."""
    unread = [f"Other {n}" for n in range(60)]
    order = ["Financial Status", "Fulfillment Status", "Currency", "Total", "Refunded Amount"]
    yield ["Name", "Email", "Created at", *order, "Lineitem quantity", "Lineitem name", "Lineitem price", *unread]
    for n in range(ROWS // 2):
        start = [f"#{n}", f"k{chance.randrange(ROWS)}@example.com", f"{day()} {n % 24:02}:{n % 59:02}:00 -0500"]
        for own in (["paid", "fulfilled", "USD", amount(), 0], [""] * 5):
            yield [*start, *own, 1, f"Product {chance.randrange(500)}", chance.randrange(1, 99), *["text"] * 60]


def save(file: Path, rows: Iterator[list[object]]) -> None:
    if file.suffix == ".csv":
        with file.open("w", encoding="utf-8", newline="") as out:
            csv.writer(out).writerows(rows)
        return
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd"}) as workbook:
        sheet = workbook.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)


def timed(desk: Path, *words: str) -> None:
    # An operator's own DATABASE_URL must not receive these rows.
    env = os.environ | {"DATABASE_URL": f"sqlite:///{desk}/helpkin.db"}
    started, used = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run([HELPKIN, *words], cwd=desk, env=env, check=True, capture_output=True)
    processor = sum(os.times()[2:4]) - used
    print(f"{time.perf_counter() - started:5.1f} s  {processor:5.1f} s of processor  {' '.join(words)}", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        desk = Path(folder)
        (desk / "helpkin.toml").write_text('[desk]\nkind = "shop"\nrecords = "imported"\n')
        for rows, suffix in ((customers, "csv"), (orders, "csv"), (invoices, "csv"), (invoices, "xlsx")):
            name = f"{rows.__name__}.{suffix}"
            save(desk / name, rows())
            timed(desk, "import", rows.__name__, name)
        timed(desk, "export", "invoices", "--format", "csv")
        timed(desk, "export", "actions", "--format", "jsonl")


if __name__ == "__main__":
    main()
