"""Turns the bytes of a result into text or an attachment for the model, or says why it cannot."""

import asyncio
from base64 import b64encode
from io import BytesIO

from grokdesk.declare import Context
from grokdesk.documents.formats import NO_TEXT
from grokdesk.documents.reader import read_in_process
from grokdesk.errors import FileUnreadable
from grokdesk.records import Attachment

MAX_ATTACHED_BYTES = 10_000_000  # for one call
MAX_ATTACHMENTS = 20
MAX_PIXELS = 50_000_000
MAX_DOCUMENT_CHARACTERS = 100_000
DOCUMENT_SIGNATURES = (b"%PDF-", b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # PDF, new and old Office
IMAGE_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "TIFF", "BMP", "AVIF")


class Unreadable(Exception):
    """The content cannot be read. The message is a predicate, such as "is not JSON"."""


async def read(ctx: Context, name: str, content: bytes, charset: str | None = None) -> str:
    """Return the content's text, or attach it and say so. The type is judged by its bytes."""
    if content.startswith(DOCUMENT_SIGNATURES):
        return await _document(ctx, name, content)
    if image := await asyncio.to_thread(_as_image, content):
        media_type, content, frames = image
        more = f" [Only the first of its {frames} frames is shown.]" if frames > 1 else ""
        return _attach(ctx, name, media_type, content) + more
    return as_text(content, charset)


def as_text(content: bytes, charset: str | None) -> str:
    try:
        text = content.decode(charset or "utf-8")
    except (UnicodeError, LookupError):
        text = None
    if text is None or "\0" in text:
        raise Unreadable(f"is not {charset or 'UTF-8'} text, an image or a document")
    return text.removeprefix("\ufeff")


async def _document(ctx: Context, name: str, content: bytes) -> str:
    try:
        document = await read_in_process(content, MAX_DOCUMENT_CHARACTERS)
    except FileUnreadable as reason:
        if str(reason) == NO_TEXT:  # a scan, which xAI can read
            return _attach(ctx, name, "application/pdf", content)
        raise Unreadable(f"is unreadable: {reason}") from None
    return "\n".join([*(f"[{note}]" for note in document.notes), document.text])


def _as_image(content: bytes) -> tuple[str, bytes, int] | None:
    """Its media type, its bytes as PNG or JPEG, and its number of frames. None if not an image."""
    from PIL import Image  # here, so that starting the bot does not wait for it

    try:
        image = Image.open(BytesIO(content), formats=IMAGE_FORMATS)
    except (OSError, ValueError):
        return None
    except Image.DecompressionBombError:
        raise Unreadable(f"has over {MAX_PIXELS:,} pixels") from None
    if image.width * image.height > MAX_PIXELS:
        raise Unreadable(f"has over {MAX_PIXELS:,} pixels")
    try:
        frames = getattr(image, "n_frames", 1)
        image.load()
        if image.format in ("PNG", "JPEG"):
            return f"image/{image.format.lower()}", content, frames
        image.convert("RGBA").save(converted := BytesIO(), "PNG")
    except (OSError, ValueError, SyntaxError, EOFError):
        raise Unreadable("is a damaged image") from None
    return "image/png", converted.getvalue(), frames


def _attach(ctx: Context, name: str, media_type: str, content: bytes) -> str:
    used = sum(len(each.data) for each in ctx.attachments) * 3 // 4
    if used + len(content) > MAX_ATTACHED_BYTES or len(ctx.attachments) == MAX_ATTACHMENTS:
        raise Unreadable(
            f"is past a call's limit of {MAX_ATTACHMENTS} files or {MAX_ATTACHED_BYTES:,} bytes"
        )
    stem = ctx.workspace.redact(name).removesuffix(ending := f".{media_type.partition('/')[2]}")
    ctx.attachments.append(Attachment(stem + ending, media_type, b64encode(content).decode()))
    return f"[Attached: {stem}{ending}]"
