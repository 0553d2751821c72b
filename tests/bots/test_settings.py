import re
from pathlib import Path

import pytest

from docs import make_settings
from helpkin.bots.folder import read_folder
from helpkin.bots.variables import VARIABLES
from helpkin.core.ports.errors import SetupError
from tests.bots.command import SHOP, write


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_files_are_read_however_they_were_saved(tmp_path, encoding, line_end):
    files = {
        "helpkin.toml": f'{SHOP}name = "Café €"\n',
        ".env": "# Secrets\nexport SHOP_PASSWORD = 'café$1#'\n",
        "agents/trade.md": "---\ndescription: Orders over 500 €\n---\nBe brief.",
        "templates/en.toml": '[button]\nsolved = "Réglé"',
    }
    saved = {name: text.replace("\n", line_end).encode(encoding) for name, text in files.items()}

    folder = read_folder(write(tmp_path, saved))

    assert (folder.settings.desk.name, folder.secret("SHOP_PASSWORD")) == ("Café €", "café$1#")
    assert folder.agents["trade"].description == "Orders over 500 €"
    assert folder.templates.say("button.solved", "en", {}) == "Réglé"


def test_empty_files_change_nothing(tmp_path):
    plain = read_folder(write(tmp_path / "plain", {"helpkin.toml": SHOP}))
    empty = dict.fromkeys((".env", "agents/billing.md", "templates/en.toml"), "")

    folder = read_folder(write(tmp_path, {"helpkin.toml": SHOP, **empty}))

    assert folder.agents == plain.agents and folder.templates.say("button.solved", "en", {}) == "Solved"


@pytest.mark.parametrize(
    ("lines", "fix"),
    [
        ('[refunds]\nauto_limt = "5"', "Did you mean `auto_limit`?"),
        ("[refund]", "Did you mean `refunds`?"),
        ("[resources.figma]\naprovers = []", "Did you mean `approvers`?"),
        ('[refunds]\nby_reason = { defectiv = "5" }', "Did you mean `defective`?"),
        ("help_channels = []", "belongs under [slack] or [discord]"),
        ('[refunds]\nauto_limit = "$1,000"', "an amount with no symbol or comma"),
        ('timezone = "Berlin"', 'such as "Europe/Berlin"'),
        ('[slack]\nhelp_channels = "C1"', "must be a list"),
        ("[staff]\nchannel = 1002", 'put it in "quotes"'),
        ("name = “Shop”", '"straight quotes"'),
        ('name\u00a0= "Shop"', "no-break"),
        ("```", "backticks"),
        ("[desk]", "only once"),
        ('kind = "it"', "set twice"),
        ("draft = True", "small letters"),
        ('name: "Shop"', "no colon"),
        ('[knowledge]\nmodel = "C:\\models"', "Double each backslash"),
    ],
)
def test_a_slip_gets_its_fix(tmp_path, lines, fix):
    with pytest.raises(SetupError, match=re.escape(fix)):
        read_folder(write(tmp_path, {"helpkin.toml": SHOP + lines}))


def test_the_reference_is_current():
    assert make_settings.PAGE.read_text(encoding="utf-8") == make_settings.page(), make_settings.__doc__


def test_every_variable_that_is_read_is_listed():
    source = "".join(path.read_text(encoding="utf-8") for path in (Path(__file__).parents[2] / "bots").rglob("*.py"))
    read = set(re.findall(r'(?:secret|required)\(\s*"([A-Z_]+)"', source))

    assert "SMTP_URL" in read and read <= VARIABLES.keys()
