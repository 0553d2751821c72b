"""Writing a file that the operator named, without destroying anything but the same command's earlier output."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from helpkin.core.ports.errors import SetupError

_OPENING_BYTES = 4096


class NameTakenError(SetupError):
    """Something of that name is there, and must be kept."""


def check_name(path: Path, replaces: re.Pattern[bytes] | None = None) -> None:
    """Raise `NameTakenError` if writing there would destroy something.

    `replaces` matches the opening of the command's own earlier output. With it, an empty file or a pipe passes too.
    """
    with _explained(path):
        if os.path.lexists(path) and not (replaces and _is_replaceable(path, replaces)):
            whose = ", and this command did not write it" if replaces else ""
            raise NameTakenError(f"{path} exists already{whose}. Give a new file name.")


@contextmanager
def writing(path: Path, replaces: re.Pattern[bytes] | None = None) -> Iterator[Path]:
    """Yield the path to write to, after `check_name`. A new file appears whole, or not at all."""
    check_name(path, replaces)
    with _explained(path):
        if path.exists():
            # In place, so that it keeps its owner, its mode and the links to it.
            yield path
            return
        with TemporaryDirectory(prefix=".helpkin-", dir=path.parent) as folder:
            draft = Path(folder, "draft")
            yield draft
            # The name may have been taken during a long backup.
            check_name(path, replaces)
            draft.replace(path)


def write_text(path: Path, text: str, replaces: re.Pattern[bytes] | None = None) -> None:
    with writing(path, replaces) as file:
        file.write_text(text, encoding="utf-8", errors="replace")


def _is_replaceable(path: Path, own_opening: re.Pattern[bytes]) -> bool:
    if not path.is_file():
        return path.is_fifo() or path.is_char_device()
    with path.open("rb") as file:
        opening = file.read(_OPENING_BYTES)
    return not opening or own_opening.match(opening) is not None


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise cannot_write(path, error.strerror) from None


def cannot_write(path: Path, reason: object) -> SetupError:
    return SetupError(f"Cannot write {path}: {reason}. Choose a folder with room, that helpkin may write in.")
