"""A help centre on loopback."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import RawTestServer

NEVER = object()


class Site:
    """`pages` maps a path to HTML, bytes, a status, a URL to redirect to in a list, or NEVER."""

    url = ""
    otherwise: object = 404

    def __init__(self) -> None:
        self.pages: dict[str, object] = {}
        self.asked: list[str] = []
        self.first_asked = asyncio.Event()
        self.closing = asyncio.Event()

    def sitemap(self, *addresses: str, index: bool = False) -> bytes:
        outer, inner = ("sitemapindex", "sitemap") if index else ("urlset", "url")
        full = (self.url + address if address.startswith("/") else address for address in addresses)
        entries = "".join(f"<{inner}><loc> {address} </loc></{inner}>" for address in full)
        namespace = "http://www.sitemaps.org/schemas/sitemap/0.9"
        return f'\n<?xml version="1.0"?><{outer} xmlns="{namespace}">{entries}</{outer}>'.encode()

    def lists(self, **pages: object) -> str:
        """Serve these pages and a sitemap of them, and give its address."""
        self.pages = {f"/{name}": page for name, page in pages.items()}
        self.pages["/sitemap.xml"] = self.sitemap(*self.pages)
        return f"{self.url}/sitemap.xml"

    async def answer(self, request: web.BaseRequest) -> web.Response:
        self.asked.append(request.path)
        self.first_asked.set()
        match self.pages.get(request.path, self.otherwise):
            case str(html):
                return web.Response(text=html, content_type="text/html")
            case bytes(data):
                return web.Response(body=data)
            case int(status):
                return web.Response(status=status)
            case [str(target)]:
                return web.Response(status=302, headers={"Location": target})
        await self.closing.wait()
        return web.Response(status=503)


@asynccontextmanager
async def serve_site() -> AsyncIterator[Site]:
    site = Site()
    async with RawTestServer(site.answer) as server:
        site.url = str(server.make_url("")).rstrip("/")
        try:
            yield site
        finally:
            site.closing.set()
