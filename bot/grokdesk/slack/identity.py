"""The bot's own user and workspace, looked up once at start-up."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from grokdesk.errors import ChatRefused, ChatUnavailable, SetupError
from grokdesk.records import ThreadRef

if TYPE_CHECKING:  # commands read a stored Identity, and must not wait for the SDK
    from grokdesk.slack.api import SlackApi


@dataclass(frozen=True)
class Identity:
    user: str
    bot: str
    team: str
    enterprise: str
    url: str
    name: str
    org_teams: tuple[str, ...] = ()  # the workspaces of a token that belongs to an organisation

    def link(self, place: ThreadRef, reply: str = "") -> str:
        """Return the URL of a channel, a thread, or a reply in that thread."""
        if reply and not place.thread:
            return self.link(ThreadRef(place.channel, reply))
        if reply and reply != place.thread:
            return f"{self.link(ThreadRef(place.channel, reply))}?thread_ts={place.thread}"
        in_thread = place.thread and not place.is_hidden
        message = f"/p{place.thread.replace('.', '')}" if in_thread else ""
        return f"{self.url.rstrip('/')}/archives/{place.channel}{message}"


async def identify(api: "SlackApi") -> Identity:
    from grokdesk.slack.api import BadToken

    try:
        me = await api.call("auth.test")
        teams = await _org_teams(api) if me.get("is_enterprise_install") else ()
    except (BadToken, ChatRefused) as error:
        raise SetupError(
            f"Slack refuses SLACK_BOT_TOKEN ({error}). Copy the Bot User OAuth Token (xoxb-…) "
            "from your app's OAuth & Permissions page."
        ) from error
    except ChatUnavailable as error:
        raise SetupError(f"Cannot reach Slack at {api.client.base_url} ({error}).") from error
    if "bot_id" not in me:
        raise SetupError("SLACK_BOT_TOKEN is not a bot's token. It should start with xoxb-.")
    enterprise = me.get("enterprise_id") or ""
    team = teams[0] if teams else me["team_id"]
    return Identity(me["user_id"], me["bot_id"], team, enterprise, me["url"], me["user"], teams)


async def _org_teams(api: "SlackApi") -> tuple[str, ...]:
    if not (teams := [team["id"] async for team in api.pages("auth.teams.list", "teams")]):
        raise SetupError(
            "The Slack app is installed in the organisation, but in none of its workspaces. "
            "An organisation admin must add it to one, under Integrations in the admin dashboard."
        )
    return tuple(teams)
