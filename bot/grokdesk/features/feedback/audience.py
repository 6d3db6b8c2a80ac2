"""Checks that a rating's channel is still public: it may have changed while no bot ran."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

import aiohttp
import click

from grokdesk import logs
from grokdesk.config import Environment, Secrets
from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.features.feedback.store import Rating
from grokdesk.slack.api import SlackApi, open_session

MAX_LOOK_UPS = 10  # before channels are listed: Slack allows only 50 look-ups a minute

UNCONFIRMED = (
    "Questions and answers are left out, since Slack could not confirm that their channels are "
    "still public: {}."
)


class PublicChannels:
    """Asks Slack once about each channel. One that it does not call public counts as private."""

    def __init__(self, environment: Environment, session: aiohttp.ClientSession) -> None:
        token, url = environment.slack_bot_token, environment.slack_api_url
        self._api = SlackApi(token.get_secret_value(), url, session) if token else None
        self._known: dict[str, bool] = {}
        self.problem = ""  # why Slack cannot be asked

    async def checked(self, rating: Rating) -> Rating:
        if rating.is_private:
            return rating
        if rating.channel not in self._known and len(self._known) == MAX_LOOK_UPS:
            await self._list_public()
        if rating.channel not in self._known:
            self._known[rating.channel] = await self._is_public(rating.channel)
        if self._known[rating.channel]:
            return rating
        return replace(rating, is_private=True, question=None, answer=None)

    async def _list_public(self) -> None:
        """The bot's own channels, a thousand a call. Any that this misses is asked about."""
        if self._api and not self.problem:
            with suppress(ChatRefused, ChatUnavailable):
                listing = self._api.pages("users.conversations", "channels", types="public_channel")
                async for each in listing:
                    self._known.setdefault(each["id"], not each.get("is_private"))

    async def _is_public(self, channel: str) -> bool:
        if self._api is None:
            self.problem = "SLACK_BOT_TOKEN is not set"
        elif not self.problem:
            try:
                info = await self._api.call("conversations.info", channel=channel)
                return not info["channel"].get("is_private")
            except ChatRefused:
                pass  # as for a private channel that the bot has left
            except ChatUnavailable as error:
                self.problem = str(error).rstrip(".")
        return False


@asynccontextmanager
async def public_channels() -> AsyncIterator[PublicChannels]:
    """Says at the end, on standard error, if Slack could not be asked."""
    environment = Environment.load()
    logs.configure(Secrets(environment.variables).redact)  # or it would go into the export
    async with open_session() as session:
        channels = PublicChannels(environment, session)
        try:
            yield channels
        finally:
            if channels.problem:
                click.echo(UNCONFIRMED.format(channels.problem), err=True)
