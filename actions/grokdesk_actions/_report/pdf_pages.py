"""Strips of a page's width, and how they are dealt out to pages. Places are in points."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from .charts import Stroke
from .pdf_text import Line, width

PAGE_WIDTH, PAGE_HEIGHT, MARGIN = 595.28, 841.89, 72  # A4
HEIGHT = PAGE_HEIGHT - 2 * MARGIN
INK, ACCENT, SHADE, RULE = "#1c232b", "#0063a0", "#f2f5f8", "#dde2e8"


class Words(NamedTuple):
    x: float
    y: float  # the baseline
    line: Line
    colour: str = INK


@dataclass
class Strip:
    """Something that no page break may cut, such as a line, a row or a chart."""

    height: float
    shapes: list[Words | Stroke] = field(default_factory=list)
    gap: float = 0  # above it, except at the top of a page
    keeps_next: bool = False
    header: list["Strip"] = field(default_factory=list)  # repeated if it begins a page


Page = list[tuple[float, Strip]]  # each strip, with its distance from the top margin


def aligned(line: Line, side: str, left: float, room: float, y: float, colour: str = INK) -> Words:
    share = {"left": 0, "center": 0.5, "right": 1}[side]
    return Words(left + share * (room - width(line)), y, line, colour)


def paginate(strips: Iterable[Strip]) -> list[Page]:
    pages: list[Page] = [[]]
    y = 0.0
    for group in _kept_together(strips):
        if y and y + sum(strip.gap + strip.height for strip in group) > HEIGHT:
            pages.append([])
            y, group = 0, [*group[0].header, *group]
        for strip in group:
            y += strip.gap if y else 0
            pages[-1].append((y, strip))
            y += strip.height
    return pages


def _kept_together(strips: Iterable[Strip]) -> Iterator[list[Strip]]:
    group: list[Strip] = []
    for strip in strips:
        needed = [*group[0].header, *group, strip] if group else []
        if sum(each.gap + each.height for each in needed) > HEIGHT:
            yield group
            group = []
        group.append(strip)
        if not strip.keeps_next:
            yield group
            group = []
    if group:
        yield group
