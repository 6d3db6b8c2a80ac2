"""Turns files' bytes into passages, with the reader that attachments use."""

import asyncio
import io
import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from grokdesk.documents import Document, format_of, read_document
from grokdesk.documents.worker import run_in_process
from grokdesk.errors import FileUnreadable
from grokdesk.features.knowledge.documents.folder import HTML, MARKDOWN, PLAIN, TABLES, suffix_of
from grokdesk.features.knowledge.records import Passage

if TYPE_CHECKING:
    from grokdesk.config import Secrets

MAX_TEXT_CHARS = 2_000_000
MAX_THREAD_BYTES = 50_000  # less text than this is cut up sooner than a process starts
MAX_READ_SECONDS = 180

TOO_LONG = f"only its first {MAX_TEXT_CHARS:,} characters are indexed"
TOO_HEAVY = "it takes too much time or memory to read"

_COLOURS = re.compile(r"\x1b\[[0-9;]*m")  # in text saved from a terminal
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_CUT_SHORT = re.compile(r"pages from [\d,]+ on|is too long")  # in the reader's notes


class Reading(NamedTuple):
    title: str
    passages: Sequence[Passage] = ()
    problem: str = ""


async def read_files(files: dict[str, bytes], secrets: "Secrets") -> dict[str, Reading]:
    """Read files, by path. They share a worker process, since one is slow to start."""
    if sum(map(len, files.values())) <= MAX_THREAD_BYTES and all(map(_is_text, files.items())):
        return await asyncio.to_thread(_read_each, files, secrets)
    try:
        async with asyncio.timeout(MAX_READ_SECONDS):
            return await run_in_process(_read_each, files, secrets)
    except (MemoryError, TimeoutError, ChildProcessError):
        if len(files) == 1:
            return {path: Reading(title_from_name(path), problem=TOO_HEAVY) for path in files}
    # One at a time, so that only the file at fault is lost.
    return {path: (await read_files({path: files[path]}, secrets))[path] for path in files}


def read_file(path: str, content: bytes, secrets: "Secrets") -> Reading:
    from grokdesk.features.knowledge.documents import passages as cutting

    suffix = suffix_of(path)
    try:
        document = _document(suffix, content)
    except FileUnreadable as error:
        return Reading(title_from_name(path), problem=secrets.redact(str(error)))
    # Before any cut, which could leave half of a secret on each side.
    text, title, about = _clean(document.text, secrets), _clean(document.title, secrets), ""
    is_cut_short = len(text) > MAX_TEXT_CHARS or any(map(_CUT_SHORT.search, document.notes))
    text = text[:MAX_TEXT_CHARS]
    if suffix in MARKDOWN:
        title, about, text = cutting.without_front_matter(text)
    if suffix in TABLES:
        sections = [cutting.Section(0, cutting.SHEET + title_from_name(path), text.strip())]
    else:
        sections = cutting.sections(text)
    if not title and sections and sections[0].level == 1:
        title = sections[0].heading
    title = title[: cutting.MAX_HEADING_CHARS] or title_from_name(path)
    if about:
        sections.insert(0, cutting.Section(0, "", about))
    return Reading(title, cutting.passages(title, sections), TOO_LONG if is_cut_short else "")


def title_from_name(path: str) -> str:
    return _CONTROLS.sub(" ", PurePosixPath(path).stem).replace("_", " ").replace("\n", " ")


def _read_each(files: dict[str, bytes], secrets: "Secrets") -> dict[str, Reading]:
    return {path: read_file(path, content, secrets) for path, content in files.items()}


def _document(suffix: str, content: bytes) -> Document:
    if suffix in PLAIN | MARKDOWN | HTML | TABLES or format_of(io.BytesIO(content)) != "text":
        return read_document(content, MAX_TEXT_CHARS, is_html=suffix in HTML)
    if content.startswith(b"version https://git-lfs"):
        raise FileUnreadable("it is only a Git LFS pointer. Run `git lfs pull`")
    raise FileUnreadable(f"it is not a {suffix[1:]} file, or it is damaged")


def _is_text(file: tuple[str, bytes]) -> bool:
    path, content = file
    try:
        is_plain = suffix_of(path) in PLAIN | MARKDOWN | TABLES
        return is_plain and format_of(io.BytesIO(content)) == "text"
    except FileUnreadable:
        return False


def _clean(text: str, secrets: "Secrets") -> str:
    text = _COLOURS.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
    return _CONTROLS.sub(" ", secrets.redact(text))
