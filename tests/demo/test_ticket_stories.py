import pytest

from grokdesk.config import Environment
from grokdesk.demo.playground.interactions import Suggest
from grokdesk.demo.playground.studio import open_studio
from grokdesk.demo.playground.view import view
from grokdesk.demo.stories import tickets
from grokdesk.demo.visitor import CODE, LINK


@pytest.mark.slow
async def test_a_person_signs_in_with_a_real_browser_then_reads_and_files_tickets(studio):
    from playwright.async_api import expect

    from grokdesk.demo.playground.server import serving
    from tests.demo.browser import chromium, press, send

    desk, bot = studio.desk, studio.environment.grokdesk_public_url

    async def fits_a_phone(page):
        await page.set_viewport_size({"width": 360, "height": 700})
        return await page.evaluate("document.documentElement.scrollWidth") == 360

    async with (
        serving(studio) as server,
        chromium(server.url, f"{desk.origin}/", f"{bot}/") as page,
    ):
        log = page.get_by_role("log")
        await press(page, "my open tickets")
        await press(page, "Open your direct messages")
        async with page.context.expect_page() as opened:
            await page.get_by_role("link", name="Sign in to Tickets").click()
        tab = await opened.value
        await expect(tab.get_by_role("main")).to_contain_text("@dana")
        assert await fits_a_phone(tab)
        await press(tab, "Continue")
        await tab.get_by_label("Your name").fill("Dana")
        assert await fits_a_phone(tab)
        await press(tab, "Sign in and allow")
        await expect(tab.get_by_role("main")).to_contain_text("Do not pass this code on")
        assert await fits_a_phone(tab)
        assert (desk.calls, desk.listings) == ([], [])

        await press(page, "Enter code")
        await page.get_by_role("dialog").get_by_role("textbox").fill(await tab.inner_text("#code"))
        await page.keyboard.press("Enter")
        await press(page, "1 reply")
        await expect(log).to_contain_text("DESK-101: Laptop battery")
        await expect(log).not_to_contain_text("Badge")  # Sam's
        await expect(log.locator(".tag").last).to_have_text("scripted model")
        assert "Laptop" not in str(studio.office.general.messages)

        await press(page, "#general")
        await send(page, "the showroom's card reader is down. File a ticket")
        await expect(log).to_contain_text("'s own")
        assert await fits_a_phone(page)
        await press(page, "Approve")
        await expect(log).to_contain_text("Filed DESK-106")
        assert [call[:2] for call in desk.calls] == [
            ("dana", "my_tickets"),
            ("dana", "file_ticket"),
        ]

        page.on("dialog", lambda question: question.accept())
        await press(page, "App Home")
        await press(page, "Disconnect")
        await expect(page.get_by_role("button", name="Connect", exact=True)).to_be_visible()
        assert await fits_a_phone(page)


async def test_without_the_extra_the_story_says_what_it_needs(tmp_path, monkeypatch):
    monkeypatch.setattr("grokdesk.demo.story.find_spec", lambda _: None)
    own = Environment.of({"GROKDESK_MANIFEST": str(tmp_path / "manifest.json")})
    async with open_studio(own) as studio:
        page = view(studio, "admin")
        story = next(each for each in page["stories"] if "my open tickets" in each["text"])
        pick = Suggest(interaction="suggest", id=story["id"], conversation=studio.office.general.id)

        assert story["title"].endswith("needs the mcp extra")
        assert (page["problems"], studio.office.bot.port) == ([], None)
        with pytest.raises(ValueError, match=r"needs the mcp extra.*pip install"):
            await pick.do(studio, studio.people["admin"])


@pytest.mark.slow
async def test_filing_a_ticket_before_connecting_goes_on_in_its_thread(studio):
    sam = studio.people["member"]
    thread = await sam.says(f"@Grok {tickets.FILE.asks[0].text}")
    page = await studio.desk.sign_in(LINK.search(str(sam.dm.messages[-1].blocks))[0], "sam")
    await sam.says(CODE.search(page.text)[1], to=sam.dm)
    await sam.clicks("Approve", on=thread.cards[0])

    assert thread.answers[-1] == "Filed DESK-106, in your name."
    assert studio.desk.tickets[-1].owner == "sam"
