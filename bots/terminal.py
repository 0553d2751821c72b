"""The terminal, where a command's results go."""

import io
import sys
from typing import TextIO

from rich.console import Console


def console(*, stderr: bool = False, soft_wrap: bool = True) -> Console:
    """What is printed may quote a file or a message, so nothing in it counts as markup."""
    replace_bad_characters(sys.stdout)
    return Console(stderr=stderr, soft_wrap=soft_wrap, highlight=False, markup=False, emoji=False)


def replace_bad_characters(stream: TextIO) -> None:
    """A pipe on Windows takes the local code page, which lacks most characters."""
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="replace")
