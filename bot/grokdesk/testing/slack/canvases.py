"""Web API methods that make, share and delete a canvas."""

from markdown_it import MarkdownIt

from . import access, files
from .limits import Refusal, required
from .render import Json
from .workspace import Workspace

MAX_BYTES, MAX_CELLS = 2**20, 300


def create(slack: Workspace, arguments: Json) -> Json:
    if slack.is_free and not arguments.get("channel_id"):
        raise Refusal("free_teams_cannot_create_non_tabbed_canvases")
    markdown = required(arguments, "document_content")["markdown"]
    html = MarkdownIt("js-default").render(markdown)
    cells = max(table.count("</td>") + table.count("</th>") for table in html.split("<table>"))
    is_too_deep = any(f"<h{level}>" in html for level in (4, 5, 6))
    if len(markdown.encode()) > MAX_BYTES or cells > MAX_CELLS or is_too_deep:
        raise Refusal("canvas_creation_failed")
    canvas = files.add_canvas(slack, arguments.get("title", ""), html)
    canvas.markdown = markdown
    return {"canvas_id": canvas.id}


def set_access(slack: Workspace, arguments: Json) -> Json:
    canvas, level = _known(slack, arguments), required(arguments, "access_level")
    channels, users = arguments.get("channel_ids"), arguments.get("user_ids")
    if bool(channels) == bool(users) or level not in ("read", "write", "owner"):
        raise Refusal("invalid_parameters")
    for id in str(channels or users).split(","):
        if users:
            access.known_user(slack, id)
        elif (conversation := access.visible(slack, id)).partner or conversation.is_group_dm:
            raise Refusal("channel_not_found")
        canvas.access[id] = level
    return {}


def delete(slack: Workspace, arguments: Json) -> Json:
    del slack.files[_known(slack, arguments).id]
    return {}


def _known(slack: Workspace, arguments: Json) -> files.Canvas:
    if not isinstance(canvas := slack.files.get(required(arguments, "canvas_id")), files.Canvas):
        raise Refusal("canvas_not_found")
    return canvas
