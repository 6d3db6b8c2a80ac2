"""Links to messages, as Slack's "Copy link" writes them."""

import re
from dataclasses import dataclass

from grokdesk.records import ThreadRef

_LINK = re.compile(r"https?://[^/\s<>]+/archives/([A-Z0-9]+)/p([0-9]+)([0-9]{6})(\?[^\s<>|]*)?")
_ROOT = re.compile(r"[?&;]thread_ts=([0-9]+\.[0-9]+)")


@dataclass(frozen=True)
class Link:
    thread: ThreadRef  # which the message starts or is a reply in
    ts: str

    @property
    def id(self) -> str:
        return f"{self.thread.channel}:{self.ts}"


def links_in(text: str) -> list[Link]:
    return [_link(match) for match in _LINK.finditer(text)]


def linked_thread(link: str) -> ThreadRef | None:
    match = _LINK.fullmatch(link.strip("<>").partition("|")[0])
    return _link(match).thread if match else None


def _link(match: re.Match[str]) -> Link:
    channel, seconds, fraction, query = match.groups("")
    ts, root = f"{seconds}.{fraction}", _ROOT.search(query)
    return Link(ThreadRef(channel, root[1] if root else ts), ts)
