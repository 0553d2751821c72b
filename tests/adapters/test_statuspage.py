import asyncio
import json

import pytest

from helpkin.adapters.statuspage import Statuspage
from helpkin.core.ports.errors import SetupError, UnavailableError
from tests.standins.hooks import open_hook

COMPONENTS = [
    {"id": "1", "name": "Dashboard", "status": "operational", "group_id": None},
    {"id": "2", "name": "Europe", "status": "partial_outage", "group": True},
    {"id": "3", "name": "API", "status": "major_outage", "group_id": "2"},
    {"id": "4", "name": "API", "status": "under_maintenance"},
    {"id": "5", "name": "API", "status": "operational"},
]


@pytest.fixture
async def site():
    async with open_hook() as site:
        site.body = json.dumps({"page": {"name": "Acme"}, "components": COMPONENTS})
        yield site


@pytest.mark.parametrize("path", ["", "/", "/api/v2/summary.json"])
async def test_a_healthy_component_never_hides_its_namesake(site, path):
    assert await Statuspage(site.url + path).components() == {
        "Dashboard": "operational",
        "Europe": "partial outage",
        "Europe / API": "major outage",
        "API": "under maintenance",
    }
    assert site.heard[0][0].path == "/api/v2/summary.json"


async def test_a_crowd_shares_one_request(site):
    page = Statuspage(site.url)
    await asyncio.gather(*(page.components() for _ in range(5)))
    await page.components()
    await page.close()
    assert len(site.heard) == 1


@pytest.mark.parametrize(("status", "body"), [(503, "{}"), (200, "<html>"), (200, "{}")])
async def test_an_old_answer_is_not_served_once_the_page_fails(site, status, body):
    page = Statuspage(site.url, cache_seconds=0)
    await page.components()
    site.status, site.body = status, body

    with pytest.raises(UnavailableError):
        await page.components()
    assert "Check its address" in (await page.check())[0].problem


def test_a_bare_name_is_refused():
    with pytest.raises(SetupError, match="full address"):
        Statuspage("status")
