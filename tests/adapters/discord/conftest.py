from collections.abc import AsyncIterator

import pytest

from tests.standins.discord import DiscordStage


@pytest.fixture
async def stage() -> AsyncIterator[DiscordStage]:
    async with DiscordStage() as stage:
        yield stage
