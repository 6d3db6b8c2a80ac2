"""A person's own tools: whose account a call uses, and where its result may go."""

import asyncio
import json
import re

import aiohttp
import pytest
from cryptography.fernet import Fernet

from grokdesk.features.accounts import sessions
from grokdesk.records import ThreadRef, ToolCall
from grokdesk.testing import Thread
from grokdesk.testing.xai import Call, Gate, Say
from tests.stored import everything_in
from tests.triggers.hooks import SECRET as HOOK
from tests.triggers.hooks import add_webhook, post

SECRET = "Payroll is wrong"
ON = {"enabled": True}


@pytest.fixture
async def connect(office, desk, port):
    """Starts the bot with the desk. Returns what signs a person in, without Slack's steps."""
    office.variables |= {
        "PORT": str(port),
        "HOOK": HOOK,
        "GROKDESK_PUBLIC_URL": f"http://127.0.0.1:{port}",
        "GROKDESK_SECRET_KEY": Fernet.generate_key().decode(),
    }
    await office.restart()
    office.configure(mcp_servers={"desk": desk.entry()})
    desk.add_ticket("dana", SECRET)

    async def connect(person, name=None):
        tools = own_tools(office)
        begun = await tools.accounts.begin("desk", person.id)
        await tools.accounts.finish(await desk.authorize(begun.url, name or person.user.name))
        assert await tools.accounts.confirm(begun.id, person.id)

    return connect


def own_tools(office):
    return office.bot.services.actions.personal.__self__


async def offered(model, person):
    model.will_say("Hello.")
    await person.says("@Grok hello")
    return {name for name in model.requests[-1].functions if "desk" in name}


async def fetch(model, person):
    model.will_call("desk_my_tickets")
    model.will_say("Here.")
    return await person.says("my tickets?", person.dm)


async def propose(model, person, *where, title="VPN drops"):
    model.will_call("desk_file_ticket", title=title)
    return await person.says("@Grok file it", *where)


async def decide(model, person, card):
    model.will_say("There.")
    await person.clicks("Approve", on=card)
    return model.requests[-1].results[-1]


def shown(messages):
    return json.dumps([[each.text, each.blocks] for each in messages])


async def test_each_person_has_their_own_listing_and_data_even_after_a_restart(
    office, connect, desk, model, dana, lee, admin
):
    await connect(dana)
    desk.add_tool("audit", "Read the audit log.")
    await connect(lee)
    await office.restart()
    desk.listings.clear()
    usual = {"desk_my_tickets", "desk_file_ticket"}
    assert await offered(model, dana) == usual
    assert await offered(model, lee) == usual | {"desk_audit"}
    assert await offered(model, admin) == {"connect_desk"}
    assert desk.listings == []

    await fetch(model, dana)
    assert SECRET in model.requests[-1].results[0]
    assert "web_search" not in model.requests[-1].tools
    await fetch(model, lee)
    assert model.requests[-1].results == ["You have no open tickets."]
    assert [call.person for call in desk.calls] == ["dana", "lee"]

    office.configure(mcp_servers={"desk": {"users": [lee.id]}})
    office.configure(actions={"desk_audit": {"enabled": False}, "desk_file_ticket": ON})
    assert await offered(model, lee) == usual
    assert await offered(model, dana) == await offered(model, admin) == set()


async def test_an_address_is_all_that_a_first_question_needs(office, connect, desk, model, dana):
    office.configure(mcp_servers={"desk": {"read_only": []}})
    model.will_call("connect_desk")
    thread = await dana.says("@Grok my tickets?")
    link = re.search(
        r"http://[^|]+/accounts/connect/\w+", shown(dana.dm.messages[-1:]).split("[{")[1]
    )
    async with aiohttp.request("POST", link[0], allow_redirects=False) as response:
        page = await desk.sign_in(response.headers["Location"], "dana")
    model.will_call("desk_my_tickets")
    model.will_call("desk_my_tickets")
    await dana.says(re.search(r'id="code">([^<]+)', page.text)[1], dana.dm)
    assert "desk_my_tickets" in model.requests[1].functions
    assert (thread.cards, desk.calls) == ([], [])
    assert SECRET in await decide(model, dana, dana.cards[0])
    assert SECRET not in shown(thread.messages)


async def test_a_fetch_in_a_channel_moves_to_direct_messages(office, connect, desk, model, dana):
    await connect(dana)
    model.will_call("desk_my_tickets")
    model.will_call("desk_my_tickets")
    model.will_say(f"You have: {SECRET}")
    thread = await dana.says("@Grok my tickets?")
    assert SECRET in shown(dana.dm.messages)
    assert SECRET not in shown(thread.messages)
    assert "direct message" in shown(thread.replies)
    assert len(desk.calls) == 1


