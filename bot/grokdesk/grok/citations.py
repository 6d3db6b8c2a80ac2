"""Removes the citation markup that Grok sometimes leaves in its text. Sources are listed apart."""

import re

OPENING = "{render_inline_citation"
MAX_INSIDE = 80  # characters between the name and the closing brace
_INSIDE = rf"[^{{}}\n]{{0,{MAX_INSIDE}}}"
MARKUP = re.compile(rf"{re.escape(OPENING)}{_INSIDE}\}}")
UNCLOSED = re.compile(rf"{re.escape(OPENING)}{_INSIDE}")


class CitationFilter:
    """Takes a stream's text piece by piece, and holds back only what may still become markup."""

    def __init__(self) -> None:
        self._held = ""

    def feed(self, piece: str) -> str:
        text = self._held + piece
        start = text.rfind("{")
        tail = text[start:] if start >= 0 else ""
        self._held = tail if OPENING.startswith(tail) or UNCLOSED.fullmatch(tail) else ""
        return MARKUP.sub("", text.removesuffix(self._held))

    def flush(self) -> str:
        """What was held back, unless it is markup that the end of the stream cut off."""
        held, self._held = self._held, ""
        return "" if held.startswith(OPENING) else held
