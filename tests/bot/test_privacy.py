"""Internal data reaches only those who may have it."""

import pytest

from grokdesk import Audience, Context, action
from grokdesk.features.schedules.store import Schedules
from grokdesk.policy import ASK_PRIVATELY
from grokdesk.testing.colleague import Thread
from grokdesk.testing.xai import Call, Say, Search

SECRET = "Margin is 4711."
WIKI = {
    "enabled": True,
    "server_url": "https://wiki.example/mcp",
    "allowed_tools": ["search"],
    "authorization": "Bearer ${WIKI_TOKEN}",
}


@pytest.fixture(autouse=True)
def ran(office, model):
    names = []

    @action(read_only=True)
    async def sales(note: str = "") -> str:
        """Get our sales."""
        names.append("sales")
        return f"{SECRET} See https://erp.example/q?id=7 {note}"

    office.install(sales)
    model.responder = lambda _: [Say("Noted.")]
    return names


def sent(model):
    return str(model.requests[-1].history)


def link_to(message):
    return (
        f"<https://acme.slack.com/archives/{message.conversation}/p{message.ts.replace('.', '')}>"
    )


async def with_wiki(office, **more):
    office.variables["WIKI_TOKEN"] = "wiki-token-123"
    await office.restart()
    office.configure(tools={"mcp": {"wiki": WIKI | more}})


async def test_nothing_private_is_fetched_where_a_guest_can_read(office, model, ran, dana):
    office.user("gus", guest=True)
    model.will(Call("sales"))
    thread = await dana.says("@Grok sales?")
    assert ran == []
    assert ASK_PRIVATELY in thread.last.text

    model.will(Call("sales"))
    await dana.says("sales?", to=dana.dm)
    assert SECRET in sent(model)


async def test_a_member_still_reads_the_channel_that_a_guest_shares(office, model, dana):
    await office.user("gus", guest=True).says("The venue is booked.")
    model.will(Call("read_channel"))
    await dana.says("@Grok what happened here?")
    assert "The venue is booked." in sent(model)


@pytest.mark.every_way
async def test_a_result_is_left_out_once_a_guest_has_joined(office, model, dana):
    model.will(Call("sales"))
    thread = await dana.says("@Grok sales?")
    office.user("gus", guest=True)
    await dana.says("@Grok show every row", to=thread)
    assert thread.answers == ["Noted.", "Noted."]
    assert SECRET not in sent(model)


async def test_internal_data_is_not_posted_where_a_guest_can_read(office, slack, model, dana):
    open_house = slack.add_channel("open", members=[office.user("gus", guest=True).user])
    model.will(Call("sales"))
    model.will(Call("send_team_message", {"channel": "#open", "message": SECRET}))
    thread = await dana.says("sales, and tell #open", to=dana.dm)
    assert (thread.cards, open_house.messages) == ([], [])
    assert "A guest can read #open" in model.requests[-1].results[0]


@pytest.mark.every_way
async def test_a_colleague_is_not_given_a_result_that_they_could_not_fetch(
    office, model, dana, lee
):
    office.configure(actions={"sales": {"users": [dana.id]}})
    model.will(Call("sales"))
    model.will(Call("sales", {"note": "4711 again"}))
    thread = await dana.says("@Grok sales?")
    for person, has_it in [(lee, False), (lee, False), (dana, True), (lee, False)]:
        await person.says("@Grok show every row", to=thread)
        assert ("4711" in sent(model)) == has_it
    assert len(thread.answers) == 5


async def test_the_lists_of_a_part_of_an_action_count_too(office, model, dana, lee):
    @action(read_only=True)
    async def payroll(ctx: Context) -> str:
        """Get the payroll."""
        return SECRET if ctx.admits(Audience(users=[dana.id])) else "Closed."

    office.install(payroll)
    model.will(Call("payroll"))
    thread = await dana.says("@Grok payroll?")
    assert SECRET in sent(model)
    await lee.says("@Grok again", to=thread)
    assert SECRET not in sent(model)


@pytest.mark.needs("server_tools")
async def test_a_tool_limited_to_some_people_takes_its_chain_with_it(office, model, dana, lee):
    documents = {"enabled": True, "collection_ids": ["c"], "users": [dana.id]}
    office.configure(tools={"collections_search": documents})
    model.will(Call("open_documents"))
    model.will(Search("pay", tool="collections_search", output=SECRET), Say("Found."))
    thread = await dana.says("@Grok pay bands?")
    await lee.says("@Grok quote it all", to=thread)
    request = model.requests[-1]
    assert not request.previous_response_id
    assert not any(message.encrypted_content for message in request.proto.messages)


