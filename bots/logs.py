"""Structured logs on standard error, with no secret and no message text."""

import logging
import sys
import traceback
from collections.abc import MutableMapping
from typing import Any

import structlog


def set_up_logs(level: str = "warning") -> None:
    # Libraries log URLs, payloads and tokens at their lower levels, whatever ours is.
    logging.basicConfig(level=logging.WARNING, handlers=[_LibraryHandler()], force=True)
    renderer = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso"),
            _redact_exception,
            renderer,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )


class _LibraryHandler(logging.Handler):
    """Logs only the place and the format string of a library's warning, since its arguments may quote anything."""

    def emit(self, record: logging.LogRecord) -> None:
        facts = {"library": record.name, "line": f"{record.filename}:{record.lineno}"}
        facts |= {"wording": str(record.msg)} if record.args else {}
        write = structlog.get_logger().error if record.levelno >= logging.ERROR else structlog.get_logger().warning
        write("library.complained", exc_info=record.exc_info and record.exc_info[1], **facts)


def _redact_exception(_logger: object, _method: str, event: MutableMapping[str, Any]) -> MutableMapping[str, Any]:
    """Keep only an exception's type and place, since its message may quote a query or what someone wrote."""
    given = event.pop("exc_info", None)
    if error := sys.exception() if given is True else given:
        frames = traceback.extract_tb(error.__traceback__)
        event["error"] = type(error).__name__
        # A database's own code, such as SQLITE_FULL, names the cause and quotes nothing.
        cause = getattr(error, "orig", error)
        if code := getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None):
            event["code"] = code
        event["at"] = [f"{'/'.join(frame.filename.split('/')[-2:])}:{frame.lineno}" for frame in frames[-8:]]
    return event
