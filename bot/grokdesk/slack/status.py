"""A thread's "working" status, which also puts up Slack's stop button."""

from contextlib import suppress

from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.records import ThreadRef
from grokdesk.slack.api import SlackApi
from grokdesk.slack.pacing_quotas import STATUS
from grokdesk.slack.posts import Posts


class Status:
    """The intent is written first, so that a run after a crash knows to spend a call on it."""

    def __init__(self, api: SlackApi, posts: Posts, owner: str, place: ThreadRef) -> None:
        self.is_set: bool | None = None  # None while only the store can tell
        self._api = api
        self._posts = posts
        self._owner = owner
        self._place = place
        self._key = f"status:{owner}"
        self._is_noted = False
        self._arguments = {"holder": owner, "channel_id": place.channel, "thread_ts": place.thread}

    async def set(self) -> None:
        """Show it, if there is quota to clear it too."""
        if await self._api.pacer.reserve(self._owner, STATUS, STATUS):
            await self.presume_set()
            with suppress(ChatRefused, ChatUnavailable):
                await self._api.once(STATUS, status="processing", **self._arguments)

    async def presume_set(self) -> None:
        self.is_set = self._is_noted = True
        await self._posts.begin(self._key, self._key, self._place)

    async def clear(self) -> None:
        """An answer's last step, so it gives back whatever the answer still has reserved."""
        if self.is_set is None:
            self.is_set = self._is_noted = bool(await self._posts.of(self._key))
        if self.is_set:
            with suppress(ChatRefused):
                await self._api.call(STATUS, status="active", **self._arguments)
            self.is_set = False
        if self._is_noted:
            await self._posts.drop(self._key)
        await self._api.pacer.release(self._owner)
