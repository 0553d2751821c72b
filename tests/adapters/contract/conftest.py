"""What every chat adapter promises the core, checked on each platform's stage."""

from collections.abc import AsyncIterator

import pytest

from tests.standins.discord import DiscordStage
from tests.standins.playground import PlaygroundStage
from tests.standins.slack import SlackStage
from tests.standins.stage import Stage

REMOTE: list[type[Stage]] = [DiscordStage, SlackStage]
STAGES: list[type[Stage]] = [*REMOTE, PlaygroundStage]


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "stage" in metafunc.fixturenames:
        stages = REMOTE if "remote" in metafunc.fixturenames else STAGES
        metafunc.parametrize("stage", stages, ids=lambda kind: kind.name, indirect=True)


@pytest.fixture
async def stage(request: pytest.FixtureRequest) -> AsyncIterator[Stage]:
    async with request.param() as stage:
        yield stage


@pytest.fixture
def remote() -> None:
    """A test that uses this runs only on the platforms that are reached over a network."""
