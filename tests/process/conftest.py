from collections.abc import AsyncIterator

import pytest

from tests.process.rig import Installation
from tests.standins.slack import SlackStage


@pytest.fixture
async def slack() -> AsyncIterator[SlackStage]:
    async with SlackStage() as stage:
        yield stage
    assert stage.violations == []


@pytest.fixture
async def desk(tmp_path, slack: SlackStage) -> AsyncIterator[Installation]:
    """On Slack, with sample records and no model."""
    async with Installation(tmp_path, slack) as installation:
        yield installation
