import json
from base64 import b64encode

import aiohttp
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grokdesk.config import Environment, shipped_manifest
from grokdesk.demo.playground import text
from grokdesk.demo.playground.server import serving
from grokdesk.demo.playground.studio import open_studio
from grokdesk.demo.playground.view import ASKS, view
from grokdesk.demo.stories import STORIES, table, voice, watch
from grokdesk.errors import SetupError
from grokdesk.testing import Thread
from grokdesk.testing.xai import Say, XaiStandIn
from tests.samples import wav


def own(folder, **variables):
    files = {"GROKDESK_MANIFEST": "manifest.json", "GROKDESK_DATABASE": "mine.db"}
    return Environment.of({name: str(folder / file) for name, file in files.items()} | variables)


@pytest.fixture
async def server(tmp_path):
    (tmp_path / "manifest.json").write_bytes(shipped_manifest())
    mine = own(tmp_path, SLACK_BOT_TOKEN="xoxb-mine")
    async with open_studio(mine) as studio, serving(studio) as server:
        yield server


async def do(server, interaction, role="admin", **details):
    office = server.studio.office
    body = {"interaction": interaction, "conversation": office.general.id, **details}
    async with aiohttp.request("POST", f"{server.url}{role}/do", json=body) as response:
        answer = await (response.json() if response.ok else response.text())
    await office.settled()
    return answer


async def test_the_sample_clip_and_a_dropped_recording_are_both_answered(server):
    office = server.studio.office
    recording = {"memo.wav": b64encode(wav(1)).decode()}
    for place in (
        await do(server, "suggest", id=ASKS.index(voice.STORY.asks[0])),
        await do(server, "say", text="", files=recording),
    ):
        assert "Sales rose by 15 a month." in Thread(office.general, place["thread"]).answers
    assert len(office.model.media.recordings) == 1
    assert view(server.studio, "admin")["problems"] == []


async def test_the_suggested_trigger_answers_once_it_is_approved(server):
    office, dana = server.studio.office, server.studio.people["admin"]
    place = await do(server, "suggest", id=ASKS.index(watch.STORY.asks[0]))
    await dana.clicks("Approve", on=Thread(office.general, place["thread"]).cards[0])
    (it_help,) = (each for each in office.slack.conversations.values() if each.name == "it-help")
    assert (await dana.says("The printer is stuck", it_help)).answers == [watch.ADVICE]


async def test_every_route_needs_its_own_host_its_own_origin_and_the_token(server):
    file = server.studio.slack.add_file('a"\r\n.html', b"<script>")
    root = f"http://127.0.0.1:{server.port}"
    async with aiohttp.ClientSession() as client:
        for route in ("", "main.js", f"files/{file.id}", "admin/socket", "admin/do"):
            method = "POST" if route.endswith("do") else "GET"
            for base, headers in [
                (server.url, {"Host": f"rebound.example:{server.port}"}),
                (server.url, {"Origin": "http://127.0.0.1:1"}),
                (server.url, {"Origin": "null"}),
                (f"{root}/é/", {}),
                (f"{root}/", {}),
            ]:
                response = await client.request(method, base + route, headers=headers)
                assert response.status == 403
                assert "default-src 'none'" in response.headers["Content-Security-Policy"]
        with pytest.raises(aiohttp.WSServerHandshakeError):
            await client.ws_connect(f"{server.url}admin/socket", origin="https://other.example")
        async with client.ws_connect(f"{server.url}guest/socket", origin=root) as socket:
            seen = (await socket.receive_json())["conversations"]
            assert [each["name"] for each in seen] == ["#with-guests", "Grok"]

        for headers in ({"Origin": root}, {"Host": "rebound.example"}):
            behind = await client.get(f"{server.studio.slack.url}/socket", headers=headers)
            assert behind.status == 403

        download = await client.get(f"{server.url}files/{file.id}")
        assert download.headers["Content-Disposition"].startswith("attachment;")
        assert download.content_type == "application/octet-stream"
        once = server.single_use_url()
        assert [(await client.get(once)).status for _ in range(2)] == [200, 403]


async def test_bad_input_is_named_and_a_busy_port_too(server):
    assert "not in that conversation" in await do(server, "say", "guest", text="hi")
    assert "not JSON" in await do(server, "call", name="create_report", arguments="{")
    assert "No action called x" in await do(server, "call", name="x", arguments="{}")
    assert "no schedule" in await do(server, "skip_ahead")
    assert "suggest.id" in await do(server, "suggest", id=99)
    with pytest.raises(SetupError, match="--port"):
        async with serving(server.studio, server.port):
            pass


