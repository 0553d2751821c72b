"""Fetches what people attach."""

import aiohttp
from yarl import URL

from helpkin.adapters.downloads import read_at_most
from helpkin.core.ports.errors import UndeliverableError
from helpkin.core.state.events import Attachment

_CDN = ("https://cdn.discordapp.com", "https://media.discordapp.net")


def is_discords(link: str, api_url: str | None) -> bool:
    try:
        return URL(link).origin() in [URL(base).origin() for base in (*_CDN, api_url) if base]
    except ValueError:
        return False


async def download(session: aiohttp.ClientSession, attachment: Attachment, most: int, api_url: str | None) -> bytes:
    if not is_discords(attachment.handle, api_url):
        raise UndeliverableError("The file is not kept by Discord.")
    async with session.get(attachment.handle, allow_redirects=False) as response:
        if response.status >= 500 or response.status == 429:
            # The library's own error would put the signed link in the log.
            raise ConnectionError(f"Discord's file server answered {response.status}.")
        if response.status != 200:
            raise UndeliverableError(f"Discord no longer has the file (status {response.status}).", gone=True)
        return await read_at_most(response, most)
