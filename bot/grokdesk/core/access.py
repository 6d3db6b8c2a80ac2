"""Gathers what policy must know about who can read a conversation."""

from dataclasses import replace

from grokdesk.config import Manifest
from grokdesk.core.policy import Read, Scene, decide
from grokdesk.ports import Directory
from grokdesk.records import Channel


async def refusal_to_read(
    manifest: Manifest, directory: Directory, scene: Scene, channel: Channel
) -> str:
    if channel.id != scene.channel.id:
        scene = await with_audience(directory, scene, fresh=True)
    is_member = channel.is_private and await directory.is_member(scene.person.id, channel.id)
    return decide(manifest, scene, Read(channel, is_member)).refusal


async def with_audience(directory: Directory, scene: Scene, *, fresh: bool = False) -> Scene:
    """The scene, with whether a guest can read its channel."""
    if scene.channel.is_dm or scene.has_outsiders:
        return scene
    return replace(scene, guests_present=await directory.has_guests(scene.channel.id, fresh=fresh))
