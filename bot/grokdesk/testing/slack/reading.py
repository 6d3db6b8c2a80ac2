"""Web API methods that look up people, conversations and history."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import TypeVar

from . import access
from .limits import Refusal, flag, required
from .message import Message
from .render import Json
from .workspace import Conversation, User, Workspace

T = TypeVar("T")

KINDS = {"public_channel": "channel", "private_channel": "group", "im": "im", "mpim": "mpim"}


def auth_test(slack: Workspace, arguments: Json) -> Json:
    return {
        "url": "https://example.slack.com/",
        "team": "Example",
        "team_id": slack.team_id,
        "user": slack.bot.name,
        "user_id": slack.bot.id,
        "bot_id": slack.bot_id,
        "is_enterprise_install": slack.org_teams is not None,
    } | _organisation(slack)


def _organisation(slack: Workspace) -> Json:
    fields = {"enterprise_id": slack.enterprise_id} if slack.enterprise_id else {}
    return fields | ({"team_id": slack.enterprise_id} if slack.org_teams is not None else {})


def list_teams(slack: Workspace, arguments: Json) -> Json:
    teams = [slack.team_id] if slack.org_teams is None else slack.org_teams
    return _page(slack, arguments, "teams", teams, lambda team: {"id": team, "name": team})


def _team(slack: Workspace, arguments: Json) -> str:
    """The workspace to list, which an organisation's token has to name."""
    if slack.org_teams is None:
        return slack.team_id
    if "team_id" not in arguments:
        raise Refusal("missing_argument", "team_id is required for an organisation's token")
    if arguments["team_id"] not in slack.org_teams:
        raise Refusal("team_access_not_granted")
    return str(arguments["team_id"])


def user_info(slack: Workspace, arguments: Json) -> Json:
    return {"user": describe_user(slack, access.known_user(slack, arguments.get("user")))}


def list_users(slack: Workspace, arguments: Json) -> Json:
    team = _team(slack, arguments)
    users = [user for user in slack.users.values() if team in (user.team, *user.teams)]
    return _page(slack, arguments, "members", users, lambda each: describe_user(slack, each))


def list_groups(slack: Workspace, arguments: Json) -> Json:
    is_home = _team(slack, arguments) == slack.team_id
    with_users = flag(arguments.get("include_users"))
    return {
        "usergroups": [
            {"id": group.id, "handle": group.handle, "name": group.handle}
            | ({"users": sorted(group.members)} if with_users else {})
            for group in slack.groups.values()
            if is_home
        ]
    }


def conversation_info(slack: Workspace, arguments: Json) -> Json:
    conversation = access.readable(slack, arguments.get("channel"), "read")
    return {"channel": _conversation(slack, conversation)}


def open_conversation(slack: Workspace, arguments: Json) -> Json:
    user = access.known_user(slack, required(arguments, "users"))
    return {"channel": _conversation(slack, slack.dm(user))}


def list_conversations(slack: Workspace, arguments: Json) -> Json:
    found = _listed(slack, arguments)
    return _page(slack, arguments, "channels", found, lambda each: _conversation(slack, each))


def user_conversations(slack: Workspace, arguments: Json) -> Json:
    user = access.known_user(slack, arguments.get("user", slack.bot.id))
    found = [each for each in _listed(slack, arguments) if user.id in each.members]
    return _page(slack, arguments, "channels", found, lambda each: _conversation(slack, each))


def members(slack: Workspace, arguments: Json) -> Json:
    conversation = access.readable(slack, arguments.get("channel"), "read")
    return _page(slack, arguments, "members", sorted(conversation.members), str)


def history(slack: Workspace, arguments: Json) -> Json:
    conversation = access.readable(slack, arguments.get("channel"), "history")
    newest_first = reversed(conversation.by_ts.values())
    roots = [each for each in newest_first if not each.thread and conversation.find(each.ts)]
    describe = _describer(conversation, arguments)
    return _page(slack, arguments, "messages", _in_window(roots, arguments), describe)


