"""What only a person can set off. Each test says in its thread what to do.

They need GROKDESK_LIVE_PERSON=1, and no running bot: Slack gives an event to only one socket.
"""

import asyncio

import pytest
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.response import SocketModeResponse

from grokdesk.slack import blocks
from grokdesk.slack.ask_modal import CALLBACK

PATIENCE_SECONDS = 120


@pytest.fixture
async def deliveries(needed, chat):
    needed("GROKDESK_LIVE_PERSON")
    payloads = asyncio.Queue()

    async def take(client, request):
        await client.send_socket_mode_response(SocketModeResponse(request.envelope_id))
        payloads.put_nowait(request.payload)

    socket = SocketModeClient(needed("SLACK_APP_TOKEN"), web_client=chat.api.client)
    socket.socket_mode_request_listeners.append(take)
    await socket.connect()
    yield payloads
    await socket.close()


@pytest.fixture
def please(chat, stand_ins, deliveries):
    """Ask the person to do something. In the stand-in, `deed` does it."""

    async def ask(words, deed):
        person = await chat.person()
        text = f"<@{person.id}>, please {words}"
        await chat.poster.post(chat.slot("please"), blocks.Content(words, blocks.sections(text)))
        if stand_ins:
            slack, _ = stand_ins
            await slack.until(lambda: slack.connected)
            await deed(slack, slack.users[person.id], slack.conversations[chat.place.channel])

    return ask


async def until(deliveries, is_wanted):
    async with asyncio.timeout(PATIENCE_SECONDS):
        while not is_wanted(payload := await deliveries.get()):
            pass
    return payload


async def test_a_mention_arrives_twice_with_one_timestamp(chat, please, deliveries):
    mention = f"<@{chat.me.user}>"
    await please(
        "mention me in this thread.",
        lambda slack, user, channel: slack.say(user, channel, mention, thread=chat.place.thread),
    )

    def is_mention(payload):
        return mention in payload.get("event", {}).get("text", "")

    twins = [(await until(deliveries, is_mention))["event"] for _ in range(2)]
    assert {event["type"] for event in twins} == {"app_mention", "message"}
    assert len({(event["channel"], event["ts"]) for event in twins}) == 1


async def test_a_command_has_ids_for_mentions(please, deliveries):
    await please(
        "run `/grok` in the channel, followed by a mention of yourself.",
        lambda slack, user, channel: slack.command(user, channel, f"<@{user.id}|{user.name}>"),
    )
    command = await until(deliveries, lambda payload: "command" in payload)
    assert f"<@{command['user_id']}" in command["text"]


async def test_a_shortcuts_trigger_lasts_long_enough_to_open_a_dialog(chat, please, deliveries):
    await please(
        'choose "Ask about this" from the menu of this thread\'s first message.',
        lambda slack, user, channel: slack.shortcut(
            user, CALLBACK, channel.find(chat.place.thread)
        ),
    )
    shortcut = await until(deliveries, lambda payload: payload.get("callback_id") == CALLBACK)
    view = {"type": "modal", "title": blocks.plain("Thanks"), "blocks": blocks.sections("Done.")}
    assert (await chat.api.call("views.open", trigger_id=shortcut["trigger_id"], view=view))["ok"]