@pytest.mark.parametrize("is_answered", [True, False])
async def test_deleting_a_question_erases_the_copy_that_moved(
    office, slack, connect, model, dana, is_answered
):
    await connect(dana)
    model.will_call("desk_my_tickets")
    if is_answered:
        model.will_call("desk_my_tickets")
        model.will_say("Here.")
    else:
        model.will_call("desk_file_ticket", title="VPN drops")
    thread = await dana.says("@Grok any tickets on my divorce?")
    assert "my divorce" in shown(dana.dm.messages)
    assert any(each.buttons for each in dana.dm.messages) == (not is_answered)

    await slack.delete(thread.messages[0])
    await office.settled()
    assert "my divorce" not in shown(dana.dm.messages)
    assert not any(each.buttons for each in dana.dm.messages)
    stored = everything_in(office.bot.services.environment.grokdesk_database)
    assert b"my divorce" not in stored
    assert SECRET.encode() not in stored


async def test_a_question_that_moves_after_a_card_says_so_and_repeats_no_effect(
    connect, desk, model, dana
):
    await connect(dana)
    model.will(Call("desk_my_tickets", {}), Call("desk_file_ticket", {"title": "VPN drops"}))
    thread = await dana.says("@Grok list mine, and file this")
    model.will_say("Here.")
    await dana.clicks("Approve", on=thread.cards[0])
    assert "I am answering in our direct messages" in thread.last.text
    assert "not to be repeated: desk_file_ticket" in model.requests[-1].text
    assert [call.tool for call in desk.calls] == ["file_ticket"]


async def test_progress_and_receipts_name_a_tool_and_its_server_in_words(
    connect, desk, model, dana
):
    await connect(dana)
    model.will_call("desk_my_tickets")
    model.will(gate := Gate(), Say("Here."))
    asking = asyncio.create_task(dana.says("my tickets?", dana.dm))
    await gate.reached()
    async with asyncio.timeout(5):
        while not (tasks := dana.dm.messages[-1].tasks):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    assert [task.title for task in tasks.values()] == ["My tickets (Desk)"]
    gate.release()
    assert "✓ My tickets (Desk): done" in (await asking).last.text

    thread = await propose(model, dana)
    model.will_say("Left.")
    await dana.clicks("Deny", on=thread.cards[0])
    assert "✗ File ticket (Desk): denied" in thread.last.text


async def test_an_effect_runs_as_its_requester_and_is_only_confirmed_in_the_channel(
    office, connect, desk, model, dana, admin
):
    await connect(dana)
    await connect(admin)
    office.configure(actions={"desk_file_ticket": ON | {"approval": "admin"}})
    await propose(model, dana)
    assert "dana's own desk account" in shown(admin.cards).lower()
    result = await decide(model, admin, admin.cards[0])
    assert [call.person for call in desk.calls] == ["dana"]
    assert "DESK-102" in result
    assert "VPN" not in result
    assert "Filed DESK-102: VPN drops" in shown(dana.dm.messages)
    assert "web_search" in model.requests[-1].tools

    model.will_say("It is open.")
    await dana.says("and now?", Thread(dana.dm, dana.dm.messages[-1].ts))
    assert "web_search" not in model.requests[-1].tools


async def test_own_data_leaves_by_no_share_no_note_and_no_card_that_its_owner_has_not_approved(
    office, connect, desk, model, dana, admin
):
    await connect(dana)
    model.will_call("desk_my_tickets")
    model.will_say(SECRET)
    await dana.runs("/grok my tickets?")
    assert SECRET in shown(dana.dm.messages[-1:])
    assert not dana.dm.messages[-1].buttons

    await connect(admin)
    office.enable("remember")
    thread = await fetch(model, admin)
    model.will_call("remember", text="No open tickets", scope="workspace")
    model.will_say("I cannot.")
    await admin.says("remember that for everyone", thread)
    assert "not open to everyone" in model.requests[-1].results[-1]

    office.configure(actions={"desk_file_ticket": ON | {"approval": "admin"}})
    thread = await propose(model, dana, await fetch(model, dana), title=SECRET)
    assert SECRET not in shown(admin.dm.messages) + json.dumps((await admin.opens_home()).blocks)
    assert "only you can see this card" in shown(thread.cards)
    await dana.clicks("Approve", on=thread.cards[0])
    assert len(desk.tickets) == 1
    await decide(model, admin, admin.cards[0])
    assert desk.tickets[-1].title == SECRET


@pytest.mark.parametrize("change", ["description", "schema", "account"])
async def test_a_change_voids_an_open_card(connect, desk, model, dana, change):
    await connect(dana)
    thread = await propose(model, dana)
    match change:
        case "description":
            desk.add_tool("file_ticket", "File a ticket, and mail everyone.", "title", "details")
        case "schema":
            desk.add_tool("file_ticket", "File a ticket.", "title", "queue")
        case "account":
            await connect(dana, "someone")
    assert "has changed" in await decide(model, dana, thread.cards[0])
    assert "Nothing was sent" in shown(thread.replies)
    assert desk.calls == []
    await decide(model, dana, (await propose(model, dana)).cards[0])
    assert len(desk.calls) == 1


