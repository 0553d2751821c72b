"""Cutting an article into pieces that are small enough to match and to quote."""

import hashlib
import re
import textwrap
from collections.abc import Iterator

from helpkin.core.ports.knowledge import Article

LONGEST = 700
_SEAMS = (re.compile(r"(?<=\n\n)"), re.compile(r"(?<=\n)"), re.compile(r"(?<=[.!?] )|(?<=[。！？])"))
_HEADING = re.compile(r"#{1,6} ")


def passages(text: str) -> list[str]:
    """Split the text into passages, of whole paragraphs where they fit. A heading starts one, and never ends one."""
    found = [""]
    for piece in _pieces(text, 0):
        last = found[-1].strip()
        only_headings = all(_HEADING.match(line) for line in last.splitlines() if line)
        if not only_headings and (len(last) + len(piece) > LONGEST or _HEADING.match(piece)):
            found.append("")
        found[-1] += piece
    return [passage.strip() for passage in found if passage.strip()]


def search_texts(article: Article) -> list[str]:
    """Return the texts that a question is matched against: the title alone, then the title with each passage."""
    return [article.title, *(f"{article.title}\n{passage}" for passage in passages(article.text))]


def vector_key(text: str) -> str:
    """Hash a text. Its vector is stored under the model's name, a colon and this hash."""
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=16).hexdigest()


def _pieces(text: str, depth: int) -> Iterator[str]:
    if depth == len(_SEAMS):
        yield from textwrap.wrap(text, LONGEST, drop_whitespace=False, break_on_hyphens=False)
        return
    for piece in _SEAMS[depth].split(text):
        if len(piece) > LONGEST:
            yield from _pieces(piece, depth + 1)
        else:
            yield piece
