"""Makes a canvas that only one conversation can read, and posts a link to it there."""

import re
from contextlib import suppress

from grokdesk.errors import ChatRefused, NoCanvas
from grokdesk.records import Json, ThreadRef
from grokdesk.slack.api import ResponseLost
from grokdesk.slack.blocks import Content, sections
from grokdesk.slack.directory import SlackDirectory
from grokdesk.slack.markup import link
from grokdesk.slack.poster import Poster, Slot

MAX_BYTES = 2**20
UNCONFIRMED = "Slack did not confirm that it made one"
NOT_IN_PLAN = "this workspace's Slack plan does not include them"
REASONS = {
    "free_teams_cannot_create_non_tabbed_canvases": NOT_IN_PLAN,
    "free_teams_cannot_create_standalone_canvases": NOT_IN_PLAN,
    "canvas_disabled_user_team": "canvases are switched off in this workspace",
    "canvas_creation_failed": "Slack could not make one of this text",
}
# Where a mention would begin: `![](@U1)` in a canvas, and `<@U1>` in a message.
_MENTION = re.compile(r"(?<=\])(?=[(:]\s*<?[@#!])|(?<=<)(?=[@#!])")


async def share_canvas(
    poster: Poster, directory: SlackDirectory, key: str, place: ThreadRef, title: str, markdown: str
) -> None:
    title, markdown = (_MENTION.sub("\u200b", text) for text in (title, markdown))
    if len(markdown.encode()) > MAX_BYTES:
        raise NoCanvas("it is too long for one")
    slot = Slot(key, place, "canvas")
    canvas = await _create_once(poster, slot, title, markdown)
    try:
        await _let_read(poster, directory, canvas, place.channel)
        url = (await poster.api.call("files.info", file=canvas))["file"]["permalink"]
    except ChatRefused as refusal:
        await poster.posts.record(slot.key, "", complete=False)
        with suppress(ChatRefused):
            await poster.api.call("canvases.delete", canvas_id=canvas)
        raise NoCanvas("Slack would not share one here") from refusal
    await poster.post(Slot(key, place), Content(title, sections(f"Canvas: {link(url, title)}")))


async def _create_once(poster: Poster, slot: Slot, title: str, markdown: str) -> str:
    """Never tries twice: Slack has no key for this call, and a title could match another's canvas.

    One whose id was lost stays unshared. The record stays incomplete, since it is no message.
    """
    if earlier := await poster.posts.begin(slot.key, slot.owner, slot.place):
        if not earlier.ts:
            raise NoCanvas(UNCONFIRMED)
        return earlier.ts
    content = {"type": "markdown", "markdown": markdown}
    try:
        # With a `channel_id` it would become a tab, and use up a free channel's only canvas.
        made = await poster.api.send("canvases.create", title=title, document_content=content)
    except ResponseLost as error:
        raise NoCanvas(UNCONFIRMED) from error
    except ChatRefused as refusal:
        raise NoCanvas(REASONS.get(refusal.code, refusal.reason)) from refusal
    await poster.posts.record(slot.key, made["canvas_id"], complete=False)
    return str(made["canvas_id"])


async def _let_read(poster: Poster, directory: SlackDirectory, canvas: str, channel: str) -> None:
    info = (await poster.api.call("conversations.info", channel=channel))["channel"]
    readers: Json
    if info.get("is_im"):
        readers = {"user_ids": [info["user"]]}
    elif info.get("is_mpim"):  # Slack takes only real channels
        readers = {"user_ids": sorted(await directory.members(channel) - {poster.me.user})}
    else:
        readers = {"channel_ids": [channel]}
    reply = await poster.api.call(
        "canvases.access.set", canvas_id=canvas, access_level="read", **readers
    )
    if reply.get("failed_to_update_channel_ids") or reply.get("failed_to_update_user_ids"):
        raise ChatRefused("failed_to_update")
