import pytest
from structlog.testing import capture_logs

from tests.world import World


@pytest.fixture
def logs():
    with capture_logs() as captured:
        yield captured


@pytest.fixture
async def world(tmp_path, logs):
    async with World(tmp_path) as world:
        yield world
    assert not world.model.unscripted
    assert not world.model.lines
    assert not [log for log in logs if log["event"] == "lane.failed"]
