import asyncio

import aiohttp
import pytest
from aiohttp.test_utils import TestServer
from slack_bolt.adapter.socket_mode.async_handler import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from grokdesk.testing.slack import SlackStandIn

MARK = {"event_type": "answer", "event_payload": {"key": "k"}}


def plain(text):
    return {"type": "plain_text", "text": text}


def section(text, kind="mrkdwn"):
    return {"type": "section", "text": {"type": kind, "text": text}}


def buttons(*labels):
    elements = [{"type": "button", "action_id": each, "text": plain(each)} for each in labels]
    return {"type": "actions", "elements": elements}


def chunks(text):
    return [{"type": "markdown_text", "text": text}]


async def refusal(call):
    with pytest.raises(SlackApiError) as raised:
        await call
    return raised.value.response["error"]


@pytest.fixture
async def slack():
    async with SlackStandIn() as slack:
        yield slack


@pytest.fixture
def client(slack):
    env = slack.environment
    return AsyncWebClient(env["SLACK_BOT_TOKEN"], env["SLACK_API_URL"], retry_handlers=[])


@pytest.fixture
def dana(slack):
    return slack.add_user("dana")


@pytest.fixture
def team(slack, dana):
    return slack.add_channel("team", members=[dana])


@pytest.fixture
def root(slack, dana, team):
    return slack.add_message(dana, team, "a question")


@pytest.fixture
async def stream(slack, client, dana, team, root):
    started = await client.chat_startStream(
        channel=team.id,
        thread_ts=root.ts,
        recipient_user_id=dana.id,
        recipient_team_id=dana.team,
        chunks=chunks("Hi <!he"),
    )
    return {"channel": team.id, "ts": started["ts"]}


@pytest.fixture(params=["socket", "http"])
async def heard(request, slack, client):
    """Runs a small Bolt app, and gives the events and actions that it received."""
    heard = []
    app = AsyncApp(client=client, signing_secret=slack.signing_secret, process_before_response=True)

    async def note(event):
        heard.append(event)

    for kind in ("message", "app_mention", "agent_session_stopped", "app_home_opened"):
        app.event(kind)(note)

    @app.command("/grok")
    async def ask(ack):
        await ack(text="Sure?", blocks=[section("Sure?"), buttons("Yes")])

    @app.action("Yes")
    async def confirm(ack, respond):
        heard.append((await respond(text="Done", replace_original=True)).status_code)
        await ack()

    @app.action("mode")
    async def choose(ack, action):
        heard.append(action["selected_option"]["value"])
        await ack()

    if request.param == "http":
        async with TestServer(app.web_app()) as server:
            slack.request_url = str(server.make_url("/slack/events"))
            yield heard
    else:
        handler = AsyncSocketModeHandler(app, slack.environment["SLACK_APP_TOKEN"])
        await handler.connect_async()
        yield heard
        await handler.close_async()


async def test_a_mention_arrives_with_its_twin_only_in_the_bots_channels(slack, dana, team, heard):
    await slack.say(dana, slack.add_channel("far", has_bot=False), "<@UBOT> hi")
    await slack.say(dana, slack.dm(dana), "<@UBOT> hi")
    await slack.say(dana, team, "<@UBOT> hi")
    assert [(event["type"], event.get("channel_type")) for event in heard] == [
        ("message", "im"),
        ("message", "channel"),
        ("app_mention", None),
    ]
    assert await slack.deliver(*slack.deliveries[-1], retry=1) == {}
    assert heard[-1] == heard[-2]


async def test_a_deleted_root_with_replies_leaves_a_tombstone(slack, dana, team, root, heard):
    reply = await slack.say(dana, team, "more", thread=root.ts)
    await slack.edit(reply, "less")
    await slack.delete(root)
    await slack.delete(reply)
    assert heard[1]["message"]["text"] == "less"
    assert heard[2]["message"]["subtype"] == "tombstone"
    assert heard[3]["deleted_ts"] == reply.ts
    assert team.messages == []


async def test_a_whisper_is_replaced_and_its_old_button_still_clicks(slack, dana, team, heard):
    await slack.command(dana, team, "forget me")
    [whisper] = slack.whispers[dana.id]
    stale = whisper.button("Yes")
    await slack.click(dana, "Yes", on=whisper)
    await slack.click(dana, stale, on=whisper)
    assert (whisper.text, whisper.buttons, heard, team.messages) == ("Done", [], [200, 200], [])


async def test_a_menu_on_the_home_tab_can_be_used(slack, client, dana, heard):
    options = [{"text": plain("Admin"), "value": "admin"}]
    menu = {"type": "static_select", "action_id": "mode", "options": options}
    view = {"type": "home", "blocks": [section("Approval") | {"accessory": menu}]}
    await slack.open_home(dana)
    await client.views_publish(user_id=dana.id, view=view)
    await slack.use_home(dana, slack.homes[dana.id].controls[0], "admin")
    assert (heard[0]["tab"], heard[1]) == ("home", "admin")


