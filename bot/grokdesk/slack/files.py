"""Readies the files that people attach for the model."""

import asyncio
import base64
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from grokdesk.errors import FileUnreadable
from grokdesk.records import Attachment, Json
from grokdesk.slack.api import SlackApi
from grokdesk.slack.download import check_size, described, download
from grokdesk.slack.file_text import text_of
from grokdesk.slack.markup import safe_name

# For all the files of one question together.
MOST_FILES = 10
MOST_BYTES = 10 * 2**20
MOST_CHARACTERS = 150_000

# What Grok reads by itself, and how such a file begins.
INLINE = {"image/png": b"\x89PNG", "image/jpeg": b"\xff\xd8\xff", "application/pdf": b"%PDF"}

OTHER_MEDIA = "I read pictures only as PNG or JPEG, and no sound or video"


@dataclass(frozen=True)
class Fetched:
    text: str = ""  # to append to the message
    attachments: tuple[Attachment, ...] = ()
    remarks: tuple[str, ...] = ()  # for the person


class Outlines(Protocol):
    """Stands in for files that are worked on elsewhere, and so have a limit of their own."""

    most_bytes: int

    def takes(self, name: str) -> bool: ...

    def outline(self, name: str, content: bytes, *, fits: bool) -> tuple[str, str] | None:
        """Text for the model and a remark on what it lacks, or None to read the file as usual."""


class Files:
    """The files of one question. They share one budget, so fetch those that matter most first."""

    def __init__(self, api: SlackApi, outlines: Outlines | None = None) -> None:
        self._api = api
        self._outlines = outlines
        self._files_left = MOST_FILES
        self._bytes_left = MOST_BYTES
        self._characters_left = MOST_CHARACTERS

    async def fetch(self, files: list[Json], redact: Callable[[str], str]) -> Fetched:
        parts = [await self._fetch_one(file, redact) for file in files]
        return Fetched(
            "".join(part.text for part in parts),
            tuple(attachment for part in parts for attachment in part.attachments),
            tuple(remark for part in parts for remark in part.remarks),
        )

    async def _fetch_one(self, file: Json, redact: Callable[[str], str]) -> Fetched:
        try:
            if not self._files_left:
                raise FileUnreadable(f"I read at most {MOST_FILES} files for one question")
            self._files_left -= 1
            file = await described(self._api, file)
            return await self._read(file, redact)
        except FileUnreadable as reason:
            name = redact(name_of(file))
            note = f"\n[Attached, but not read: {name}, because {reason}.]"
            return Fetched(note, remarks=(f"I could not read {name}: {reason}.",))

    async def _read(self, file: Json, redact: Callable[[str], str]) -> Fetched:
        name, kind = redact(name_of(file)), file.get("mimetype", "")
        is_media = kind.startswith(("image/", "audio/", "video/")) and not kind.endswith("+xml")
        if is_media and kind not in INLINE:
            raise FileUnreadable(OTHER_MEDIA)
        outlines = self._outlines if self._outlines and self._outlines.takes(name) else None
        limit = outlines.most_bytes if outlines else self._bytes_left
        content = await download(self._api, file, limit)
        fits = len(content) <= self._bytes_left
        if outlines and (
            few := await asyncio.to_thread(outlines.outline, name, content, fits=fits)
        ):
            text, remark = few
            return Fetched(f"{self._excerpt(name, text).text}\n[{remark}]", remarks=(remark,))
        check_size(len(content), self._bytes_left)
        self._bytes_left -= len(content)
        if kind not in INLINE:
            text = await asyncio.to_thread(text_of, name, content, self._characters_left)
            return self._excerpt(name, redact(text))
        if not content.startswith(INLINE[kind]):
            raise FileUnreadable("it is damaged, or not what its name says. Save it again")
        attachment = Attachment(name, kind, base64.b64encode(content).decode())
        return Fetched(f"\n[Attached: {name}]", (attachment,))

    def _excerpt(self, name: str, text: str) -> Fetched:
        kept = text[: self._characters_left]
        self._characters_left -= len(kept)
        if kept == text:
            return Fetched(f"\n[File: {name}]\n{text}\n[End of {name}]")
        cut = f"I read only the first {len(kept):,} characters of {name}."
        return Fetched(f"\n[File: {name}]\n{kept}\n[Cut off here. {cut}]", remarks=(cut,))


def name_of(file: Json) -> str:
    return safe_name(file.get("name") or file.get("title") or "a file")
