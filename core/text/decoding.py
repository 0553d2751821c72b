"""Decode files of unknown encoding."""

import re
from contextlib import suppress

import chardet

_NULS = re.compile(rb"\0+")
_UTF16_RUN = re.compile(rb"(?:[^\0]\0){4,1000}")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_UNUSED_CONTROLS = bytes([*range(0x07), *range(0x0E, 0x1B), *range(0x1C, 0x20)])


def decode(data: bytes) -> str | None:
    """Decode the data in its detected encoding. Return None if it is not text."""
    if not data:
        return ""
    encoding = _encoding(data)
    return data.decode(encoding, errors="replace") if encoding else None


def decode_log(data: bytes) -> str | None:
    """Decode like `decode`, but also accept logs with colour codes, NULs, or some lines in UTF-16."""
    if (text := decode(data)) is not None:
        return text
    narrow = _NULS.sub(b"\n", _UTF16_RUN.sub(lambda run: run[0][::2], data))
    if _has_few_controls(narrow):
        # The detector takes any control character for a sign of binary data.
        encoding = _encoding(_CONTROL.sub(b"", narrow))
        return narrow.decode(encoding, errors="replace") if encoding else None
    for encoding in ("utf-16-le", "utf-16-be"):
        with suppress(UnicodeDecodeError):
            if " " in (text := data.decode(encoding)) and _has_few_controls(text.encode()):
                return text
    return None


def _encoding(data: bytes) -> str | None:
    return chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data))["encoding"]


def _has_few_controls(data: bytes) -> bool:
    """Return whether at most 1% of the bytes are controls that no terminal uses. Compressed data has about 10%."""
    return len(data) - len(data.translate(None, _UNUSED_CONTROLS)) <= len(data) // 100
