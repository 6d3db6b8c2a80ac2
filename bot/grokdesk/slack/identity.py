"""Who the bot is, asked once at the start."""

from dataclasses import dataclass

from grokdesk.errors import ChatRefused, ChatUnavailable, SetupError
from grokdesk.records import Place
from grokdesk.slack.api import BadToken, SlackApi


@dataclass(frozen=True)
class Identity:
    user: str
    bot: str
    team: str
    enterprise: str
    url: str
    name: str

    def link(self, place: Place, reply: str = "") -> str:
        if reply and reply != place.thread:
            return f"{self.link(Place(place.channel, reply))}?thread_ts={place.thread}"
        in_thread = place.thread and not place.is_hidden
        message = f"/p{place.thread.replace('.', '')}" if in_thread else ""
        return f"{self.url.rstrip('/')}/archives/{place.channel}{message}"


async def identify(api: SlackApi) -> Identity:
    try:
        me = await api.call("auth.test")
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
    return Identity(me["user_id"], me["bot_id"], me["team_id"], enterprise, me["url"], me["user"])
