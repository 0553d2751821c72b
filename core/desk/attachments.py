"""Fetching what came with a message, within the limits."""

import asyncio
from collections.abc import Sequence

import filetype
import structlog

from core.state.base import mint
from core.state.events import Attachment, Said
from core.state.files import IMAGES, PDF, TEXT, File
from core.step.step import Step
from core.step.views import first_line
from core.text.decoding import decode
from core.text.masking import mask

log = structlog.get_logger()
_SECONDS = 20


async def take_files(step: Step, said: Said) -> list[File]:
    """Stores those that could be fetched, and tells the customer of each that the agent cannot read."""
    limits = step.rules.limits
    wanted, surplus = said.attachments[: limits.files_a_message], said.attachments[limits.files_a_message :]
    most = limits.file_megabytes * 1_000_000
    large = [attachment for attachment in wanted if attachment.size > most]
    wanted = tuple(attachment for attachment in wanted if attachment.size <= most)
    fetched = await asyncio.gather(*(_fetch(step, said.by.platform, attachment, most) for attachment in wanted))
    files = [file for file in fetched if file]
    step.changes.files += files
    unread = [
        a for a, file in zip(wanted, fetched, strict=True) if not file or file.media_type not in (*IMAGES, PDF, TEXT)
    ]
    for key, left_out in (("too_many", surplus), ("too_large", large), ("unreadable", unread)):
        if left_out:
            step.say(
                f"files.{key}", names=_names(left_out), megabytes=limits.file_megabytes, most=limits.files_a_message
            )
    return files


async def _fetch(step: Step, platform: str, attachment: Attachment, most: int) -> File | None:
    if not attachment.handle:
        return None
    try:
        async with asyncio.timeout(_SECONDS):
            data = await step.setup.platforms[platform].download(attachment, most)
    except Exception as error:
        log.warning("file.not_fetched", error=type(error).__name__)
        return None
    return await asyncio.to_thread(_as_file, first_line(attachment.name, 100), data) if data else None


def _as_file(name: str, data: bytes) -> File:
    """By what it holds, since a name or a declared type may be wrong."""
    media_type = filetype.guess_mime(data)
    if media_type is None and (text := decode(data)):
        media_type, data = TEXT, mask(text).encode()
    return File(id=mint("F"), name=name, media_type=media_type or "application/octet-stream", data=data)


def _names(attachments: Sequence[Attachment]) -> str:
    return first_line(", ".join(attachment.name for attachment in attachments), 300)
