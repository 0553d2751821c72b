"""Where a command's results go: the terminal, or a file that the operator named."""

import io
import sys
from pathlib import Path

from rich.console import Console

from core.ports.errors import SetupError

# Emoji and several scripts need the joiners.
_HARMLESS = "\n\u200c\u200d"


def console() -> Console:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows takes the local code page, which lacks most characters.
        sys.stdout.reconfigure(errors="replace")
    return Console(highlight=False, markup=False, emoji=False)


def inert(text: str) -> str:
    """Without terminal escapes and direction overrides."""
    return "".join(char if char.isprintable() or char in _HARMLESS else " " for char in text)


def write_file(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8", errors="replace")
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}.") from None
