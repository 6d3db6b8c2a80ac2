"""What the code assumes of Slack's Web API, and its documents do not promise."""

import asyncio
import json

import pytest
from yarl import URL

from grokdesk.errors import ChatRefused
from grokdesk.records import Figure, ThreadRef
from grokdesk.setup.live.slack import OWNER
from grokdesk.slack import blocks
from grokdesk.slack.app_manifest import app_manifest
from grokdesk.slack.charts import chart_message
from grokdesk.slack.download import may_have_token
from grokdesk.slack.markdown import MAX_MESSAGE_BYTES
from grokdesk.slack.poster import Slot
from grokdesk.slack.probe import installation
from grokdesk.slack.stream import Draft, Status, Stream

UNFURL_SECONDS = 10
ROLLOVER_SECONDS = 240


@pytest.fixture
async def stream(chat):
    status = Status(chat.api, chat.posts, OWNER, chat.place)
    return Stream(chat.api, chat.posts, status, await chat.person())


@pytest.fixture
def wait(stand_ins):
    """Real Slack needs the time to pass, and gives no sign when it has."""
    return lambda seconds: asyncio.sleep(0 if stand_ins else seconds)


async def test_the_granted_scopes_come_in_a_header(needed, environment, file):
    found = await installation(needed("SLACK_BOT_TOKEN"), environment.slack_api_url)
    assert found.scopes >= set(app_manifest(file.current)["oauth_config"]["scopes"]["bot"])


async def test_a_channel_is_found_by_its_name_and_lists_its_members(chat):
    channel = await chat.directory.channel(chat.place.channel)
    assert (await chat.directory.find_channel(f"#{channel.name}")).id == channel.id
    assert {chat.me.user, (await chat.person()).id} <= await chat.directory.members(channel.id)


async def test_the_bot_can_post_in_a_public_channel_that_it_has_not_joined(needed, chat):
    channel = await chat.directory.find_channel(needed("GROKDESK_LIVE_UNJOINED"))
    assert not channel.has_bot
    content = blocks.Content("A test", blocks.sections("A test"))
    ts = await chat.poster.post(Slot("outside", ThreadRef(channel.id)), content)
    assert (await chat.api.call("chat.delete", channel=channel.id, ts=ts))["ts"] == ts


async def test_an_unconfirmed_post_is_found_by_its_metadata(chat):
    slot, content = chat.slot("once"), blocks.Content("Once", [blocks.markdown("**Once**")])
    ts = await chat.poster.post(slot, content)
    # What a crash just after sending leaves behind: the intent, and no result.
    await chat.posts.drop(slot.key)
    await chat.posts.begin(slot.key, slot.owner, slot.place)
    assert await chat.poster.post(slot, content) == ts
    assert len(await chat.messages()) == 2


async def test_a_post_keeps_its_thumbs(chat):
    await chat.poster.post_markdown(chat.slot("rated"), "Rate me", [blocks.thumbs("rate", "live")])
    _, answer = await chat.messages()
    assert answer["blocks"][-1]["elements"][0]["type"] == "feedback_buttons"


async def test_updating_a_card_does_not_unfurl_an_address_in_it(chat, wait):
    address = blocks.literal("https://www.python.org/")
    await chat.poster.post(chat.slot("card"), blocks.Content("Waiting", address))
    await chat.poster.update(OWNER, "card", blocks.Content("Decided", address))
    await wait(UNFURL_SECONDS)
    _, card = await chat.messages()
    assert card["text"] == "Decided"
    assert not card.get("attachments")


async def test_a_draft_unfurls_no_address_and_is_finished_in_place(chat, wait):
    draft = Draft(chat.poster, chat.slot("draft"))
    await draft.show("See ")
    await draft.show("See https://www.python.org/ and python.org")
    await wait(UNFURL_SECONDS)
    _, message = await chat.messages()
    assert not message.get("attachments")
    assert await draft.finish("See **this**.", blocks.small_print("A footer"), is_last=True)


async def test_an_address_in_code_or_in_unparsed_text_is_no_link(chat, stream):
    address, place = "https://www.python.org/", chat.place
    await chat.poster.post_markdown(chat.slot("block"), f"See `{address}`.")
    await stream.show(chat.slot("stream"), "See ", {})
    await stream.stop(chat.slot("stream"), f"See `{address}`.", {}, [])
    where = {"channel": place.channel, "thread_ts": place.thread}
    await chat.api.send("chat.postMessage", **where, text=address, parse="none", unfurl_links=False)

    _, *replies = await chat.messages()

    assert len(replies) == 3
    for shown in (json.dumps(reply.get("blocks") or reply["text"]) for reply in replies):
        assert address in shown
        assert f"<{address}" not in shown
        assert '"type": "link"' not in shown


async def test_an_uploaded_file_is_on_the_one_host_that_gets_the_token(chat, environment):
    await chat.upload()
    (file,) = (await chat.messages())[-1]["files"]
    assert not file.get("is_external")
    assert may_have_token(URL(file["url_private_download"]), environment.slack_api_url)


async def test_a_stream_holds_a_full_message_and_lasts_until_it_is_rolled_over(chat, stream, wait):
    slot, text = chat.slot("long"), "word " * (MAX_MESSAGE_BYTES // 5 - 1) + "end"
    await stream.show(slot, text[:100], {})
    await wait(ROLLOVER_SECONDS)
    await stream.stop(slot, text, {}, blocks.small_print("A footer"))
    assert "word end" in str((await chat.messages())[-1])


async def test_a_stopped_stream_is_told_from_other_refusals(chat, stream):
    slot = chat.slot("short")
    await stream.show(slot, "One,", {})
    await stream.stop(slot, "One, two.", {}, [])
    chunks = [{"type": "markdown_text", "text": "Three."}]
    with pytest.raises(ChatRefused, match="message_not_in_streaming_state"):
        await chat.api.call(
            "chat.appendStream", channel=slot.place.channel, ts=stream.ts, chunks=chunks
        )


@pytest.mark.parametrize("kind", ["bar", "line", "pie"])
async def test_a_chart_block_is_accepted_in_a_thread_and_keeps_its_text(chat, kind):
    figure = Figure(kind, "A *test*", ("<5", "a & b"), (("Units", (1.5, 2)),), "Two values")
    ts = await chat.poster.post_as_is(Slot(OWNER, chat.place, "chart"), chart_message(figure))
    thread = {"channel": chat.place.channel, "ts": chat.place.thread}
    replies = await chat.api.call("conversations.replies", **thread)
    (message,) = [each for each in replies["messages"] if each["ts"] == ts]
    assert (message["text"], message["blocks"][0]["title"]) == ("Two values", "A *test*")
