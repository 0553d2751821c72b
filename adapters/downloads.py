"""Reading a file from a server without holding more of it than is allowed."""

import aiohttp

from helpkin.core.ports.errors import UndeliverableError


async def read_at_most(response: aiohttp.ClientResponse, most: int) -> bytes:
    data = bytearray()
    async for chunk in response.content.iter_any():
        data += chunk
        if len(data) > most:
            raise UndeliverableError(f"The file is larger than {most:,} bytes.")
    return bytes(data)
