"""What one person may search, for a reply in one place. It is settled before anything is ranked."""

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
        self._memberships = RefreshingCache(self._channels_of)

    def forget_channels(self) -> None:
        """Have the next search ask Slack for the bot's channels, even if quota is short."""
        self._memberships.drop(self._me.user)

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
        joined: set[str] = set()
        # When quota is short, the bot's list stands for a minute or until an event. Not a person's.
        can_ask = await self._api.pacer.has_spare_quota("users.conversations")
        with refusals_as_action_errors():
            bots = await self._memberships.get(self._me.user, fresh=can_ask)
            if context.channel.is_dm and any(channel.is_private for channel in bots):
                joined = {c.id for c in await self._memberships.get(context.person.id, fresh=True)}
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