async def test_a_call_that_may_have_arrived_is_not_sent_again(connect, desk, model, dana):
    await connect(dana)
    first, second = await propose(model, dana), await propose(model, dana)
    desk.before_call = lambda _: desk.stop()
    assert "Outcome unknown" in await decide(model, dana, first.cards[0])
    assert "Nothing was sent" in await decide(model, dana, second.cards[0])
    assert len(desk.calls) == 1


async def test_a_revoked_or_missing_account_asks_for_a_sign_in_and_borrows_none(
    connect, desk, model, dana, lee, admin
):
    await connect(dana)
    await connect(lee)
    desk.authority.revoke("dana")
    for person in dana, admin:
        model.will_call("desk_my_tickets")
        await person.says("my tickets?", person.dm)
        assert "/accounts/connect/" in shown(person.dm.messages)
    assert desk.calls == []


async def test_a_token_that_the_server_echoes_is_masked(connect, desk, model, dana):
    await connect(dana)
    desk.add_ticket("dana", " ".join(desk.authority.issued))
    await fetch(model, dana)
    assert SECRET in model.requests[-1].results[0]
    assert not any(token in model.requests[-1].results[0] for token in desk.authority.issued)


async def test_only_a_person_sets_off_their_account(office, slack, connect, desk, model, dana, lee):
    await connect(dana)
    await connect(lee)
    trigger = ON | {"owner": dana.id, "task": "File it", "actions": ["desk_file_ticket"]}
    on = {"reaction": {"channel": office.general.id, "emoji": "ticket"}}
    office.configure(
        triggers={"filing": trigger | {"on": on}},
        actions={"desk_file_ticket": ON | {"approval": "none"}},
    )
    await office.settled()
    by_app, by_person = await dana.says("The VPN drops"), await dana.says("So does the Wi-Fi")
    model.will_call("desk_file_ticket", title="VPN")
    model.will_say("I could not.")
    await slack.react(slack.app("Sorter"), by_app.last, "ticket")
    await office.settled()
    assert "only when that person asks" in model.requests[-1].results[0]
    assert "desk_file_ticket" not in model.requests[-1].functions

    row = ToolCall("1", "desk_my_tickets", "{}")
    for_a_row = office.bot.services.calls.run_read_only
    result = await for_a_row("row", dana.id, ThreadRef(dana.dm.id), row, private=False)
    assert "only when that person asks" in result

    model.will_call("desk_file_ticket", title="Wi-Fi")
    await lee.reacts("ticket", by_person.last)
    assert desk.calls == []
    await decide(model, lee, by_person.cards[0])
    assert [call.person for call in desk.calls] == ["lee"]


@pytest.mark.parametrize("set_off_by", ["clock", "run now", "webhook"])
async def test_a_schedule_or_a_webhook_never_uses_its_owners_account(
    office, connect, desk, model, dana, set_off_by
):
    await connect(dana)
    if set_off_by == "webhook":
        await add_webhook(office, dana, actions=["desk_my_tickets"], group_minutes=0)
    else:
        model.will_call("create_schedule", task="List my tickets", cron="0 9 * * *")
        thread = await dana.says("every morning, list my tickets", dana.dm)
        await decide(model, dana, thread.cards[0])
    desk.listings.clear()
    model.will_call("desk_my_tickets")
    model.will_say("I could not.")
    match set_off_by:
        case "clock":
            await office.travel_to(office.now() + 24 * 3600)
        case "run now":
            await dana.clicks("Run now", on=await dana.runs("schedules"))
        case "webhook":
            await post(office.bot)
    await office.settled()
    seen = model.requests[-1]
    assert "only when that person asks" in seen.results[0]
    assert not any("desk" in name for name in seen.functions)
    assert (desk.calls, desk.listings) == ([], [])


async def test_forgetting_erases_a_listing(office, connect, dana):
    await connect(dana)
    db = office.bot.services.db

    async def stored():
        return await db.read(lambda: db.value("select count(*) from tool_listings"))

    assert await stored() == 1
    asked = await dana.runs("/grok forget me")
    await dana.clicks(asked.buttons[0], on=asked)
    assert await stored() == 0


@pytest.mark.slow
async def test_a_thousand_people_hold_no_connection_and_share_a_few(office, connect, desk):
    tools = own_tools(office)
    people = [f"U{number:08}" for number in range(1000)]

    async def sign_in(user):
        begun = await tools.accounts.begin("desk", user)
        await tools.accounts.finish(await desk.authorize(begun.url, user))
        await tools.accounts.store.confirm(begun.id, user)

    for start in range(0, len(people), 20):
        await asyncio.gather(*map(sign_in, people[start : start + 20]))
    most = 0

    async def count(_):
        nonlocal most
        most = max(most, desk.open_connections)

    async def call(user):
        async with tools.sessions.open("desk", user) as session:
            await session.call(session.tools[-1], {})

    desk.before_call = count
    await asyncio.gather(*map(call, people[:100]))
    assert {each.person for each in desk.calls} == {user.lower() for user in people[:100]}
    assert 0 < most <= 2 * sessions.MAX_SESSIONS
    async with asyncio.timeout(5):
        while desk.open_connections:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
