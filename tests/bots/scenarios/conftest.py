import asyncio
from dataclasses import dataclass
from pathlib import Path

import pytest

from helpkin.bots.commands.scenarios import scenarios
from tests.standins.claude import ClaudeApi


@dataclass
class Desk:
    path: Path
    capsys: pytest.CaptureFixture[str]

    def settings(self, desk='records = "sample"', more=""):
        (self.path / "helpkin.toml").write_text(f"[desk]\n{desk}\n[knowledge]\nembeddings = false\n{more}")

    def write(self, name, text):
        (self.path / name).parent.mkdir(exist_ok=True)
        (self.path / name).write_text(text)

    async def test(self, text=None, *, repeat=1, junit=None, source=None, stored=False):
        """The exit status and the output of `helpkin test`."""

        def run():
            try:
                scenarios(self.path, [], repeat, junit, source, stored)
            except SystemExit as stop:
                return stop.code
            return 0

        if text is not None:
            self.write("scenarios/own.yml", text)
        self.capsys.readouterr()
        return await asyncio.to_thread(run), self.capsys.readouterr().out


@pytest.fixture
def desk(tmp_path, monkeypatch, capsys):
    for name in ("ANTHROPIC_API_KEY", "DATABASE_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    desk = Desk(tmp_path, capsys)
    desk.settings()
    return desk


@pytest.fixture
async def claude(desk, monkeypatch):
    async with ClaudeApi() as api:
        monkeypatch.setenv("ANTHROPIC_API_KEY", api.key)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        yield api
        assert not api.lines and not api.refused
