"""Takes out of Grok's text what is no part of an answer: citation markup, and mere white space."""

import re

OPENING = "{render_inline_citation"
MAX_INSIDE = 80  # characters between the name and the closing brace
_INSIDE = rf"[^{{}}\n]{{0,{MAX_INSIDE}}}"
MARKUP = re.compile(rf"{re.escape(OPENING)}{_INSIDE}\}}")
UNCLOSED = re.compile(rf"{re.escape(OPENING)}{_INSIDE}")
VISIBLE = re.compile(r"[^\s\u200b-\u200d\u2060\ufeff]")


class TextFilter:
    """Takes a stream's text piece by piece, and holds back only what may yet be dropped."""

    def __init__(self) -> None:
        self._held = ""
        self._blank: list[str] | None = []  # all that has come, until something is visible

    def feed(self, piece: str) -> str:
        text = self._held + piece
        start = text.rfind("{")
        tail = text[start:] if start >= 0 else ""
        self._held = tail if OPENING.startswith(tail) or UNCLOSED.fullmatch(tail) else ""
        return self._unless_blank(MARKUP.sub("", text.removesuffix(self._held)))

    def flush(self) -> str:
        """What was held back, unless it is markup that the end of the stream cut off."""
        held, self._held = self._held, ""
        return "" if held.startswith(OPENING) else self._unless_blank(held)

    def _unless_blank(self, text: str) -> str:
        if self._blank is None:
            return text
        self._blank.append(text)
        if not VISIBLE.search(text):
            return ""
        text, self._blank = "".join(self._blank), None
        return text
