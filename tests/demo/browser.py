"""Chromium on a playground. Run as a module, it takes the README's screenshot."""

import asyncio
import shutil
import sys
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.async_api import async_playwright, expect

from grokdesk.config import Environment
from grokdesk.demo.playground.server import serving
from grokdesk.demo.playground.studio import open_studio

QUIET = ["background-networking", "component-update", "sync", "quic"]


@asynccontextmanager
async def chromium(url, *others):
    """A page that fails on leaving if a script broke or anything was asked of another host."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "Install Chromium, and put it on PATH."
    expect.set_options(timeout=20_000)
    async with async_playwright() as playwright:
        flags = [f"--disable-{name}" for name in QUIET]
        browser = await playwright.chromium.launch(executable_path=program, args=flags)
        context = await browser.new_context(viewport={"width": 1360, "height": 910})
        page = await context.new_page()
        faults = []
        page.on("pageerror", faults.append)
        allowed = (url, *others)
        context.on("request", lambda sent: sent.url.startswith(allowed) or faults.append(sent.url))
        await page.goto(url)
        yield page
        await browser.close()
        assert faults == []


async def press(page, name):
    await page.get_by_role("button", name=name).last.click()


async def send(page, text):
    await page.locator("main textarea").fill(text)
    await page.keyboard.press("Enter")


async def drop(page, name, text):
    dropped = await page.evaluate_handle(
        "([n, t]) => { const d = new DataTransfer(); d.items.add(new File([t], n)); return d }",
        [name, text],
    )
    await page.get_by_role("log").dispatch_event("drop", {"dataTransfer": dropped})


async def screenshot(target, folder):
    own = Environment.of({"GROKDESK_MANIFEST": str(folder / "manifest.json")})
    async with open_studio(own) as studio, serving(studio) as server, chromium(server.url) as page:
        await page.set_viewport_size({"width": 1280, "height": 850})
        await press(page, "Fire an alert")
        await expect(page.get_by_role("button", name="Approve", exact=True)).to_be_visible()
        await expect(page.get_by_role("log")).to_contain_text("Lee in #incidents")
        await page.mouse.move(0, 0)
        await page.screenshot(path=target)


if __name__ == "__main__":
    with TemporaryDirectory() as empty:
        asyncio.run(screenshot(sys.argv[1], Path(empty)))
