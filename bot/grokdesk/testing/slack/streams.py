"""Web API methods that stream a message, and a thread's status."""

import json

from . import access, chat, events, limits
from .limits import Refusal, required
from .message import Message, Stream, Task
from .render import Json
from .workspace import Workspace

SESSION_STATUSES = ("processing", "active", "suspended", "closed")
TASK_STATUSES = ("pending", "in_progress", "complete", "error")


def start(slack: Workspace, arguments: Json) -> Json:
    conversation = access.writable(slack, arguments.get("channel"))
    thread = access.thread_root(conversation, required(arguments, "thread_ts"), "invalid_thread_ts")
    if not conversation.partner:
        _check_recipient(slack, arguments)
    stream = Stream()
    chunks = _admit(slack, stream, arguments)
    message = slack.add_message(slack.bot, conversation, thread=thread, stream=stream)
    slack.open_streams[message.ts] = message
    _show(message, chunks)
    slack.echo(conversation, message.to_json())
    return {"channel": conversation.id, "ts": message.ts}


def append(slack: Workspace, arguments: Json) -> Json:
    message, stream = _open_stream(slack, arguments)
    if not (arguments.get("chunks") or arguments.get("markdown_text")):
        raise Refusal("no_text")
    _show(message, _admit(slack, stream, arguments))
    return {"channel": message.conversation, "ts": message.ts}


def stop(slack: Workspace, arguments: Json) -> Json:
    message, stream = _open_stream(slack, arguments)
    status = _session_status(arguments.get("session_status") or "active")
    footer = arguments.get("blocks") or []
    limits.check_blocks(footer)
    slack.screen(footer)
    previous = message.to_json()
    _show(message, _admit(slack, stream, arguments))
    message.blocks += footer
    message.metadata = limits.metadata(arguments)
    slack.statuses[message.conversation, message.thread or message.ts] = status
    slack.close_stream(message)
    conversation = slack.conversations[message.conversation]
    slack.echo(conversation, events.message_changed(slack, message, previous))
    return chat.describe(message)


def set_status(slack: Workspace, arguments: Json) -> Json:
    conversation = access.writable(slack, arguments.get("channel_id"))
    thread = access.thread_root(conversation, required(arguments, "thread_ts"), "invalid_thread_ts")
    if len(arguments.get("title") or "") > 200:
        raise Refusal("invalid_arguments", "title takes up to 200 characters")
    status = _session_status(required(arguments, "status"))
    if arguments.get("title") and (conversation.id, thread) not in slack.statuses:
        slack.titles[conversation.id, thread] = arguments["title"]
    slack.statuses[conversation.id, thread] = status
    return {}


def rename_session(slack: Workspace, arguments: Json) -> Json:
    conversation = access.writable(slack, arguments.get("channel_id"))
    session = conversation.id, required(arguments, "thread_ts")
    if len(required(arguments, "title")) > 200:
        raise Refusal("invalid_arguments", "title takes up to 200 characters")
    if session not in slack.statuses:
        raise Refusal("session_not_found")
    slack.titles[session] = arguments["title"]
    return {}


def _session_status(status: str) -> str:
    if status not in SESSION_STATUSES:
        raise Refusal("invalid_arguments", f"unknown status: {status}")
    return status


def _check_recipient(slack: Workspace, arguments: Json) -> None:
    for name in ("recipient_user_id", "recipient_team_id"):
        if not arguments.get(name):
            raise Refusal(f"missing_{name}")
    recipient = access.known_user(slack, arguments["recipient_user_id"])
    if recipient.team != arguments["recipient_team_id"]:
        raise Refusal("invalid_arguments", "recipient_team_id is not the recipient's team")


def _open_stream(slack: Workspace, arguments: Json) -> tuple[Message, Stream]:
    message = chat.own_message(slack, arguments, "message_not_owned_by_app")
    if message.stream is None:
        raise Refusal("message_not_in_streaming_state")
    if message.stream.closed_with:
        raise Refusal(message.stream.closed_with)
    return message, message.stream


def _admit(slack: Workspace, stream: Stream, arguments: Json) -> list[Json]:
    """Check a call's new content and count it against the stream: all of it, or none."""
    chunks: list[Json] = arguments.get("chunks") or []
    text = arguments.get("markdown_text")
    if text and chunks:
        raise Refusal("cannot_provide_both_markdown_text_and_chunks")
    if not (text or chunks):
        return []
    mode = "markdown_text" if text else "chunks"
    if stream.mode not in (None, mode):
        raise Refusal("streaming_mode_mismatch")
    chunks = chunks or [{"type": "markdown_text", "text": text}]
    size = stream.size + sum(len(_counted_text(chunk).encode()) for chunk in chunks)
    if size > limits.STREAM_BYTES:
        raise Refusal("msg_too_long")
    slack.screen(c | {"type": "markdown"} for c in chunks if c["type"] == "markdown_text")
    stream.mode, stream.size = mode, size
    return chunks


def _counted_text(chunk: Json) -> str:
    match chunk:
        case {"type": "markdown_text", "text": str(text)}:
            return text
        case {"type": "plan_update", "title": str(title)}:
            return title
        case {"type": "task_update", "id": str(), "title": str(), "status": status} if (
            status in TASK_STATUSES
        ):
            return json.dumps(chunk, ensure_ascii=False)
        case {"type": "blocks", "blocks": list(blocks)}:
            limits.check_blocks(blocks)
            return json.dumps(blocks, ensure_ascii=False)
    raise Refusal("invalid_chunks")


def _show(message: Message, chunks: list[Json]) -> None:
    for chunk in chunks:
        match chunk["type"]:
            case "markdown_text":
                continues = message.blocks and message.blocks[-1]["type"] == "markdown"
                so_far = message.blocks.pop()["text"] if continues else ""
                message.blocks.append({"type": "markdown", "text": so_far + chunk["text"]})
            case "blocks":
                message.blocks += chunk["blocks"]
            case "task_update":
                task = message.tasks.setdefault(chunk["id"], Task())
                task.title, task.status = chunk["title"], chunk["status"]
                task.details += chunk.get("details") or ""
                task.output += chunk.get("output") or ""
