"""The stand-in and the adapter, against the sample objects that Stripe publishes with its specification."""

import json
from pathlib import Path

import pytest

from tests.backends.actions import action, usd

FIXTURES = Path(__file__).parents[4] / "shared/data/stripe/fixtures.json"
pytestmark = pytest.mark.skipif(not FIXTURES.exists(), reason="needs Stripe's fixtures.json in ../shared/data")
# Metadata is free-form, and the sample of an invoice's payment names neither an intent nor a charge.
NOT_SAMPLED = ("metadata", "payment")


@pytest.fixture
def samples():
    document = json.loads(FIXTURES.read_text())
    return document.get("resources", document)


def differences(ours, theirs, path):
    if ours is None or theirs is None:
        return []
    if type(ours) is not type(theirs):
        return [path]
    if isinstance(ours, list):
        return [found for item in ours for found in differences(item, theirs[0], path)]
    keys = [key for key in ours if key not in NOT_SAMPLED] if isinstance(ours, dict) else []
    return [found for key in keys for found in differences(ours[key], theirs.get(key, ...), f"{path}.{key}")]


async def test_the_stand_in_invents_no_field(api, shop, jane, samples):
    charge = api.charge(jane, 500)
    api.invoice(jane, 500, charge)
    api.refund(charge, 100)
    api.subscription(jane)
    await shop.perform(action("discount", jane, "ACME-1", details={"percent": 15}))

    for kind in samples.keys() - {"payment_intent", "dispute"}:
        [ours] = api.all(f"{kind}s")
        assert differences(ours, samples[kind], kind) == []


async def test_the_adapter_reads_stripes_own_objects(api, shop, samples):
    customer = samples["customer"]["id"]
    changes = {"charge": {"customer": customer}, "invoice": {"status": "open"}}
    for kind in ("customer", "charge", "invoice", "subscription"):
        api.objects[f"{kind}s"][samples[kind]["id"]] = samples[kind] | changes.get(kind, {})
    api.add("products", "prod", id=samples["subscription"]["items"]["data"][0]["price"]["product"], name="Pro")

    assert (await shop.customer(customer)).email == ""
    assert {each.total: each.status for each in await shop.invoices(customer, 5)} == {
        usd("1"): "open",
        usd("10"): "open",
    }
    # The sample price is for packages of units, so no total is given.
    assert [(each.price, each.ending) for each in await shop.subscriptions(customer)] == [(None, True)]
