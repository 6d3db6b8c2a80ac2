"""Builds Block Kit blocks. Slack parses only `mrkdwn`, so its callers escape what they put in."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from grokdesk.records import Button, Call, Citation, Footer, Json, Notice, Outcome, utc
from grokdesk.slack.markdown import MAX_MESSAGE_BYTES, size, slices
from grokdesk.slack.markup import escape, link, visible
from grokdesk.text import truncate

MAX_TEXT_BYTES = 2900  # Slack takes 3,000 characters in a text object
MAX_BLOCKS = 40  # and 50 blocks in a message
PREVIEW_CHARACTERS = 200
CONFIRM_CHARACTERS = 300

MAX_NAME_CHARACTERS = 64
MAX_SOURCES = 30

# What a tool or a shipped action is doing, and what it has done.
_TITLES = {
    "web_search": ("Searching the web", "Searched the web"),
    "x_search": ("Searching X", "Searched X"),
    "propose_web_search": ("Searching the web", "Searched the web"),
    "propose_x_search": ("Searching X", "Searched X"),
    "code_execution": ("Running code", "Ran code"),
    "collections_search": ("Searching documents", "Searched documents"),
    "open_documents": ("Opening the team's documents", "Opened the team's documents"),
    "attachment_search": ("Reading the attachment", "Read the attachment"),
    "mcp": ("Using a remote tool", "Used a remote tool"),
    "send_team_message": ("Sending the message", "Sent the message"),
    "send_alert": ("Checking for an alert", "Checked for an alert"),
    "create_report": ("Making the report", "Made the report"),
    "show_chart": ("Drawing the chart", "Drew the chart"),
    "draw_picture": ("Drawing the picture", "Drew the picture"),
    "query_internal_db": ("Looking in the database", "Looked in the database"),
    "read_channel": ("Reading the conversation", "Read the conversation"),
    "search_knowledge": ("Searching what the team knows", "Searched what the team knows"),
    "remember": ("Saving the note", "Saved the note"),
    "create_schedule": ("Setting up the schedule", "Set up the schedule"),
    "create_trigger": ("Setting up the trigger", "Set up the trigger"),
    "open_playbook": ("Reading the playbook", "Read the playbook"),
    "find_tools": ("Looking for the right tool", "Looked for the right tool"),
    "nothing_to_report": ("Checking for news", "Found nothing new"),
    "deep_research": ("Starting the research", "Started the research"),
    "enrich_table": ("Starting the table job", "Started the table job"),
}
_NOT_DONE = {
    Outcome.REFUSED: "not allowed, so nothing was done",
    Outcome.DENIED: "denied, so nothing was done",
    Outcome.EXPIRED: "nobody decided in time, so nothing was done",
    Outcome.WITHDRAWN: "withdrawn, so nothing was done",
    Outcome.UNKNOWN: "outcome unknown, so check before you ask again",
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


def thumbs(action: str, value: str) -> Json:
    """Slack's thumbs. A click's value is "up" or "down", a space, and `value`."""
    element = {
        "type": "feedback_buttons",
        "action_id": action,
        "positive_button": {"text": plain("Good answer"), "value": f"up {value}"},
        "negative_button": {"text": plain("Bad answer"), "value": f"down {value}"},
    }
    return {"type": "context_actions", "elements": [element]}


def essential(blocks: Iterable[Json]) -> list[Json]:
    """Return the blocks without the small controls that a message can do without."""
    return [block for block in blocks if block["type"] != "context_actions"]


def when(at: float) -> str:
    """Return mrkdwn that Slack shows as a date and time in each reader's own zone."""
    return f"<!date^{int(at)}^{{date_short_pretty}} at {{time}}|{utc(at)}>"


def notice(of: Notice) -> Content:
    text = escape(of.text)
    for at in set(of.times):
        text = text.replace(utc(at), when(at))
    return Content(of.text, [*sections(text), *buttons(of.buttons)])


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


def action_title(name: str) -> str:
    """Return an action's name as words: "Refund order". The model may have made the name up."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+", name[:MAX_NAME_CHARACTERS])
    title = " ".join(word if word.isupper() else word.lower() for word in words) or "an action"
    return title[0].upper() + title[1:]


def task_title(name: str) -> str:
    """Return the title shown while a tool or an action runs."""
    if name.startswith("mcp."):
        return f"Using {_remote_tool(name)}"
    return _TITLES[name][0] if name in _TITLES else action_title(name)


def what_was_done(call: Call) -> str:
    """Return, as plain text, what a call that succeeded has done."""
    if call.done:
        return " ".join(visible(call.done).split())[:PREVIEW_CHARACTERS]
    if call.name in _TITLES:
        return _TITLES[call.name][1]
    return f"{call.title or action_title(call.name)}: done"


def _remote_tool(name: str) -> str:
    server, _, tool = name.removeprefix("mcp.").partition(".")
    return " on ".join(action_title(part).lower() for part in (tool, server) if part)


def _used(tool: str) -> str:
    return _TITLES[tool][1] if tool in _TITLES else f"Used {_remote_tool(tool)}"


def footer_blocks(footer: Footer) -> list[Json]:
    """Show an answer's notice, calls and sources, in blocks that model text cannot imitate."""
    receipt = escape(" · ".join([*map(_used, footer.tools_used), *map(_receipt, footer.calls)]))
    return [
        *(notice(footer.notice).blocks if footer.notice else ()),
        *small_print("\n".join(filter(None, [receipt, *map(escape, footer.remarks)]))),
        *(block for call in footer.calls for block in literal(visible(call.detail))),
        *small_print(_sources(footer)),
    ]


def _receipt(call: Call) -> str:
    if call.outcome is Outcome.DONE:
        return f"✓ {what_was_done(call)}"
    mark = "?" if call.outcome is Outcome.UNKNOWN else "✗"
    outcome = _NOT_DONE.get(call.outcome or Outcome.FAILED, "failed")
    return f"{mark} {call.title or task_title(call.name)}: {outcome}"


def _sources(footer: Footer) -> str:
    sources = [*footer.citations, *(Citation(_address(url), url) for url in footer.sources)]
    lines = [f"{n}. {_source(each)}" for n, each in enumerate(sources[:MAX_SOURCES], start=1)]
    if len(sources) > MAX_SOURCES:
        lines.append(f"and {len(sources) - MAX_SOURCES} more")
    return "\n".join(["Sources", *lines]) if lines else ""


def _address(url: str) -> str:
    try:
        parts = urlsplit(url)
        return f"{parts.hostname or ''}{parts.path}".removeprefix("www.").rstrip("/")
    except ValueError:
        return url


def _source(source: Citation) -> str:
    label = truncate(source.label, 70)
    anchor = link(source.url, label)
    return anchor if len(anchor.encode()) < MAX_TEXT_BYTES - 10 else escape(label)
