"""The conversations that a person is in."""

from grokdesk.slack.api import SlackApi
from grokdesk.slack.identity import Identity

TYPES = "public_channel,private_channel,mpim,im"


async def conversations_of(api: SlackApi, me: Identity, user: str) -> set[str]:
    """Their ids, as of now. Slack lists a private one only if the bot is in it too."""
    return {
        conversation["id"]
        for team in me.org_teams or (None,)
        async for conversation in api.pages(
            "users.conversations", "channels", user=user, team_id=team, types=TYPES
        )
    }
