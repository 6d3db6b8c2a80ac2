"""The options of `draw_picture`, and the scope that it needs."""

from pydantic import Field

from grokdesk.config import Manifest, Name, Requirements
from grokdesk.declare.context import Options

ACTION = "draw_picture"


class PictureOptions(Options):
    model: Name = Field(default="grok-imagine-image", description="One of xAI's image models.")


def requirements(manifest: Manifest) -> Requirements:
    return Requirements(
        scopes=["files:write"] if ACTION in manifest.actions else [], actions=[ACTION]
    )
