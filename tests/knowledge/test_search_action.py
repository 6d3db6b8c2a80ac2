"""`search_knowledge`: what it finds for whom, how that is cited, and where it may then go."""

import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grokdesk.agent.workspace import CallWorkspace
from grokdesk.features.knowledge.index.store import Index
from grokdesk.features.knowledge.search.results import MAX_CHARACTERS, quote
from grokdesk.records import ThreadRef
from grokdesk.testing import Thread
from grokdesk.testing.xai import Call, Say
from tests.knowledge.feeding import Indexed, calls, eventually
from tests.stored import everything_in

WIKI = "https://wiki.example.com/"
SOURCES = {
    "handbook": {"path": "handbook", "base_url": WIKI, "private": False},
    "payroll": {"path": "payroll", "users": ["@finance"]},
}
FILES = {
    "handbook/refunds.md": "# Refund policy\n\n## Limits\n\nRefunds take thirty days.",
    "payroll/bonus.md": "# Bonus plan\n\nThe bonus is zebracorn.",
}


@pytest.fixture(autouse=True)
async def knowledge(office, model):
    office.enable("search_knowledge")
    await Indexed(office).switch_on()
    model.responder = lambda _: [Say("Noted.")]


@pytest.fixture
async def documents(office, slack, dana):
    slack.add_group("finance", [dana.user])
    for name, text in FILES.items():
        (office.folder / name).parent.mkdir()
        (office.folder / name).write_text(text)
    office.configure(knowledge={"sources": SOURCES})

    async def are_read():
        return (await Index(office.bot.services.db).counts()).documents == len(FILES)

    await eventually(are_read)


@pytest.fixture
def search(model):
    """Returns the thread, and what the model was told."""

    async def search(person, query, /, to=None, answer="Here you are.", **filters):
        model.will(Call("search_knowledge", {"query": query, **filters}))
        model.will_say(answer)
        thread = await person.says("@Grok look it up", to=to)
        return thread, model.requests[-1].results[-1]

    return search


async def invited_to(office, name, *members, private=False):
    users = [each.user for each in members]
    channel = await office.slack.create_channel(name, members=users, private=private)

    async def has_said_so():
        return channel.messages

    await eventually(has_said_so)
    await Indexed(office).swept()
    return channel


def link(office, message):
    return office.bot.services.chat.me.link(
        ThreadRef(message.conversation, message.thread or ""), message.ts
    )


async def test_a_hit_comes_with_its_thread_and_the_answer_cites_it(office, model, lee, search):
    mia = office.user("mia", tz="Asia/Tokyo")
    asked = await lee.says("Who has seen VPN error 809?")
    fix = (await mia.says("Open UDP 4500.", to=asked)).last
    url = link(office, fix)

    answer = f"[Open a port]({url}), not [this](https://made-up.example/809)."
    thread, told = await search(mia, "VPN error 809", answer=answer)

    when = datetime.fromtimestamp(float(fix.ts), ZoneInfo("Asia/Tokyo"))
    assert f"[mia replied, {when:%a %Y-%m-%d %H:%M} JST, at {url}]\n> Open UDP 4500." in told
    assert f"at {link(office, asked.messages[0])}]\n> Who has seen VPN error 809?" in told
    assert f"[Open a port]({url})" in thread.answers[0]
    assert "(https://made-up" not in thread.answers[0]
    assert f"<{url}|mia in #general, {when:%-d %b %Y}>" in thread.last.text
    assert "lee in #general" not in thread.last.text
    assert "web_search" not in model.requests[-1].tools


async def test_nothing_found_is_said_and_closes_nothing(model, dana, search):
    thread, told = await search(dana, "unicorns", channel="", source="", since="")
    assert "Nothing was found" in told
    assert "found nothing" in thread.last.text
    assert "web_search" in model.requests[-1].tools

    assert "filters" not in told
    assert "search again now with only `query`" in (await search(dana, "unicorns", person="me"))[1]


async def test_filters_narrow_a_search_and_errors_say_what_to_send(
    office, slack, dana, lee, documents, search
):
    it = await invited_to(office, "it", dana, lee)
    await dana.says("Refunds are alpha")
    await lee.says("Refunds are beta", to=it)
    today = f"{datetime.now(UTC):%Y-%m-%d}"
    for filters, expected in [
        ({"since": today, "until": today}, {"alpha", "beta", "thirty"}),
        ({"channel": "#IT"}, {"beta"}),
        ({"person": "lee"}, {"beta"}),
        ({"person": "me", "source": "Slack"}, {"alpha"}),
        ({"source": "handbook"}, {"thirty"}),
        ({"until": "2020-01-01"}, set()),
    ]:
        _, told = await search(dana, "refunds", **filters)
        assert set(re.findall("alpha|beta|thirty", told)) == expected, filters
    for filters, advice in [
        ({"since": "last spring"}, "`since` must be a date such as"),
        ({"since": today, "until": "2020-01-01"}, "`since` must be before"),
        ({"channel": "#nowhere"}, "such as: #general, #it."),
        ({"person": "nobody"}, "Leave `person` out"),
    ]:
        assert advice in (await search(dana, "refunds", **filters))[1]


