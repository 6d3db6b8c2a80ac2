from grokdesk import ActionError, Context, Destination, action


@action(idempotent=True)
async def send_team_message(ctx: Context, channel: Destination, message: str) -> str:
    """Post a message to a Slack channel.

    Use it only when asked to post somewhere else: your answer goes to the thread by itself.

    Args:
        channel: The channel, as #name, a name or an id. A link to a message posts in its thread.
        message: The whole message, in Markdown. The post will say who asked for it.
    """
    if not message.strip():
        raise ActionError("The message is empty.")
    await ctx.workspace.post(channel, message)
    return f"Posted to {channel}."
