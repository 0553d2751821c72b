from collections.abc import AsyncIterator

import pytest

from tests.adapters.slack.rig import Rig
from tests.standins.slack import SlackStage


@pytest.fixture
async def offline() -> AsyncIterator[Rig]:
    """The adapter can send, and is not listening."""
    async with SlackStage() as stage:
        slack = stage.adapter()
        yield Rig(stage, slack)
        await slack.close()
    assert stage.violations == []


@pytest.fixture
async def rig(offline: Rig) -> AsyncIterator[Rig]:
    async with offline.listening():
        yield offline
