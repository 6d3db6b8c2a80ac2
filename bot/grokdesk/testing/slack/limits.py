"""What Slack refuses in the content of a message or a view."""

import itertools
import re
from typing import Any

from markdown_it import MarkdownIt

from .render import Json, controls, nodes

MESSAGE_BLOCKS = 50
VIEW_BLOCKS = 100
MARKDOWN_CHARACTERS = 12_000
TEXT_CHARACTERS = 40_000
UPDATE_TEXT_CHARACTERS = 4_000
STREAM_BYTES = 11_000

BLOCK_TYPES = {
    *("actions", "context", "context_actions", "divider", "file", "header", "image", "input"),
    *("markdown", "plan", "rich_text", "section", "table", "task_card", "video"),
    "data_visualization",
}
FIELD_LENGTHS = {"action_id": 255, "block_id": 255, "value": 2000, "url": 3000}
ELEMENT_COUNTS = {"actions": 25, "context": 10, "context_actions": 5}

_markdown = MarkdownIt("commonmark").enable("table").disable("inline")


class Refusal(Exception):
    """An `ok: false` answer."""

    def __init__(self, error: str, reason: str = "", **fields: str) -> None:
        super().__init__(f"{error}: {reason}")
        self.body: Json = {"ok": False, "error": error, **fields}
        if reason:
            self.body["response_metadata"] = {"messages": [f"[ERROR] {reason}"]}


def required(arguments: Json, name: str) -> Any:
    if not arguments.get(name):
        raise Refusal("invalid_arguments", f"missing required field: {name}")
    return arguments[name]


def flag(value: object) -> bool:
    return value in (True, "1", "true")


def content(arguments: Json) -> tuple[str, list[Json]]:
    """The checked text and blocks of a post."""
    text, blocks = arguments.get("text") or "", arguments.get("blocks") or []
    if markdown := arguments.get("markdown_text"):
        if text or blocks:
            raise Refusal("markdown_text_conflict")
        if len(markdown) > MARKDOWN_CHARACTERS:
            raise Refusal("msg_too_long")
        blocks = [{"type": "markdown", "text": markdown}]
    if not (text or blocks or arguments.get("attachments")):
        raise Refusal("no_text")
    check_blocks(blocks)
    return text[:TEXT_CHARACTERS], blocks


def metadata(arguments: Json) -> Json | None:
    """Slack drops bad metadata, and posts the message all the same."""
    given: Json = arguments.get("metadata") or {}
    named = re.fullmatch(r"[\w-]+", given.get("event_type", ""), re.ASCII)
    return given if named and isinstance(given.get("event_payload"), dict) else None


def check_blocks(blocks: list[Json], most: int = MESSAGE_BLOCKS) -> None:
    try:
        for block in blocks:
            _check_block(block)
        # A chart's "value" is a number.
        for node in nodes([each for each in blocks if each["type"] != "data_visualization"]):
            _check_node(node)
    except (AttributeError, KeyError, TypeError) as error:
        raise Refusal("invalid_blocks", f"malformed block: {error!r}") from error
    _expect(_distinct(blocks, "block_id"), "block_id must be unique")
    charts = [block for block in blocks if block["type"] == "data_visualization"]
    _expect(len(charts) <= 2, "no more than 2 charts allowed")
    markdown = [block["text"] for block in blocks if block["type"] == "markdown"]
    if sum(map(len, markdown)) > MARKDOWN_CHARACTERS:
        raise Refusal("msg_blocks_too_long")
    count = len(blocks) - len(markdown) + sum(map(_expanded_count, markdown))
    _expect(count <= most, f"no more than {most} blocks allowed")


def _check_block(block: Json) -> None:
    kind = block["type"]
    _expect(kind in BLOCK_TYPES, f"unsupported block type: {kind}")
    _expect(_distinct(controls(block), "action_id"), "action_id must be unique in a block")
    if kind == "data_visualization":
        _check_chart(block["title"], block["chart"])
    if most := ELEMENT_COUNTS.get(kind):
        _expect(0 < len(block["elements"]) <= most, f"{kind} takes 1 to {most} elements")


