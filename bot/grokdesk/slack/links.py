"""Links to messages, as Slack's "Copy link" writes them."""

import re

from grokdesk.records import Place

_LINK = re.compile(r"https?://[^/\s]+/archives/([A-Z0-9]+)/p([0-9]+)([0-9]{6})(\?\S*)?")
_ROOT = re.compile(r"[?&;]thread_ts=([0-9]+\.[0-9]+)")


def linked_thread(link: str) -> Place | None:
    """The thread that the linked message starts or is a reply in."""
    if not (match := _LINK.fullmatch(link.strip("<>").partition("|")[0])):
        return None
    channel, seconds, fraction, query = match.groups("")
    root = _ROOT.search(query)
    return Place(channel, root[1] if root else f"{seconds}.{fraction}")
