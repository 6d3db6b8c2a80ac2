"""A thread's "working" status, which also puts up Slack's stop button."""

from contextlib import suppress

from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.records import Place
from grokdesk.slack.api import SlackApi

_METHOD = "agents.sessions.setStatus"


class Status:
    def __init__(self, api: SlackApi, place: Place) -> None:
        # Until we know better: a run that crashed, or a call whose reply was lost, may have set it.
        self.is_set = True
        self._api = api
        self._thread = {"channel_id": place.channel, "thread_ts": place.thread}

    async def set(self) -> None:
        with suppress(ChatRefused, ChatUnavailable):
            await self._api.once(_METHOD, status="processing", **self._thread)

    async def clear(self) -> None:
        if self.is_set:
            with suppress(ChatRefused):
                await self._api.call(_METHOD, status="active", **self._thread)
            self.is_set = False
