"""Markdown and Slack's mrkdwn as trees of `[tag, attributes, *children]`. A string stays text."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from xml.sax.saxutils import unescape

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

Node = str | list[Any]

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_REFERENCE = re.compile(r"<([@#]\w+)(?:\|[^<>]*)?>")
_MRKDWN = re.compile(
    r"```(?P<pre>.+?)```|`(?P<code>[^`\n]+)`|<(?P<target>[^<>|]+)(?:\|(?P<label>[^<>]*))?>"
    r"|(?<!\w)\*(?P<strong>[^*\n]+)\*(?!\w)|(?<!\w)_(?P<em>[^_\n]+)_(?!\w)",
    re.DOTALL,
)


@lru_cache(maxsize=1024)
def markdown(text: str) -> list[Node]:
    return _children(SyntaxTreeNode(_MARKDOWN.parse(text)))


def mrkdwn(text: str) -> list[Node]:
    nodes: list[Node] = []
    end = 0
    for match in _MRKDWN.finditer(text):
        nodes += [_words(text[end : match.start()]), _marked(match)]
        end = match.end()
    return [*nodes, _words(text[end:])]


def _words(text: str) -> str:
    return unescape(text).replace(":warning:", "⚠")


def _marked(match: re.Match[str]) -> Node:
    if target := match["target"]:
        if target[0] in "@#":
            return ["mention", {"id": target}]
        if target.startswith("!date^"):
            seconds, form = f"{target}^".split("^")[1:3]
            return ["date", {"seconds": seconds, "format": unescape(form)}]
        if target.startswith("!subteam^"):
            return ["mention", {"id": "@" + target.partition("^")[2]}]
        return _link(unescape(target), [unescape(match["label"] or target)])
    tag = str(match.lastgroup)
    return [tag, {}, *([unescape(match[tag])] if tag in ("pre", "code") else mrkdwn(match[tag]))]


def _link(url: str, label: list[Node]) -> Node:
    is_web = url.lower().startswith(("https://", "http://"))
    return ["a", {"href": url}, *label] if is_web else ["span", {}, *label]


def _children(parent: SyntaxTreeNode) -> list[Node]:
    return [node for child in parent.children for node in _nodes(child)]


def _nodes(node: SyntaxTreeNode) -> Iterator[Node]:
    match node.type:
        case "text":
            for index, part in enumerate(_REFERENCE.split(node.content)):
                yield ["mention", {"id": part}] if index % 2 else part
        case "inline":
            yield from _children(node)
        case "softbreak" | "hardbreak":
            yield ["br", {}]
        case "code_inline":
            yield ["code", {}, node.content]
        case "fence" | "code_block":
            yield ["pre", {}, node.content]
        case "link":
            yield _link(str(node.attrs["href"]), _children(node))
        case "image":  # loading it would tell its host what the model has read
            yield _link(str(node.attrs["src"]), ["Image: ", *_children(node)])
        case "ordered_list":
            yield ["ol", {"start": node.attrs.get("start", 1)}, *_children(node)]
        case _:
            yield ["h4" if node.type == "heading" else node.tag, {}, *_children(node)]
