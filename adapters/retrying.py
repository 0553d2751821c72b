"""Retries of calls to outside services."""

from collections.abc import Awaitable, Callable

from tenacity import RetryCallState, retry, retry_if_exception, stop_after_attempt, wait_exponential

from helpkin.core.ports.errors import RateLimitedError, SetupError, UndeliverableError

_PAUSES = wait_exponential(0.1, exp_base=10)


def error_of(state: RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


def pause(state: RetryCallState) -> float:
    """Return the seconds to wait: what a rate limit asks for, or else a short backoff."""
    return error.seconds if isinstance(error := error_of(state), RateLimitedError) else _PAUSES(state)


def _is_transient(error: BaseException) -> bool:
    return isinstance(error, Exception) and not isinstance(error, UndeliverableError | SetupError)


@retry(retry=retry_if_exception(_is_transient), wait=pause, stop=stop_after_attempt(3), reraise=True)
async def retried[T](read: Callable[[], Awaitable[T]]) -> T:
    """Try a read up to three times, so that one failure does not end a series. A definite refusal is not retried."""
    return await read()
