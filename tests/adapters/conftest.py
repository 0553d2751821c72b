"""A chat adapter that is connected to a stage, with an inbox that only takes notes."""

from collections.abc import AsyncIterator

import pytest

from tests.adapters.chat import Chat
from tests.standins.stage import Stage


@pytest.fixture
async def offline(stage: Stage) -> AsyncIterator[Chat]:
    """The adapter is not listening yet."""
    chat = Chat(stage)
    try:
        yield chat
    finally:
        await chat.stop()
    assert stage.violations == []


@pytest.fixture
async def chat(offline: Chat) -> Chat:
    await offline.start()
    return offline
