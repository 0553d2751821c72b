from datetime import UTC

import pytest

from helpkin.adapters.stripe.shop import StripeShop
from tests.standins.stripe_api import KEY, open_stripe


@pytest.fixture
async def api():
    async with open_stripe() as api:
        yield api


@pytest.fixture
async def shop(api):
    shop = StripeShop(KEY, zone=UTC, api_url=api.url)
    yield shop
    await shop.close()


@pytest.fixture
def jane(api):
    return api.customer("jane@example.com")
