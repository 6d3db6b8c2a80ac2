from typing import Annotated, Any

from pydantic import Field

from grokdesk import ActionError, Context, Destination, Markdown, action


def has_words(ctx: Context, call: dict[str, Any]) -> None:
    if not call["message"].strip():
        raise ActionError("The message is empty.")


def describe_message(ctx: Context, call: dict[str, Any]) -> str:
    to = call["channel"]
    return f"Send this to {to}?" if to.is_person else f"Post this in {to}?"


@action(idempotent=True, check=has_words, card=describe_message)
async def send_team_message(
    ctx: Context,
    channel: Annotated[Destination, Field(title="To")],
    message: Annotated[Markdown, Field(title="Message")],
) -> str:
    """Send a message to a channel or a colleague. For "tell…", "ping…" or "let… know".

    Only when asked to: your answer goes to the thread by itself.

    Args:
        channel: Whom the request says to tell: a person, as @name or <@id>; a channel; or a link
            to a message, to post in its thread.
        message: The whole message, in Markdown. The post will say who asked for it.
    """
    await ctx.workspace.post(channel, message)
    if channel.is_person:
        ctx.done.append(f"Sent to {channel}")
        return f"Sent to {channel}."
    ctx.done.append(f"Posted in {'a private channel' if channel.is_private else channel}")
    return f"Posted to {channel}."
