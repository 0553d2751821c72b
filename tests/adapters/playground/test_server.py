import base64
from collections.abc import AsyncIterator

import aiohttp
import pytest
from yarl import URL

from helpkin.adapters.playground.view import as_html
from helpkin.core.ports.errors import SetupError
from tests.adapters.playground.site import Site

HELLO = {"do": "write", "by": "jane", "channel": "help", "text": "Hello"}


@pytest.fixture
async def site() -> AsyncIterator[Site]:
    async with Site().serving() as site:
        yield site


@pytest.fixture
async def http(site: Site) -> AsyncIterator[aiohttp.ClientSession]:
    async with aiohttp.ClientSession(site.url, headers={"Origin": site.url}) as session:
        yield session


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "shop.example", "Origin": "http://shop.example"},
        {"Host": "localhost.shop.example", "Origin": "http://localhost.shop.example"},
        {"Host": "localhost:1@shop.example", "Origin": "http://localhost:1@shop.example"},
        {"Origin": "http://shop.example"},
        {"Origin": "http://127.0.0.1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
async def test_other_sites_are_refused(site: Site, http: aiohttp.ClientSession, headers: dict[str, str]) -> None:
    assert (await http.get("/", headers=headers)).status == 403
    assert (await http.post("/do", json=HELLO, headers=headers)).status == 403
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        await http.ws_connect("/live", headers=headers)
    assert site.desk.events == []


async def test_without_an_origin_only_the_page_is_served(site: Site) -> None:
    async with aiohttp.ClientSession(site.url) as http:
        page = await http.get("/", headers={"Host": f"localhost:{URL(site.url).port}"})
        assert page.status == 200
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]
        assert (await http.get("/server.py")).status == 404
        assert (await http.post("/do", json=HELLO)).status == 403
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            await http.ws_connect("/live")


@pytest.mark.parametrize(
    ("deed", "complaint"),
    [
        ({**HELLO, "by": "eve"}, "Nobody here has the id 'eve'"),
        ({**HELLO, "text": " "}, "Write something"),
        ({**HELLO, "text": 3}, "text: Input should be a valid string"),
        ({**HELLO, "text": "\ud800"}, "Invalid JSON"),
        ({"do": "press", "by": "jane", "message": "M", "button": "b"}, "That message is gone"),
        ([], "Input should be"),
    ],
)
async def test_a_bad_request_says_why(site: Site, http: aiohttp.ClientSession, deed: object, complaint: str) -> None:
    response = await http.post("/do", json=deed)
    assert response.status == 400
    assert complaint in await response.text()
    assert site.desk.events == []


async def test_a_file_that_is_no_picture_is_only_downloaded(site: Site, http: aiohttp.ClientSession) -> None:
    page = {"name": "a.html", "media_type": "text/html", "data": base64.b64encode(b"<h1>Hi").decode()}
    await http.post("/do", json={**HELLO, "files": [page]})
    response = await http.get(f"/files/{site.desk.events[0].attachments[0].handle}")
    assert await response.read() == b"<h1>Hi"
    assert (response.content_type, response.content_disposition.type) == ("application/octet-stream", "attachment")


async def test_a_port_in_use_names_the_fix(site: Site) -> None:
    with pytest.raises(SetupError, match="Choose another with --port"):
        async with Site().playground.serving(URL(site.url).port):
            pass


@pytest.mark.parametrize(
    ("markdown", "html"),
    [
        ("**a** [b](https://example.com)", '<p><strong>a</strong> <a href="https://example.com">b</a></p>\n'),
        ("<img src=x onerror=y>", "<p>&lt;img src=x onerror=y&gt;</p>\n"),
        ("[a](javascript:b) [c](/do)", "<p>[a](javascript:b) [c](/do)</p>\n"),
        ("![a](https://example.com/a.png)", '<p>!<a href="https://example.com/a.png">a</a></p>\n'),
    ],
)
def test_markdown_runs_and_loads_nothing(markdown: str, html: str) -> None:
    assert as_html(markdown) == html
