from datetime import UTC

import pytest
import stripe

from helpkin.adapters.claude.model import Claude
from helpkin.adapters.stripe.shop import StripeShop
from helpkin.core.ports.model import AgentPrompt, ModelRequest
from tests.standins.claude import ClaudeApi
from tests.standins.stripe_api import KEY, open_stripe
from tests.standins.tls_proxy import behind_proxy

EXEMPTIONS = pytest.mark.parametrize(("no_proxy", "tunnels"), [("other.example", 1), ("other.example,127.0.0.1", 0)])


@EXEMPTIONS
async def test_stripe_is_reached_through_the_proxy_unless_it_is_exempt(tmp_path, monkeypatch, no_proxy, tunnels):
    # The library keeps this in a global, which the next test must find as it was.
    monkeypatch.setattr(stripe, "ca_bundle_path", stripe.ca_bundle_path)
    async with open_stripe() as api, behind_proxy(api.url, tmp_path, monkeypatch) as proxied:
        monkeypatch.setenv("NO_PROXY", no_proxy)
        jane, shop = api.customer("jane@example.com"), StripeShop(KEY, zone=UTC, api_url=proxied.url)
        found = await shop.customer(jane)
        await shop.close()
    assert (found.id, len(proxied.tunnels)) == (jane, tunnels)


@EXEMPTIONS
async def test_claude_is_reached_through_the_proxy_unless_it_is_exempt(tmp_path, monkeypatch, no_proxy, tunnels):
    async with ClaudeApi(lambda _: "Hello.") as api, behind_proxy(api.url, tmp_path, monkeypatch) as proxied:
        monkeypatch.setenv("NO_PROXY", no_proxy)
        claude = Claude(api.key, proxied.url)
        answer = await claude.answer(
            ModelRequest(AgentPrompt("triage", "claude-haiku-5-5", None, "Route.", ()), ["Hi"], 30)
        )
        await claude.close()
    assert (answer.text, len(proxied.tunnels)) == ("Hello.", tunnels)
