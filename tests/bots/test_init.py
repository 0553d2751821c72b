import json
import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from helpkin.adapters.documents import find_documents
from helpkin.bots.agent_files import read_agents
from helpkin.bots.extensions import built_in_extensions
from helpkin.bots.folder import read_folder
from helpkin.bots.platforms import check_staffing
from helpkin.bots.template_files import template_files
from helpkin.shop.settings import RefundRules, ReturnRules
from tests.bots.command import write

MANIFEST = Path(__file__).parents[2] / "manifest.yml"
FILES = template_files(built_in_extensions())


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("kind", ["shop", "it"])
def test_a_new_desk_is_the_built_in_one_with_no_sample_data(helpkin, tmp_path, kind):
    assert helpkin("init", "a/new desk", "--kind", kind).status == 0

    folder = read_folder(tmp_path / "a/new desk")
    assert folder.kind.name == kind and folder.records != "sample"
    assert folder.agents == read_agents([folder.active_extensions[0].folder], None)
    assert FILES.read(folder.path) == FILES.built_in
    assert find_documents(folder.articles) == []
    assert (folder.settings.refunds, folder.settings.returns) == (RefundRules(), ReturnRules())
    assert (folder.path / ".env").stat().st_mode & 0o777 == 0o600
    assert ".env" in (folder.path / ".gitignore").read_text().splitlines()


@pytest.mark.parametrize("kind", ["shop", "it"])
def test_what_is_commented_out_or_given_as_an_example_works(helpkin, tmp_path, kind):
    helpkin("init", ".", "--kind", kind)
    settings = re.sub(r"(?m)^# (\[[\w.]+\]$|\w+ = )", r"\1", (tmp_path / "helpkin.toml").read_text())
    agent = re.search(r"(?ms)^---.*?\n\n", (tmp_path / "agents/README").read_text())[0]
    wording = re.search(r"(?m)^\[escalation\]\n.*", (tmp_path / "templates/README").read_text())[0]
    settings = settings.replace("staff_users = []", 'staff_users = ["U1"]')
    write(tmp_path, {"helpkin.toml": settings, "agents/new.md": agent, "templates/en.toml": wording})
    (tmp_path / "agents/triage.md.example").rename(tmp_path / "agents/triage.md")

    folder = read_folder(tmp_path)

    check_staffing(folder)
    assert folder.settings.discord and folder.settings.mail.sender
    assert folder.agents["new"].tools == ("search_knowledge",)
    assert folder.templates.say("escalation.told", "en", {"ticket": "T-1"}) == "Our team has this now, as ticket T-1."


def test_the_link_makes_the_app_of_the_manifest(helpkin, tmp_path):
    link = re.search(r"https://api.slack.com\S+", helpkin("init", ".").out)[0]

    assert json.loads(parse_qs(urlsplit(link).query)["manifest_json"][0]) == yaml.safe_load(MANIFEST.read_bytes())
    assert (tmp_path / "manifest.yml").read_bytes() == MANIFEST.read_bytes()
    assert link in (tmp_path / "README.md").read_text()


def test_nothing_is_overwritten(helpkin, tmp_path):
    desk = write(tmp_path / "desk", {"helpkin.toml": "# mine", ".gitignore": "dist"})
    (desk / "README.md").symlink_to(tmp_path / "elsewhere")

    first = helpkin("init", desk)
    before = contents(tmp_path)
    second = helpkin("init", desk)

    assert "Kept as they were: helpkin.toml, .gitignore, README.md." in first.out and "leaves out .env" in first.out
    assert (desk / "helpkin.toml").read_text() == "# mine" and not (tmp_path / "elsewhere").exists()
    assert second.status == 0 and "Wrote" not in second.out and contents(tmp_path) == before


def test_a_file_in_the_folders_place_is_named(helpkin, tmp_path):
    write(tmp_path, {"desk": ""})

    result = helpkin("init", "desk")

    assert result.status == 2 and "Cannot write desk/helpkin.toml" in result.err
