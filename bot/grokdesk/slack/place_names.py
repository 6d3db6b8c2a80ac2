"""What to call a conversation in a report, for a reader who may not be able to see it."""

from grokdesk.ports import Directory
from grokdesk.slack.origins import is_dm

DIRECT = "Direct messages"
PRIVATE = "Private channels"


async def place_name(directory: Directory, channel_id: str, reader: str) -> str:
    """A link to the channel if the reader can open it, and otherwise only its kind."""
    if is_dm(channel_id):
        return DIRECT
    channel = await directory.channel(channel_id)
    if channel.is_dm or channel.name.startswith("mpdm-"):
        return DIRECT
    if not channel.is_private or (
        channel.has_bot and await directory.is_member(reader, channel_id)
    ):
        return f"<#{channel_id}>"
    return PRIVATE