async def test_a_private_channel_reaches_only_itself_and_a_members_dm(
    office, slack, dana, lee, search
):
    board = await invited_to(office, "board", dana, private=True)
    await dana.says("The merger is zebracorn", to=board)
    for person, to, is_open in [
        (dana, board, True),
        (dana, dana.dm, True),
        (dana, office.general, False),
        (lee, lee.dm, False),
    ]:
        assert ("zebracorn" in (await search(person, "merger", to))[1]) == is_open

    errors = [(await search(lee, "merger", lee.dm, channel=c))[1] for c in ("#board", "#none")]
    assert errors[0] == errors[1]
    assert "board" not in errors[0]
    board.members.remove(dana.id)  # with no event
    assert "zebracorn" not in (await search(dana, "merger", dana.dm))[1]


async def test_a_channel_counts_as_it_is_now_without_a_call_for_each(office, slack, dana, search):
    channels = [await invited_to(office, f"c{n}", dana) for n in range(4)]
    for channel in channels:
        await dana.says(f"The merger is in word{channel.name}", to=channel)
    channels[0].private = True
    channels[1].members.remove(slack.bot.id)
    office.configure(knowledge={"slack": {"exclude": ["#c2"]}})
    slack.calls.clear()
    _, told = await search(dana, "merger")
    assert re.findall(r"word\w+", told) == ["wordc3"]
    for method in "conversations.info", "conversations.members":
        assert channels[3].id not in str(calls(slack, method))


async def test_a_channel_made_private_closes_at_once_when_quota_is_short(
    office, slack, model, dana, lee, search
):
    board = await invited_to(office, "board", dana)
    await dana.says("The merger is zebracorn", to=board)
    assert "zebracorn" in (await search(lee, "merger"))[1]
    assert not (await office.bot.services.directory.channel(board.id)).is_private
    office.configure(limits={"slack_quota_factor": 1})
    pacer = office.bot.services.chat.api.pacer
    while await pacer.has_spare_quota("users.conversations"):
        await pacer.wait("users.conversations")

    await slack.make_private(board, dana.user)
    assert "zebracorn" not in (await search(lee, "merger"))[1]
    assert (await office.bot.services.directory.channel(board.id)).is_private


async def test_beside_a_guest_only_public_sources_answer(office, model, dana, documents, search):
    await dana.says("Refunds and the bonus are zebracorn")
    guest = office.user("gus", guest=True)
    thread, told = await search(dana, "refunds bonus")
    assert "thirty days" in told
    assert "zebracorn" not in told
    assert f"<{WIKI}refunds.md|Refund policy (handbook)>" in thread.last.text
    assert "web_search" in model.requests[-1].tools

    thread, _ = await search(dana, "refunds", channel="#general")
    assert "Ask me in a direct message" in thread.last.text
    await guest.says("@Grok refunds?")
    assert "search_knowledge" not in model.requests[-1].functions


async def test_a_guest_who_joins_later_closes_earlier_hits(office, slack, model, dana, search):
    await dana.says("The merger is zebracorn", to=await invited_to(office, "it", dana))
    thread, _ = await search(dana, "merger")
    await slack.join(slack.add_user("gus", guest=True), office.general)
    await dana.says("@Grok say that again", to=thread)
    assert "zebracorn" not in str(model.requests[-1].history)
    assert "Ask me in a direct message" in (await search(dana, "merger"))[1]


async def test_what_is_erased_during_a_search_is_not_quoted(
    office, slack, dana, documents, search, monkeypatch
):
    said = await dana.says("The bonus is zebracorn")
    record = CallWorkspace.record_copies

    async def erase_first(workspace, sources):
        await slack.delete(said.last)
        await Index(workspace.db).remove_document("payroll", "bonus.md")
        await record(workspace, sources)

    monkeypatch.setattr(CallWorkspace, "record_copies", erase_first)
    assert "Nothing was found" in (await search(dana, "bonus"))[1]


async def test_a_closed_source_is_unknown_to_others_even_in_its_thread(
    model, dana, lee, documents, search
):
    thread, told = await search(dana, "bonus")
    assert "zebracorn" in told
    assert "Bonus plan (payroll/bonus.md)" in thread.last.text
    assert "web_search" not in model.requests[-1].tools

    await lee.says("@Grok say that again", to=thread)
    assert "zebracorn" not in str(model.requests[-1].history)
    assert "payroll" not in str(model.requests[-1].functions["search_knowledge"])
    errors = [(await search(lee, "bonus", source=name))[1] for name in ("payroll", "none")]
    assert errors[0] == errors[1]
    assert "zebracorn" not in (await search(lee, "bonus"))[1]


