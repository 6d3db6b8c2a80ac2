"""What one person may search, for a reply in one place. It is settled before anything is ranked."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass

from grokdesk.agent.access import Access, refusals_as_action_errors
from grokdesk.declare import Audience
from grokdesk.features.knowledge.settings import Knowledge, Source
from grokdesk.policy import FetchInternal, PolicyContext, Read
from grokdesk.records import Channel
from grokdesk.slack.api import SlackApi
from grokdesk.slack.cache import RefreshingCache
from grokdesk.slack.identity import Identity


@dataclass(frozen=True)
class Scope:
    """The places that a search covers."""

    channels: Mapping[str, Channel]  # by id
    sources: Mapping[str, Source]  # by name


def audience_of(source: Source) -> Audience:
    return Audience(users=source.users, channels=source.channels)


class Rights:
    def __init__(self, access: Access, api: SlackApi, me: Identity) -> None:
        self._access = access
        self._api = api
        self._me = me
        # Always asked afresh. It only lets searches that run together share a call.
        self._memberships = RefreshingCache(self._channels_of)

    async def scope(self, context: PolicyContext, knowledge: Knowledge) -> Scope:
        """All that may be searched. The context must say whether guests are present."""
        may_be_internal = self._access.decide(context, FetchInternal()).allowed
        sources = {
            name: source
            for name, source in knowledge.sources.items()
            if (may_be_internal or not source.private)
            and self._access.admits(context, audience_of(source))
        }
        channels = (
            await self._channels(context) if may_be_internal and knowledge.slack.enabled else []
        )
        return Scope({c.id: c for c in channels if not knowledge.slack.excludes(c)}, sources)

    async def _channels(self, context: PolicyContext) -> list[Channel]:
        # The asker's own memberships open private channels only in a direct message.
        users = [self._me.user, *([context.person.id] if context.channel.is_dm else [])]
        with refusals_as_action_errors():
            bots, *askers = await asyncio.gather(
                *(self._memberships.get(user, fresh=True) for user in users)
            )
        joined = {channel.id for channels in askers for channel in channels}
        return [c for c in bots if self._access.decide(context, Read(c, c.id in joined)).allowed]

    async def _channels_of(self, user: str) -> list[Channel]:
        types = "public_channel,private_channel" if user == self._me.user else "private_channel"
        return [
            Channel(each["id"], each.get("name", ""), is_private=bool(each.get("is_private")))
            for team in self._me.org_teams or (None,)
            async for each in self._api.pages(
                "users.conversations", "channels", user=user, team_id=team, types=types
            )
        ]
