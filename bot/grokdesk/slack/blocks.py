"""Builds Block Kit blocks. Slack parses only `mrkdwn`, so its callers escape what they put in."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from grokdesk.records import Button, Call, Footer, Json, Notice, Outcome
from grokdesk.slack.markdown import MAX_MESSAGE_BYTES, size, slices
from grokdesk.slack.markup import escape, link, visible

MAX_TEXT_BYTES = 2900  # Slack takes 3,000 characters in a text object
MAX_BLOCKS = 40  # and 50 blocks in a message
PREVIEW_CHARACTERS = 200
CONFIRM_CHARACTERS = 300

MAX_SOURCES = 30

_TOOL_TITLES = {
    "web_search": ("Searching the web", "Searched the web"),
    "x_search": ("Searching X", "Searched X"),
    "code_execution": ("Running code", "Ran code"),
    "collections_search": ("Searching documents", "Searched documents"),
    "attachment_search": ("Reading the attachment", "Read the attachment"),
    "mcp": ("Using a remote tool", "Used a remote tool"),
}


@dataclass(frozen=True)
class Content:
    """One message. The preview is plain text, for notifications."""

    preview: str
    blocks: Sequence[Json]

    def arguments(self) -> Json:
        return {"text": escape(self.preview[:PREVIEW_CHARACTERS]), "blocks": list(self.blocks)}


def plain(text: str) -> Json:
    return {"type": "plain_text", "text": text, "emoji": False}


def mrkdwn(text: str) -> Json:
    return {"type": "mrkdwn", "text": text, "verbatim": True}


def markdown(text: str) -> Json:
    return {"type": "markdown", "text": text}


def sections(text: str) -> list[Json]:
    return [{"type": "section", "text": mrkdwn(part)} for part in slices(text, MAX_TEXT_BYTES)]


def small_print(text: str) -> list[Json]:
    return [
        {"type": "context", "elements": [mrkdwn(part)]} for part in slices(text, MAX_TEXT_BYTES)
    ]


def literal(text: str, style: str = "preformatted") -> list[Json]:
    """Show text exactly as it is: nothing in it is formatted, linked or hidden."""
    return [
        {
            "type": "rich_text",
            "elements": [{"type": f"rich_text_{style}", "elements": [{"type": "text", "text": t}]}],
        }
        for t in slices(text, MAX_MESSAGE_BYTES // 2)
    ]


def button(of: Button) -> Json:
    element = {"type": "button", "action_id": of.action, "text": plain(of.label), "value": of.value}
    style = {"style": of.style} if of.style else {}
    dialog = {
        "title": plain("Are you sure?"),
        "text": plain(of.confirm[:CONFIRM_CHARACTERS]),
        "confirm": plain("Yes"),
        "deny": plain("No"),
    }
    return element | style | ({"confirm": dialog | style} if of.confirm else {})


def buttons(row: Sequence[Button]) -> list[Json]:
    return [{"type": "actions", "elements": [button(each) for each in row]}] if row else []


def notice(of: Notice) -> Content:
    return Content(of.text, [*sections(escape(of.text)), *buttons(of.buttons)])


def weight(blocks: Iterable[Json]) -> int:
    """Return the size of the blocks as JSON, in bytes."""
    return sum(size(json.dumps(block, ensure_ascii=False)) for block in blocks)


def messages(blocks: Iterable[Json]) -> list[list[Json]]:
    """Group blocks, in order, into as few messages as will hold them."""
    groups: list[list[Json]] = []
    for block in blocks:
        full = not groups or len(groups[-1]) == MAX_BLOCKS
        if full or weight([*groups[-1], block]) > MAX_MESSAGE_BYTES:
            groups.append([])
        groups[-1].append(block)
    return groups


_TOOL_TITLES |= {f"propose_{tool}": _TOOL_TITLES[tool] for tool in ("web_search", "x_search")}


def task_title(name: str) -> str:
    """Return the title shown while a tool or an action runs."""
    if name.startswith("mcp."):
        server, _, tool = name.removeprefix("mcp.")[:150].partition(".")
        return f"Using {tool} on {server}" if tool else f"Using {server}"
    return _TOOL_TITLES[name][0] if name in _TOOL_TITLES else f"Running {name}"


def footer_blocks(footer: Footer) -> list[Json]:
    """Show an answer's notice, calls and sources, in blocks that model text cannot imitate."""
    used = [_TOOL_TITLES.get(name, ("", f"Used {name}"))[1] for name in footer.tools_used]
    receipt = " · ".join([*map(escape, used), *map(_receipt, footer.calls)])
    return [
        *(notice(footer.notice).blocks if footer.notice else ()),
        *small_print("\n".join(filter(None, [receipt, *map(escape, footer.remarks)]))),
        *(block for call in footer.calls for block in literal(visible(call.detail))),
        *small_print(_sources(footer.sources)),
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
    return anchor if len(anchor.encode()) < MAX_TEXT_BYTES - 10 else escape(label)