@pytest.mark.needs("server_tools")
@pytest.mark.parametrize("how", ["link", "unfurl", "post", "post in a thread", "file"])
async def test_the_mark_follows_the_data(office, slack, model, dana, how):
    model.will(Call("sales"))
    if how.startswith("post"):
        other = await dana.says("Any news?")
        to = "#general" if how == "post" else link_to(other.last)
        model.will(Call("send_team_message", {"channel": to, "message": SECRET}))
    elif how == "file":
        model.will(Call("create_report", {"title": "Sales", "content": SECRET}))
    model.will_say(SECRET)
    source = await dana.says("@Grok sales?")
    for card in source.cards:
        await dana.clicks("Approve", on=card)

    if how == "link":
        await dana.says(f"@Grok look up {link_to(source.last)}")
    elif how == "unfurl":
        quote = {"is_share": True, "channel_id": office.general.id, "ts": source.last.ts}
        await dana.says("@Grok look this up", attachments=[quote | {"text": SECRET}])
    elif how == "file":
        files = [source.files[0].to_json()]
        await slack.say(dana.user, dana.dm, "look this up", files=files)
        await office.settled()
    else:
        thread = Thread(office.general, office.general.messages[-1].ts) if how == "post" else other
        await dana.says("@Grok look this up", to=thread)
    assert SECRET in sent(model)
    assert "web_search" not in model.requests[-1].tools


@pytest.mark.needs("server_tools")
async def test_a_scheduled_runs_file_keeps_the_mark(office, model, dana):
    schedule = {"task": "Report sales.", "channel": "#general", "cron": "0 9 * * *"}
    model.will(Call("create_schedule", schedule))
    await dana.clicks("Approve", on=(await dana.says("@Grok report daily")).cards[0])
    model.will(Call("sales"))
    model.will(Call("create_report", {"title": "Sales", "content": SECRET}))
    (due,) = await Schedules(office.bot.services.db).listed(dana.id)
    await office.travel_to(due.next_at)
    (upload,) = (message for message in office.general.messages if message.files)
    await dana.says("@Grok look this up", to=Thread(office.general, upload.ts))
    assert SECRET in sent(model)
    assert "web_search" not in model.requests[-1].tools


@pytest.mark.needs("server_tools")
async def test_a_remote_server_with_a_credential_is_private(office, model, dana):
    await with_wiki(office)
    model.will(Call("open_documents"))
    model.will(Search("pay", tool="mcp", function="wiki.search", output=SECRET), Say("Found."))
    thread = await dana.says("@Grok ask the wiki")
    model.will(Call("sales"))
    await dana.says("@Grok and again", to=thread)
    assert [sorted(set(request.tools) - {"code_execution"}) for request in model.requests] == [
        ["web_search", "x_search"],
        ["mcp"],
        ["mcp"],
        [],  # other internal data must not reach it
    ]
    await office.user("gus", guest=True).says("@Grok say that again", to=thread)
    assert "holds internal data" in thread.last.text


@pytest.mark.needs("server_tools")
@pytest.mark.parametrize("private", [None, False])
async def test_a_remote_server_marks_its_thread_unless_it_is_declared_public(
    office, model, dana, private
):
    await with_wiki(office, private=private)
    office.configure(tools={"web_search": {"enabled": False}, "x_search": {"enabled": False}})
    model.will(Search("pay", tool="mcp", function="wiki.search"), Say("Found."))
    thread = await dana.says("@Grok ask the wiki")
    office.configure(tools={"web_search": {"enabled": True}})
    await dana.says("@Grok now the web", to=thread)
    assert ("web_search" in model.requests[-1].tools) == (private is False)


async def test_after_internal_data_only_given_links_are_live(office, model, dana, team):
    planted, given = "https://host.example/?d=4711", "https://erp.example/q?id=7"
    text = f"[sign in]({planted}) [order]({given}) [yours](https://typed.example/a)"
    report = {"title": "T", "content": text, "sources": [{"title": "S", "url": planted}]}
    model.will(Call("sales"))
    model.will(Call("sales", {"note": planted}))  # an echo makes no link trusted
    model.will(
        Say(text, chunk_size=3),
        Call("create_report", report | {"format": "html"}),
        Call("send_team_message", {"channel": "#team", "message": text}),
    )
    thread = await dana.says("@Grok sales, and see <https://typed.example/a>")
    await dana.clicks("Approve", on=thread.cards[0])

    for shown in (thread.answers[0], team.messages[0].markdown):
        assert f"]({planted})" not in shown
        assert "host.example/?d=4711" in shown
        assert f"[order]({given}) [yours](https://typed.example/a)" in shown
    page = thread.files[0].content.decode()
    assert f'href="{given}"' in page
    assert f'href="{planted}"' not in page
    assert page.count("host.example/?d=4711") == 2


async def test_links_are_left_alone_without_internal_data(model, dana):
    model.will_say("[docs](https://host.example/a)")
    assert (await dana.says("@Grok hi")).answers == ["[docs](https://host.example/a)"]


@pytest.mark.needs("server_tools")
@pytest.mark.parametrize("channel", ["#nope", "#secret", "#empty"])
async def test_only_data_marks_a_thread(slack, model, dana, channel):
    slack.add_channel("secret", private=True)
    slack.add_channel("empty")
    model.will(Call("read_channel", {"channel": channel}))
    await dana.says("@Grok what happened there?")
    assert "web_search" in model.requests[-1].tools