async def test_stop_halts_the_stream(slack, client, dana, team, root, stream, heard):
    await slack.press_stop(dana, team, root.ts)
    assert heard[-1]["streaming_message_ts"] == [stream["ts"]]
    assert (
        await refusal(client.chat_appendStream(**stream, chunks=chunks("x"))) == "stopped_by_user"
    )


@pytest.mark.parametrize("heard", ["socket"], indirect=True)
async def test_redelivery_outlasts_a_dropped_socket(slack, dana, team, heard):
    await slack.until(lambda: slack.connected)
    slack.redeliver = True
    await asyncio.gather(slack.drop_sockets(), slack.say(dana, team, "anyone?"))
    assert heard[-1]["text"] == "anyone?"


@pytest.mark.parametrize("heard", ["http"], indirect=True)
async def test_an_unacknowledged_event_is_an_error(slack, dana, team, heard):
    slack.signing_secret = "another"
    with pytest.raises(AssertionError, match="did not acknowledge the message"):
        await slack.say(dana, team, "hi")


async def test_a_stream_adds_up_to_one_message(slack, client, team, root, stream):
    task = {"type": "task_update", "id": "t", "title": "Search", "status": "in_progress"}
    await client.chat_appendStream(**stream, chunks=[task, *chunks("re>")])
    await client.chat_stopStream(**stream, blocks=[section("a &amp; b")], metadata=MARK)
    answer = team.thread(root.ts)[1]
    assert (answer.markdown, answer.text) == ("Hi <!here>", "Hi <!here>\na & b")
    assert (answer.pings, answer.tasks["t"].status) == (["here"], "error")
    assert slack.status(team, root.ts) == "active"
    for asked, expected in [(False, None), (True, MARK)]:
        read = await client.conversations_replies(
            channel=team.id, ts=root.ts, include_all_metadata=asked
        )
        assert read["messages"][1].get("metadata") == expected


async def test_a_stream_refuses_what_slack_refuses(slack, client, team, root, stream):
    append = client.chat_appendStream
    await append(**stream, chunks=chunks("é" * 3000))
    assert await refusal(append(**stream, chunks=chunks("é" * 3000))) == "msg_too_long"
    assert await refusal(append(**stream, markdown_text="x")) == "streaming_mode_mismatch"
    assert await refusal(client.chat_update(**stream, text="x")) == "streaming_state_conflict"
    unaddressed = client.chat_startStream(channel=team.id, thread_ts=root.ts)
    assert await refusal(unaddressed) == "missing_recipient_user_id"
    slack.expire_streams()
    assert await refusal(client.chat_stopStream(**stream)) == "message_not_in_streaming_state"


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"blocks": [section("")]}, "invalid_blocks"),
        ({"blocks": [section("x" * 3001)]}, "invalid_blocks"),
        ({"blocks": [section("x")] * 51}, "invalid_blocks"),
        ({"blocks": [buttons("Same", "Same")]}, "invalid_blocks"),
        ({"blocks": [{"type": "markdown", "text": "# a\nb\n" * 26}]}, "invalid_blocks"),
        ({"blocks": [{"type": "markdown", "text": "x" * 12_001}]}, "msg_blocks_too_long"),
        ({"markdown_text": "x"}, "markdown_text_conflict"),
        ({"thread_ts": "1.000001"}, "thread_not_found"),
        ({"token": "xoxb-wrong"}, "invalid_auth"),
    ],
)
async def test_a_bad_post_is_refused(client, team, arguments, error):
    assert await refusal(client.chat_postMessage(channel=team.id, text="x", **arguments)) == error
    assert team.messages == []


async def test_plain_text_does_not_ping_and_links_unfurl_unless_told_not_to(client, team):
    post = {"channel": team.id, "text": "https://example.com"}
    await client.chat_postMessage(**post, blocks=[section("@here")], unfurl_links=False)
    await client.chat_postMessage(
        **post, blocks=[section("<!here>", "plain_text")], unfurl_links=False, unfurl_media=False
    )
    assert [(each.pings, each.unfurls) for each in team.messages] == [(["here"], True), ([], False)]


async def test_membership_and_scopes_bound_the_bot(slack, client, dana):
    hidden = slack.add_channel("hidden", private=True, has_bot=False)
    joined = slack.add_channel("joined", private=True, members=[dana])
    public = slack.add_channel("public", has_bot=False)
    await client.chat_postMessage(channel=public.id, text="x")
    listed = await client.users_conversations(user=dana.id, types="private_channel")
    assert [each["id"] for each in listed["channels"]] == [joined.id]
    assert await refusal(client.conversations_info(channel=hidden.id)) == "channel_not_found"
    slack.scopes = {"chat:write", "channels:read"}
    assert (await client.auth_test()).headers["x-oauth-scopes"] == "channels:read,chat:write"
    assert await refusal(client.conversations_info(channel=joined.id)) == "missing_scope"
    assert await refusal(client.chat_postMessage(channel=public.id, text="x")) == "not_in_channel"


