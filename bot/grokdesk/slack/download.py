"""Downloads a file from Slack. The bot's token goes to no other host."""

import re

import aiohttp
from yarl import URL

from grokdesk.errors import ChatRefused, FileUnreadable
from grokdesk.records import Json
from grokdesk.slack.api import SlackApi

FILE_HOST = URL("https://files.slack.com")
MAX_REDIRECTS = 5
TIMEOUT = aiohttp.ClientTimeout(total=120, sock_connect=10, sock_read=30)

NO_SCOPE = "An admin must allow my Slack app to read files, and reinstall it"
NOT_THE_FILE = "Slack sent a web page instead of it. Upload it again"
ELSEWHERE = "its address leads away from Slack's file host. Upload a copy"
EXTERNAL = "it is kept outside Slack. Upload a copy"
HIDDEN = "Slack hides it because of the workspace's plan. Upload it again"
GONE = "it was deleted, or Slack does not let me have it"
NOT_DELIVERED = "Slack did not deliver it. Try again"

_SIGN_IN = re.compile(rb"<title>(Sign in|Slack|(Sign in|Login) \| [^<]*Slack)</title>", re.I)


async def with_details(api: SlackApi, file: Json) -> Json:
    """A file with its name and address. A message may have only its id, as over Slack Connect."""
    is_known = _address(file) or file.get("is_external")
    if file.get("mode") in ("hidden_by_limit", "tombstone") or "id" not in file:
        return file
    is_stub = not is_known or file.get("file_access") == "check_file_info"
    return await look_up(api, file) if is_stub else file


def is_canvas(file: Json) -> bool:
    labels = {file.get("mode"), file.get("filetype"), file.get("mimetype")}
    return not labels.isdisjoint({"quip", "canvas", "application/vnd.slack-docs"})


def _address(file: Json) -> str | None:
    return file.get("url_private_download") or file.get("url_private")


async def look_up(api: SlackApi, file: Json) -> Json:
    try:
        answer = await api.call("files.info", file=file["id"])
    except ChatRefused as refusal:
        reasons = {
            "missing_scope": f"Slack refused. {NO_SCOPE}",
            "file_not_found": GONE,
            "file_deleted": GONE,
        }
        why = reasons.get(refusal.code, f"Slack does not let me have it: {refusal.reason}")
        raise FileUnreadable(why) from None
    return dict(answer["file"])


async def download(api: SlackApi, file: Json, limit: int) -> bytes:
    """The file's content, of at most `limit` bytes. `FileUnreadable` says why there is none."""
    file = await with_details(api, file)
    if file.get("mode") == "hidden_by_limit":
        raise FileUnreadable(HIDDEN)
    if file.get("is_external"):
        raise FileUnreadable(EXTERNAL)
    if not (address := _address(file)):
        raise FileUnreadable(GONE)
    check_size(file.get("size", 0), limit)
    try:
        return await _follow(api, URL(address), file, limit)
    except (aiohttp.ClientError, TimeoutError, ValueError):
        raise FileUnreadable(NOT_DELIVERED) from None


def may_have_token(url: URL, api_url: str) -> bool:
    return _origin(url) in (_origin(FILE_HOST), _origin(URL(api_url)))


async def _follow(api: SlackApi, url: URL, file: Json, limit: int) -> bytes:
    headers = {"Authorization": f"Bearer {api.client.token}"}
    for _ in range(MAX_REDIRECTS + 1):
        if not may_have_token(url, api.client.base_url):
            await _check_access(api, file)  # the way may lead to a sign-in page
            raise FileUnreadable(ELSEWHERE)
        asking = api.session.get(url, headers=headers, allow_redirects=False, timeout=TIMEOUT)
        async with asking as response:
            if response.status // 100 != 3:
                return await _content(api, response, file, limit)
            url = url.join(URL(response.headers.get("Location", "")))
    raise FileUnreadable(NOT_DELIVERED)


async def _content(
    api: SlackApi, response: aiohttp.ClientResponse, file: Json, limit: int
) -> bytes:
    if response.status != 200:
        raise FileUnreadable(GONE if response.status in (403, 404, 410) else NOT_DELIVERED)
    content = bytearray()
    async for chunk in response.content.iter_chunked(2**16):
        content += chunk
        check_size(len(content), limit)
    # The sign-in page comes with status 200. An HTML file that someone uploaded has its own size.
    if response.content_type == "text/html" and len(content) != file.get("size"):
        await _check_access(api, file)
        is_page = is_canvas(file) or file.get("mimetype") == "text/html"
        if not is_page or _SIGN_IN.search(content):
            raise FileUnreadable(NOT_THE_FILE)
    return bytes(content)


async def _check_access(api: SlackApi, file: Json) -> None:
    """The file host gives no reason for a refusal, so ask the API, which does."""
    if "id" in file:
        await look_up(api, file)


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise FileUnreadable(f"it is too big: I have room for {limit / 2**20:.3g} MiB")


def _origin(url: URL) -> tuple[str, str | None, int | None]:
    return url.scheme, url.host, url.port