def _check_chart(title: str, chart: Json) -> None:
    _expect(0 < len(title) <= 50, "a chart's title takes 1 to 50 characters")
    if chart["type"] == "pie":
        points, names = chart["segments"], []
        _expect(0 < len(points) <= 12, "a pie takes 1 to 12 segments")
        _expect(all(each["value"] > 0 for each in points), "a segment must be positive")
    else:
        _expect(chart["type"] in ("bar", "line", "area"), "unknown chart type")
        series, categories = chart["series"], chart["axis_config"]["categories"]
        _expect(0 < len(series) <= 12 and _distinct(series, "name"), "1 to 12 distinct series")
        _expect(0 < len(categories) <= 20, "a series takes 1 to 20 points")
        for each in series:
            labels = sorted(point["label"] for point in each["data"])
            _expect(labels == sorted(set(categories)), "one point for each category")
        points = [point for each in series for point in each["data"]]
        names = [each["name"] for each in series]
    _expect(all(isinstance(each["value"], int | float) for each in points), "not a number")
    texts = [*names, *(each["label"] for each in points)]
    _expect(all(0 < len(text) <= 20 for text in texts), "a label takes 1 to 20 characters")


def _check_node(node: Json) -> None:
    for name, most in FIELD_LENGTHS.items():
        if name in node:
            _expect(0 < len(node[name]) <= most, f"{name} takes 1 to {most} characters")
    if "type" in node and "confirm" in node:
        _check_confirm(node["confirm"])
    match node.get("type"):
        case "markdown" | "text":
            _expect(node["text"] != "", "text must not be empty")
        case "mrkdwn" | "plain_text":
            _expect(0 < len(node["text"]) <= 3000, "text takes 1 to 3000 characters")
        case "header":
            _check_label(node["text"], 150)
        case "button":
            _check_label(node["text"], 75)
        case "feedback_buttons":
            for thumb in (node["positive_button"], node["negative_button"]):
                _check_label(thumb["text"], 75)
                _expect("value" in thumb, "a feedback button needs a value")
        case "section":
            fields = node.get("fields", [])
            texts = [node["text"], *fields] if "text" in node else fields
            _expect(bool(texts), "a section needs text or fields")
            _expect(all(t["type"] in ("mrkdwn", "plain_text") for t in texts), "not a text object")
            _expect(len(fields) <= 10, "no more than 10 fields allowed")
            _expect(all(len(f["text"]) <= 2000 for f in fields), "a field takes 2000 characters")
        case "static_select" if "option_groups" not in node:
            options = node["options"]
            _expect(0 < len(options) <= 100, "a menu takes 1 to 100 options")
            _expect(node.get("initial_option", options[0]) in options, "unknown initial_option")
            for option in options:
                _check_label(option["text"], 75)


def _check_confirm(dialog: Json) -> None:
    for name, most in {"title": 100, "confirm": 30, "deny": 30}.items():
        _check_label(dialog[name], most)
    _expect(len(dialog["text"]["text"]) <= 300, "a confirmation takes 300 characters")


def _check_label(label: Json, most: int) -> None:
    fits = label["type"] == "plain_text" and len(label["text"]) <= most
    _expect(fits, f"a label is plain_text of up to {most} characters")


def _expanded_count(markdown: str) -> int:
    """Slack's rule is unpublished. Here a heading, rule or table is a block, as is each gap."""
    parts = [t.type for t in _markdown.parse(markdown) if t.level == 0 and t.nesting >= 0]
    runs = itertools.groupby(parts, lambda part: part in ("heading_open", "hr", "table_open"))
    return sum(len(list(run)) if stands_alone else 1 for stands_alone, run in runs)


def _distinct(items: list[Json], key: str) -> bool:
    values = [item[key] for item in items if key in item]
    return len(values) == len(set(values))


def _expect(holds: bool, reason: str) -> None:
    if not holds:
        raise Refusal("invalid_blocks", reason)
