"""Help articles from Markdown, HTML, PDF and text files."""

import io
import logging
import os
import re
import threading
from collections.abc import Callable, Iterable
from pathlib import Path, PurePath
from typing import Annotated
from urllib.parse import urljoin

import structlog
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from helpkin.core.knowledge.imports import ImportResult
from helpkin.core.ports.knowledge import Article
from helpkin.core.text.decoding import decode

MOST_BYTES = 25 * 2**20
_MOST_CHARACTERS = 1_000_000
_LONGEST_TITLE = 120
_NOT_CONTENT = (
    "title, script, style, template, noscript, svg, iframe, nav, footer, button, select, dialog, "
    "[role=navigation], [role=banner], [role=contentinfo], [role=search], body > header, a.headerlink, "
    "aside:not(article aside, main aside)"
)
_COMMENT_OR_CODE = re.compile(r"(```.*?```|`[^`\n]+`)|<!--.*?-->", re.DOTALL)
_INTERNAL_LINE = re.compile(r"^\s*internal\s*[:=]\s*[\"']?(true|yes|on|1)\b", re.IGNORECASE | re.MULTILINE)

log = structlog.get_logger()


class UnreadableError(Exception):
    """A document cannot be imported. The message tells the operator why."""


class _Parsed(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    text: str
    title: str | None = None
    url: Annotated[str, Field(pattern=r"^(?i)(https?://\S+)?$")] | None = None
    internal: bool = False


def _decoded(data: bytes) -> str:
    text = decode(data)
    if text is None or "\0" in text:
        raise UnreadableError("it is not text")
    return "\n".join(text.removeprefix("\ufeff").splitlines()).strip()


def _markdown(data: bytes, url: str | None) -> _Parsed:
    import frontmatter
    import yaml

    whole = _decoded(data)
    try:
        given, text = frontmatter.parse(whole)
    except (yaml.YAMLError, ValueError) as error:
        raise UnreadableError("its front matter is not valid YAML; quote any value that has a colon") from error
    fields = {str(key).strip().lower(): value for key, value in given.items() if value is not None}
    # Otherwise a slip in the dashes would publish it.
    if "internal" not in fields and _INTERNAL_LINE.search(whole[:2000].partition("```")[0]):
        raise UnreadableError("it is marked internal in the wrong way; put `internal: true` between two lines of ---")
    text = _COMMENT_OR_CODE.sub(lambda found: found[1] or "", text).strip()
    try:
        return _Parsed.model_validate({"url": url, "title": _first_line(text), **fields, "text": text})
    except ValidationError as error:
        key = error.errors()[0]["loc"][0]
        wanted = {"url": "an address that starts with https://", "internal": "true or false"}.get(str(key), "text")
        raise UnreadableError(f"`{key}` in its front matter must be {wanted}") from error


def _first_line(text: str) -> str | None:
    """Return the first line as a title, if it is a heading or is short and not a sentence."""
    line = text.partition("\n")[0].strip()
    if heading := re.match(r"#+\s*(.+?)(\s+#+)?$", line):
        return heading[1]
    is_title = len(line) <= _LONGEST_TITLE and re.match(r"\w", line) and not line.endswith((".", ",", "。"))
    return line if is_title else None


def _html(data: bytes, url: str | None) -> _Parsed:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    page = BeautifulSoup(data, "html.parser")
    if not url and (canonical := page.select_one("link[rel=canonical][href^='http']")):
        url = str(canonical["href"])
    tab = page.title.get_text() if page.title else None
    for tag in page.select(_NOT_CONTENT):
        tag.extract()
    articles = page.select("article")
    body = articles[0] if len(articles) == 1 else page.select_one("main, [role=main]") or page
    for link in body.select("a[href]"):
        target = urljoin(url or "", str(link["href"]))
        link["href"] = target if target.startswith(("https://", "http://", "mailto:")) else ""
    heading = body.select_one("h1") or page.select_one("h1")
    title = (heading.get_text().strip() if heading else None) or tab
    converter = MarkdownConverter(heading_style="atx", strip=["img"], escape_underscores=False, escape_asterisks=False)
    return _Parsed(text=converter.convert_soup(body), title=title, url=url)


def _pdf(data: bytes, url: str | None) -> _Parsed:
    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        reader = PdfReader(io.BytesIO(data))
        text = "\n\n".join(page.extract_text() for page in reader.pages).strip()
        title = reader.metadata.title if reader.metadata else None
    except FileNotDecryptedError as error:
        raise UnreadableError("it needs a password") from error
    if not text:
        raise UnreadableError("it has no text; a scan needs OCR first")
    return _Parsed(text=text, title=_first_line(text) if not title or title.lower() == "untitled" else title, url=url)


_READERS: dict[str, Callable[[bytes, str | None], _Parsed]] = {
    **dict.fromkeys((".md", ".markdown", ".mdx", ".txt"), _markdown),
    **dict.fromkeys((".html", ".htm"), _html),
    ".pdf": _pdf,
}
_OTHER_DOCUMENTS = (".doc", ".docx", ".odt", ".rtf", ".pages", ".pptx", ".xlsx", ".csv", ".rst", ".adoc", ".zip")


def read_document(data: bytes, suffix: str, source: str, url: str | None = None) -> Article:
    """Parse a document as an article, or raise `UnreadableError`."""
    if suffix not in _READERS:
        raise UnreadableError("it is not Markdown, HTML, PDF or text; save it as one of those")
    if not data:
        raise UnreadableError("it is empty")
    if len(data) > MOST_BYTES:
        raise UnreadableError(f"it is larger than {MOST_BYTES >> 20} MB")
    try:
        parsed = _READERS[suffix](data, url)
    except UnreadableError:
        raise
    except Exception as error:  # A damaged file raises nearly anything from inside a parser.
        raise UnreadableError(f"it is damaged, or not really a {suffix} file") from error
    text = re.sub(r"\n\s*\n", "\n\n", _storable(parsed.text))
    if not text:
        raise UnreadableError("it has no text")
    if len(text) > _MOST_CHARACTERS:
        raise UnreadableError(f"it has more than {_MOST_CHARACTERS:,} characters; split it")
    title = _storable(parsed.title or "") or re.sub("[-_]", " ", PurePath(source).stem)
    title = " ".join(title.split())[:200]
    return Article(title=title, source=source, url=parsed.url or None, text=text, internal=parsed.internal)


def _storable(text: str) -> str:
    return text.replace("\0", "").encode(errors="replace").decode()


def find_documents(root: Path) -> list[Path]:
    """Return the file itself, or a folder's documents that are not hidden and any subfolder that cannot be listed."""
    if root.is_file():
        return [root]
    found: list[Path] = []
    unlisted: list[OSError] = []
    for parent, folders, names in os.walk(root, onerror=unlisted.append):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "node_modules"]
        visible = (Path(parent, name) for name in names if not name.startswith((".", "~$")))
        found += [path for path in visible if path.suffix.lower() in (*_READERS, *_OTHER_DOCUMENTS)]
    return sorted(found + [Path(error.filename) for error in unlisted])


