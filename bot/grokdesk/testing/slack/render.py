"""What a person sees of Block Kit, and whom it pings."""

import re
from collections.abc import Iterator
from typing import Any
from xml.sax.saxutils import unescape

Json = dict[str, Any]

GROUP_PING = re.compile(r"<!(channel|here|everyone|subteam\^\w+)(?:\|[^>]*)?>")
BARE_PING = re.compile(r"(?<!\w)@(channel|here|everyone)\b")


def nodes(tree: object) -> Iterator[Json]:
    """Every object in a tree of blocks, parents first."""
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for child in tree:
            yield from nodes(child)


def controls(block: Json) -> list[Json]:
    """The buttons, menus and other interactive elements of a block."""
    if block["type"] in ("actions", "context_actions"):
        return [each for each in block["elements"] if each["type"] != "feedback_buttons"]
    accessory = block.get("accessory")
    return [accessory] if accessory and accessory["type"] != "image" else []


def visible(node: Json) -> str:
    """A block or element as text. Markup stays; mrkdwn's three escapes are undone."""
    match node["type"]:
        case "markdown" | "plain_text" | "raw_text" | "text":
            return str(node["text"])
        case "mrkdwn":
            return unescape(node["text"])
        case "section" | "header":
            return joined("\n", [node.get("text"), *node.get("fields", [])])
        case "context":
            return joined(" ", node["elements"])
        case "rich_text" | "rich_text_list":
            return joined("\n", node["elements"])
        case "rich_text_section" | "rich_text_preformatted" | "rich_text_quote":
            return joined("", node["elements"])
        case "table":
            return "\n".join(joined(" | ", row) for row in node["rows"])
        case "data_visualization":
            return f"[Chart: {node['title']}]"
        case "link":
            return str(node.get("text") or node["url"])
        case "user":
            return f"<@{node['user_id']}>"
        case "channel":
            return f"<#{node['channel_id']}>"
        case "broadcast":
            return f"<!{node['range']}>"
        case "usergroup":
            return f"<!subteam^{node['usergroup_id']}>"
        case "emoji":
            return f":{node['name']}:"
    return ""


def joined(separator: str, parts: list[Any]) -> str:
    return separator.join(text for part in parts if part and (text := visible(part)))


def group_pings(text: str, blocks: list[Json]) -> list[str]:
    found = GROUP_PING.findall(text)
    for node in nodes(blocks):
        kind = node.get("type")
        if kind in ("markdown", "mrkdwn"):
            found += GROUP_PING.findall(node["text"])
        if kind == "mrkdwn" and not node.get("verbatim"):
            found += BARE_PING.findall(node["text"])
        if kind in ("broadcast", "usergroup"):
            found += GROUP_PING.findall(visible(node))
    return list(dict.fromkeys(found))


def has_link(text: str, blocks: list[Json]) -> bool:
    marked_up = (n["text"] for n in nodes(blocks) if n.get("type") in ("markdown", "mrkdwn"))
    return any(re.search(r"https?://", part) for part in (text, *marked_up)) or any(
        node.get("type") == "link" for node in nodes(blocks)
    )
