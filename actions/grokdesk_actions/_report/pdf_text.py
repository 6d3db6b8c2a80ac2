"""Breaks a paragraph into lines of shaped text, in either direction."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from .direction import levels
from .fonts import EM, Cluster, Style, graphemes, shape
from .inline import Run, is_right_to_left

_WIDE = "\u2e80-\ua4cf\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"
_CLOSING = "\u3001\u3002\u3009\u300b\u300d\u300f\u3011\u30fc\uff01\uff09\uff0c\uff1a\uff1b\uff1f"
_OPENING = "\u3008\u300a\u300c\u300e\u3010\uff08"
# A line may end after each of these.
_WORD = re.compile(
    rf"\n|[{_OPENING}]*[{_WIDE}][{_CLOSING}.,\ufe00-\ufe0f]* *|[^ \n{_WIDE}]+ *| +",
)


class Span(NamedTuple):
    """Shaped text of one style and direction."""

    run: Run
    level: int  # odd for right to left
    clusters: tuple[Cluster, ...]
    size: float
    width: float


Line = list[Span]
_Letter = tuple[str, Run, int]  # with its run and its level


class Paragraph:
    def __init__(self, runs: Iterable[Run], size: float, han: str) -> None:
        self.size, self._han = size, han
        owners = [(letter, run) for run in runs for letter in run.text]
        text = "".join(letter for letter, _ in owners)
        self.rtl = is_right_to_left(text)
        letters = [
            (*owner, level) for owner, level in zip(owners, levels(text, self.rtl), strict=True)
        ]
        self._words = [letters[slice(*word.span())] for word in _WORD.finditer(text)]

    def widths(self) -> tuple[float, float]:
        """The width that keeps its words whole, and the width that keeps it on one line."""
        each = [width(self._spans(word)) for word in self._words]
        return max(each, default=0), sum(each)

    def lines(self, room: float) -> list[Line]:
        """Each line's spans, from left to right."""
        lines: list[Line] = [[]]
        used = 0.0
        for spans in self._pieces(room):
            if spans is None or (used and used + width(_trimmed(spans)) > room):
                lines.append([])
                used = 0
            lines[-1] += spans or []
            used += width(spans or [])
        return [_reordered(_trimmed(line)) for line in lines]

    def _pieces(self, room: float) -> Iterator[Line | None]:
        """Each word, in pieces if it is wider than a line. None is a line break."""
        for word in self._words:
            if word[0][0] == "\n":
                yield None
            elif width(_trimmed(spans := self._spans(word))) <= room:
                yield spans
            else:
                start = 0
                for grapheme in graphemes("".join(letter for letter, _, _ in word)):
                    yield self._spans(word[start : start + len(grapheme)])
                    start += len(grapheme)

    def _spans(self, letters: list[_Letter]) -> Line:
        spans = []
        for (run, level, _), same in groupby(letters, lambda each: (*each[1:], each[0] == " ")):
            text = "".join(letter for letter, _, _ in same)
            clusters = shape(text, Style(run.marks, self._han), level % 2 == 1)
            size = self.size * (0.88 if "code" in run.marks else 1)
            advance = sum(cluster.advance for cluster in clusters)
            spans.append(Span(run._replace(text=text), level, clusters, size, advance * size / EM))
        return spans


def width(line: Line) -> float:
    return sum(span.width for span in line)


def _trimmed(line: Line) -> Line:
    return line[:-1] if line and line[-1].run.text[0] == " " else line


def _reordered(line: Line) -> Line:
    for level in range(max((span.level for span in line), default=0), 0, -1):
        groups = [(deep, list(spans)) for deep, spans in groupby(line, lambda s: s.level >= level)]  # noqa: B023
        line = [span for deep, spans in groups for span in (spans[::-1] if deep else spans)]
    return line
