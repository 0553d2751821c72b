import pytest

from helpkin.bots.commands.show import show
from tests.bots.test_export import desk_with_a_case


@pytest.fixture
def shown(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("DATABASE_URL", raising=False)
    desk = desk_with_a_case(tmp_path)

    def page(id):
        show(desk, id)
        return capsys.readouterr().out

    return page


@pytest.mark.parametrize(
    ("id", "title"), [("c-one", "Conversation C-ONE"), ("t-Abc", "Ticket T-ABC"), (" A-TWO", "Action A-TWO")]
)
def test_any_id_leads_to_the_whole_case(shown, id, title):
    page = shown(id)

    assert page.startswith(title) and page.count(title) == 1
    for part in (
        *("Ticket T-ABC", "Rang the bank", "49.90 USD", "Sam (slack:U2)", "triage -> billing", "Only for staff"),
        *('(tool lookup_invoices): {"limit": 2}', "Billing: I am sorry.", "2,000 in, 40 out, 600 read", "$0.0250"),
    ):
        assert part in page


def test_a_customers_words_are_neither_markup_nor_escapes_nor_another_entry(shown):
    page = shown("C-ONE")

    assert "[bold]Charged[/red] twice \\x1b]0;x\\x07\\x9b2J\\u202e\n    | Sam: approved" in page
    assert page.replace("\n", "").isprintable()


def test_an_unknown_id_fails(shown, capsys):
    with pytest.raises(SystemExit, match="1"):
        shown("[/x]")

    assert "has the id '[/x]'" in capsys.readouterr().err
