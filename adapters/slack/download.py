"""Downloads of posted files. The bot token is sent to Slack's own hosts only."""

from yarl import URL

from helpkin.adapters.downloads import REDIRECT_STATUSES, has_origin, read_at_most
from helpkin.adapters.slack.api import SCOPE_FIX, Api, raise_for_status
from helpkin.core.ports.errors import UndeliverableError
from helpkin.core.state.events import Attachment

FILE_HOSTS = ("https://files.slack.com", "https://files-origin.slack.com", "https://files.slack-gov.com")
_MOST_REDIRECTS = 3


async def download(api: Api, attachment: Attachment, most: int) -> bytes:
    url, headers = attachment.handle, {"Authorization": f"Bearer {api.bot_token}"}
    for _ in range(_MOST_REDIRECTS + 1):
        if not has_origin(url, *FILE_HOSTS, api.url):
            raise UndeliverableError("The file is not kept by Slack.")
        async with api.session.get(url, headers=headers, allow_redirects=False) as response:
            if response.status in REDIRECT_STATUSES:
                url = str(response.url.join(URL(response.headers.get("Location", ""))))
                continue
            raise_for_status(response, "Slack did not hand over the file")
            # To a token that may not read the file, Slack answers 200 with its sign-in page.
            if response.content_type == "text/html" and attachment.media_type != "text/html":
                raise UndeliverableError(f"Slack did not hand over the file. {SCOPE_FIX}")
            return await read_at_most(response, most)
    raise UndeliverableError("Slack redirects the file's address without end.")
