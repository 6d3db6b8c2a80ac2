"""Web API methods that post, change and delete whole messages, and publish home tabs."""

from . import access, events, limits, render
from .limits import Refusal, required
from .message import Message, Surface
from .render import Json
from .workspace import Conversation, Workspace


def post_message(slack: Workspace, arguments: Json) -> Json:
    channel = arguments.get("channel")
    if channel in slack.users:
        channel = slack.dm(slack.users[channel]).id
    conversation = access.writable(slack, channel, from_outside=True)
    return describe(post(slack, conversation, arguments))


def post_ephemeral(slack: Workspace, arguments: Json) -> Json:
    conversation = access.writable(slack, arguments.get("channel"), from_outside=True)
    if required(arguments, "user") not in conversation.members:
        raise Refusal("user_not_in_channel")
    return {"message_ts": post(slack, conversation, arguments, only_for=arguments["user"]).ts}


def update(slack: Workspace, arguments: Json) -> Json:
    message = own_message(slack, arguments, "cant_update_message")
    if len(arguments.get("text") or "") > limits.UPDATE_TEXT_CHARACTERS:
        raise Refusal("msg_too_long")
    rewrite(slack, message, arguments)
    return describe(message)


def delete(slack: Workspace, arguments: Json) -> Json:
    message = own_message(slack, arguments, "cant_delete_message")
    slack.echo(slack.conversations[message.conversation], events.delete(slack, message))
    return {"channel": message.conversation, "ts": message.ts}


def add_reaction(slack: Workspace, arguments: Json) -> Json:
    conversation = access.writable(slack, arguments.get("channel"))
    message = conversation.find(required(arguments, "timestamp"))
    if message is None or message.deleted:
        raise Refusal("message_not_found")
    if required(arguments, "name") in message.reactions:
        raise Refusal("already_reacted")
    message.reactions.append(arguments["name"])
    return {}


def publish_view(slack: Workspace, arguments: Json) -> Json:
    user = access.known_user(slack, required(arguments, "user_id"))
    view = required(arguments, "view")
    if view.get("type") != "home" or "blocks" not in view:
        raise Refusal("invalid_arguments", "the view must be of type home, with blocks")
    limits.check_blocks(view["blocks"], limits.VIEW_BLOCKS)
    if any(block["type"] == "markdown" for block in view["blocks"]):
        raise Refusal("invalid_arguments", "markdown blocks are for messages only")
    slack.homes[user.id] = Surface(blocks=view["blocks"])
    return {"view": view | {"id": f"V{user.id}"}}


def post(
    slack: Workspace, conversation: Conversation, arguments: Json, *, only_for: str | None = None
) -> Message:
    text, blocks = limits.content(arguments)
    slack.screen(blocks)
    thread = arguments.get("thread_ts")
    may_unfurl = any(limits.flag(arguments.get(f, True)) for f in ("unfurl_links", "unfurl_media"))
    message = slack.add_message(
        slack.bot,
        conversation,
        text,
        blocks=blocks,
        thread=access.thread_root(conversation, thread) if thread else None,
        seen_only_by=only_for,
        metadata=limits.metadata(arguments),
        unfurls=may_unfurl and not only_for and render.has_link(text, blocks),
    )
    if not only_for:
        slack.echo(conversation, message.to_json(with_metadata=True))
    return message


def rewrite(slack: Workspace, message: Message, arguments: Json) -> None:
    if message.streaming:
        raise Refusal("streaming_state_conflict")
    previous = message.to_json()
    text, blocks = limits.content(arguments)
    slack.screen(blocks)
    message.raw_text, message.blocks = text, blocks
    message.tasks = {}
    message.unfurls |= render.has_link(text, blocks)  # an update has no way to say no
    message.metadata = limits.metadata(arguments) or message.metadata
    message.extra["edited"] = {"user": slack.bot_id, "ts": slack.new_ts()}
    if not message.seen_only_by:
        conversation = slack.conversations[message.conversation]
        slack.echo(conversation, events.message_changed(slack, message, previous))


def own_message(slack: Workspace, arguments: Json, error_if_not_own: str) -> Message:
    conversation = access.writable(slack, arguments.get("channel"), from_outside=True)
    message = conversation.by_ts.get(required(arguments, "ts"))
    if message is None or message.deleted:
        raise Refusal("message_not_found")
    if message.user != slack.bot.id:
        raise Refusal(error_if_not_own)
    return message


def describe(message: Message) -> Json:
    return {
        "channel": message.conversation,
        "ts": message.ts,
        "message": message.to_json(with_metadata=True),
    }