async def test_the_users_manifest_is_followed_and_nothing_is_written_beside_it(server, tmp_path):
    studio, path = server.studio, tmp_path / "manifest.json"
    await do(server, "say", text="/grok disable create_report")
    studio.reload()
    assert not studio.manifest.current.actions["create_report"].enabled
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == shipped_manifest()

    path.write_text('{\n"model": }')
    studio.reload()
    assert "line 2" in studio.problems[0]
    path.write_text(json.dumps({"actions": {"create_report": {"enabled": True}}}))
    studio.reload()
    assert studio.problems == []
    assert studio.manifest.current.actions["create_report"].enabled


async def test_with_a_key_that_model_answers_and_is_traced_despite_a_broken_manifest(tmp_path):
    (tmp_path / "manifest.json").write_text("[]")
    async with XaiStandIn() as xai:
        xai.responder = lambda _: [Say("Hello.")]
        async with open_studio(own(tmp_path, **xai.environment)) as studio, serving(studio) as it:
            await do(it, "say", text="hi", files={"a.txt": b64encode(b"from a file").decode()})
            page = view(studio, "admin")
            assert "not scripted" in await do(it, "call", name="create_report", arguments="{}")
    (traced,), (request,) = page["rounds"], xai.requests
    assert (traced["response_id"], traced["cost"]) == (request.id, "$0.001")
    assert "from a file" in request.text
    assert "web_search" in traced["offered"]
    assert not page["scripted"]
    assert "manifest.json" in page["problems"][0]


@pytest.mark.slow
async def test_every_story_plays_from_its_prompts_backwards_and_then_again(server):
    studio = server.studio
    dana = studio.people["admin"]
    prompts = view(studio, "admin")["stories"][: len(STORIES)]
    fay = studio.people["finance"]

    def root_of(ts):
        shown = view(studio, "admin")["conversations"]
        return next(each for one in shown for each in one["messages"] if each["ts"] == ts)

    for story, prompt in [*zip(STORIES, prompts, strict=True)][::-1] * 2:
        ts = None
        while prompt:
            sent = await do(server, "suggest", id=prompt["id"], ts=ts)
            place, ts = studio.slack.conversations[sent["conversation"]], sent.get("thread")
            if not ts:  # a command is answered in direct messages
                place, ts = dana.dm, dana.dm.messages[-1].thread
            if not root_of(ts).get("next"):
                for card in fay.cards:
                    await fay.clicks("Approve", on=card)
                for card in Thread(place, ts).cards:
                    await dana.clicks("Approve", on=card)
            prompt = root_of(ts).get("next")
        if not callable(last := story.asks[-1].rounds[-1]):  # test_knowledge_story has the others
            assert last[-1].text in Thread(place, ts).answers
        if root_of(ts).get("scheduled"):
            posted = studio.slack.conversations[(await do(server, "skip_ahead"))["conversation"]]
            assert "dark theme" in posted.messages[-1].text


@pytest.mark.slow
async def test_the_table_can_be_approved_unrevised_and_a_file_makes_no_call(server):
    studio = server.studio
    general, dana = studio.office.general, studio.people["admin"]
    (prompt,) = (each for each in view(studio, "admin")["stories"] if each["files"])
    thread = Thread(general, (await do(server, "suggest", id=prompt["id"]))["thread"])
    await dana.clicks("Approve", on=thread.cards[0])
    assert thread.answers == [table.ANSWER]
    assert b"https://example.com/invented/007" in thread.files[0].content

    thread = await dana.says("@Grok hi", files={"a.txt": b"Scripted call: create_report {}"})
    assert thread.answers[0].startswith("I am a scripted model")


async def test_a_card_names_people_as_the_page_does(server):
    studio = server.studio
    call = {"channel": "@fay", "message": "Hello."}
    await do(server, "call", name="send_team_message", arguments=json.dumps(call))
    (card,) = [each for each in studio.office.general.messages if "Approve" in each.buttons]
    assert "Fay" in card.text and "fay" not in card.text


def test_a_cards_deadline_is_drawn_as_a_date():
    assert ["date", {"seconds": "5", "format": "{date} at {time}"}] in text.mrkdwn(
        "until <!date^5^{date} at {time}|it expires>"
    )


SAFE_TAGS = "a blockquote br code date em h4 hr li mention ol p pre s span strong ul"
SAFE_TAGS += " table tbody td th thead tr"
PIECES = [
    *"*_`<>|[]()!#-\n ",
    "](javascript:x)",
    "<javascript:x|y>",
    "![a](http://b)",
    "<img>",
    "1.",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_no_text_becomes_an_image_a_script_or_a_link_that_is_not_to_the_web(source):
    pending = [*text.markdown(source), *text.mrkdwn(source)]
    while pending:
        if isinstance(node := pending.pop(), list):
            tag, attributes, *children = node
            assert tag in SAFE_TAGS.split()
            assert attributes.get("href", "http://").startswith("http://")
            pending += children
