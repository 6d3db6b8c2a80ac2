"""What the bot's scopes and memberships let it see and do."""

from .limits import Refusal
from .workspace import Conversation, User, Workspace

SCOPE_FAMILIES = {"channel": "channels", "group": "groups", "im": "im", "mpim": "mpim"}
ALL_SCOPES = {
    *("app_mentions:read", "assistant:write", "chat:write", "chat:write.public", "commands"),
    *("files:read", "files:write", "im:write", "reactions:write", "usergroups:read", "users:read"),
    *("canvases:write", "reactions:read"),
    *(f"{family}:{use}" for family in SCOPE_FAMILIES.values() for use in ("read", "history")),
}


def granted(slack: Workspace) -> set[str]:
    return ALL_SCOPES if slack.scopes is None else slack.scopes


def need(slack: Workspace, scope: str) -> None:
    if scope not in granted(slack):
        raise Refusal("missing_scope", needed=scope, provided=",".join(sorted(granted(slack))))


def known_user(slack: Workspace, user_id: str | None) -> User:
    if user_id not in slack.users:
        raise Refusal("user_not_found")
    return slack.users[user_id]


def can_see(slack: Workspace, conversation: Conversation) -> bool:
    return not conversation.private or slack.bot.id in conversation.members


def visible(slack: Workspace, channel: str | None) -> Conversation:
    conversation = slack.conversations.get(channel or "")
    if conversation is None or not can_see(slack, conversation):
        raise Refusal("channel_not_found")
    return conversation


def readable(slack: Workspace, channel: str | None, use: str) -> Conversation:
    """A conversation whose details ("read") or messages ("history") the bot may have."""
    conversation = visible(slack, channel)
    need(slack, f"{SCOPE_FAMILIES[conversation.kind]}:{use}")
    if use == "history" and slack.bot.id not in conversation.members:
        raise Refusal("not_in_channel")
    return conversation


def writable(slack: Workspace, channel: str | None, *, from_outside: bool = False) -> Conversation:
    """`from_outside` is for the methods that chat:write.public opens to a non-member."""
    conversation = visible(slack, channel)
    if conversation.archived:
        raise Refusal("is_archived")
    let_in = from_outside and "chat:write.public" in granted(slack)
    if slack.bot.id not in conversation.members and not let_in:
        raise Refusal("not_in_channel")
    return conversation


def thread_root(conversation: Conversation, ts: str, error: str = "thread_not_found") -> str:
    message = conversation.find(ts)
    if message is None:
        raise Refusal(error)
    return message.thread or message.ts
