"""Keeps other sites away from the page, which has no login and may spend the operator's API key."""

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

_OWN_NAMES = ("127.0.0.1", "localhost")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@web.middleware
async def only_own_page(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Refuse any request that is not from the playground's own page on this machine."""
    # Any port is allowed, so that a forwarded one works. DNS rebinding shows in the host name.
    host = request.headers.get(hdrs.HOST, "")
    name, _, port = host.partition(":")
    if name not in _OWN_NAMES or (port and not port.isdecimal()):
        raise web.HTTPForbidden(text="The playground answers only at 127.0.0.1 and localhost.")
    only_reads = request.method in ("GET", "HEAD") and hdrs.UPGRADE not in request.headers
    origin = request.headers.get(hdrs.ORIGIN)
    own_origin = origin == f"http://{host}" or (origin is None and only_reads)
    if not own_origin or request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none"):
        raise web.HTTPForbidden(text="The playground answers only its own page. Type its address into the browser.")
    return await handler(request)


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
