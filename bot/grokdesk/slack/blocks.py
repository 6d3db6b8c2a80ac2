"""Block Kit pieces. Only `mrkdwn` is parsed by Slack, so its callers escape what they put in."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from grokdesk.records import Button, Json, Notice
from grokdesk.slack.markup import escape
from grokdesk.slack.splitting import MESSAGE_BYTES, size, slices

TEXT_BYTES = 2900  # Slack takes 3,000 characters in a text object
BLOCKS_PER_MESSAGE = 40  # and 50 blocks in a message
PREVIEW_CHARACTERS = 200
CONFIRM_CHARACTERS = 300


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
    return [{"type": "section", "text": mrkdwn(part)} for part in slices(text, TEXT_BYTES)]


def small_print(text: str) -> list[Json]:
    return [{"type": "context", "elements": [mrkdwn(part)]} for part in slices(text, TEXT_BYTES)]


def literal(text: str, style: str = "preformatted") -> list[Json]:
    """Text exactly as it is: nothing in it is formatted, linked or hidden."""
    return [
        {
            "type": "rich_text",
            "elements": [{"type": f"rich_text_{style}", "elements": [{"type": "text", "text": t}]}],
        }
        for t in slices(text, MESSAGE_BYTES // 2)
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
    return sum(size(json.dumps(block, ensure_ascii=False)) for block in blocks)


def messages(blocks: Iterable[Json]) -> list[list[Json]]:
    """Share blocks out, in order, among as few messages as will hold them."""
    groups: list[list[Json]] = []
    for block in blocks:
        full = not groups or len(groups[-1]) == BLOCKS_PER_MESSAGE
        if full or weight([*groups[-1], block]) > MESSAGE_BYTES:
            groups.append([])
        groups[-1].append(block)
    return groups
