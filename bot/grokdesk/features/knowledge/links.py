"""Where a person opens a hit."""

from urllib.parse import quote

from grokdesk.features.knowledge.records import Hit
from grokdesk.features.knowledge.settings import Knowledge

ANY_WORKSPACE = "https://slack.com"  # until the bot has connected, and learnt its own


def link_to(hit: Hit, knowledge: Knowledge, workspace_url: str) -> str:
    """A message's permalink, or a file's address. A source with no `base_url` gives ""."""
    if hit.channel:
        site = (workspace_url or ANY_WORKSPACE).rstrip("/")
        thread = f"?thread_ts={hit.thread}" if hit.thread not in ("", hit.ts) else ""
        return f"{site}/archives/{hit.channel}/p{hit.ts.replace('.', '')}{thread}"
    source = knowledge.sources.get(hit.source)
    if not (source and source.base_url):
        return ""
    slash = "" if source.base_url.endswith(("/", "=", "#", "?")) else "/"
    return source.base_url + slash + quote(hit.path)
