"""Bytes into text."""

import chardet


def decode(data: bytes) -> str | None:
    """In whichever encoding it was saved. None if it is not text."""
    if not data:
        return ""
    encoding = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data))["encoding"]
    return data.decode(encoding, errors="replace") if encoding else None
