"""Fetching a file that someone posted, without showing the token to anyone but Slack."""

import aiohttp
from yarl import URL

from helpkin.adapters.downloads import read_at_most
from helpkin.adapters.slack.api import SCOPE_FIX, Api, raise_for_status
from helpkin.core.ports.errors import UndeliverableError
from helpkin.core.state.events import Attachment

_FILE_HOSTS = ("files.slack.com", "files-origin.slack.com", "files.slack-gov.com")
_MOST_REDIRECTS = 3


async def download(api: Api, attachment: Attachment, most: int) -> bytes:
    url, headers = attachment.handle, {"Authorization": f"Bearer {api.bot_token}"}
    for _ in range(_MOST_REDIRECTS + 1):
        if not is_slacks(url, api.url):
            raise UndeliverableError("The file is not kept by Slack.")
        async with api.session.get(url, headers=headers, allow_redirects=False) as response:
            if response.status not in (301, 302, 303, 307, 308):
                return await _body(response, attachment, most)
            url = str(response.url.join(URL(response.headers.get("Location", ""))))
    raise UndeliverableError("Slack redirects the file's address without end.")


def is_slacks(address: str, api_url: str) -> bool:
    """Whether the token may be sent there."""
    try:
        url = URL(address)
        origins = {URL(api_url).origin(), *(URL(f"https://{host}") for host in _FILE_HOSTS)}
        return url.user is None and url.password is None and url.origin() in origins
    except ValueError:
        return False


async def _body(response: aiohttp.ClientResponse, attachment: Attachment, most: int) -> bytes:
    raise_for_status(response, "Slack did not hand over the file")
    # To a token that may not read the file, Slack answers 200 with its sign-in page.
    if response.content_type == "text/html" and attachment.media_type != "text/html":
        raise UndeliverableError(f"Slack did not hand over the file. {SCOPE_FIX}")
    return await read_at_most(response, most)
