"""What the Slack and Discord adapters have in common."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakValueDictionary

from helpkin.core.ports.errors import UndeliverableError

Json = dict[str, Any]


class PlatformError(UndeliverableError):
    """A refusal that carries the platform's own error code."""

    code: str | int


@contextmanager
def suppress_code(code: str | int) -> Iterator[None]:
    """Like `contextlib.suppress`, for a refusal with this one error code."""
    try:
        yield
    except PlatformError as error:
        if error.code != code:
            raise


class ChannelLocks(WeakValueDictionary[str, asyncio.Lock]):
    """Keeps each channel's events in order: tasks start in the order of their events, and a lock is fair."""

    def lock(self, channel: str) -> asyncio.Lock:
        return self.setdefault(channel, asyncio.Lock())
