"""In a browser: what each person sees and may do, their files, and their place on the page."""

import re

import pytest
from playwright.async_api import expect

from grokdesk.demo.playground.model import respond
from grokdesk.demo.stories import table
from grokdesk.features.table_jobs.answers import RECORD
from grokdesk.testing.xai import Gate
from tests.demo.browser import drop, press, send

pytestmark = pytest.mark.slow

NO_ACTIONS = "Guests get answers, but no actions."


async def test_a_guest_gets_answers_no_actions_and_only_their_own_rounds(page, studio):
    log, dialog = page.get_by_role("log"), page.get_by_role("dialog")
    dana = studio.people["admin"]
    (shared,) = (each for each in studio.slack.conversations.values() if each.name == "with-guests")
    await dana.says("hello", dana.dm)
    await dana.says("@Grok hello", shared)
    await expect(page.locator(".round")).to_have_count(2)
    await press(page, "Sam member")
    await expect(page.locator(".round")).to_have_count(1)
    await press(page, "Gil guest")
    await expect(page.locator(".round")).to_have_count(0)
    await expect(page.get_by_role("button", name="Ligue 1")).to_have_count(0)
    await press(page, "range of an e-bike")
    await expect(log).to_contain_text("60 to 100 km")
    await page.get_by_role("navigation").get_by_role("button", name="Grok").click()
    await send(page, "find the latest Ligue 1 results and send a summary to #team")
    await expect(log).to_contain_text(NO_ACTIONS)

    studio.manifest.set(("actions", "create_report", "enabled"), False, by=dana.id)
    for person, refusal in [("Gil guest", NO_ACTIONS), ("Sam member", "Only an admin")]:
        await press(page, person)
        await press(page, "Call an action")
        await dialog.get_by_role("combobox").select_option("create_report")
        await press(page, "Switch on here and call")
        await expect(dialog).to_contain_text(refusal)
        await press(page, "Cancel")
    assert not studio.manifest.current.actions["create_report"].enabled


async def test_a_prompt_takes_the_dropped_table_and_a_call_works_in_its_thread(page, studio):
    log = page.get_by_role("log")
    await drop(page, "companies.csv", "name\nZephyr\n")
    await press(page, "each company's website")
    await expect(log).to_contain_text("invented/Zephyr")
    await press(page, "Deny")
    await expect(log).to_contain_text("Nothing was sent")
    await expect(log).not_to_contain_text("Do not try")

    await press(page, "Call an action")
    await page.get_by_role("combobox").select_option("enrich_table")
    job = '{"file": "companies.csv", "task": "Guess.", "columns": [{"name": "motto"}]}'
    await page.get_by_label("Arguments").fill(job)
    await page.get_by_role("button", name="Call", exact=True).click()
    await press(page, "Approve")
    await expect(log.locator("a.file")).to_have_count(2)
    (result,) = (file for each in studio.office.general.messages for file in each.files)
    assert b"motto of Zephyr (invented)" in result.content


async def test_on_a_phone_a_card_opens_at_its_first_sentence_above_the_message_box(page):
    await page.set_viewport_size({"width": 390, "height": 720})
    card = page.locator("[data-waiting]")
    for prompt in ("each company's website", "every weekday"):
        await press(page, prompt)
        await expect(card.locator(".blocks > *").first).to_be_in_viewport(ratio=1)
        await expect(page.locator("main textarea")).to_be_in_viewport(ratio=1)
        assert (await page.get_by_role("main").bounding_box())["y"] < 720 / 6
        await page.go_back()
    await press(page, "Trace")
    await expect(page.locator(".round").last).to_be_in_viewport()
    assert await page.evaluate("document.documentElement.scrollWidth") == 390


async def test_a_skip_warns_of_cards_that_expire_and_shows_the_runs_time_and_task(page, studio):
    studio.manifest.set(("limits", "approval_hours"), 0.01, by="test")
    await press(page, "every weekday")
    await press(page, "Approve")
    await studio.people["member"].says("@Grok refund €1,200 on order A-1042, which arrived damaged")
    warnings = []

    async def accept(dialog):
        warnings.append(dialog.message)
        await dialog.accept()

    page.on("dialog", accept)
    await press(page, "Skip the clock")
    post = page.locator("article", has_text="dark theme")
    await expect(post).to_contain_text("Summarise what people on X said")
    await expect(post.locator(".byline")).to_contain_text("9:00")
    await expect(page.locator(".notice")).to_contain_text("1 waiting card expired")
    assert warnings == ["1 waiting card will expire before that run. Skip the clock anyway?"]


async def test_person_place_and_drafts_survive_a_reload_and_back_leaves_only_the_thread(page):
    box, heading = page.locator("main textarea"), page.locator("main h2")
    await box.fill("Dana's draft")
    await press(page, "Sam member")
    await expect(box).to_have_value("")
    await send(page, "hello")
    await expect(heading).to_have_text("Thread")
    await box.fill("Sam's reply")
    await page.reload()
    await expect(page.get_by_role("button", pressed=True)).to_have_text(re.compile("Sam"))
    await expect(box).to_have_value("Sam's reply")
    await page.go_back()
    await expect(heading).to_have_text("#general")
    await press(page, "Dana admin")
    await expect(box).to_have_value("Dana's draft")


async def test_a_table_job_shows_one_state_at_a_time_and_a_broken_script_its_cause(page, studio):
    log, rows = page.get_by_role("log"), Gate()
    await press(page, "each company's website")
    await expect(page.locator("[data-waiting]")).to_be_visible()
    studio.office.model.responder = lambda seen: [
        *([rows] if RECORD in seen.functions else []),
        *respond(seen),
    ]
    await press(page, "Approve")
    answer = log.locator("article[aria-busy=false]", has_text=table.ANSWER)
    await expect(answer).to_contain_text("Started")
    await expect(answer).not_to_contain_text(re.compile(r"Running|done"))
    rows.release()
    await expect(log).to_contain_text("firms-enriched.csv")

    studio.office.model.responder = lambda _: {}["id"]
    await send(page, "again")
    await expect(page.get_by_role("alert")).to_contain_text("KeyError('id')")
