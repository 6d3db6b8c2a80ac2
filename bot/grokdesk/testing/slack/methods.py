"""The Web API's methods: what each runs, the scope it needs and how it takes arguments."""

import json
from collections.abc import Callable
from typing import NamedTuple

from aiohttp import web

from . import access, canvases, chat, files, modals, reading, streams
from .limits import Refusal
from .render import Json
from .workspace import Workspace

STRUCTURED_ARGUMENTS = ("attachments", "blocks", "chunks", "files", "metadata", "view")


class Method(NamedTuple):
    run: Callable[[Workspace, Json], Json]
    scope: str | None = None  # None also where it depends on the conversation
    takes_json: bool = False
    takes_app_token: bool = False


def _open_connection(slack: Workspace, arguments: Json) -> Json:
    slack.socket_keys.add(key := slack.new_id("K"))
    return {"url": f"{slack.url.replace('http', 'ws', 1)}/socket/{slack.ticket}/{key}"}


METHODS = {
    "agents.sessions.rename": Method(streams.rename_session, "assistant:write", takes_json=True),
    "agents.sessions.setStatus": Method(streams.set_status, "assistant:write", takes_json=True),
    "apps.connections.open": Method(_open_connection, takes_app_token=True),
    "auth.teams.list": Method(reading.list_teams),
    "auth.test": Method(reading.auth_test),
    "canvases.access.set": Method(canvases.set_access, "canvases:write"),
    "canvases.create": Method(canvases.create, "canvases:write", takes_json=True),
    "canvases.delete": Method(canvases.delete, "canvases:write"),
    "chat.appendStream": Method(streams.append, "chat:write", takes_json=True),
    "chat.delete": Method(chat.delete, "chat:write", takes_json=True),
    "chat.postEphemeral": Method(chat.post_ephemeral, "chat:write", takes_json=True),
    "chat.postMessage": Method(chat.post_message, "chat:write", takes_json=True),
    "chat.startStream": Method(streams.start, "chat:write", takes_json=True),
    "chat.stopStream": Method(streams.stop, "chat:write", takes_json=True),
    "chat.update": Method(chat.update, "chat:write", takes_json=True),
    "conversations.history": Method(reading.history),
    "conversations.info": Method(reading.conversation_info),
    "conversations.list": Method(reading.list_conversations),
    "conversations.members": Method(reading.members),
    "conversations.open": Method(reading.open_conversation, "im:write", takes_json=True),
    "conversations.replies": Method(reading.replies),
    "files.completeUploadExternal": Method(files.complete_upload, "files:write", takes_json=True),
    "files.delete": Method(files.delete, "files:write", takes_json=True),
    "files.getUploadURLExternal": Method(files.get_upload_url, "files:write"),
    "files.info": Method(files.info, "files:read"),
    "reactions.add": Method(chat.add_reaction, "reactions:write", takes_json=True),
    "usergroups.list": Method(reading.list_groups, "usergroups:read"),
    "users.conversations": Method(reading.user_conversations),
    "users.info": Method(reading.user_info, "users:read"),
    "users.list": Method(reading.list_users, "users:read"),
    "views.open": Method(modals.open_view, takes_json=True),
    "views.publish": Method(chat.publish_view, takes_json=True),
}


async def read_arguments(name: str, request: web.Request) -> Json:
    arguments: Json = {**request.query, **await request.post()}
    if request.content_type == "application/json" and name in METHODS and METHODS[name].takes_json:
        arguments |= json.loads(await request.read() or "{}")
    for key in STRUCTURED_ARGUMENTS:
        if isinstance(arguments.get(key), str):
            arguments[key] = json.loads(arguments[key])
    return arguments


def call(slack: Workspace, name: str, token: str, arguments: Json) -> Json:
    if name not in METHODS:
        raise Refusal("unknown_method")
    method = METHODS[name]
    if not token:
        raise Refusal("not_authed")
    if token not in (slack.bot_token, slack.app_token):
        raise Refusal("invalid_auth")
    if (token == slack.app_token) != method.takes_app_token:
        raise Refusal("not_allowed_token_type")
    if method.scope:
        access.need(slack, method.scope)
    if arguments.get("thread_ts") == "":
        raise Refusal("invalid_thread_ts")
    return {"ok": True} | method.run(slack, arguments)
