from collections.abc import AsyncIterator
from datetime import UTC, datetime
from decimal import Decimal

import pytest
import pytest_asyncio
from playwright.async_api import Browser, Page, expect

from helpkin.adapters.local import STAFF
from helpkin.core.state.cards import Button, Card, Hyperlink
from helpkin.core.state.journal import TraceSpan, TurnSummary
from tests.adapters.playground.browser import chromium, visit
from tests.adapters.playground.desk import APPROVAL, JANE, SAM
from tests.adapters.playground.site import OMAR, Site
from tests.standins.stage import PNG, until

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser() -> AsyncIterator[Browser]:
    async with chromium() as browser:
        yield browser


@pytest_asyncio.fixture(loop_scope="module")
async def site() -> AsyncIterator[Site]:
    async with Site().serving() as site:
        yield site


@pytest_asyncio.fixture(loop_scope="module")
async def page(browser: Browser, site: Site) -> AsyncIterator[Page]:
    async with visit(browser, site.url) as page:
        yield page


async def tab_to(page: Page, name: str) -> None:
    for _ in range(30):
        await page.keyboard.press("Tab")
        if await page.evaluate("document.activeElement.ariaLabel ?? document.activeElement.textContent") == name:
            return
    pytest.fail(f"The keyboard does not reach {name}.")


async def test_the_second_click_of_a_double_click_presses_nothing(site: Site, page: Page) -> None:
    await site.post(Card(text="Sure?", buttons=(Button(label="Confirm", id="a"), Button(label="Cancel", id="b"))))

    await page.get_by_role("button", name="Confirm").dispatch_event("click", {"detail": 2})
    await page.get_by_role("button", name="Cancel").click()
    await until(lambda: site.desk.events, "the click")

    assert [event.button for event in site.desk.events] == ["b"]


async def test_each_conversation_keeps_its_own_messages_and_trace(site: Site, page: Page) -> None:
    thread, trace = page.locator("#customer .log"), page.locator("#trace .log")
    await expect(page.get_by_role("status")).to_contain_text("Guided mode")
    await page.get_by_role("button", name="I was charged twice").click()
    await until(lambda: site.desk.events, "the opener")
    spans = (TraceSpan(type="tool", name="lookup_invoices", agent="billing", milliseconds=12),)
    turn = {"agent": "billing", "handoffs": ["triage->billing"], "milliseconds": 1500, "cost": Decimal("0.0042")}
    site.mode, site.turns = "claude", [TurnSummary(at=datetime.now(UTC), reply="", trace=spans, **turn)]
    await site.post(Card(badge="Triage → Billing", markdown="I see **two** charges."))

    await expect(thread.locator(".markdown strong")).to_have_text("two")
    await expect(thread.locator(".badge")).to_have_text("Triage → Billing")
    await expect(trace).to_have_text("Turn 1triage → billing1.5 s · $0.0042toollookup_invoices12 ms")
    await expect(page.get_by_role("status")).to_contain_text("Claude is answering")

    await page.get_by_role("button", name="New conversation").click()
    await expect(thread).to_contain_text("You are Jane")
    await expect(trace).to_be_empty()
    await page.get_by_label("Conversation", exact=True).select_option(index=0)
    await expect(thread).to_contain_text("I see two charges.")

    await page.get_by_role("button", name="Omar").click()
    await page.get_by_label("Message to the desk").fill("Hello")
    await page.get_by_label("Message to the desk").press("Enter")
    await expect(thread.locator(".body")).to_have_text(["Hello"])
    assert [(said.by, said.at.direct) for said in site.desk.events] == [(JANE, True), (OMAR, True)]


