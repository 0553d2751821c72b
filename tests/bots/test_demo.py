import re
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from playwright.async_api import Page, expect

from tests.adapters.playground.browser import chromium, visit
from tests.bots.test_chat import helpkin
from tests.standins.claude import ClaudeApi, Failure, use


@asynccontextmanager
async def demo(folder: Path, *arguments: str, **variables: str) -> AsyncIterator[Page]:
    async with helpkin(folder, "demo", "--no-browser", *arguments, **variables) as process, chromium() as browser:
        url = (await process.stdout.readline()).decode().split()[-1]
        async with visit(browser, url) as page:
            yield page
            process.send_signal(signal.SIGINT)
            assert await process.wait() == 0
            await expect(page.locator("#alert")).to_contain_text("has stopped")


async def press(page: Page, *labels: str) -> None:
    for label in labels:
        await page.get_by_role("button", name=re.compile(label)).click()


async def write(page: Page, text: str) -> None:
    await page.get_by_label("Message to the desk").fill(text)
    await page.keyboard.press("Enter")


async def test_a_newcomer_confirms_a_small_refund_and_approves_a_large_one(tmp_path: Path) -> None:
    async with demo(tmp_path) as page:
        thread, staff = page.locator("#customer .log"), page.locator("#staff .log")
        await expect(page.get_by_role("status")).to_contain_text("Guided mode")
        await press(page, "charged twice", "^Billing")
        await expect(thread).to_contain_text("email address")
        await press(page, "jane@example.com")
        await write(page, re.search(r"\d{6}", await page.locator(".letter").inner_text())[0])
        await press(page, "INV-1002", "^Refund", "^Confirm")
        await expect(thread).to_contain_text("$49.99 for INV-1002 has been refunded")
        await expect(thread).to_contain_text("Pressed INV-1002")
        await expect(staff).to_be_empty()

        await press(page, "New conversation", "refund of my", "^Billing", "INV-1003", "^Refund")
        await expect(staff).to_contain_text("$240.00")
        await expect(page.locator("#trace")).to_contain_text("process_refund")
        await expect(thread).not_to_contain_text("has been refunded")
        await press(page, "^Approve")
        await expect(thread).to_contain_text("$240.00 for INV-1003 has been refunded")
    assert list(tmp_path.iterdir()) == []


async def test_claude_answers_an_employee_and_the_page_says_when_it_cannot(tmp_path: Path) -> None:
    transfer = use("transfer_to_access", reason="Wants Figma", context="", intent="access-request", mood="calm")
    async with ClaudeApi() as api:
        api.will([transfer], [use("request_access", resource="figma", reason="The new website")])
        async with demo(tmp_path, "--kind", "it", ANTHROPIC_API_KEY=api.key, ANTHROPIC_BASE_URL=api.url) as page:
            await expect(page.get_by_role("status")).to_contain_text("Claude is answering")
            await press(page, "access to Figma")
            await expect(page.locator("#staff .log")).to_contain_text("erin@example.com")
            await expect(page.locator("#trace .log")).to_contain_text(re.compile(r"\$0\.\d{4}.*request_access"))

            api.failure = Failure(401, "The key was revoked")
            await press(page, "^Noor", "second monitor")
            await expect(page.get_by_role("status")).to_contain_text("Claude cannot answer now")