def read_files(root: Path, paths: Iterable[Path], home: Path) -> ImportResult:
    """Read documents, naming each by its path from `home`. Those in a folder called `internal` are internal."""
    harvest = ImportResult()
    for path in paths:
        source = source_of(path, home)
        try:
            article = read_document(_contents(path), path.suffix.lower(), source)
        except UnreadableError as error:
            harvest.skipped[source] = str(error)
            harvest.complete &= not os.path.isdir(path)  # noqa: PTH112  Path.is_dir raises when access is denied.
            continue
        folders = (path.parent.name, *path.relative_to(root.parent).parts[:-1])
        is_internal = article.internal or "internal" in map(str.lower, folders)
        harvest.articles.append(article.model_copy(update={"internal": is_internal}))
    return harvest


def source_of(path: Path, home: Path) -> str:
    """Return a document's name: relative to `home` where possible, so that the desk's folder can move."""
    return _storable((path.relative_to(home) if path.is_relative_to(home) else path).as_posix())


class WatchedFolder:
    """The articles in a folder that may change or not exist. Only files that changed are read again."""

    def __init__(self, root: Path) -> None:
        self._root = root.absolute()
        self._read: dict[tuple[Path, object], list[Article]] = {}
        self._reading = threading.Lock()

    def articles(self) -> list[Article]:
        with self._reading:
            versions = [(path, _version(path)) for path in find_documents(self._root)] if self._root.exists() else []
            self._read = {key: self._read[key] if key in self._read else self._load(key[0]) for key in versions}
            return [article for articles in self._read.values() for article in articles]

    def _load(self, path: Path) -> list[Article]:
        harvest = read_files(self._root, [path], self._root.parent)
        for source, why in harvest.skipped.items():
            log.warning("knowledge.file_skipped", file=source, why=why)
        return harvest.articles


def _version(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size


def _contents(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise UnreadableError("it cannot be opened")
        with path.open("rb") as file:
            return file.read(MOST_BYTES + 1)
    except OSError as error:
        raise UnreadableError(f"it cannot be opened ({error.strerror})") from error
