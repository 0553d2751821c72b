from collections.abc import AsyncIterator

import pytest

from helpkin.adapters.slack import directory
from tests.adapters.slack.rig import Rig
from tests.standins.slack import SlackStage


@pytest.fixture(autouse=True)
def patient(monkeypatch: pytest.MonkeyPatch) -> None:
    """A busy machine must not pass for a slow Slack."""
    monkeypatch.setattr(directory, "PATIENCE_SECONDS", 60)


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
