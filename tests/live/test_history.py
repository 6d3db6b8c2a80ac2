"""What the index's sweep and checks assume of Slack's history."""

import pytest

from grokdesk.errors import ChatRefused
from grokdesk.features.knowledge.slack.sweep import END_OF_TIME
from grokdesk.slack import blocks
from grokdesk.slack.directory_lists import CHANNEL_TYPES


async def reply(chat, text):
    return await chat.poster.post(chat.slot(text), blocks.Content(text, blocks.sections(text)))


async def test_the_bots_own_channels_are_listed_with_their_privacy(chat):
    pages = chat.api.pages("users.conversations", "channels", types=CHANNEL_TYPES)
    listed = {each["id"]: each async for each in pages}
    assert {"name", "is_private"} <= listed[chat.place.channel].keys()


async def test_a_root_in_the_history_counts_the_replies_that_are_left(chat):
    channel = chat.place.channel
    kept, deleted = await reply(chat, "Kept"), await reply(chat, "Deleted")
    await chat.api.call("chat.delete", channel=channel, ts=deleted)
    page = await chat.api.call("conversations.history", channel=channel, latest=END_OF_TIME)
    root = next(each for each in page["messages"] if each["ts"] == chat.place.thread)
    assert (root["reply_count"], root["latest_reply"]) == (1, kept)


async def test_a_window_of_replies_comes_with_their_root(chat):
    _, ts = await reply(chat, "First"), await reply(chat, "Second")
    window = {"oldest": ts, "latest": ts, "inclusive": True}
    page = await chat.api.call(
        "conversations.replies", channel=chat.place.channel, ts=chat.place.thread, **window
    )
    assert {each["ts"] for each in page["messages"]} == {chat.place.thread, ts}
    assert not page.get("has_more")


async def test_a_thread_that_is_not_there_is_not_found(chat):
    with pytest.raises(ChatRefused, match="thread_not_found"):
        await chat.api.call(
            "conversations.replies", channel=chat.place.channel, ts="1500000000.000001"
        )
