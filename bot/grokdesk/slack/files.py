"""Turns the files that people attach into text or attachments for the model."""

import asyncio
import base64
import io
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from grokdesk.documents import Document, format_of
from grokdesk.documents.formats import NO_SOUND
from grokdesk.documents.reader import check_unlocked, decoded, read_in_process
from grokdesk.documents.worker import run_in_process
from grokdesk.errors import FileUnreadable
from grokdesk.records import Attachment, Json
from grokdesk.slack.api import SlackApi
from grokdesk.slack.download import check_size, download, is_canvas, with_details
from grokdesk.slack.markup import safe_name

# For all the files of one question together.
MAX_FILES = 10
MAX_BYTES = 10 * 2**20
MAX_CHARACTERS = 150_000

MAX_SOURCE_BYTES = 50_000  # a page this small is given as written: the question may be on its code

# What Grok reads by itself.
INLINE = {"png": "image/png", "jpeg": "image/jpeg", "pdf": "application/pdf"}


@dataclass(frozen=True)
class Fetched:
    text: str = ""  # to append to the message
    attachments: tuple[Attachment, ...] = ()
    remarks: tuple[str, ...] = ()  # for the person


class Outliner(Protocol):
    """Shows the model an outline of a file in place of its content, so the file may be larger.

    A feature adds one with `Parts(outliners=...)`.
    """

    max_bytes: int

    def takes(self, name: str) -> bool: ...

    async def outline(self, name: str, content: bytes, *, fits: bool) -> tuple[str, str] | None:
        """Text for the model and a remark on what it lacks, or None to read the file as usual."""


# Gives what is said in a recording, under a heading. None if the file turns out to be no recording.
Hear = Callable[[Json], Awaitable[tuple[str, str] | None]]


class Files:
    """The files of one question. They share one budget, so fetch those that matter most first."""

    def __init__(
        self, api: SlackApi, outliners: Sequence[Outliner] = (), *, pdf_as_text: bool = False
    ) -> None:
        """`pdf_as_text` is for a model API that takes no documents."""
        self._pdf_as_text = pdf_as_text
        self._api = api
        self._outliners = outliners
        self._files_left = MAX_FILES
        self._bytes_left = MAX_BYTES
        self._characters_left = MAX_CHARACTERS

    async def fetch(
        self, files: list[Json], redact: Callable[[str], str], hear: Hear | None = None
    ) -> Fetched:
        parts = [await self._fetch_one(file, redact, hear) for file in files]
        return Fetched(
            "".join(part.text for part in parts),
            tuple(attachment for part in parts for attachment in part.attachments),
            tuple(remark for part in parts for remark in part.remarks),
        )

    async def _fetch_one(
        self, file: Json, redact: Callable[[str], str], hear: Hear | None
    ) -> Fetched:
        try:
            if not self._files_left:
                raise FileUnreadable(f"I read at most {MAX_FILES} files for one question")
            self._files_left -= 1
            file = await with_details(self._api, file)
            if hear and _may_be_recording(file) and (heard := await hear(file)):
                heading, words = heard
                return self._excerpt(redact(name_of(file)), redact(words), [], heading)
            return await self._read(file, redact)
        except FileUnreadable as reason:
            name = redact(name_of(file))
            note = f"\n[Attached, but not read: {name}, because {reason}.]"
            return Fetched(note, remarks=(f"I could not read {name}: {reason}.",))

    async def _read(self, file: Json, redact: Callable[[str], str]) -> Fetched:
        name = redact(name_of(file))
        outliner = next((each for each in self._outliners if each.takes(name)), None)
        limit = outliner.max_bytes if outliner else self._bytes_left
        if file.get("size", 0) > limit and _may_be_recording(file):
            raise FileUnreadable(NO_SOUND)  # a shorter one would not help
        content = await download(self._api, file, limit)
        fits = len(content) <= self._bytes_left
        if outliner and (outline := await outliner.outline(name, content, fits=fits)):
            return self._excerpt(name, outline[0], [outline[1]])
        check_size(len(content), self._bytes_left)
        read = await self._convert(file, name, content)
        self._bytes_left -= len(content)
        if isinstance(read, Attachment):
            return Fetched(f"\n[Attached: {name}]", (read,))
        notes = [redact(f"{name}: {note}") for note in read.notes]
        return self._excerpt(name, redact(read.text), notes)

    async def _convert(self, file: Json, name: str, content: bytes) -> Attachment | Document:
        kind = await asyncio.to_thread(format_of, io.BytesIO(content))
        if kind in INLINE and not (kind == "pdf" and self._pdf_as_text):
            if kind == "pdf" and b"/Encrypt" in content:
                await run_in_process(check_unlocked, content)
            return Attachment(name, INLINE[kind], base64.b64encode(content).decode())
        if is_canvas(file) and kind in ("html", "text"):
            content = b"<html>" + content  # a canvas comes as a fragment
        elif kind == "text" or (kind == "html" and len(content) <= MAX_SOURCE_BYTES):
            return Document(decoded(content))
        return await read_in_process(content, self._characters_left)

    def _excerpt(self, name: str, text: str, notes: list[str], heading: str = "File") -> Fetched:
        """Keep the text that fits. The model and the asker get the notes, and hear of a cut."""
        kept = text[: self._characters_left]
        self._characters_left -= len(kept)
        cut = [f"I read only the first {len(kept):,} characters of {name}."] if kept != text else []
        end = f"Cut off here. {cut[0]}" if cut else f"End of {name}"
        after = "".join(f"\n[{line}]" for line in (end, *notes))
        return Fetched(f"\n[{heading}: {name}]\n{kept}{after}", remarks=(*cut, *notes))


def _may_be_recording(file: Json) -> bool:
    return str(file.get("mimetype")).startswith(("audio/", "video/", "application/ogg"))


def name_of(file: Json) -> str:
    return safe_name(file.get("name") or file.get("title") or "a file")
