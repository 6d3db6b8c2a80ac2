"""Markdown that fetches nothing and runs nothing when someone opens it."""

import re

from markdown_it import MarkdownIt

_PARSER = MarkdownIt("commonmark").enable("table")
_ACTIVE_TOKENS = {"html_block", "html_inline", "image"}

_OPENER = r"(?P<opener><(?=[A-Za-z/!?])|!(?=\[))"
# Escapes, code spans and autolinks are matched only to be stepped over.
_IN_PROSE = re.compile(rf"\\.|`[^`\n]+`|<https?://[^\s<>]*>|{_OPENER}")
_ANYWHERE = re.compile(rf"\\.|{_OPENER}")


def inert(markdown: str) -> str:
    """Turn raw HTML into text and images into links, leaving code as it is."""
    if not _is_active(markdown):
        return markdown
    code_lines = {
        number
        for token in _PARSER.parse(markdown)
        if token.type in ("fence", "code_block") and token.map
        for number in range(*token.map)
    }
    careful = "\n".join(
        line if number in code_lines else _IN_PROSE.sub(_escape, line)
        for number, line in enumerate(markdown.split("\n"))
    )
    # Escaping can change what counts as code. Safety then comes before looks.
    return _ANYWHERE.sub(_escape, markdown) if _is_active(careful) else careful


def _escape(match: re.Match[str]) -> str:
    return f"\\{match[0]}" if match["opener"] else match[0]


def _is_active(markdown: str) -> bool:
    tokens = (
        part for token in _PARSER.parse(markdown) for part in (token, *(token.children or ()))
    )
    return any(token.type in _ACTIVE_TOKENS for token in tokens)
