from collections.abc import AsyncIterator

import pytest

from helpkin.adapters.claude.model import Claude
from tests.standins.claude import ClaudeApi, Reply


@pytest.fixture
async def api() -> AsyncIterator[ClaudeApi]:
    async with ClaudeApi(lambda _: Reply(["Noted."], thinking=f"thought {len(server.requests)}")) as server:
        yield server


@pytest.fixture
async def claude(api: ClaudeApi) -> AsyncIterator[Claude]:
    claude = Claude(api.key, api.url)
    yield claude
    await claude.close()
