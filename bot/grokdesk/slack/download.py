"""Downloads a file from Slack. The bot's token goes to no other host."""

import aiohttp
from yarl import URL

from grokdesk.errors import ChatRefused, FileUnreadable
from grokdesk.records import Json
from grokdesk.slack.api import SlackApi

FILE_HOST = URL("https://files.slack.com")
MOST_REDIRECTS = 5
TIMEOUT = aiohttp.ClientTimeout(total=120, sock_connect=10, sock_read=30)

NO_SCOPE = "An admin must give my Slack app the files:read scope, and reinstall it"
SIGN_IN = f"Slack sent its sign-in page instead. {NO_SCOPE}"
ELSEWHERE = f"its address leads away from Slack's file host, perhaps to sign in. If so: {NO_SCOPE}"
EXTERNAL = "it is kept outside Slack. Upload a copy"
HIDDEN = "Slack hides it because of the workspace's plan. Upload it again"
GONE = "it was deleted, or Slack does not let me have it"
NOT_DELIVERED = "Slack did not deliver it. Try again"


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
    check_size(file.get("size", 0), limit)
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
        check_size(len(content), limit)
    # The sign-in page comes with status 200. An HTML file that someone uploaded has its own size.
    if response.content_type == "text/html" and len(content) != size:
        raise FileUnreadable(SIGN_IN)
    return bytes(content)


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise FileUnreadable(f"it is too big: I have room for {limit / 2**20:.3g} MiB")


def _origin(url: URL) -> tuple[str, str | None, int | None]:
    return url.scheme, url.host, url.port
