"""Gathers what policy must know about who can read a conversation."""

from dataclasses import replace

from grokdesk.config import Manifest
from grokdesk.policy import PolicyContext, Read, decide
from grokdesk.ports import Directory
from grokdesk.records import Channel


async def refusal_to_read(
    manifest: Manifest, directory: Directory, context: PolicyContext, channel: Channel
) -> str:
    if channel.id != context.channel.id:
        context = await with_audience(directory, context, fresh=True)
    is_member = channel.is_private and await directory.is_member(context.person.id, channel.id)
    return decide(manifest, context, Read(channel, is_member)).refusal


async def with_audience(
    directory: Directory, context: PolicyContext, *, fresh: bool = False
) -> PolicyContext:
    """The context, with whether a guest can read its channel."""
    if context.channel.is_dm or context.has_outsiders:
        return context
    return replace(
        context, guests_present=await directory.has_guests(context.channel.id, fresh=fresh)
    )
