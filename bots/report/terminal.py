"""The report as tables in a terminal."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from helpkin.bots.report.sections import Section
from helpkin.core.text.printable import printable


def print_report(
    console: Console, title: str, headlines: Sequence[tuple[str, str, str]], sections: Sequence[Section], max_rows: int
) -> None:
    console.print(Text(printable(title), "bold"), "", sep="\n")
    top = Table.grid(padding=(0, 2))
    for label, figure, detail in headlines:
        top.add_row(Text(label), Text(figure, "bold", justify="right"), Text(detail, "dim"))
    console.print(top)
    for section in sections:
        console.print("", Text(section.title, "bold"), _table(section, max_rows), sep="\n")
        if section.length > max_rows:
            rest = f"The latest {max_rows} of {section.length:,}. --html and `helpkin export actions` list each one."
            console.print(Text(rest, "dim"))
        if section.note:
            console.print(Text(section.note, "dim"))


def _table(section: Section, max_rows: int) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim")
    for number, head in enumerate(section.heads):
        is_text = number < section.text_columns
        table.add_column(head, justify="left" if is_text else "right", overflow="fold", no_wrap=not is_text)
    for row in section.rows[: max_rows if section.length else None]:
        table.add_row(*(Text(printable(cell, multiline=True).replace("\n", "\n  also: ")) for cell in row))
    return table
