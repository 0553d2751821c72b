import gzip

import pytest
from yarl import URL

from helpkin.adapters.sitemap import Limits, read_sitemap, same_site
from helpkin.core.ports.errors import UnavailableError
from tests.standins.site import NEVER, serve_site


@pytest.fixture
async def site():
    async with serve_site() as site:
        yield site


async def read(address, **limits):
    return await read_sitemap(address, Limits(**limits), lambda done, total: None)


def titles(harvest):
    return sorted(article.title for article in harvest.articles)


async def test_an_index_of_packed_sitemaps_is_followed_with_progress(site):
    site.pages = {
        "/sitemap.xml": site.sitemap("/one.xml.gz", "/two.xml", "/sitemap.xml", index=True),
        "/one.xml.gz": gzip.compress(site.sitemap("/a", "/a#part")),
        "/two.xml": site.sitemap("/a", "/old"),
        "/a": "<h1>A</h1>",
        "/old": ["new"],
        "/new": "<h1>B</h1>",
    }
    progress = []

    harvest = await read_sitemap(f"{site.url}/sitemap.xml", Limits(), lambda *step: progress.append(step))

    assert {one.title: one.url for one in harvest.articles} == {"A": f"{site.url}/a", "B": f"{site.url}/new"}
    assert (harvest.complete, harvest.skipped, progress) == (True, {}, [(1, 2), (2, 2)])


async def test_another_site_is_never_asked_whether_listed_or_redirected_to(site):
    async with serve_site() as other:
        site.pages = {
            "/sitemap.xml": site.sitemap("/pages.xml", f"{other.url}/sitemap.xml", index=True),
            "/pages.xml": site.sitemap("/a", "/away", f"{other.url}/b"),
            "/a": "<h1>A</h1>",
            "/away": [f"{other.url}/b"],
        }

        harvest = await read(f"{site.url}/sitemap.xml")

    assert (titles(harvest), other.asked) == (["A"], [])
    assert ["another site" in why for why in harvest.skipped.values()] == [True] * 3


@pytest.mark.parametrize(
    ("url", "same"),
    [
        ("https://www.example.com/a", True),
        ("http://EXAMPLE.com/a", True),
        ("https://help.example.com/a", False),
        ("https://example.com:8443/a", False),
        ("ftp://example.com/a", False),
    ],
)
def test_what_counts_as_the_same_site(url, same):
    assert same_site(URL("http://example.com/sitemap.xml"), URL(url)) is same


async def test_each_failed_page_says_why_and_only_a_missing_one_is_gone(site):
    address = site.lists(a="<h1>A</h1>", gone=404, down=503, loop=["/loop"], big="x" * 5000, image=b"PNG")

    harvest = await read(address, bytes_a_page=4000)

    why = {source.rpartition("/")[2]: reason for source, reason in harvest.skipped.items()}
    expected = {"gone": "404", "down": "503", "loop": "too often", "big": "larger", "image": "not Markdown"}
    assert all(words in why[name] for name, words in expected.items())
    assert (titles(harvest), harvest.gone) == (["A"], {f"{site.url}/gone"})


async def test_pages_past_the_limit_are_not_read(site):
    harvest = await read(site.lists(a="<h1>A</h1>", b="<h1>B</h1>"), pages=1)

    assert (titles(harvest), harvest.complete, site.asked) == (["A"], False, ["/sitemap.xml", "/a"])


async def test_a_server_that_never_answers_does_not_hold_the_import(site):
    address = site.lists()
    site.pages["/sitemap.xml"] = NEVER

    assert not (await read(address, seconds=0.05)).complete
    with pytest.raises(UnavailableError, match="took more than"):
        await read(address, seconds_a_page=0.05)


@pytest.mark.parametrize("page", ["<html><body>Welcome<br></body></html>", b"<rss/>", b"\x1f\x8bbroken"])
async def test_an_address_that_is_no_sitemap_gives_the_fix(site, page):
    site.pages["/"] = page

    with pytest.raises(UnavailableError, match=r"/sitemap\.xml"):
        await read(site.url)
