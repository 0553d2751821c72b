"""Asking again, for reads that are one of many: a single failure must not undo all the others."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from helpkin.core.ports.errors import RateLimitedError, SetupError, UndeliverableError

T = TypeVar("T")
_PAUSES = (0.1, 1)


async def retried(read: Callable[[], Awaitable[T]]) -> T:
    """Three tries, unless the answer is a definite no."""
    for pause in _PAUSES:
        try:
            return await read()
        except (UndeliverableError, SetupError):
            raise
        except Exception as error:
            await asyncio.sleep(error.seconds if isinstance(error, RateLimitedError) else pause)
    return await read()
