"""Every connection follows the same proxy variables."""

import os
from collections.abc import AsyncIterator

import pytest
from yarl import URL

from helpkin.adapters.proxy import proxy_for
from helpkin.adapters.sitemap import Limits, read_sitemap
from helpkin.adapters.statuspage import Statuspage
from helpkin.adapters.webhook import EscalationWebhook
from helpkin.core.ports.errors import NotSentError, UnavailableError
from helpkin.core.state.cards import Card
from helpkin.core.state.events import SlashCommand
from helpkin.core.state.files import File
from tests.adapters.chat import Chat
from tests.standins.discord import DiscordStage
from tests.standins.hooks import open_hook, refusing
from tests.standins.proxy import Proxy, open_proxy
from tests.standins.slack import SlackStage
from tests.standins.stage import JANE, PNG, SAM

either_way = pytest.mark.parametrize("exempt", [False, True])


@pytest.fixture(autouse=True)
def no_variables(monkeypatch: pytest.MonkeyPatch) -> None:
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
async def proxy(monkeypatch: pytest.MonkeyPatch, exempt: bool) -> AsyncIterator[Proxy]:
    async with open_proxy() as proxy:
        for name in ("HTTP_PROXY", "HTTPS_PROXY"):
            monkeypatch.setenv(name, proxy.url.replace("://", "://desk:hu%24h@"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1" if exempt else "localhost")
        yield proxy


@either_way
@pytest.mark.parametrize(
    ("platform", "paths"),
    [
        (SlackStage, ["/api/chat.postMessage", "/socket/", "/files/F00000000", "/files/F00000001", "/respond/"]),
        (
            DiscordStage,
            ["/api/v10/channels/", "/gateway", "/attachments/", "/api/v10/webhooks/", "/api/v10/interactions/"],
        ),
    ],
)
async def test_a_platforms_calls_socket_and_files(proxy: Proxy, exempt: bool, platform, paths: list[str]) -> None:
    async with platform() as stage:
        chat = Chat(stage)
        try:
            await chat.start()
            said = await chat.said(await stage.write(JANE, stage.help, "Look", file="a.png"))
            assert await chat.adapter.download(said.attachments[0], 1000) == PNG
            card = await chat.post(stage.staff, Card(text="Hello"))
            await chat.adapter.upload(
                "U-1", card, File(id="F", name="a.png", media_type="image/png", data=PNG), again=False
            )
            await stage.command(SAM, "queue")
            await chat.adapter.reply_ephemeral((await chat.hears(SlashCommand)).reply, Card(text="Nobody"))
        finally:
            await chat.stop()

    assert [path for path in paths if any(seen.startswith(path) for seen in proxy.paths)] == ([] if exempt else paths)


@either_way
async def test_webhooks_the_status_page_and_sitemaps(proxy: Proxy, exempt: bool) -> None:
    async with open_hook() as hook:
        hook.body = '{"components": []}'
        await EscalationWebhook(f"{hook.url}/hook", "key").send("P-1", {})
        await Statuspage(hook.url).components()
        hook.body = "<urlset/>"
        await read_sitemap(f"{hook.url}/sitemap.xml", Limits(), lambda *_: None)

    assert proxy.paths == ([] if exempt else ["/hook", "/api/v2/summary.json", "/sitemap.xml"])
    assert proxy.sent.count(b"Proxy-Authorization: Basic ZGVzazpodSRo") == len(proxy.paths)
    assert hook.heard[0][0].headers["Authorization"] == "Bearer key"


@pytest.mark.parametrize("exempt", [False])
async def test_https_asks_for_a_tunnel_and_a_refusal_means_that_nothing_was_sent(proxy: Proxy) -> None:
    with refusing() as nowhere:
        address = nowhere.replace("http", "https")
        with pytest.raises(NotSentError):
            await EscalationWebhook(address).send("P-1", {})
        (finding,) = await EscalationWebhook(address).check()
        with pytest.raises(UnavailableError) as refusal:
            await read_sitemap(address, Limits(), lambda *_: None)

    assert proxy.sent.count(f"CONNECT {URL(nowhere).authority} ".encode()) == 3
    assert proxy.sent.count(b"Proxy-Authorization: Basic ZGVzazpodSRo") == 3
    assert "proxy" in finding.problem and "desk:" not in str(refusal.value)


@pytest.mark.parametrize(
    ("address", "port"),
    [
        ("https://a.example", 1),
        ("wss://a.example", 1),
        ("http://a.example", 2),
        ("ws://a.example", 2),
        ("wss://chat.inside.example", None),
        ("https://b.example:8443", None),
        ("https://b.example", 1),
    ],
)
def test_which_proxy_an_address_gets(monkeypatch: pytest.MonkeyPatch, address: str, port: int | None) -> None:
    monkeypatch.setenv("HTTPS_PROXY", "127.0.0.1:1")
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:2")
    monkeypatch.setenv("NO_PROXY", ".inside.example, b.example:8443")

    assert proxy_for(URL(address)) == (port and URL(f"http://127.0.0.1:{port}"))
