"""Draws a picture, or changes one from the thread, and uploads the result."""

import base64
import re
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import StringConstraints

from grokdesk.agent.model import TurnModel
from grokdesk.agent.store.calls import Calls
from grokdesk.agent.turn import EndTurn
from grokdesk.config import Environment
from grokdesk.db.database import Database
from grokdesk.declare import Context
from grokdesk.errors import ActionError, FileUnreadable, ModelError
from grokdesk.grok import media
from grokdesk.records import Attachment, Call, Json, ThreadRef, Usage
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.download import download
from grokdesk.slack.files import MAX_BYTES, name_of
from grokdesk.slack.history import newest_file
from grokdesk.text import digest

MAX_ALT_CHARACTERS = 1000
LAST = "last"
RATIOS: dict[str, media.AspectRatio] = {"square": "1:1", "wide": "16:9", "tall": "9:16"}

Prompt = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4000)]


@dataclass
class Pictures:
    db: Database
    environment: Environment
    chat: SlackChat
    model: TurnModel

    async def draw_picture(
        self,
        ctx: Context,
        prompt: Prompt,
        change: str = "",
        shape: Literal["auto", "square", "wide", "tall"] = "auto",
    ) -> str:
        """Draw a picture, or change one from this thread, and post it here. Not for charts.

        Args:
            prompt: What the picture shows, or what to change in it.
            change: To change a picture: its file name, or "last". Leave out to draw a new one.
        """
        call = await Calls(self.db).require(ctx.idempotency_key)
        prompt = ctx.workspace.redact(prompt)
        source = await self._source(call.place, change.strip()) if change.strip() else None
        try:
            picture = await self._paid_for(call, ctx.options.model, prompt, source, shape)
        except (ModelError, EndTurn) as error:
            ctx.receipt.append(str(error))  # shown whatever the model goes on to say
            raise ActionError(f"No picture was made. {error}") from error
        name = _file_name(prompt, call.id, picture)
        alt_text = f"{source.name}, changed by AI: {prompt}" if source else f"Drawn by AI: {prompt}"
        await ctx.workspace.upload(name, picture, alt_text[:MAX_ALT_CHARACTERS])
        return f"The picture is posted in this thread as {name}. Do not link to it."

    async def _paid_for(
        self, call: Call, model: str, prompt: str, source: Attachment | None, shape: str
    ) -> bytes:
        usage, ticks = Usage(), media.picture_ticks(model, is_edit=bool(source))
        paid = self.model.paid(call.turn_request, "image_generation", model, ticks, usage)
        async with paid as charge:
            try:
                return await media.draw(
                    self.environment,
                    usage,
                    model,
                    prompt,
                    source=source,
                    aspect_ratio=RATIOS.get(shape),
                )
            finally:
                charge.is_complete = usage.ticks is not None  # a moderated one has a cost too

    async def _source(self, place: ThreadRef, name: str) -> Attachment:
        def is_wanted(file: Json) -> bool:
            if name.casefold() == LAST:
                return str(file.get("mimetype")).startswith("image/")
            return name_of(file).casefold() == name.casefold()

        try:
            if not (file := await newest_file(self.chat.api, self.chat.reader, place, is_wanted)):
                raise ActionError(
                    f'This thread has no such picture. Set change to "{LAST}" for its newest '
                    "picture, or leave change out to draw a new one."
                )
            content = await download(self.chat.api, file, MAX_BYTES)
        except FileUnreadable as reason:
            raise ActionError(f"I could not read the picture: {reason}.") from None
        if (media_type := _media_type(content)) not in ("image/png", "image/jpeg"):
            raise ActionError("I can change only a PNG or JPEG picture. Ask for one of those.")
        return Attachment(name_of(file), media_type, base64.b64encode(content).decode())


async def card(ctx: Context, call: Json) -> str:
    return "Change this picture, and post it here?" if call["change"] else "Draw this picture here?"


def _media_type(content: bytes) -> str:
    import filetype

    return str(filetype.guess_mime(content) or "")


def _file_name(prompt: str, call_id: str, picture: bytes) -> str:
    """The prompt's first words, and a tag that tells the thread's pictures apart."""
    words = "-".join(re.findall(r"\w+", prompt.lower())[:5])[:40] or "picture"
    tag = digest(call_id, 4)
    return f"{words}-{tag}.{_media_type(picture).partition('/')[2] or 'jpeg'}"
