"""Downloading the files that people attach, and readying them for the model."""

import asyncio
import base64
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import aiohttp
from yarl import URL

from grokdesk.errors import ChatRefused, FileUnreadable
from grokdesk.records import Attachment, Json
from grokdesk.slack.api import SlackApi
from grokdesk.slack.file_text import as_text

FILE_HOST = URL("https://files.slack.com")
MOST_REDIRECTS = 5
TIMEOUT = aiohttp.ClientTimeout(total=120, sock_connect=10, sock_read=30)

# For all the files of one question together.
MOST_FILES = 10
MOST_BYTES = 10 * 2**20
MOST_CHARACTERS = 150_000

# What Grok reads by itself, and how such a file begins.
INLINE = {"image/png": b"\x89PNG", "image/jpeg": b"\xff\xd8\xff", "application/pdf": b"%PDF"}

NO_SCOPE = "An admin must give my Slack app the files:read scope, and reinstall it"
SIGN_IN = f"Slack sent its sign-in page instead. {NO_SCOPE}"
ELSEWHERE = f"its address leads away from Slack's file host, perhaps to sign in. If so: {NO_SCOPE}"
EXTERNAL = "it is kept outside Slack. Upload a copy"
HIDDEN = "Slack hides it because of the workspace's plan. Upload it again"
GONE = "it was deleted, or Slack does not let me have it"
NOT_DELIVERED = "Slack did not deliver it. Try again"
OTHER_MEDIA = "I read pictures only as PNG or JPEG, and no sound or video"

_NOT_IN_A_NAME = re.compile(r"[\s\[\]<>]+")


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
        _check_size(len(content), self._bytes_left)
        self._bytes_left -= len(content)
        if kind not in INLINE:
            text = await asyncio.to_thread(as_text, name, content, self._characters_left)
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


async def described(api: SlackApi, file: Json) -> Json:
    """A file with its name and address. Over Slack Connect, a message has only its id."""
    if file.get("file_access") != "check_file_info":
        return file
    try:
        answer = await api.call("files.info", file=file["id"])
    except ChatRefused as refusal:
        lacks_scope = refusal.code == "missing_scope"
        raise FileUnreadable(f"Slack refused. {NO_SCOPE}" if lacks_scope else GONE) from None
    return dict(answer["file"])


async def download(api: SlackApi, file: Json, limit: int) -> bytes:
    """The file's content, of at most `limit` bytes. `FileUnreadable` says why there is none."""
    file = await described(api, file)
    if file.get("mode") == "hidden_by_limit":
        raise FileUnreadable(HIDDEN)
    if file.get("is_external"):
        raise FileUnreadable(EXTERNAL)
    if not (address := file.get("url_private_download") or file.get("url_private")):
        raise FileUnreadable(GONE)
    _check_size(file.get("size", 0), limit)
    try:
        return await _follow(api, URL(address), file.get("size"), limit)
    except (aiohttp.ClientError, TimeoutError, ValueError):
        raise FileUnreadable(NOT_DELIVERED) from None


def may_have_token(url: URL, api_url: str) -> bool:
    return _origin(url) in (_origin(FILE_HOST), _origin(URL(api_url)))


async def _follow(api: SlackApi, url: URL, size: int | None, limit: int) -> bytes:
    headers = {"Authorization": f"Bearer {api.client.token}"}
    for _ in range(MOST_REDIRECTS + 1):
        if not may_have_token(url, api.client.base_url):
            raise FileUnreadable(ELSEWHERE)
        asking = api.session.get(url, headers=headers, allow_redirects=False, timeout=TIMEOUT)
        async with asking as response:
            if response.status // 100 != 3:
                return await _content(response, size, limit)
            url = url.join(URL(response.headers.get("Location", "")))
    raise FileUnreadable(NOT_DELIVERED)


async def _content(response: aiohttp.ClientResponse, size: int | None, limit: int) -> bytes:
    if response.status != 200:
        raise FileUnreadable(GONE if response.status in (403, 404, 410) else NOT_DELIVERED)
    content = bytearray()
    async for chunk in response.content.iter_chunked(2**16):
        content += chunk
        _check_size(len(content), limit)
    # The sign-in page comes with status 200. An HTML file that someone uploaded has its own size.
    if response.content_type == "text/html" and len(content) != size:
        raise FileUnreadable(SIGN_IN)
    return bytes(content)


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise FileUnreadable(f"it is too big: I have room for {limit / 2**20:.3g} MiB")


def _origin(url: URL) -> tuple[str, str | None, int | None]:
    return url.scheme, url.host, url.port


def name_of(file: Json) -> str:
    """People choose names, so a name must not be able to end its brackets."""
    return _NOT_IN_A_NAME.sub(" ", file.get("name") or file.get("title") or "a file").strip()
