"""Download a message's attachments, within the limits, and mask the secrets in them."""

import asyncio
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import filetype
import structlog

from helpkin.core.state.base import new_id
from helpkin.core.state.events import Attachment, MessagePosted
from helpkin.core.state.files import IMAGES, PDF, TEXT, File
from helpkin.core.step.step import Step
from helpkin.core.step.views import one_line
from helpkin.core.text.decoding import decode_log
from helpkin.core.text.masking import mask, without_controls
from helpkin.core.text.pdf import LockedPdfError, UnreadablePdfError, pdf_text

log = structlog.get_logger()
_DOWNLOAD_SECONDS = 20
_BINARY = "application/octet-stream"
# Each read starts a process, so few run at once. With a pool of their own, they block no other thread.
_PDF_READERS = ThreadPoolExecutor(2, "pdf")


async def store_attachments(step: Step, message: MessagePosted) -> list[File]:
    """Download and store the attachments, and tell the customer which ones the agent cannot read."""
    limits = step.rules.limits
    wanted, surplus = message.attachments[: limits.files_a_message], message.attachments[limits.files_a_message :]
    max_bytes = limits.file_megabytes * 1_000_000
    large = [attachment for attachment in wanted if attachment.size > max_bytes]
    wanted = tuple(attachment for attachment in wanted if attachment.size <= max_bytes)
    fetched = await asyncio.gather(*(_fetch(step, message.by.platform, attachment, max_bytes) for attachment in wanted))
    files = [file for file in fetched if file]
    step.changes.files += files
    unread = [
        a for a, file in zip(wanted, fetched, strict=True) if not file or file.media_type not in (*IMAGES, PDF, TEXT)
    ]
    for key, left_out in (("too_many", surplus), ("too_large", large), ("unreadable", unread)):
        if left_out:
            step.post_template(
                f"files.{key}", names=_names(left_out), megabytes=limits.file_megabytes, most=limits.files_a_message
            )
    return files


async def _fetch(step: Step, platform: str, attachment: Attachment, max_bytes: int) -> File | None:
    if not attachment.handle:
        return None
    try:
        async with asyncio.timeout(_DOWNLOAD_SECONDS):
            data = await step.services.platforms[platform].download(attachment, max_bytes)
    except Exception as error:
        log.warning("file.not_fetched", error=type(error).__name__)
        return None
    if not data:
        return None
    name = one_line(mask(attachment.name), 100)
    if re.search(rb"%PDF-\d", data[:1024]) and b"endobj" in data:
        return await asyncio.get_running_loop().run_in_executor(_PDF_READERS, _masked_pdf, name, data)
    return await asyncio.to_thread(_masked_file, name, data)


def _masked_pdf(name: str, data: bytes) -> File | None:
    """Return the PDF, or only its masked text if it holds a secret. Return None if it cannot be checked."""
    try:
        text = pdf_text(data)
    except LockedPdfError:
        return _file(name, _BINARY, data)
    except UnreadablePdfError:
        log.warning("file.pdf_not_read")
        return None
    masked = mask(text)
    return _file(name, PDF, data) if masked == without_controls(text) else _file(f"{name}.txt", TEXT, masked.encode())


def _masked_file(name: str, data: bytes) -> File:
    """Return the file, masked if it is text. Its content gives its type, as a name or a declared type may be wrong."""
    media_type = filetype.guess_mime(data)
    # A log that starts with "BM" or "GIF" has a picture's signature, so a signature alone does not spare it masking.
    if text := decode_log(data):
        masked = mask(text)
        if media_type is None or b"\0" not in data or masked != without_controls(text):
            return _file(name, TEXT, masked.encode())
    return _file(name, _BINARY if media_type in (None, PDF) else media_type, data)


def _file(name: str, media_type: str, data: bytes) -> File:
    return File(id=new_id("F"), name=name, media_type=media_type, data=data)


def _names(attachments: Sequence[Attachment]) -> str:
    return one_line(", ".join(mask(attachment.name) for attachment in attachments), 300)