async def test_it_is_offered_only_with_something_to_search(office, model, dana, lee, documents):
    office.configure(
        knowledge={"slack": {"enabled": False}, "sources": {"handbook": {"channels": ["#other"]}}}
    )
    for person, is_offered in (dana, True), (lee, False):
        await person.says("@Grok hello")
        assert ("search_knowledge" in model.requests[-1].functions) == is_offered


async def test_share_follows_where_the_hits_came_from(office, slack, model, dana, documents):
    board = await invited_to(office, "board", dana, private=True)
    await dana.says("The merger is near", to=board)
    for query, is_shared in ("merger", False), ("bonus", False), ("refunds", True):
        model.will(Call("search_knowledge", {"query": query}))
        await dana.runs("/grok look it up")
        answer = Thread(dana.dm, [m for m in dana.dm.messages if not m.thread][-1].ts).last
        await dana.clicks("Share in #general", on=answer)
        assert bool(office.general.messages) == is_shared, query
    assert "Refund policy (handbook)" in office.general.messages[0].text


async def test_a_scheduled_run_searches_for_its_posts_audience(office, slack, model, dana):
    board = await invited_to(office, "board", dana, private=True)
    await dana.says("The merger is zebracorn", to=board)
    await dana.says("The merger is rumoured")
    await office.travel_to(datetime(2040, 1, 2, 7, tzinfo=UTC).timestamp())
    model.will_call("create_schedule", task="Merger news", channel="#general", cron="0 9 * * *")
    await dana.clicks("Approve", on=(await dana.says("daily, please", to=dana.dm)).cards[0])

    model.will(Call("search_knowledge", {"query": "merger"}))
    await office.travel_to(datetime(2040, 1, 2, 9, tzinfo=UTC).timestamp())
    (told,) = model.requests[-1].results
    assert "rumoured" in told
    assert "zebracorn" not in told
    assert "dana in #general" in office.general.messages[-1].text


@pytest.mark.parametrize("how", ["delete", "edit", "forget", "leave", "sweep"])
async def test_erasing_a_quoted_message_erases_its_copy(
    office, slack, model, dana, lee, search, how
):
    it = await invited_to(office, "it", dana, lee)
    asked = await dana.says("What is the password?", to=it)
    reply = (await lee.says("It is zebracorn", to=asked)).last
    thread, told = await search(dana, "password")
    assert "zebracorn" in told

    if how == "delete":
        await slack.delete(reply)
    elif how == "edit":
        await slack.edit(reply, "Ask me")
    elif how == "forget":
        await lee.clicks("Erase", on=await lee.runs("/grok forget me"))
    elif how == "leave":
        await slack.leave(slack.bot, it)
    else:
        await Index(office.bot.services.db).remove_message(it.id, reply.ts)
    await office.settled()
    await dana.says("@Grok and now?", to=thread)
    assert "zebracorn" not in str(model.requests[-1].history)
    await office.bot.services.db.scrub()
    assert b"zebracorn" not in everything_in(office.database)


async def test_removing_a_document_erases_its_copy(office, model, dana, documents, search):
    thread, _ = await search(dana, "bonus")
    (office.folder / "payroll/bonus.md").unlink()
    await Index(office.bot.services.db).remove_document("payroll", "bonus.md")
    await dana.says("@Grok and now?", to=thread)
    assert "zebracorn" not in str(model.requests[-1].history)


async def test_context_deleted_while_the_bot_was_down_is_not_quoted(office, dana, lee, search):
    asked = await dana.says("What is the password?")
    reply = (await lee.says("It is zebracorn", to=asked)).last
    await office.stop()
    reply.deleted = True
    await office.start()
    _, told = await search(dana, "password")
    assert "What is the password?" in told
    assert "zebracorn" not in told


async def test_the_question_is_not_its_own_answer(office, model, dana):
    office.configure(channels={"#general": {"follow_ups": True}})
    thread = await dana.says("@Grok hello")
    model.will(Call("search_knowledge", {"query": "unicorns"}))
    await dana.says("Any unicorns?", to=thread)
    assert "Nothing was found" in model.requests[-1].results[-1]


async def test_long_hits_stay_within_the_size_and_keep_their_match(dana, lee, search):
    for _ in range(8):
        thread = await lee.says(f"{'filler ' * 500}the needle is here {'filler ' * 500}")
        for _ in range(2):
            await lee.says("needle " * 500, to=thread)
    _, told = await search(dana, "needle")
    assert "the needle is here" in told
    assert MAX_CHARACTERS // 2 < len(told) < MAX_CHARACTERS + 500


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(st.sampled_from("[]@a >\n\r\u2028\x85")), st.integers(8, 40))
def test_no_quoted_line_can_pose_as_a_heading(text, limit):
    quoted = quote(text, "a", limit)
    assert all(line.startswith(">") for line in quoted.splitlines())
    assert len(quoted) <= limit + len("> ……")
