"""The receipt, the sources and any error, as blocks that the model's text cannot imitate."""

from urllib.parse import urlsplit

from grokdesk.records import Call, Footer, Json, Outcome
from grokdesk.slack import blocks
from grokdesk.slack.markup import escape, link, visible

MAX_SOURCES = 30

_TOOL_TITLES = {
    "web_search": ("Searching the web", "Searched the web"),
    "x_search": ("Searching X", "Searched X"),
    "code_execution": ("Running code", "Ran code"),
    "collections_search": ("Searching documents", "Searched documents"),
    "attachment_search": ("Reading the attachment", "Read the attachment"),
    "mcp": ("Using a remote tool", "Used a remote tool"),
}
_TOOL_TITLES |= {f"propose_{tool}": _TOOL_TITLES[tool] for tool in ("web_search", "x_search")}


def title_at_work(name: str) -> str:
    if name.startswith("mcp."):
        server, _, tool = name.removeprefix("mcp.")[:150].partition(".")
        return f"Using {tool} on {server}" if tool else f"Using {server}"
    return _TOOL_TITLES[name][0] if name in _TOOL_TITLES else f"Running {name}"


def footer_blocks(footer: Footer) -> list[Json]:
    used = [_TOOL_TITLES.get(name, ("", f"Used {name}"))[1] for name in footer.tools_used]
    receipt = " · ".join([*map(escape, used), *map(_receipt, footer.calls)])
    return [
        *(blocks.notice(footer.notice).blocks if footer.notice else ()),
        *blocks.small_print("\n".join(filter(None, [receipt, *map(escape, footer.remarks)]))),
        *(block for call in footer.calls for block in blocks.literal(visible(call.detail))),
        *blocks.small_print(_sources(footer.sources)),
    ]


def _receipt(call: Call) -> str:
    mark = {Outcome.DONE: "✓", Outcome.UNKNOWN: "?"}.get(call.outcome or Outcome.FAILED, "✗")
    # For an unknown action this is whatever the model wrote.
    name = escape(call.name[:64]).replace("`", "")
    return f"{mark} `{name}` {call.outcome}"


def _sources(sources: tuple[str, ...]) -> str:
    lines = [f"{n}. {_source(url)}" for n, url in enumerate(sources[:MAX_SOURCES], start=1)]
    if len(sources) > MAX_SOURCES:
        lines.append(f"and {len(sources) - MAX_SOURCES} more")
    return "\n".join(["Sources", *lines]) if lines else ""


def _source(url: str) -> str:
    try:
        parts = urlsplit(url)
        label = f"{parts.hostname or ''}{parts.path}".removeprefix("www.").rstrip("/")
    except ValueError:
        label = url
    label = label if len(label) <= 70 else f"{label[:69]}…"
    anchor = link(url, label)
    return anchor if len(anchor.encode()) < blocks.TEXT_BYTES - 10 else escape(label)
