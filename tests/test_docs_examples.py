"""Every Python example in the docs runs, in a folder with the other files of its page."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.bots.command import write

ROOT = Path(__file__).parents[1]
PAGES = [page for page in (ROOT / "README.md", *ROOT.glob("docs/**/*.md")) if "```py" in page.read_text("utf-8")]


def files_of(page):
    """A block is a file if its name stands on the line above it."""
    return dict(re.findall(r"(?s)\n`([\w/.]+)`\n\n```\w+\n(.*?)```", page.read_text("utf-8")))


def test_the_pages_on_extensions_have_examples():
    assert {page.name for page in PAGES} >= {"extensions.md", "own-desk.md"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_pass_its_own_test(page, tmp_path):
    files = files_of(page)
    assert sum(name.endswith(".py") for name in files) == page.read_text("utf-8").count("```py")

    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--asyncio-mode=auto",
        "-p",
        "no:xdist",
        "-p",
        "no:hypothesispytest",
    ]
    done = subprocess.run(command, cwd=write(tmp_path, files), capture_output=True, text=True, check=False)

    assert done.returncode == 0, done.stdout


def test_the_third_desk_needs_only_import_helpkin():
    source = files_of(ROOT / "docs/own-desk.md")["library/__init__.py"]

    assert re.findall(r"(?m)^.*import.*helpkin.*|^from helpkin.*", source) == ["import helpkin"]
