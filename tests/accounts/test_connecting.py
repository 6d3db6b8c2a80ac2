"""Connecting an account: the link, the pages, the code, and the question that waits."""

import asyncio
import json
import random
import re

import aiohttp
import pytest
from cryptography.fernet import Fernet

from grokdesk import Context, action
from grokdesk.app import running
from grokdesk.config import Environment, ManifestFile
from grokdesk.features.accounts.accounts import Accounts
from grokdesk.features.accounts.codes import HINT, find_code, is_like_a_code, new_code, normalise
from grokdesk.features.accounts.waiting import WaitingQuestions
from grokdesk.testing import FormRefused
from grokdesk.testing.xai import Call

WRONG = "G2G2-G2G2"


@pytest.fixture
async def connected(office, desk, port):
    """Starts the bot with the desk, and an action that needs it. Says if a person is connected."""
    office.variables |= {
        "PORT": str(port),
        "GROKDESK_PUBLIC_URL": f"http://127.0.0.1:{port}",
        "GROKDESK_SECRET_KEY": Fernet.generate_key().decode(),
    }
    await office.restart()
    office.configure(mcp_servers={"desk": desk.entry()})

    async def connected(person):
        bot = office.bot.services
        accounts = Accounts(bot.db, bot.manifest_file, bot.environment)
        return "desk" in await accounts.connected(person.id)

    @action(read_only=True)
    async def use_desk(ctx: Context, privately: bool = False) -> str:
        """Use the desk."""
        is_direct = "/D" in ctx.thread_link
        if not await connected(ctx.requester) or (privately and not is_direct):
            waiting = WaitingQuestions(office.bot.services.db)
            await waiting.require(ctx.idempotency_key, "desk", privately=privately)
        return "3 tickets"

    office.install(use_desk)
    return connected


def link_in(message):
    return re.search(r"http://[^|]+/accounts/connect/\w+", json.dumps(message.blocks))[0]


def last_link(person):
    return link_in([m for m in person.dm.messages if "Enter code" in m.buttons][-1])


async def link_for(person):
    await person.runs("/grok connect desk")
    return last_link(person)


async def fetch(method, url):
    async with aiohttp.request(method, url, allow_redirects=False) as response:
        return response, await response.text()


async def sign_in(desk, link, name="dana"):
    response, _ = await fetch("POST", link)
    return await desk.sign_in(response.headers["Location"], name)


async def code_from(desk, link):
    return re.search(r'id="code">([^<]+)', (await sign_in(desk, link)).text)[1]


async def code_for(desk, person):
    return await code_from(desk, await link_for(person))


def will_use_desk(model, **arguments):
    model.will_call("use_desk", **arguments)
    model.will_say("You have 3.")


async def test_a_question_waits_for_the_code_and_then_goes_on_once(
    office, connected, desk, model, dana, lee
):
    model.will_call("use_desk")
    thread = await dana.says("@Grok file this")
    assert "sent you a private link" in thread.last.text
    assert "not allowed" not in thread.last.text
    assert "/accounts/" not in json.dumps(thread.last.blocks)
    code = await code_from(desk, last_link(dana))
    assert not await connected(dana)

    model.will_say("Hello, Lee.")
    await lee.says("@Grok hello", thread)
    assert thread.answers == ["Hello, Lee."]

    await office.restart()
    will_use_desk(model)
    await dana.says(code, dana.dm)
    again = await dana.says(code, dana.dm)
    assert thread.answers == ["Hello, Lee.", "You have 3."]
    assert "already been used" in again.last.text
    assert len(model.requests) == 4


async def test_a_question_about_their_own_data_goes_on_in_direct_messages(
    connected, desk, model, dana
):
    model.will_call("use_desk", privately=True)
    thread = await dana.says("@Grok which tickets are mine?")
    assert "I will answer in our direct messages" in thread.last.text
    will_use_desk(model, privately=True)
    await dana.says(await code_from(desk, last_link(dana)), dana.dm)
    assert len(thread.replies) == 1
    assert dana.dm.messages[-1].markdown == "You have 3."
    assert "which tickets are mine?" in model.requests[-2].text

    model.will_call("use_desk", privately=True)
    will_use_desk(model, privately=True)
    thread = await dana.says("@Grok and now?")
    assert [("I am answering in our direct" in m.text) for m in thread.replies] == [True]
    assert [m.markdown for m in dana.dm.messages].count("You have 3.") == 2


