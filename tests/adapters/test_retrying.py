import asyncio
from unittest.mock import AsyncMock

import pytest

from helpkin.adapters.retrying import retried
from helpkin.core.ports.errors import RateLimitedError, SetupError, UndeliverableError


@pytest.fixture
def pauses(monkeypatch):
    slept = []
    monkeypatch.setattr(retried.retry, "sleep", AsyncMock(side_effect=slept.append))
    return slept


async def test_the_third_failure_is_raised_as_it_is(pauses):
    with pytest.raises(OSError, match="third"):
        await retried(AsyncMock(side_effect=[OSError(), OSError(), OSError("third")]))
    assert pauses == [0.1, 1]


async def test_a_rate_limit_says_how_long_to_wait(pauses):
    assert await retried(AsyncMock(side_effect=[RateLimitedError(7), "page"])) == "page"
    assert pauses == [7]


@pytest.mark.parametrize("error", [SetupError("no"), UndeliverableError("no"), asyncio.CancelledError()], ids=repr)
async def test_a_refusal_or_a_cancellation_is_not_tried_again(pauses, error):
    with pytest.raises(type(error)):
        await retried(AsyncMock(side_effect=error))
    assert pauses == []
