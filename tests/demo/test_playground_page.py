import asyncio
import io

import pytest
from PIL import Image
from playwright.async_api import expect

from grokdesk.demo.company import wait_until_indexed
from grokdesk.testing.xai import Gate, Say, Search
from tests.demo.browser import drop, press, send

pytestmark = pytest.mark.slow

MARKUP = "<img src=x> ![p](http://127.0.0.1:1/p.png) <b>bold</b>"
ACTION = '''from grokdesk import Context, action

@action(read_only=True)
async def shout(ctx: Context, word: str) -> str:
    """Shout a word."""
    return word.upper()
'''


async def test_a_story_runs_from_its_prompt_to_a_download_and_the_shortcut(page):
    log, dialog = page.get_by_role("log"), page.get_by_role("dialog")
    await press(page, "Ligue 1")
    await press(page, "Approve")
    await expect(page.get_by_role("table")).to_contain_text("Nantes")
    await expect(page.locator(".round").first).to_contain_text("Result")
    await press(page, "now make that a report")
    async with page.expect_download() as download:
        await page.locator("a.file").first.click()
    assert "Nantes" in await asyncio.to_thread((await (await download.value).path()).read_text)

    shortcut = page.get_by_role("button", name="Ask Grok about this").first
    await shortcut.press("Enter")
    await expect(page.get_by_label("Your question")).to_be_focused()
    await page.keyboard.press("Escape")
    await expect(dialog).to_have_count(0)
    await expect(shortcut).to_be_focused()
    await shortcut.press("Enter")
    await page.get_by_label("Your question").fill("why?")
    await dialog.get_by_role("button", name="Ask").click()
    await expect(log).to_contain_text("I am a scripted model")

    await page.set_viewport_size({"width": 360, "height": 700})
    assert await page.evaluate("document.documentElement.scrollWidth") == 360


async def test_a_button_fires_an_alert_whose_thread_offers_the_fix(page, studio):
    log = page.get_by_role("log")
    await wait_until_indexed(studio.office)
    await page.set_viewport_size({"width": 360, "height": 700})
    await press(page, "Fire an alert")
    await expect(log.get_by_role("button", name="Approve", exact=True)).to_be_visible()
    await expect(log.locator(".tag")).to_have_text(["app", "scripted model", "scripted model"])
    await expect(log).to_contain_text("never closed it")
    assert await page.evaluate("document.documentElement.scrollWidth") == 360
    await press(page, "Approve")
    await expect(log).to_contain_text("Checkout is back on release 4.17")


async def test_a_stream_shows_live_as_text_spares_the_draft_and_can_be_stopped(page, studio):
    search, end = Gate(), Gate()
    studio.office.model.responder = lambda _: [
        Search("q", during=search),
        Say(f"{MARKUP}\n\n"),
        end,
    ]
    log, box = page.get_by_role("log"), page.locator("main textarea")
    await box.wait_for()
    await drop(page, "a.txt", "memo")
    await send(page, MARKUP)
    await expect(log.locator(".task.in_progress")).to_contain_text("Searching the web")
    await page.keyboard.type("half a tho")
    search.release()
    await expect(log.locator(".markdown")).to_contain_text("<b>bold</b>")
    await page.keyboard.type("ught")
    await expect(box).to_have_value("half a thought")
    await expect(log.locator(".body img, .body b")).to_have_count(0)
    assert "memo" in studio.office.model.requests[0].text
    await press(page, "Stop")
    await end.cancelled()
    await expect(page.locator(".round")).to_contain_text("stopped")


async def test_each_person_has_their_own_home_and_private_replies(page, studio):
    main = page.get_by_role("main")
    await send(page, "/grok help")
    await expect(main).to_contain_text("Only visible to you")
    await press(page, "Sam member")
    await expect(main).not_to_contain_text("Only visible to you")
    await press(page, "App Home")
    await expect(main).to_contain_text("What I can do")
    await expect(main.get_by_role("combobox")).to_have_count(0)
    await press(page, "Gil guest")
    await expect(main).to_contain_text("Guests get answers, but no actions.")
    await press(page, "Dana admin")
    await page.get_by_label("approval mode of create_report").select_option("admin create_report")
    await studio.slack.until(
        lambda: studio.manifest.current.actions["create_report"].approval == "admin"
    )
    assert not studio.manifest.path.exists()


async def test_an_action_is_broken_mended_and_called_with_no_key(page, studio):
    studio.folder.mkdir()
    (studio.folder / "shout.py").write_text(ACTION.replace("word.upper()", "word +"))
    await expect(page.get_by_role("alert")).to_contain_text("shout.py, line 6")
    (studio.folder / "shout.py").write_text(ACTION)
    await expect(page.get_by_role("alert", include_hidden=True)).to_be_empty()
    await press(page, "Call an action")
    await page.get_by_role("combobox").select_option("shout")
    await page.get_by_label("Arguments").fill('{"word": "a <b> & @grok"}')
    await press(page, "Switch on here and call")
    await expect(page.get_by_role("log")).to_contain_text("A <B> & @GROK")


async def test_a_chart_and_a_picture_from_code_are_drawn(page, studio):
    model, picture = studio.office.model, io.BytesIO()
    Image.new("RGB", (900, 1800)).save(picture, "PNG")
    model.will_call("show_chart", title="<b>Units</b>", labels=["Jan", "Feb"], values=[3, 4])
    plot = Search("plot", tool="code_execution", files=[("plot.png", picture.getvalue())])
    model.will(plot, Say("Both are here."))
    await page.set_viewport_size({"width": 360, "height": 700})
    await send(page, "@Grok chart it")
    await expect(page.get_by_role("img", name="<b>Units</b>. Jan: 3; Feb: 4")).to_be_visible()
    await expect(page.get_by_alt_text("plot.png")).to_have_js_property("naturalWidth", 900)
    await expect(page.locator("article").last).to_be_in_viewport()
    await expect(page.locator("a.file").last).to_be_in_viewport()
    assert await page.evaluate("document.documentElement.scrollWidth") == 360
