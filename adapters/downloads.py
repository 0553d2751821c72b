"""Guards for fetching over HTTP: which URLs may be used, and how much of a body is read."""

import aiohttp
from yarl import URL

from helpkin.core.ports.errors import SetupError, UndeliverableError

REDIRECT_STATUSES = (301, 302, 303, 307, 308)


def full_url(text: str, problem: str) -> URL:
    """Parse an http or https URL from the settings, or raise `SetupError(problem)`."""
    try:
        url = URL(text.strip())
    except ValueError:
        raise SetupError(problem) from None
    if url.scheme not in ("http", "https") or not url.host:
        raise SetupError(problem)
    return url


def has_origin(link: str, *trusted: str | None) -> bool:
    """Return whether a link has the scheme, host and port of a trusted URL, and no login of its own."""
    try:
        url = URL(link)
        origins = {URL(base).origin() for base in trusted if base}
        return url.user is None and url.password is None and url.origin() in origins
    except ValueError:
        return False


async def read_at_most(response: aiohttp.ClientResponse, most: int) -> bytes:
    """Read a body, and raise `UndeliverableError` as soon as it exceeds `most` bytes."""
    data = bytearray()
    async for chunk in response.content.iter_any():
        data += chunk
        if len(data) > most:
            raise UndeliverableError(f"The file is larger than {most:,} bytes.")
    return bytes(data)
