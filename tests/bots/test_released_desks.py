"""The desk folders that 0.1.0's `init` wrote, with every example file put to use, still work."""

import shutil
from pathlib import Path

import pytest

RELEASED = Path(__file__).with_name("released_desks")


@pytest.mark.parametrize("kind", ["shop", "it"])
def test_its_settings_agents_wording_and_scenarios_are_accepted(helpkin, tmp_path, kind):
    shutil.copytree(RELEASED / kind, tmp_path, dirs_exist_ok=True)
    (tmp_path / "templates").mkdir()
    shutil.copy(RELEASED / "en.toml", tmp_path / "templates")
    with (tmp_path / "helpkin.toml").open("a", encoding="utf-8") as settings:
        settings.write("[knowledge]\nembeddings = false\n")

    checked, tested = helpkin("doctor").out, helpkin("test")

    assert all(f"ok    {subject}" in checked for subject in ("Settings", "Templates", "Agents: ")), checked
    assert tested.status == 0, tested.out
