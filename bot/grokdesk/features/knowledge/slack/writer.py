"""Puts Slack's messages in the index, with names for ids and without secrets."""

from collections.abc import Iterable, Sequence

from grokdesk.config import ManifestFile
from grokdesk.db.database import Database
from grokdesk.errors import ChatRefused
from grokdesk.features.knowledge.index.store import Index
from grokdesk.features.knowledge.records import Message
from grokdesk.features.knowledge.settings import SlackKnowledge, knowledge_settings
from grokdesk.features.knowledge.slack.messages import edited_at, is_indexed, named_ids, to_message
from grokdesk.features.knowledge.slack.store import FeedStore
from grokdesk.records import Json
from grokdesk.slack.api import SlackApi
from grokdesk.slack.identity import Identity

MAX_CACHED_NAMES = 10_000


class Writer:
    def __init__(
        self, api: SlackApi, me: Identity, db: Database, manifest_file: ManifestFile
    ) -> None:
        self.own = {me.user, me.bot}
        self._api = api
        self._me = me
        self._index = Index(db, manifest_file)
        self._store = FeedStore(db)
        self._manifest_file = manifest_file
        self._looked_up: dict[str, str] = {}  # people whom the directory does not list

    @property
    def settings(self) -> SlackKnowledge:
        return knowledge_settings(self._manifest_file.current).slack

    async def put(self, channel: str, raws: Sequence[Json], seen_at: float) -> list[Message]:
        """Index those that belong in the index, and return them. It may ask Slack for names.

        One that was edited into something that does not belong is returned with no text.
        """
        names, unknown = await self._known_names(raws)
        for user in unknown:
            names[user] = await self._look_up(user)
        return await self._put(channel, raws, names, seen_at)

    async def put_now(self, channel: str, raw: Json, seen_at: float) -> bool:
        """Like `put`, with no call to Slack. False means that a name is missing."""
        names, unknown = await self._known_names([raw])
        await self._put(channel, [raw], names, seen_at)
        return not unknown

    async def remove(self, channel: str, timestamps: Iterable[str]) -> None:
        for ts in timestamps:
            await self._index.remove_message(channel, ts)

    async def _put(
        self, channel: str, raws: Sequence[Json], names: dict[str, str], seen_at: float
    ) -> list[Message]:
        messages = []
        for raw in raws:
            message = to_message(channel, raw, names, self.own, self._manifest_file.secrets.redact)
            if message := message or _emptied(channel, raw, self.own):
                messages.append(message)
        if messages:
            await self._index.put_messages(messages, seen_at)
        return messages

    async def _known_names(self, raws: Sequence[Json]) -> tuple[dict[str, str], set[str]]:
        """The names that are known without asking Slack, and the people who have none."""
        named = [named_ids(raw) for raw in raws if is_indexed(raw, self.own)]
        users = {user for users, _ in named for user in users}
        channels = {channel for _, channels in named for channel in channels}
        names = {user: self._looked_up[user] for user in users if user in self._looked_up}
        if users or channels:
            names |= await self._store.names(users, channels)
        names[self._me.user] = self._me.name
        return names, users - names.keys()

    async def _look_up(self, user: str) -> str:
        # Not through the directory, where a person's request could end up waiting for ours.
        try:
            info = (await self._api.call("users.info", user=user))["user"]
        except ChatRefused:
            info = {}
        name = info.get("profile", {}).get("display_name") or info.get("real_name")
        if len(self._looked_up) >= MAX_CACHED_NAMES:
            self._looked_up.clear()
        self._looked_up[user] = name or info.get("name", "")
        return self._looked_up[user]


def _emptied(channel: str, raw: Json, own: set[str]) -> Message | None:
    """Replaces an earlier copy. Unlike a removal, it lets a later edit be indexed."""
    if not edited_at(raw) or raw.get("user") in own or raw.get("subtype") == "tombstone":
        return None
    return Message(channel, raw["ts"], raw.get("thread_ts", ""), "", "", "", edited_at(raw))
