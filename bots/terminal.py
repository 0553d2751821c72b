"""Writing a command's results and errors to the terminal."""

import io
import sys
from typing import NoReturn, TextIO

from rich.console import Console

from helpkin.core.text.printable import printable


def console(*, stderr: bool = False, soft_wrap: bool = True) -> Console:
    """Return a console that reads no markup, since its text may quote a file or a message."""
    replace_bad_characters(sys.stdout)
    return Console(stderr=stderr, soft_wrap=soft_wrap, highlight=False, markup=False, emoji=False)


def replace_bad_characters(stream: TextIO) -> None:
    """Replace what the stream cannot encode, since a pipe on Windows uses the local code page."""
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="replace")


def fail(message: str) -> NoReturn:
    """Print one line to standard error, and exit with status 1."""
    console(stderr=True).print(printable(message))
    raise SystemExit(1)


def counted(count: int, noun: str) -> str:
    """Return a phrase such as "1 ticket" or "1,200 tickets"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
