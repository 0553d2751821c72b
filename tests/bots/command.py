"""The `helpkin` command, in this process."""

import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from helpkin.bots import cli, logs
from helpkin.bots.variables import VARIABLES

SHOP = '[desk]\nkind = "shop"\nrecords = "imported"\n'


@dataclass(frozen=True)
class Result:
    status: int | str | None
    out: str
    err: str


@pytest.fixture
def helpkin(tmp_path, monkeypatch, capsys):
    """It runs in `tmp_path`, with none of this machine's secrets."""
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    # Logging is global, and would go on writing to this test's capture.
    monkeypatch.setattr(logs, "set_up_logs", lambda *_: None)

    def run(*arguments: object) -> Result:
        monkeypatch.setattr(sys, "argv", ["helpkin", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return Result(ended.value.code, *capsys.readouterr())

    return run


def write(folder: Path, files: dict[str, str | bytes]) -> Path:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder
