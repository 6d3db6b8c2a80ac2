"""Checks Slack tokens, and lists people, with calls that change nothing."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.records import Channel, Person
from grokdesk.slack.api import RETRY_LATER_CODES, UNKNOWN_OUTCOME_CODES, open_session

PROBE_SECONDS = 5


class Installation(NamedTuple):
    workspace: str
    scopes: set[str] | None  # None if Slack did not say


async def installation(bot_token: str, base_url: str) -> Installation:
    async with _client(base_url) as client:
        me = await client.auth_test(token=bot_token)
    if not me.get("bot_id"):
        raise ChatRefused("not a bot's token")
    scopes = me.headers.get("x-oauth-scopes")
    granted = None if scopes is None else {scope.strip() for scope in scopes.split(",")}
    return Installation(me.get("team") or str(me["url"]), granted)


async def try_socket_mode(app_token: str, base_url: str) -> None:
    # The address goes unused: a second socket would take events from a running bot.
    async with _client(base_url) as client:
        await client.apps_connections_open(app_token=app_token)


async def full_members(bot_token: str, base_url: str, *, with_groups: bool) -> list[Person]:
    """The people who are neither guests, apps nor deactivated."""
    excluded = ("deleted", "is_bot", "is_restricted", "is_ultra_restricted", "is_stranger")
    async with _client(base_url) as client:
        groups = []
        if with_groups:
            listed = await client.usergroups_list(token=bot_token, include_users=True)
            groups = [(g["id"], g["handle"], set(g.get("users", ()))) for g in listed["usergroups"]]
        return [
            Person(
                user["id"],
                user.get("real_name") or user["name"],
                user["name"],
                groups=frozenset(
                    name for *names, ids in groups if user["id"] in ids for name in names
                ),
            )
            async for page in await client.users_list(token=bot_token, limit=999)
            for user in page["members"]
            if not any(map(user.get, excluded))
        ]


async def joined_channels(bot_token: str, base_url: str) -> list[Channel]:
    async with _client(base_url) as client:
        pages = await client.users_conversations(
            token=bot_token, types="public_channel,private_channel", limit=999
        )
        return [
            Channel(each["id"], each["name"]) async for page in pages for each in page["channels"]
        ]


@asynccontextmanager
async def _client(base_url: str) -> AsyncIterator[AsyncWebClient]:
    try:
        async with open_session(seconds=PROBE_SECONDS) as http:
            yield AsyncWebClient(base_url=base_url, session=http, retry_handlers=[])
    except SlackApiError as error:
        data = getattr(error.response, "data", None)
        code = data.get("error") if isinstance(data, dict) else None
        if code and code not in RETRY_LATER_CODES | UNKNOWN_OUTCOME_CODES:
            raise ChatRefused(code) from None
        raise ChatUnavailable(code or "the reply is not Slack's") from None
    except TimeoutError:
        raise ChatUnavailable(f"no reply in {PROBE_SECONDS} s") from None
    except aiohttp.ClientError:
        raise ChatUnavailable("no connection") from None
