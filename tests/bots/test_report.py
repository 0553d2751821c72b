import re
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from helpkin.bots.commands.report import report
from helpkin.bots.report.period import parse_period
from helpkin.core.ports.errors import SetupError
from helpkin.storage.database import Database
from tests.adapters.playground.browser import chromium
from tests.storage.bench import JANE, NOW, action, matter
from tests.storage.test_reports import save

ODD = '<img src="x.png"><script>document.title = "run"</script> [bold]gift \x1b[2J cards'


@pytest.fixture
def shown(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("DATABASE_URL", raising=False)
    monkeypatch.setenv("COLUMNS", "140")
    (tmp_path / "helpkin.toml").write_text('[desk]\nname = "A <b>"\nrecords = "imported"\ntimezone = "Asia/Tokyo"\n')
    with Database.open(Database.url_of(tmp_path / "helpkin.db")) as db:
        save(
            db,
            matter("M-1", ending="solved", cost=Decimal("0.04"), handoffs=["triage->returns", "returns->billing"]),
            matter("M-2", ending="resolved", escalated_for="asked", gap=ODD),
            matter("M-3", ending="silent", cost=Decimal("0.02"), gap="Jane here, jane@x.org. Is there single sign-on?"),
            matter("M-4", gap="Is there single sign-on?"),
            # The next day in Tokyo, though not in UTC.
            matter("M-5", opened_at=NOW + timedelta(hours=3), ending="solved"),
            *(action(f"A-{n}", automatic=True, decided_by=JANE, state="done") for n in range(25)),
        )

    def table(day="2026-03-02", html=None):
        report(tmp_path, day, None, day, html)
        return re.sub(" +", " ", capsys.readouterr().out)

    return table


def test_solved_is_only_what_someone_confirmed(shown):
    table = shown()

    for line in (
        *("Matters 4 in 1 conversation", "Solved 50% 2 confirmed, 1 with no escalation", "Closed in silence 1 25%"),
        *("Cost per solved matter $0.0300", "triage → returns → billing 1", "The customer asked for a person 1"),
        *("Automatic: the customer confirmed done 25 250.00 USD", "The latest 20 of 25"),
    ):
        assert line in table


def test_questions_are_shown_as_text_without_personal_details(shown):
    table = shown()

    assert "[name] here, [email]. Is there single sign-on?" in table
    assert "</script> [bold]gift cards" in table


def test_an_empty_period_gives_no_made_up_figure(shown, tmp_path):
    table = shown("2026-01-01", tmp_path / "empty.html")

    assert "Solved – 0 confirmed" in table and "Cost per solved matter – " in table
    assert "No matter was opened" in (tmp_path / "empty.html").read_text()


async def test_the_page_asks_for_nothing_and_lists_each_automatic_refund(shown, tmp_path):
    file, requests = tmp_path / "report.html", []
    shown(html=file)

    async with chromium() as browser:
        page = await browser.new_page()
        page.on("request", lambda request: requests.append(request.url))
        await page.goto(file.as_uri())

        assert await page.locator("h1").inner_text() == "A <b>"
        assert await page.get_by_text(ODD[:50]).count() == 1
        assert await page.locator("script, img").count() == 0
        assert await page.locator(".plot rect").count() == 4
        assert await page.locator("details tbody tr").count() == 25
    assert requests == [file.as_uri()]


def test_a_page_that_cannot_be_written_says_why(shown, tmp_path):
    with pytest.raises(SetupError, match=r"Cannot write .*No such file"):
        shown(html=tmp_path / "missing" / "report.html")


def test_days_follow_the_desks_clock_when_it_changes():
    period = parse_period(None, 2, None, datetime(2026, 3, 29, 22, 30, tzinfo=UTC), ZoneInfo("Europe/Berlin"))

    assert (period.first, period.last) == (date(2026, 3, 29), date(2026, 3, 30))
    assert [edge.astimezone(UTC).hour for edge in period.edges] == [23, 22, 22]


@pytest.mark.parametrize(
    ("since", "days", "until", "problem"),
    [
        ("01/02/2026", None, None, "year-month-day"),
        (None, None, "9999-12-31", "year-month-day"),
        ("2026-01-01", 3, None, "not both"),
        ("2026-02-02", None, "2026-02-01", "after it ends"),
    ],
)
def test_a_period_that_makes_no_sense_is_refused(since, days, until, problem):
    with pytest.raises(SetupError, match=problem):
        parse_period(since, days, until, NOW, UTC)
