"""Decides which channels are indexed, and drops those that no longer are."""

import asyncio
import time

from grokdesk.config import ManifestFile
from grokdesk.db.database import Database
from grokdesk.errors import ChatRefused
from grokdesk.features.knowledge.index.store import Index
from grokdesk.features.knowledge.settings import SlackKnowledge, knowledge_settings
from grokdesk.features.knowledge.slack.store import FeedStore
from grokdesk.records import Channel, Json
from grokdesk.slack.api import SlackApi
from grokdesk.slack.directory_lists import CHANNEL_TYPES
from grokdesk.slack.identity import Identity


class Channels:
    """Tracks the bot's channels. One that was only imported stays unless it is excluded."""

    def __init__(
        self, api: SlackApi, me: Identity, db: Database, manifest_file: ManifestFile
    ) -> None:
        self._api = api
        self._me = me
        self._index = Index(db)
        self._store = FeedStore(db)
        self._manifest_file = manifest_file
        self._lock = asyncio.Lock()
        self._asked_at: dict[str, float] = {}  # so that a slow answer never undoes a newer one

    @property
    def _settings(self) -> SlackKnowledge:
        return knowledge_settings(self._manifest_file.current).slack

    async def apply_settings(self) -> None:
        """Drop what the manifest rules out, and finish any drop. It needs no call to Slack."""
        async with self._lock:
            settings = self._settings
            tracked = {each.id: each for each in await self._store.channels()}
            for each in tracked.values():
                is_excluded = settings.excludes(Channel(each.id, each.name))
                if each.state == "excluded":
                    if not is_excluded:
                        await self._store.remove(each.id)
                elif is_excluded or not settings.enabled or each.state == "dropping":
                    await self._drop(each.id, excluded_as=each.name if is_excluded else "")
            if settings.exclude:
                for channel in await self._index.channels():
                    if settings.excludes(Channel(channel.id, channel.name)):
                        await self._drop(channel.id, excluded_as=channel.name)

    async def reconcile(self) -> None:
        """Ask Slack which channels the bot is in, and what they now are."""
        asked_at, listed = time.monotonic(), set()
        for team in self._me.org_teams or (None,):
            async for info in self._api.pages(
                "users.conversations", "channels", team_id=team, types=CHANNEL_TYPES
            ):
                listed.add(info["id"])
                await self._update(info["id"], info | {"is_member": True}, asked_at)
        for each in await self._store.channels():
            if each.state == "followed" and each.id not in listed:
                await self.refresh(each.id)  # a list that changes while it is paged can skip one

    async def refresh(self, channel: str) -> None:
        """Ask Slack about one channel, and follow or drop it."""
        asked_at = time.monotonic()
        try:
            info = (await self._api.call("conversations.info", channel=channel))["channel"]
        except ChatRefused as refusal:
            if refusal.code != "channel_not_found":
                raise
            info = {}
        await self._update(channel, info, asked_at)

    async def _update(self, id: str, info: Json, asked_at: float) -> None:
        async with self._lock:
            if asked_at < self._asked_at.get(id, 0):
                return
            self._asked_at[id] = asked_at
            settings, tracked = self._settings, await self._store.channel(id)
            if tracked and tracked.state == "excluded":
                return  # under the name that the manifest has, even if it has another now
            is_member = info.get("is_member") and not (info.get("is_im") or info.get("is_mpim"))
            if tracked and (tracked.state == "dropping" or not is_member):
                await self._drop(id)
            if not (is_member and settings.enabled):
                return
            if settings.excludes(Channel(id, name := info["name"])):
                await self._drop(id, excluded_as=name)
            else:
                # In this order, an event that finds it followed also finds it in the index.
                await self._index.put_channel(id, name, bool(info.get("is_private")))
                await self._store.follow(id, name)

    async def _drop(self, id: str, *, excluded_as: str = "") -> None:
        await self._store.start_dropping(id)
        await self._index.drop_channel(id)
        await self._store.remove(id, excluded_as=excluded_as)
