"""Extract the text of an untrusted PDF.

A small PDF can take minutes and gigabytes to read, and a thread cannot be stopped. So this file also runs as a script,
in a process with a limited time and memory.
"""

import io
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress

_SECONDS = 15
_MOST_MEMORY = 500_000_000
_LARGEST_STREAM = 10_000_000
_MOST_CHARACTERS = 2_000_000
_LOCKED = 3


class UnreadablePdfError(Exception):
    """The PDF is damaged, or beyond the limits."""


class LockedPdfError(UnreadablePdfError):
    """The PDF needs a password."""


def pdf_text(data: bytes) -> str:
    """Return the text of the pages, comments, links, form fields and properties. It blocks."""
    try:
        # With -P, the files beside this one cannot stand in for a library.
        done = subprocess.run([sys.executable, "-P", __file__], input=data, capture_output=True, timeout=_SECONDS)
    except (subprocess.TimeoutExpired, OSError) as error:
        raise UnreadablePdfError from error
    if done.returncode:
        raise LockedPdfError if done.returncode == _LOCKED else UnreadablePdfError
    return done.stdout.decode()


def _texts(data: bytes) -> Iterator[str]:
    from pypdf import PdfReader, apply_configuration

    with apply_configuration(zlib_maximum_output_length=_LARGEST_STREAM):
        reader = PdfReader(io.BytesIO(data))
        if reader.is_encrypted and not reader.decrypt(""):
            sys.exit(_LOCKED)
        for page in reader.pages:
            yield page.extract_text()
            for annotation in filter(None, (reference.get_object() for reference in page.annotations or ())):
                link = annotation["/A"] if "/A" in annotation else {}
                yield from (str(one[key]) for one, key in ((annotation, "/Contents"), (link, "/URI")) if key in one)
        yield from (f"{name}: {field.value}" for name, field in (reader.get_fields() or {}).items() if field.value)
        if properties := reader.metadata:
            yield from (f"{name.removeprefix('/')}: {properties[name]}" for name in properties)


def _main() -> None:
    # Only Linux enforces this. Elsewhere the time and the size of a stream are the limits.
    with suppress(ImportError, ValueError):
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (_MOST_MEMORY, _MOST_MEMORY))
    room = _MOST_CHARACTERS
    for text in _texts(sys.stdin.buffer.read()):
        if (room := room - len(text)) < 0:
            sys.exit("Too much text.")
        sys.stdout.buffer.write(f"{text}\n\n".encode(errors="replace"))


if __name__ == "__main__":
    _main()
