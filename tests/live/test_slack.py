"""Against real Slack. Each test leaves a thread in GROKDESK_LIVE_CHANNEL.

That variable is the id of a channel that has the bot and at least one person in it.
"""

import aiohttp
import pytest
import stamina

from grokdesk.records import Person, Place
from grokdesk.slack import blocks
from grokdesk.slack.api import SlackApi
from grokdesk.slack.identity import identify
from grokdesk.slack.poster import Poster, Slot
from grokdesk.slack.status import Status
from grokdesk.slack.stream import Stream
from grokdesk.store import open_store

pytestmark = pytest.mark.live


@pytest.fixture
async def api(needed, environment):
    async with aiohttp.ClientSession() as session:
        yield SlackApi(needed("SLACK_BOT_TOKEN"), environment.slack_api_url, session)


@pytest.fixture
async def posts(tmp_path):
    async with open_store(str(tmp_path / "live.db")) as store:
        yield store.posts


@pytest.fixture
async def poster(api, posts):
    return Poster(api, await identify(api), posts)


@pytest.fixture
async def slot(needed, poster, request):
    """A place for one message, in a new thread."""
    channel, title = needed("GROKDESK_LIVE_CHANNEL"), f"Grokdesk: {request.node.name}"
    root = blocks.Content(title, blocks.sections(title))
    return Slot("reply", Place(channel, await poster.post(Slot("root", Place(channel)), root)))


async def replies(api, place):
    # An upload reaches its thread a moment after Slack accepts it.
    async for attempt in stamina.retry_context(AssertionError, attempts=8):
        with attempt:
            page = await api.call("conversations.replies", channel=place.channel, ts=place.thread)
            assert page["messages"][1:]
    return page["messages"][1:]


async def someone_in(api, channel):
    async for member in api.pages("conversations.members", "members", channel=channel):
        user = (await api.call("users.info", user=member))["user"]
        if not user["is_bot"]:
            return Person(member, user["name"], team=user["team_id"])
    pytest.fail("Streaming needs a person in GROKDESK_LIVE_CHANNEL.")


async def test_the_token_is_a_bots(api):
    assert (await identify(api)).bot.startswith("B")


async def test_a_reply_is_streamed(api, posts, slot):
    recipient = await someone_in(api, slot.place.channel)
    stream = Stream(api, posts, Status(api, posts, slot.owner, slot.place), recipient)
    await stream.show(slot, "One,", {"web_search": "in_progress"})
    await stream.show(slot, "One, two,", {"web_search": "complete"})
    await stream.stop(slot, "One, two, three.", {}, blocks.small_print("A footer"))
    (reply,) = await replies(api, slot.place)
    assert "One, two, three." in str(reply)


async def test_an_unconfirmed_post_is_found_by_its_metadata(api, posts, poster, slot):
    content = blocks.Content("Once", [blocks.markdown("**Once**")])
    ts = await poster.post(slot, content)
    # What a crash just after sending leaves behind: the intent, and no result.
    await posts.drop(slot.key)
    await posts.begin(slot.key, slot.owner, slot.place)
    assert await poster.post(slot, content) == ts
    assert len(await replies(api, slot.place)) == 1


async def test_a_file_is_uploaded_to_the_thread(api, poster, slot):
    await poster.upload(slot, "report.md", b"# Report\n")
    (reply,) = await replies(api, slot.place)
    assert [file["name"] for file in reply["files"]] == ["report.md"]
