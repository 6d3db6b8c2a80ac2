"""What reports assume of Slack's canvases."""

import pytest

from grokdesk.errors import ChatRefused
from grokdesk.slack.canvases import REASONS


async def test_a_canvas_can_be_shared_with_a_channel_and_has_a_link(chat):
    content = {"type": "markdown", "markdown": "### Check\n\n| a | b |\n| --- | ---: |\n| 1 | 2 |"}
    try:
        made = await chat.api.send("canvases.create", title="Check", document_content=content)
    except ChatRefused as refusal:
        assert refusal.code in {*REASONS, "missing_scope"} - {"canvas_creation_failed"}
        pytest.skip(f"no canvases here: {refusal.code}")
    canvas = made["canvas_id"]
    try:
        shared = await chat.api.call(
            "canvases.access.set",
            canvas_id=canvas,
            access_level="read",
            channel_ids=[chat.place.channel],
        )
        assert not shared.get("failed_to_update_channel_ids")
        assert canvas in (await chat.api.call("files.info", file=canvas))["file"]["permalink"]
    finally:
        await chat.api.call("canvases.delete", canvas_id=canvas)
