"""The terminal, where a command's results go."""

import io
import sys

from rich.console import Console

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
