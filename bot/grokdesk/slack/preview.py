"""Shows a Markdown message on a card: styled as it will look, but inert and with nothing hidden.

All of it stands inside a quote, so it cannot pass for the card's own words. It is made of text
elements only, so it pings nobody, and a link cannot be followed before it is approved.
"""

import re
import string
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import groupby

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from grokdesk.records import Json
from grokdesk.slack import blocks
from grokdesk.slack.markdown import MAX_MESSAGE_BYTES, slices
from grokdesk.slack.markup import visible

Styles = frozenset[str]
Run = tuple[str, Styles]

MAX_QUOTE_BYTES = MAX_MESSAGE_BYTES // 2
PLAIN: Styles = frozenset()

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_STYLES = {"strong": "bold", "heading": "bold", "th": "bold", "em": "italic", "s": "strike"}
_BETWEEN = {"root": "\n\n", "tr": " | "} | dict.fromkeys(("table", "thead", "tbody"), "\n")
_WORD = re.compile(rf"[^\s{re.escape(string.punctuation)}]+")
_MENTION = re.compile(r"<([@#])([A-Z0-9]+)>")


def preview(markdown: str, names: Mapping[str, str]) -> list[Json] | None:
    """Return the blocks, or None if styling would hide part of the text.

    `names` has the names of the people and channels that it mentions, by id.
    """
    source, found = visible(markdown), dict[str, object]()
    runs = list(_runs(SyntaxTreeNode(_PARSER.parse(source, found)), PLAIN, ""))
    shown = Counter(word for text, _ in runs for word in _WORD.findall(text))
    if found.get("references") or not shown or Counter(_WORD.findall(source)) - shown:
        return None
    quotes: list[list[Json]] = []
    room = 0
    for styles, alike in groupby(runs, key=lambda run: run[1]):
        text = "".join(text for text, _ in alike)
        text = text if "code" in styles else with_names(text, names)
        style = {"style": dict.fromkeys(sorted(styles), True)} if styles else {}
        for piece in slices(visible(text), MAX_QUOTE_BYTES // 2):
            element = {"type": "text", "text": piece, **style}
            if (weight := blocks.weight([element])) > room:
                quotes.append([])
                room = MAX_QUOTE_BYTES
            quotes[-1].append(element)
            room -= weight
    return [
        {"type": "rich_text", "elements": [{"type": "rich_text_quote", "elements": quote}]}
        for quote in quotes
    ]


def with_names(text: str, names: Mapping[str, str]) -> str:
    """Write each mention as "@Name" or "#name", which notifies nobody."""
    return _MENTION.sub(lambda m: m[1] + names[m[2]] if m[2] in names else m[0], text)


def _runs(node: SyntaxTreeNode, styles: Styles, indent: str) -> Iterator[Run]:
    if style := _STYLES.get(node.type):
        styles |= {style}
    match node.type:
        case "text":
            yield node.content, styles
        case "softbreak" | "hardbreak":
            yield f"\n{indent}", PLAIN
        case "code_inline":
            yield node.content, styles | {"code"}
        case "fence" | "code_block":
            if node.info:
                yield f"{node.info}\n", frozenset({"italic"})
            yield node.content.removesuffix("\n"), frozenset({"code"})
        case "hr":
            yield "———", PLAIN
        case "link" | "image":
            label = list(_joined(node, "", styles, indent))
            address = str(node.attrs.get("href") or node.attrs.get("src") or "")
            yield from label
            if "".join(text for text, _ in label) != address:
                yield f" ({address})", PLAIN
        case "bullet_list" | "ordered_list":
            yield from _joined(node, f"\n{indent}", styles, indent)
        case "list_item":
            yield f"{node.info}. " if node.info else "• ", PLAIN
            yield from _joined(node, f"\n{indent}    ", styles, f"{indent}    ")
        case "blockquote":
            yield "│ ", PLAIN
            yield from _joined(node, f"\n{indent}│ ", styles, f"{indent}│ ")
        case _:
            yield from _joined(node, _BETWEEN.get(node.type, ""), styles, indent)


def _joined(parent: SyntaxTreeNode, between: str, styles: Styles, indent: str) -> Iterator[Run]:
    for number, child in enumerate(parent.children):
        if number and between:
            yield between, PLAIN
        yield from _runs(child, styles, indent)