def replies(slack: Workspace, arguments: Json) -> Json:
    conversation = access.readable(slack, arguments.get("channel"), "history")
    root = conversation.find(required(arguments, "ts"))
    if root is None:
        raise Refusal("thread_not_found")
    describe = _describer(conversation, arguments)
    found = _in_window(conversation.replies.get(root.ts, []), arguments)
    if slack.newest_replies_first:
        found.reverse()
    page = _page(slack, arguments, "messages", found, describe)
    page["messages"].insert(0, describe(root))
    return page


def _page(
    slack: Workspace, arguments: Json, name: str, items: Sequence[T], show: Callable[[T], object]
) -> Json:
    offset = (arguments.get("cursor") or "0").removeprefix("offset:")
    if not offset.isdecimal():
        raise Refusal("invalid_cursor")
    if slack.failing_limit and int(arguments.get("limit", 0)) > slack.failing_limit:
        raise Refusal("internal_error")
    start = int(offset)
    end = start + min(int(arguments.get("limit", 0)) or 100, slack.page_size)
    has_more = end < len(items)
    return {
        name: [show(item) for item in items[start:end]],
        "has_more": has_more,
        "response_metadata": {"next_cursor": f"offset:{end}" if has_more else ""},
    }


def _listed(slack: Workspace, arguments: Json) -> list[Conversation]:
    types = arguments.get("types", "public_channel").split(",")
    if not set(types) <= KINDS.keys():
        raise Refusal("invalid_types")
    kinds = [KINDS[name] for name in types]
    for kind in kinds:
        access.need(slack, f"{access.SCOPE_FAMILIES[kind]}:read")
    team = _team(slack, arguments)
    only_open = flag(arguments.get("exclude_archived"))
    return [
        each
        for each in slack.conversations.values()
        if (each.team or slack.team_id) == team
        if each.kind in kinds and access.can_see(slack, each) and not (only_open and each.archived)
    ]


def _in_window(messages: list[Message], arguments: Json) -> list[Message]:
    oldest = Decimal(arguments.get("oldest") or 0)
    latest = Decimal(arguments.get("latest") or "Infinity")
    if flag(arguments.get("inclusive")):
        return [each for each in messages if oldest <= Decimal(each.ts) <= latest]
    return [each for each in messages if oldest < Decimal(each.ts) < latest]


def _describer(conversation: Conversation, arguments: Json) -> Callable[[Message], Json]:
    def describe(message: Message) -> Json:
        shown = message.to_json(with_metadata=flag(arguments.get("include_all_metadata")))
        if thread := conversation.replies.get(message.ts):
            shown.update(thread_ts=message.ts, reply_count=len(thread), latest_reply=thread[-1].ts)
        return shown

    return describe


def describe_user(slack: Workspace, user: User) -> Json:
    org = {
        "id": user.id,
        "enterprise_id": slack.enterprise_id,
        "teams": [user.team, *user.teams],
        "is_admin": user.org_admin,
        "is_owner": False,
    }
    return ({"enterprise_user": org} if slack.enterprise_id and not user.external else {}) | {
        "id": user.id,
        "team_id": user.team,
        "name": user.name,
        "real_name": (shown := user.display_name or user.name),
        "profile": {"display_name": shown, "real_name": shown, "team": user.team},
        "tz": user.tz,
        "deleted": user.deleted,
        "is_admin": user.admin,
        "is_owner": False,
        "is_restricted": user.guest,
        "is_ultra_restricted": False,
        "is_bot": user.is_bot,
    }


def _conversation(slack: Workspace, conversation: Conversation) -> Json:
    common = {"id": conversation.id, "is_archived": conversation.archived}
    if conversation.partner:
        return common | {"is_im": True, "user": conversation.partner}
    return common | {
        "name": conversation.name,
        "is_channel": True,
        "is_im": False,
        "is_mpim": conversation.is_group_dm,
        "is_private": conversation.private,
        "is_shared": conversation.shared,
        "is_ext_shared": conversation.shared,
        "is_member": slack.bot.id in conversation.members,
        "num_members": len(conversation.members),
    }