async def test_staff_work_by_keyboard_alone(site: Site, page: Page) -> None:
    at = await site.post(APPROVAL, STAFF)
    await expect(page.locator("#staff .log")).to_contain_text("Refund $240.00")
    await tab_to(page, "Deny")
    await page.keyboard.press("Enter")
    await expect(page.get_by_label("Reason")).to_be_focused()
    await page.keyboard.type("Too late")
    await page.keyboard.press("Tab")
    await page.keyboard.type("Jane")
    await tab_to(page, "Send denial")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("dialog")).to_be_hidden()
    [click] = site.desk.events
    assert (click.by, click.answers, click.picked) == (SAM, {"reason": "Too late"}, JANE)

    await site.chat.edit(at, APPROVAL.but(buttons=()))
    await expect(page.get_by_label("Message to staff")).to_be_focused()
    await page.keyboard.press("Shift+Tab")
    await page.keyboard.press("Enter")
    await tab_to(page, "Talk under this")
    await page.keyboard.type("Half a tho")
    await site.post(Card(text="Meanwhile"), at)
    await expect(page.locator(".under")).to_contain_text("Meanwhile")
    await page.keyboard.type("ught\n")
    await expect(page.locator(".under .said .body")).to_have_text("Half a thought")
    assert site.desk.events[-1].at.thread == at.message


async def test_text_stays_text(site: Site, page: Page) -> None:
    words = '<img src="x"><b>bold</b>'
    pairs, buttons = ((words, words),), (Button(label=words, id="b"),)
    links = (Hyperlink(label=words, url="https://example.com"), Hyperlink(label="run", url="javascript:void 0"))
    card = Card(badge=words, title=words, text=words, markdown=words, footer=words, facts=pairs, quotes=pairs)
    await site.post(card.but(buttons=buttons, links=links))
    await site.chat.write(JANE, site.chat.dm(JANE.id), f"**{words}**")
    await site.mailbox.send(words, words, words)

    await expect(page.locator(".letter")).to_contain_text(words)
    assert (await page.locator("main").text_content()).count(words) == 16
    await expect(page.locator("main img, main b, main .body strong")).to_have_count(0)
    await expect(page.locator("main a")).to_have_text([words])


async def test_a_message_takes_a_file_and_can_be_edited_and_deleted(site: Site, page: Page) -> None:
    async with page.expect_file_chooser() as chooser:
        await page.get_by_role("button", name="Attach").click()
    await (await chooser.value).set_files({"name": "shot.png", "mimeType": "image/png", "buffer": PNG})
    await page.locator("#customer").get_by_role("button", name="Send").click()
    await expect(page.locator(".file img")).to_have_js_property("naturalWidth", 1)
    assert await site.chat.download(site.desk.events[0].attachments[0], 1000) == PNG
    await expect(page.locator("#attached")).to_be_hidden()

    await page.get_by_role("button", name="Edit").click()
    await page.get_by_role("dialog").get_by_label("Message").fill("See this")
    await page.get_by_role("button", name="Save").click()
    await page.get_by_role("button", name="Delete").click()
    await expect(page.locator(".welcome")).to_be_visible()
    assert [event.text for event in site.desk.events] == ["", "See this", None]


async def test_a_phone_shows_one_pane_at_a_time(browser: Browser, site: Site) -> None:
    async with visit(browser, site.url, viewport={"width": 320, "height": 640}) as page:
        await site.post(APPROVAL.but(text="x" * 300), STAFF)
        await expect(page.locator("#tabs .news")).to_have_text("Staff")
        await expect(page.locator("#staff")).to_be_hidden()
        await page.get_by_role("button", name="Staff").click()
        await page.get_by_role("button", name="Approve").click()
        await until(lambda: site.desk.events, "the click")
        wide = "[...document.querySelectorAll('html, .log')].filter(box => box.scrollWidth > box.clientWidth).length"
        assert await page.evaluate(wide) == 0


async def test_words_that_could_not_be_sent_are_kept(site: Site, page: Page) -> None:
    site.chat.connect(None)
    await page.get_by_label("Message to staff").fill("/helpkin queue")
    await page.get_by_label("Message to staff").press("Enter")
    await expect(page.locator("#alert")).to_have_text("The desk is not listening.")
    await expect(page.get_by_label("Message to staff")).to_have_value("/helpkin queue")
