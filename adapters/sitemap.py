"""Help articles from the pages that a site's sitemap lists."""

import asyncio
import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import aiohttp
from defusedxml import ElementTree
from yarl import URL

from helpkin.adapters.documents import MOST_BYTES, UnreadableError, read_document
from helpkin.adapters.downloads import REDIRECT_STATUSES, read_at_most
from helpkin.adapters.proxy import client_session
from helpkin.core.knowledge.imports import ImportResult
from helpkin.core.ports.errors import UnavailableError, UndeliverableError

_SUFFIXES = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "application/pdf": ".pdf",
    "text/markdown": ".md",
    "text/plain": ".txt",
}
_AT_ONCE = 4
_REDIRECTS = 5
_SITEMAPS = 100


@dataclass(frozen=True)
class Limits:
    pages: int = 2000
    bytes_a_page: int = MOST_BYTES
    seconds_a_page: float = 30
    seconds: float = 30 * 60


class _GoneError(UnreadableError):
    pass


def same_site(site: URL, url: URL) -> bool:
    """Return whether host and port match, ignoring `www.` and the difference between http and https."""
    hosts = {(one.host or "").removeprefix("www.") for one in (site, url)}
    ports_agree = site.port == url.port or (site.is_default_port() and url.is_default_port())
    return url.scheme in ("http", "https") and len(hosts) == 1 and ports_agree


async def read_sitemap(address: str, limits: Limits, progress: Callable[[int, int], None]) -> ImportResult:
    """Read every page, calling `progress(done, total)`. Raise `UnavailableError` if the sitemap is unreadable."""
    timeout = aiohttp.ClientTimeout(total=limits.seconds_a_page)
    async with client_session(timeout=timeout, headers={"User-Agent": "helpkin"}) as session:
        crawl = _Crawl(session, address, limits, progress)
        try:
            async with asyncio.timeout(limits.seconds):
                await crawl.list_pages()
                await crawl.read_pages()
        except TimeoutError:
            crawl.cut_short("the remaining pages", f"the import reached its limit of {limits.seconds:g} seconds")
    return crawl.harvest


class _Crawl:
    def __init__(
        self, session: aiohttp.ClientSession, address: str, limits: Limits, progress: Callable[[int, int], None]
    ) -> None:
        self._session, self._address, self._limits, self._progress = session, address, limits, progress
        self._pages: dict[str, None] = {}
        self._done = 0
        self.harvest = ImportResult()

    def cut_short(self, what: str, why: str) -> None:
        self.harvest.skipped[what] = why
        self.harvest.complete = False

    async def list_pages(self) -> None:
        sitemaps = [self._address]
        for number, address in enumerate(sitemaps):  # An index adds to the list as it is walked.
            if number == _SITEMAPS:
                return self.cut_short("the remaining sitemaps", f"there are more than {_SITEMAPS}")
            try:
                is_index, listed = _listed((await self._get(address))[0], self._limits.bytes_a_page)
            except UnreadableError as error:
                if number == 0:
                    raise UnavailableError(f"Cannot read the sitemap {address}: {error}.") from error
                self.cut_short(address, str(error))
                continue
            if is_index:
                sitemaps += [child for child in listed[: _SITEMAPS + 1] if child not in sitemaps]
            else:
                self._pages |= dict.fromkeys(listed)
            if len(self._pages) > self._limits.pages:
                why = f"there are more than {self._limits.pages}; raise max_pages under [knowledge]"
                return self.cut_short("the remaining pages", why)
        return None

    async def read_pages(self) -> None:
        pages = list(self._pages)[: self._limits.pages]
        waiting = iter(pages)
        async with asyncio.TaskGroup() as readers:
            for _ in range(_AT_ONCE):
                readers.create_task(self._read(waiting, len(pages)))

    async def _read(self, waiting: Iterator[str], total: int) -> None:
        for address in waiting:
            try:
                data, kind, url = await self._get(address)
                article = await asyncio.to_thread(read_document, data, _SUFFIXES.get(kind, ""), address, url)
                self.harvest.articles.append(article)
            except UnreadableError as error:
                self.harvest.skipped[address] = str(error)
                if isinstance(error, _GoneError):
                    self.harvest.gone.add(address)
            self._done += 1
            self._progress(self._done, total)

    async def _get(self, address: str) -> tuple[bytes, str, str]:
        """Return the body, its media type and its final URL. Each redirect is checked before it is followed."""
        try:
            site, url = URL(self._address), URL(address)
            for _ in range(_REDIRECTS + 1):
                url = site.join(url)
                if not same_site(site, url):
                    raise UnreadableError(f"it leads to another site ({url.host or url.scheme})")
                async with self._session.get(url, allow_redirects=False) as response:
                    if response.status == 200:
                        body = await read_at_most(response, self._limits.bytes_a_page)
                        return body, response.content_type, str(url.with_user(None))
                    if response.status not in REDIRECT_STATUSES:
                        kind = _GoneError if response.status in (404, 410) else UnreadableError
                        raise kind(f"the server answered {response.status}")
                    url = url.join(URL(response.headers.get("Location", "")))
        except UndeliverableError as error:
            raise UnreadableError(f"it is larger than {self._limits.bytes_a_page / 2**20:g} MB") from error
        except TimeoutError as error:
            raise UnreadableError(f"it took more than {self._limits.seconds_a_page:g} seconds") from error
        except ValueError as error:
            raise UnreadableError("its address or certificate is not valid") from error
        except aiohttp.ClientError as error:
            raise UnreadableError(f"the connection failed ({error})") from error
        raise UnreadableError("it redirects too often")


def _listed(data: bytes, most_bytes: int) -> tuple[bool, list[str]]:
    """Return whether this is an index of other sitemaps, and the URLs in it."""
    not_a_sitemap = UnreadableError("it is not a sitemap; most sites keep theirs at /sitemap.xml")
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(data)).read(most_bytes) if data[:2] == b"\x1f\x8b" else data
        root = ElementTree.fromstring(unpacked.lstrip())
    except (ElementTree.ParseError, ValueError, LookupError, OSError, EOFError, zlib.error) as error:
        raise not_a_sitemap from error
    kind = root.tag.rpartition("}")[2]
    if kind not in ("urlset", "sitemapindex"):
        raise not_a_sitemap
    addresses = ((entry.findtext("{*}loc") or "").strip().partition("#")[0] for entry in root)
    return kind == "sitemapindex", list(dict.fromkeys(filter(None, addresses)))
