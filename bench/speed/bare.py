"""The baseline: Bolt and xai-sdk alone. No journal, policy, budget, history or pacing."""

import asyncio
import json
import os
import sys
import time
from copy import copy

import aiohttp
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.errors import SlackApiError
from slack_sdk.http_retry.builtin_async_handlers import AsyncRateLimitErrorRetryHandler
from slack_sdk.web.async_client import AsyncWebClient
from xai_sdk import AsyncClient
from xai_sdk.chat import user

APPEND_SECONDS = 0.7


async def answer(slack: AsyncWebClient, xai: AsyncClient, event: dict[str, str]) -> None:
    channel, thread = event["channel"], event.get("thread_ts", event["ts"])
    chat = xai.chat.create("grok-4.3", messages=[user(event["text"])])
    ts, unsent, sent_at = "", "", 0.0
    async for _, chunk in chat.stream():
        unsent += chunk.content
        if not unsent or time.monotonic() < sent_at + APPEND_SECONDS:
            continue
        try:
            if ts:
                await slack.chat_appendStream(channel=channel, ts=ts, markdown_text=unsent)
            else:
                started = await slack.chat_startStream(
                    channel=channel,
                    thread_ts=thread,
                    markdown_text=unsent,
                    recipient_user_id=event["user"],
                    recipient_team_id=event["team"],
                )
                ts = started["ts"]
            unsent, sent_at = "", time.monotonic()
        except SlackApiError:  # rate limited, so the rest goes at the end
            sent_at = float("inf")
    retry_on_outage = copy(slack)
    retry_on_outage.retry_handlers = [AsyncRateLimitErrorRetryHandler(max_retry_count=30)]
    if ts:
        await retry_on_outage.chat_stopStream(channel=channel, ts=ts, markdown_text=unsent or None)
    else:
        await retry_on_outage.chat_postMessage(channel=channel, thread_ts=thread, text=unsent)


async def main() -> None:
    env = os.environ
    xai = AsyncClient(env["XAI_API_KEY"], api_host=env["XAI_API_HOST"], use_insecure_channel=True)
    async with aiohttp.ClientSession() as session:
        slack = AsyncWebClient(env["SLACK_BOT_TOKEN"], env["SLACK_API_URL"], session=session)
        app = AsyncApp(client=slack)

        @app.event("app_mention")
        async def mentioned(event: dict[str, str]) -> None:
            await answer(slack, xai, event)

        @app.event("message")
        async def ignore() -> None: ...

        await AsyncSocketModeHandler(app, env["SLACK_APP_TOKEN"]).client.connect()  # type: ignore[no-untyped-call]
        sys.stderr.write(json.dumps({"event": "ready"}) + "\n")
        await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main())
