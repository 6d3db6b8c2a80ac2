"""Web API methods that upload a file and share it, and the file host."""

from dataclasses import dataclass, field

from aiohttp import web

from . import access, limits
from .limits import Refusal, required
from .message import File
from .render import Json
from .workspace import Workspace


@dataclass
class Canvas(File):
    """Its stated size is not that of its download, which is HTML."""

    markdown: str = ""  # if the bot made it
    access: dict[str, str] = field(default_factory=dict)  # by channel or user

    def to_json(self) -> Json:
        labels = {"mimetype": "application/vnd.slack-docs", "filetype": "quip", "mode": "quip"}
        return super().to_json() | labels | {"size": len(self.content) // 2}


def add_canvas(slack: Workspace, title: str, html: str) -> Canvas:
    id = slack.new_id("F")
    url = f"{slack.url}/files-pri/{slack.team_id}-{id}/download/canvas"
    canvas = slack.files[id] = Canvas(id, title, title, html.encode(), url)
    return canvas


def get_upload_url(slack: Workspace, arguments: Json) -> Json:
    name = required(arguments, "filename")
    if int(required(arguments, "length")) <= 0:
        raise Refusal("invalid_arguments", "length must be greater than 0")
    file = File(slack.new_id("F"), name, title=name)
    file.alt_text = arguments.get("alt_txt", "")
    if len(file.alt_text) > 1000:
        raise Refusal("invalid_arguments", "alt_txt takes up to 1000 characters")
    file.url = f"{slack.url}/files-pri/{slack.team_id}-{file.id}/download/file"
    slack.uploads[file.id] = file
    return {"file_id": file.id, "upload_url": f"{slack.url}/upload/{slack.ticket}/{file.id}"}


def complete_upload(slack: Workspace, arguments: Json) -> Json:
    titles = {each["id"]: each.get("title") for each in required(arguments, "files")}
    if not all(id in slack.uploads and slack.uploads[id].content for id in titles):
        raise Refusal("file_not_found", "not uploaded, or completed already")
    files = [slack.uploads[id] for id in titles]
    if arguments.get("channel_id"):
        _share(slack, files, arguments)
    for file in files:
        file.title = titles[file.id] or file.name
        slack.files[file.id] = slack.uploads.pop(file.id)
    return {"files": [file.to_json() for file in files]}


def info(slack: Workspace, arguments: Json) -> Json:
    if required(arguments, "file") not in slack.files:
        raise Refusal("file_not_found")
    return {"file": slack.files[arguments["file"]].to_json()}


def delete(slack: Workspace, arguments: Json) -> Json:
    if slack.files.pop(required(arguments, "file"), None) is None:
        raise Refusal("file_not_found")
    return {}


def download(slack: Workspace, file_id: str, *, has_token: bool) -> web.Response:
    if not has_token or "files:read" not in access.granted(slack):
        return web.Response(text="<!DOCTYPE html><title>Sign in</title>", content_type="text/html")
    if file_id not in slack.files:
        return web.Response(status=404)
    file = slack.files[file_id]
    kind = "text/html" if isinstance(file, Canvas) else file.to_json()["mimetype"]
    return web.Response(body=file.content, content_type=kind)


def _share(slack: Workspace, files: list[File], arguments: Json) -> None:
    conversation = access.writable(slack, arguments["channel_id"])
    thread = arguments.get("thread_ts")
    message = slack.add_message(
        slack.bot,
        conversation,
        arguments.get("initial_comment", "")[: limits.TEXT_CHARACTERS],
        thread=access.thread_root(conversation, thread) if thread else None,
        files=files,
    )
    slack.echo(conversation, message.to_json() | {"subtype": "file_share"})
