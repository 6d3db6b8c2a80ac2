"""In a browser: a card's whole life, and private answers."""

from datetime import date, datetime, time
from typing import Literal

import pytest
from playwright.async_api import expect

from grokdesk import action
from grokdesk.testing.xai import Gate, Say
from tests.demo.browser import press, send

pytestmark = pytest.mark.slow


async def test_finance_decides_a_refund_from_home_and_every_copy_changes(page):
    main = page.get_by_role("main")
    await press(page, "refund €1,200")
    await expect(main).to_contain_text("Refund €1,200 on order A-1042?")
    await press(page, "See what waits for Fay")
    await expect(main.locator("[data-waiting]")).to_contain_text("Refund €1,200")
    await expect(page.get_by_role("log")).not_to_contain_text("which arrived damaged")
    await press(page, "App Home")
    await expect(main).to_contain_text("Refund €1,200")
    await press(page, "Approve")
    await page.go_back()
    await expect(main).to_contain_text("Approved by @Fay")
    await page.go_back()
    await expect(main).to_contain_text("Order A-1042 is refunded")
    await expect(main).to_contain_text("Approved by @Fay")


async def test_an_edit_shows_its_errors_and_a_smaller_amount_needs_no_finance(page, studio):
    log, dialog = page.get_by_role("log"), page.get_by_role("dialog")
    await press(page, "refund €1,200")
    await press(page, "Edit")
    await dialog.get_by_label("Order number").fill("1042")
    await dialog.get_by_label("Amount in euros").fill("80")
    await dialog.locator(".primary").click()
    await expect(dialog.get_by_role("alert")).to_be_visible()
    await expect(dialog.get_by_label("Amount in euros")).to_have_value("80")
    await dialog.get_by_label("Order number").fill("A-1042")
    await dialog.locator(".primary").click()
    await expect(log).to_contain_text("Refund €80 on order A-1042?")
    await press(page, "Approve")
    await expect(log).to_contain_text("as edited")
    assert "Refunded €80" in studio.office.model.requests[-1].text


async def test_each_kind_of_input_sends_what_was_entered(page, studio):
    booked = []

    @action
    async def book(
        day: date,
        start: time,
        until: datetime,
        price: float,
        rooms: list[Literal["a", "b"]],
        tea: bool,
    ) -> str:
        """Book a meeting."""
        booked.append((str(day), str(start), until.timestamp(), price, rooms, tea))
        return "Booked."

    studio.office.bot.services.actions.supply("tests", [book])
    studio.manifest.set(("actions", "book", "enabled"), True, by="test")
    given = '"day": "2030-01-01", "start": "09:00", "until": "2030-01-01T10:00:00Z", "price": 1'
    await send(page, f'Scripted call: book {{{given}, "rooms": ["a"], "tea": true}}')
    await press(page, "Edit")
    dialog = page.get_by_role("dialog")
    await expect(dialog.get_by_label("Until")).to_have_value("2030-01-01T11:00")  # in Paris
    for label, value in [
        ("Day", "2030-02-03"),
        ("Start", "10:30"),
        ("Until", "2030-07-01T02:00"),
        ("Price", "2.5"),
    ]:
        await dialog.get_by_label(label).fill(value)
    await dialog.get_by_label("b", exact=True).check()
    await dialog.get_by_label("No", exact=True).check()
    await dialog.locator(".primary").click()
    await expect(page.locator("[data-waiting]")).to_contain_text("2.5")
    await press(page, "Approve")
    await expect(page.get_by_role("log")).to_contain_text("Booked.")
    midnight = datetime.fromisoformat("2030-07-01T00:00Z").timestamp()
    assert booked == [("2030-02-03", "10:30:00", midnight, 2.5, ["a", "b"], False)]


async def test_a_card_is_withdrawn_and_another_denied_with_a_reason(page):
    log, dialog = page.get_by_role("log"), page.get_by_role("dialog")
    await press(page, "refund €1,200")
    await press(page, "Withdraw")
    await expect(page.locator("[data-waiting], .badge")).to_have_count(0)
    await page.go_back()
    await press(page, "Ligue 1")
    await press(page, "Deny")
    await expect(log).to_contain_text("Nothing was sent")
    await press(page, "reason")
    await dialog.get_by_role("textbox").fill("Wrong league")
    await dialog.locator(".primary").click()
    await expect(log).to_contain_text("Wrong league")
    await expect(log).not_to_contain_text("Do not try")
    await expect(log).not_to_contain_text("no line for that")


async def test_a_private_answer_is_shared_and_a_colleague_gets_a_message(page, studio):
    log = page.get_by_role("log")
    await press(page, "/grok how far")
    await press(page, "our direct messages")
    await press(page, "Share")
    await studio.slack.until(lambda: studio.office.general.messages)
    await press(page, "Sam member")
    await press(page, "#general")
    await expect(log).to_contain_text("60 to 100 km")
    await press(page, "tell @Fay")
    await press(page, "Approve")
    await expect(log).to_contain_text("Fay has your message")
    await press(page, "Fay finance")
    await expect(log).to_contain_text("March invoices")
    await expect(log).to_contain_text("Sam")


async def test_a_direct_thread_has_a_title_and_a_waiting_question_a_reaction(page, studio):
    gate = Gate()
    studio.office.model.responder = lambda _: [gate, Say("Yes.")]
    await page.get_by_role("navigation").get_by_role("button", name="Grok").click()
    await send(page, "Is it raining in Pau?")
    await expect(page.get_by_role("button", name="Stop")).to_be_visible()
    await send(page, "And in Nice?")
    await expect(page.locator(".reaction")).to_be_visible()
    gate.release()
    await expect(page.locator("main h2")).to_contain_text("raining in Pau")