async def test_neither_link_nor_code_reaches_the_model_or_the_database_or_a_log(
    office, connected, desk, model, dana, capfd, caplog
):
    model.will_call("use_desk")
    thread = await dana.says("my tickets?", dana.dm)
    [invitation] = thread.replies
    code = await code_from(desk, link := link_in(invitation))
    will_use_desk(model)
    await dana.says(f"here it is: {code}, thanks", thread)
    model.will_say("Welcome.")
    await dana.says("thank you", thread)
    assert thread.answers == ["You have 3.", "Welcome."]

    stored = b"".join(file.read_bytes() for file in office.folder.glob("grokdesk.db*"))
    seen = [*(str(each.history) for each in model.requests), stored.decode("latin-1")]
    for secret in (code, normalise(code), link.rpartition("/")[2]):
        assert secret not in "".join([*seen, caplog.text, *capfd.readouterr()])


@pytest.mark.slow
async def test_the_code_is_taken_however_it_is_typed(connected, desk, model, dana):
    async def in_form(code):
        await dana.clicks("Enter code", dana.dm.messages[-1])
        with pytest.raises(FormRefused, match="four letters and four digits"):
            await dana.submits(code="yes")
        await dana.submits(code=code.lower())

    async def by_edit(code):
        await dana.says(WRONG, dana.dm)
        await dana.slack.edit(next(m for m in dana.dm.messages if m.text == WRONG), code)
        await dana.settled()

    for way in (
        in_form,
        by_edit,
        lambda code: dana.runs(f"/grok connect Desk {code.replace('-', ' ')}"),
        lambda code: dana.runs(f"/grok {code}"),
        lambda code: dana.says(f"`{' '.join(code.lower())}`", dana.dm),
        lambda code: dana.says(f"@Grok {code}"),
    ):
        await way(await code_for(desk, dana))
        assert await connected(dana)
        assert "is disconnected" in (await dana.runs("/grok disconnect desk")).text
        assert not await connected(dana)
    assert model.requests == []


async def test_a_forwarded_link_connects_nothing(connected, desk, model, dana, lee):
    page = await sign_in(desk, await link_for(dana), "lee")
    assert "(@dana)" in page.text
    assert "Do not pass this code on" in page.text
    told = await lee.says(re.search(r'id="code">([^<]+)', page.text)[1], lee.dm)
    assert "not waiting for a code from you" in told.last.text
    assert not await connected(dana)
    assert not await connected(lee)
    assert model.requests == []


async def test_wrong_tries_are_limited(connected, desk, model, dana):
    code = await code_for(desk, dana)
    assert "Tries left: 4" in (await dana.says(code[:-1], dana.dm)).last.text
    for _ in range(4):
        await dana.says(WRONG, dana.dm)
    assert "too many wrong codes" in (await dana.says(code, dana.dm)).last.text
    assert not await connected(dana)
    assert model.requests == []


async def test_a_link_works_once_and_a_preview_does_not_use_it(office, connected, desk):
    eve = office.user("eve<script>")
    link = await link_for(eve)
    for _ in range(2):
        response, text = await fetch("GET", link)
        assert (response.status, "eve&lt;script&gt;" in text, "<script" in text) == (
            200,
            True,
            False,
        )
    assert response.headers["Cache-Control"] == "no-store"
    assert response.headers["X-Frame-Options"] == "DENY"
    both = await asyncio.gather(fetch("POST", link), fetch("POST", link))
    assert sorted(response.status for response, _ in both) == [303, 410]
    assert "already been used" in (await fetch("GET", link))[1]
    assert "does not work" in (await fetch("GET", link[:-1]))[1]


async def test_a_refusal_at_the_vendor_is_explained(connected, desk, dana):
    page = await sign_in(desk, await link_for(dana), None)
    assert (page.status, "Nothing was connected" in page.text) == (400, True)
    assert 'id="code"' not in page.text


async def test_a_link_a_code_and_a_waiting_question_expire(office, connected, desk, model, dana):
    model.will_call("use_desk")
    thread = await dana.says("@Grok file this")
    unused, code = last_link(dana), await code_for(desk, dana)
    await office.travel_to(office.now() + 31 * 60)
    assert "stopped waiting for you to connect your Desk account" in thread.last.text
    assert "has expired" in (await fetch("POST", unused))[1]
    assert "has expired" in (await dana.says(code, dana.dm)).last.text
    await dana.says(await code_for(desk, dana), dana.dm)
    assert await connected(dana)
    assert len(model.requests) == 1


async def test_a_waiting_question_is_dropped_if_deleted_stopped_or_forgotten(
    office, connected, desk, model, dana
):
    async def ask():
        model.will_call("use_desk")
        return await dana.says("@Grok file this")

    await ask()
    await dana.clicks("Erase", await dana.runs("/grok forget me"))
    await office.slack.delete((await ask()).messages[0])
    assert (await dana.says("@Grok stop", await ask())).last.text == "Stopped."
    await ask()
    assert (await dana.runs("/grok stop")).text == "Stopped 1 request."

    before = len(office.general.messages)
    await dana.says(await code_for(desk, dana), dana.dm)
    assert await connected(dana)
    await office.travel_to(office.now() + 31 * 60)
    assert (len(model.requests), len(office.general.messages)) == (4, before)


