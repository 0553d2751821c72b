"""Fetches what people attach."""

import aiohttp

from helpkin.adapters.downloads import has_origin, read_at_most
from helpkin.core.ports.errors import UndeliverableError
from helpkin.core.state.events import Attachment

FILE_HOSTS = ("https://cdn.discordapp.com", "https://media.discordapp.net")


async def download(session: aiohttp.ClientSession, attachment: Attachment, most: int, api_url: str | None) -> bytes:
    if not has_origin(attachment.handle, *FILE_HOSTS, api_url):
        raise UndeliverableError("The file is not kept by Discord.")
    async with session.get(attachment.handle, allow_redirects=False) as response:
        if response.status >= 500 or response.status == 429:
            # The library's own error would put the signed link in the log.
            raise ConnectionError(f"Discord's file server answered {response.status}.")
        if response.status != 200:
            raise UndeliverableError(f"Discord no longer has the file (status {response.status}).", gone=True)
        return await read_at_most(response, most)
