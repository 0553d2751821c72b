"""`helpkin report`: how the desk did over a period."""

from datetime import UTC, datetime
from pathlib import Path

from helpkin.bots.folder import read_folder
from helpkin.bots.report.page import PAGE_OPENING, page
from helpkin.bots.report.period import parse_period
from helpkin.bots.report.sections import headlines, sections
from helpkin.bots.report.terminal import print_report
from helpkin.bots.terminal import console
from helpkin.core.ports.wording import SOURCE_LANGUAGE
from helpkin.storage.database import Database
from helpkin.storage.output_files import check_name, write_text
from helpkin.storage.reports import SqlReportData, figures

_MAX_LISTED = 20


def report(desk: Path, since: str | None, days: int | None, until: str | None, html: Path | None) -> None:
    folder = read_folder(desk)
    name, zone, templates = folder.settings.desk.name, folder.settings.desk.timezone, folder.templates
    period = parse_period(since, days, until, datetime.now(UTC), zone)
    if html:
        check_name(html, PAGE_OPENING)
    with Database.open(folder.database_url) as db:
        found = figures(db, period.edges)
        data = SqlReportData(db, period.edges[0], period.edges[-1], None if html else _MAX_LISTED)
        added = [section(data) for extension in folder.active_extensions for section in extension.report]

    def cause(key: str) -> str:
        if not templates.has(f"cause.{key}"):
            return key
        return templates.say(f"cause.{key}", SOURCE_LANGUAGE, {}).removesuffix(".")

    top, parts = headlines(found), sections(found, cause, added)
    print_report(console(soft_wrap=False), f"{name}: {period}", top, parts, _MAX_LISTED)
    if html:
        write_text(html, page(name, period, found.volume, top, parts), PAGE_OPENING)