async def test_home_connects_and_disconnects_only_its_own_person(connected, desk, dana, lee):
    await dana.clicks("Connect", await dana.opens_home())
    code = await code_from(desk, last_link(dana))
    await dana.clicks("Enter code", dana.slack.homes[dana.id])
    await dana.submits(code=code)
    assert "account is connected" in dana.dm.messages[-1].text
    assert "Disconnect" not in (await lee.opens_home()).buttons
    await dana.clicks("Disconnect", dana.slack.homes[dana.id])
    assert not await connected(dana)
    assert "Connect" in dana.slack.homes[dana.id].buttons


async def test_the_command_lists_what_a_person_may_connect(office, connected, model, dana, lee):
    assert (await dana.runs("/grok connect")).buttons == ["Connect"]
    assert "do not know a service" in (await dana.runs("/grok connect jira")).text
    guest = office.user("gus", guest=True)
    assert "Guests cannot" in (await guest.runs("/grok connect desk")).text
    link = await link_for(lee)
    office.configure(mcp_servers={"desk": {"users": ["dana"]}})
    assert "nothing for you to connect" in (await lee.runs("/grok connect desk")).text
    assert (await fetch("POST", link))[0].status == 403
    model.will_say("Like so.")
    await dana.runs("/grok connect the dots for me")
    assert dana.dm.messages[-1].markdown == "Like so."


async def test_connecting_takes_the_link_and_buttons_out_of_its_messages(connected, desk, dana):
    await dana.clicks("Connect", await dana.opens_home())
    await dana.clicks("New link", dana.dm.messages[-1])
    await dana.says(await code_from(desk, last_link(dana)), dana.dm)
    shown = [(message.text, message.buttons) for message in dana.dm.messages[:2]]
    assert shown == [("You have signed in to Desk.", [])] * 2


async def test_the_command_leaves_no_link_or_button_behind(connected, desk, dana):
    assert "in our direct messages" in (await dana.runs("/grok connect desk")).text
    await dana.clicks("New link", await dana.runs("/grok connect"))
    await dana.says(await code_from(desk, last_link(dana)), dana.dm)
    assert await connected(dana)
    for message in (*dana.whispers, *dana.dm.messages):
        assert (message.buttons, "/accounts/" in json.dumps(message.blocks)) == ([], False)


async def test_a_question_with_a_card_waits_for_both(connected, desk, model, dana, team):
    post = Call("send_team_message", {"channel": "#team", "message": "Hello."})
    model.will(Call("use_desk", {}), post)
    thread = await dana.says("@Grok file this, and tell the team")
    assert "not allowed" not in thread.last.text
    assert thread.last is thread.cards[0]
    await dana.clicks("Approve", thread.cards[0])
    assert "sent you a private link" in thread.last.text
    will_use_desk(model)
    await dana.says(await code_from(desk, last_link(dana)), dana.dm)
    assert (thread.answers, len(team.messages)) == (["You have 3."], 1)


@pytest.mark.postgres
class TestReplicas:
    @pytest.fixture
    def grokdesk_database(self, postgres_url):
        return postgres_url

    async def test_a_link_works_on_another_replica(self, office, connected, desk, dana):
        link = await link_for(dana)
        by_http = {"SLACK_APP_TOKEN": "", "SLACK_SIGNING_SECRET": office.slack.signing_secret}
        environment = Environment.of(office.environment | by_http | {"PORT": "0"})
        async with running(environment, ManifestFile.open(environment), 0, office.now) as other:
            code = await code_from(desk, link.replace(f":{office.bot.port}/", f":{other.port}/"))
        assert (await fetch("POST", link))[0].status == 410
        await dana.says(code, dana.dm)
        assert await connected(dana)


def test_a_code_is_found_in_any_case_and_spacing_and_words_are_not():
    rng = random.Random(1)
    for _ in range(300):
        code = normalise(new_code())
        gaps = ["", " ", "-", "  ", " - ", "\N{EN DASH}", "\N{NO-BREAK SPACE}"]
        typed = "".join(rng.choice([c, c.lower()]) + rng.choice(gaps) for c in code)
        assert HINT.search(typed)
        assert find_code(f"It is {typed}.") == code
    for words in ("top 10 bugs", "a1b2c3d4e5f6", "IT-7", "Q3 plan", "xK7M3R9W2x9k2m"):
        assert not (find_code(words) or is_like_a_code(words))