async def test_the_root_repeats_on_each_page_of_replies(slack, client, dana, team, root):
    slack.page_size = 2
    for text in "abc":
        slack.add_message(dana, team, text, thread=root.ts)
    pages = await client.conversations_replies(channel=team.id, ts=root.ts)
    texts = [[each["text"] for each in page["messages"]] async for page in pages]
    assert texts == [["a question", "a", "b"], ["a question", "c"]]


async def test_a_file_is_shared_once(client, team, root):
    await client.files_upload_v2(
        channel=team.id, thread_ts=root.ts, filename="r.md", title="Report", content="# Hi"
    )
    [file] = team.thread(root.ts)[1].files
    assert (file.name, file.title, file.content) == ("r.md", "Report", b"# Hi")
    again = client.files_completeUploadExternal(files=[{"id": file.id}], channel_id=team.id)
    assert await refusal(again) == "file_not_found"


async def test_faults_take_their_turns(slack, client, team):
    slack.fail("chat.postMessage", "ratelimited", skip=1, retry_after=7)
    slack.lose_reply("chat.postMessage")
    await client.chat_postMessage(channel=team.id, text="first")
    with pytest.raises(SlackApiError) as raised:
        await client.chat_postMessage(channel=team.id, text="refused")
    response = raised.value.response
    assert (response.status_code, response.headers["Retry-After"]) == (429, "7")
    with pytest.raises(aiohttp.ClientError):
        await client.chat_postMessage(channel=team.id, text="unconfirmed")
    slack.chaos = lambda method: 503
    with pytest.raises(SlackApiError):
        await client.chat_postMessage(channel=team.id, text="outage")
    slack.heal()
    await client.chat_postMessage(channel=team.id, text="last")
    assert [each.text for each in team.messages] == ["first", "unconfirmed", "last"]


@pytest.mark.parametrize("after", [False, True])
async def test_a_gate_parks_a_call_before_or_after_its_work(slack, client, team, after):
    gate = slack.hold("chat.postMessage", after=after)
    posting = asyncio.create_task(client.chat_postMessage(channel=team.id, text="x"))
    await gate.reached()
    assert (bool(team.messages), posting.done()) == (after, False)
    gate.release()
    [message] = await slack.until(lambda: team.messages)
    assert (await posting)["ts"] == message.ts


async def test_waiting_in_vain_shows_the_workspace(slack, root):
    with pytest.raises(AssertionError, match=r"#team.*\n.*a question"):
        await slack.until(lambda: False, timeout=0)


@pytest.mark.parametrize("answering", [True, False])
async def test_pings_are_answered_unless_switched_off(slack, client, answering):
    slack.answer_pings = answering
    opened = await client.apps_connections_open(app_token=slack.environment["SLACK_APP_TOKEN"])
    async with (
        aiohttp.ClientSession() as http,
        http.ws_connect(opened["url"], autoping=False) as socket,
    ):
        assert (await socket.receive_json())["type"] == "hello"
        delivering = asyncio.create_task(slack.deliver("events_api", {}))
        envelope = await socket.receive_json()
        await socket.ping()
        await socket.send_json({"envelope_id": envelope["envelope_id"]})
        await delivering  # The ping came before the ack, so it has been read.
        await slack.drop_sockets()
        assert ((await socket.receive()).type is aiohttp.WSMsgType.PONG) == answering


async def test_an_empty_thread_is_refused(client, team):
    post = client.chat_postMessage(channel=team.id, text="Hi", thread_ts="")
    assert await refusal(post) == "invalid_thread_ts"


@pytest.mark.parametrize(
    "flaw", [{"title": plain("x" * 101)}, {"text": plain("x" * 301)}, {"deny": None}]
)
async def test_a_confirmation_is_checked(client, team, flaw):
    def post(dialog):
        row = buttons("Delete")
        row["elements"][0]["confirm"] = dialog
        return client.chat_postMessage(channel=team.id, text="Hi", blocks=[row])

    dialog = {name: plain("Sure?") for name in ("title", "text", "confirm", "deny")}
    await post(dialog)
    assert await refusal(post(dialog | flaw)) == "invalid_blocks"
    assert ["Sure?" in message.text for message in team.messages] == [False]


async def test_an_organisations_token_must_name_a_team(slack, client):
    slack.enterprise_id, slack.org_teams = "EORG", [slack.team_id]
    for listing in (client.users_list, client.conversations_list, client.usergroups_list):
        assert await refusal(listing()) == "missing_argument"
        assert await refusal(listing(team_id="TOTHER")) == "team_access_not_granted"
        assert (await listing(team_id=slack.team_id))["ok"]


async def test_a_whisper_shows_only_in_a_thread_with_replies(slack, client, dana, team):
    root = slack.add_message(dana, team, "A question")
    where = {"channel": team.id, "user": dana.id, "thread_ts": root.ts}
    await client.chat_postEphemeral(text="NullProgress", **where)
    slack.add_message(dana, team, "A reply", thread=root.ts)
    await client.chat_postEphemeral(text="Seen", **where)
    assert [each.text for each in slack.whispers[dana.id]] == ["Seen"]
