"""Gathers what policy must know before the bot reads a conversation for someone."""

from grokdesk.config import Manifest
from grokdesk.core.policy import Read, Scene, decide
from grokdesk.ports import Directory
from grokdesk.records import Channel


async def refusal_to_read(
    manifest: Manifest, directory: Directory, scene: Scene, channel: Channel
) -> str:
    here = scene.channel
    is_elsewhere = channel.id != here.id and not scene.has_outsiders
    want = Read(
        channel,
        is_member=channel.is_private and await directory.is_member(scene.person.id, channel.id),
        guests_present=is_elsewhere and not here.is_dm and await directory.has_guests(here.id),
    )
    return decide(manifest, scene, want).refusal
