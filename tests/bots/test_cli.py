import subprocess
import sys

HEAVY = {"aiohttp", "anthropic", "babel", "discord", "jinja2", "numpy", "pydantic", "rich", "sqlalchemy", "structlog"}


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-c", "from helpkin.bots.cli import main; main()", "--help"]

    result = subprocess.run(command, capture_output=True, text=True, check=True)

    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "doctor" in result.stdout and "typer" in loaded and loaded & HEAVY == set()