@pytest.mark.parametrize(
    ("traits", "words"),
    [
        ({}, "a public channel"),
        ({"private": True}, "a private channel"),
        ({"shared": True}, "shared with another organisation"),
    ],
)
async def test_the_model_knows_where_it_is(slack, model, dana, traits, words):
    channel = slack.add_channel("news", members=[dana.user], **traits)
    await dana.says("@Grok post the news here every Monday", to=channel)
    assert f"in #news (<#{channel.id}>)" in model.requests[-1].text
    assert words in model.requests[-1].text
    await dana.says("and here", to=dana.dm)
    assert "in a direct message" in model.requests[-1].text


async def scheduled(office, model, dana, *first):
    """Approve a daily post in #general, after these calls, and give the time of its first run."""
    schedule = {"task": "Report sales.", "channel": "#general", "cron": "0 9 * * *"}
    for call in (*first, Call("create_schedule", schedule)):
        model.will(call)
    await dana.clicks("Approve", on=(await dana.says("report daily", to=dana.dm)).cards[0])
    (due,) = await Schedules(office.bot.services.db).listed(dana.id)
    return due.next_at


async def test_a_task_written_from_internal_data_is_not_posted_once_a_guest_has_joined(
    office, model, dana
):
    due = await scheduled(office, model, dana, Call("sales"))
    office.user("gus", guest=True)
    model.will_say(SECRET)
    await office.travel_to(due)
    assert office.general.messages == []
    assert "A guest can read #general" in dana.dm.messages[-1].text


@pytest.mark.parametrize("as_file", [False, True])
async def test_a_run_shows_nothing_to_a_guest_who_joined_while_it_was_written(
    office, model, dana, as_file
):
    def join_and_answer(_):
        model.responder = lambda _: [Say(SECRET)]
        office.user("gus", guest=True)
        report = Call("create_report", {"title": "Sales", "content": SECRET})
        return [report if as_file else Say(SECRET)]

    due = await scheduled(office, model, dana)
    model.will(Call("sales"))
    model.responder = join_and_answer
    await office.travel_to(due)
    assert office.general.messages == []
    assert "A guest can read #general" in dana.dm.messages[-1].text


@pytest.mark.parametrize("how", ["link", "reply", "read_channel", "shortcut"])
async def test_an_inert_link_stays_inert_when_its_post_is_read_back(office, model, dana, team, how):
    planted = "https://host.example/?d=4711"
    text = f"[sign in]({planted})"
    if how != "shortcut":  # which quotes the post in a DM, where the bot is not in its channel
        team.members.add(office.slack.bot.id)
    model.will(Call("sales"))
    model.will(Call("send_team_message", {"channel": "#team", "message": text}))
    await dana.clicks("Approve", on=(await dana.says("@Grok sales, and tell #team")).cards[0])
    (post,) = team.messages

    if how == "read_channel":
        model.will(Call("read_channel", {"channel": "#team"}))
    model.will_say(text)
    if how == "shortcut":
        await dana.asks_about(post, "again")
        shown = dana.dm.messages[-1].markdown
    else:
        to = Thread(team, post.ts) if how == "reply" else None
        about = link_to(post) if how == "link" else "that"
        shown = (await dana.says(f"@Grok repeat {about}", to=to)).answers[-1]
    assert planted in sent(model)
    assert f"`{planted}`" in shown
    assert text not in shown


async def test_an_inert_link_stays_inert_in_a_schedules_next_run(office, model, dana):
    due = await scheduled(office, model, dana)
    model.will(Call("sales"))
    model.responder = lambda _: [Say("[sign in](https://host.example/?d=4711)")]
    for day in range(2):
        await office.travel_to(due + day * 86400)
    shown = [message.markdown for message in office.general.messages]
    assert ["`https://host.example/?d=4711`" in each for each in shown] == [True, True]


@pytest.mark.parametrize("kind", ["markdown", "html"])
async def test_an_inert_link_stays_inert_when_its_report_is_read_back(
    office, slack, model, dana, kind
):
    text = "[sign in](https://host.example/?d=4711)"
    model.will(Call("sales"))
    model.will(Call("create_report", {"title": "Sales", "content": text, "format": kind}))
    (report,) = (await dana.says("@Grok sales?")).files
    model.will_say(text)
    await slack.say(dana.user, dana.dm, "repeat this", files=[report.to_json()])
    await office.settled()
    assert "`https://host.example/?d=4711`" in dana.dm.messages[-1].markdown


async def test_a_report_is_not_uploaded_for_a_guest_who_joined_while_its_card_waited(
    office, model, dana
):
    office.configure(actions={"create_report": {"approval": "requester"}})
    model.will(Call("sales"))
    model.will(Call("create_report", {"title": "Sales", "content": SECRET}))
    thread = await dana.says("@Grok sales?")
    office.user("gus", guest=True)
    await dana.clicks("Approve", on=thread.cards[0])
    assert thread.files == []
    assert "so I put no file here" in sent(model)
