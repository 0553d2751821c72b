"""One rule for the operator's proxy: `HTTPS_PROXY` or `HTTP_PROXY` by the address's scheme, except for `NO_PROXY`.

The libraries each have their own. discord.py reads no variable, and Slack's SDK ignores `NO_PROXY`. aiohttp's
`trust_env` sends a WebSocket past the proxy, and adds logins from `.netrc`. So all of them are given this connector.
"""

from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp.connector import Connection
from yarl import URL


def proxy_for(url: URL) -> URL | None:
    """Return the proxy that the environment names for this URL, if any."""
    proxy = getproxies().get("https" if url.scheme in ("https", "wss") else "http")
    if not proxy or proxy_bypass(f"{url.raw_host}:{url.port}"):
        return None
    return URL(proxy if "://" in proxy else f"http://{proxy}")


class ProxyConnector(aiohttp.TCPConnector):
    """Chooses the proxy for each request and each redirect, whatever its sender asked for."""

    async def connect(self, req: aiohttp.ClientRequest, *args: Any, **kwargs: Any) -> Connection:
        proxy = proxy_for(req.url)
        # The login travels apart from the address, which errors quote.
        login = proxy and proxy.user and {"Authorization": aiohttp.encode_basic_auth(proxy.user, proxy.password or "")}
        req.update_proxy(proxy and proxy.with_user(None), None, login or None)
        return await super().connect(req, *args, **kwargs)


def client_session(**options: Any) -> aiohttp.ClientSession:
    """Make a session that follows the proxy rule above."""
    return aiohttp.ClientSession(connector=ProxyConnector(), **options)
