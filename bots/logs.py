"""Structured logs on standard error, with no secret and no message text."""

import logging
import sys
import traceback
from collections.abc import MutableMapping
from typing import Any

import structlog


def set_up_logs(level: str = "warning") -> None:
    # Libraries log URLs, payloads and tokens at their lower levels, whatever ours is.
    logging.basicConfig(level=logging.WARNING, format="%(levelname)s %(name)s: %(message).300s", force=True)
    renderer = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    structlog.configure(
        processors=[structlog.processors.add_log_level, structlog.processors.TimeStamper("iso"), _bare_error, renderer],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )


def _bare_error(_logger: object, _method: str, event: MutableMapping[str, Any]) -> MutableMapping[str, Any]:
    """An exception's message may quote a query or what someone wrote, so only its type and place are kept."""
    error = sys.exception() if event.pop("exc_info", None) else None
    if error:
        frames = traceback.extract_tb(error.__traceback__)
        event["error"] = type(error).__name__
        event["at"] = [f"{'/'.join(frame.filename.split('/')[-2:])}:{frame.lineno}" for frame in frames[-8:]]
    return event
