"""Asking an outside service again."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import RetryCallState, retry, retry_if_exception, stop_after_attempt, wait_exponential

from helpkin.core.ports.errors import RateLimitedError, SetupError, UndeliverableError

T = TypeVar("T")
_PAUSES = wait_exponential(0.1, exp_base=10)


def error_of(state: RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


def pause(state: RetryCallState) -> float:
    """As long as a rate limit asks, or else a moment."""
    return error.seconds if isinstance(error := error_of(state), RateLimitedError) else _PAUSES(state)


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, Exception) and not isinstance(error, UndeliverableError | SetupError)


@retry(retry=retry_if_exception(_may_pass), wait=pause, stop=stop_after_attempt(3), reraise=True)
async def retried(read: Callable[[], Awaitable[T]]) -> T:
    """Three tries, unless the answer is a definite no. For a read that is one of many, and must not undo the others."""
    return await read()
