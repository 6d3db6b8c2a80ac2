"""Lays a chart out as plain shapes, in points from the top left, for HTML and PDF to draw."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from rich.cells import cell_len, chop_cells

from .document import Chart, number

WIDTH = 480
MAX_HEIGHT = 520  # a longer bar chart goes on in another panel, so that it can cross pages
FONT_SIZE = 8
LETTER_WIDTH = 5  # a generous average width
LEADING = 10
BAR = 11
INK, GRID = "#39424e", "#dde2e8"
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")  # colour-blind safe


@dataclass(frozen=True)
class Stroke:
    """A straight line. Bars, dots and keys are thick ones."""

    x1: float
    y1: float
    x2: float
    y2: float
    colour: str
    width: float = 0.6


@dataclass(frozen=True)
class Text:
    x: float
    y: float
    text: str
    anchor: Literal["start", "middle", "end"] = "start"


@dataclass
class Panel:
    height: float = 0
    shapes: list[Stroke | Text] = field(default_factory=list)


@dataclass(frozen=True)
class _Scale:
    ticks: list[float]
    start: float
    end: float

    def __call__(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return self.start + share * (self.end - self.start)


def panels(chart: Chart) -> list[Panel]:
    return list(_bars(chart)) if chart.kind == "bar" else [_lines(chart)]


def _bars(chart: Chart) -> Iterator[Panel]:
    """Draw horizontal bars, which leave room for any number of long labels."""
    labels = [wrap(label, 28) for label in chart.labels]
    left = max(_width(line) for lines in labels for line in lines) + 16
    values = _values(chart)
    room = max(map(_width, map(rounded, values))) + 16
    x = _Scale(_ticks([0, *values]), left + (room if min(values) < 0 else 0), WIDTH - room)

    rows = list(enumerate(labels))
    while rows:
        panel = _with_legend(chart)
        top, drawn = panel.height, list[Stroke | Text]()
        while rows and panel.height < MAX_HEIGHT:
            index, lines = rows.pop(0)
            bars, words = BAR * len(chart.series), LEADING * len(lines)
            middle = panel.height + max(bars, words) / 2 + 3
            for n, line in enumerate(lines):
                drawn.append(Text(left - 8, middle - words / 2 + n * LEADING + 8, line, "end"))
            for n, series in enumerate(chart.series):
                if (value := series.values[index]) is not None:
                    drawn += _bar(x, middle - bars / 2 + (n + 0.5) * BAR, value, COLOURS[n])
            panel.height += max(bars, words) + 6
        for tick in x.ticks:
            panel.shapes.append(Stroke(x(tick), top, x(tick), panel.height, GRID if tick else INK))
            panel.shapes.append(Text(x(tick), panel.height + 11, _brief(tick), "middle"))
        yield Panel(panel.height + 18, panel.shapes + drawn)


def _bar(x: _Scale, y: float, value: float, colour: str) -> Iterator[Stroke | Text]:
    yield Stroke(x(0), y, x(value), y, colour, BAR - 1)
    gap = -3 if value < 0 else 3
    yield Text(x(value) + gap, y + 3, rounded(value), "end" if value < 0 else "start")


def _lines(chart: Chart) -> Panel:
    panel = _with_legend(chart)
    shapes, bottom = panel.shapes, panel.height + 180
    y = _Scale(_ticks(_values(chart)), bottom, panel.height + 4)
    left = max(_width(_brief(tick)) for tick in y.ticks) + 10
    for tick in y.ticks:
        shapes.append(Stroke(left, y(tick), WIDTH, y(tick), GRID if tick else INK))
        shapes.append(Text(left - 5, y(tick) + 3, _brief(tick), "end"))

    labels = [wrap(label, 14) for label in chart.labels]
    widest = max(_width(line) for lines in labels for line in lines) + 8
    step = (WIDTH - left - widest) / len(labels)
    xs = [left + widest / 2 + step * (index + 0.5) for index in range(len(labels))]
    for x, lines in list(zip(xs, labels, strict=True))[:: math.ceil(widest / step)]:
        shapes.append(Stroke(x, bottom, x, bottom + 3, INK))
        shapes += (
            Text(x, bottom + 13 + n * LEADING, line, "middle") for n, line in enumerate(lines)
        )

    dot = 1.8 if step > 8 else 0.7
    for series, colour in zip(chart.series, COLOURS, strict=False):
        points = [None if v is None else (x, y(v)) for x, v in zip(xs, series.values, strict=True)]
        shapes += (Stroke(*a, *b, colour, 1.4) for a, b in pairwise(points) if a and b)
        shapes += (Stroke(x - dot, h, x + dot, h, colour, 2 * dot) for x, h in filter(None, points))
    return Panel(bottom + 10 + LEADING * max(map(len, labels)), shapes)


def _with_legend(chart: Chart) -> Panel:
    shapes: list[Stroke | Text] = []
    x, y = 0, 6
    for series, colour in zip(chart.series, COLOURS, strict=False):
        width = _width(series.name) + 26
        if x and x + width > WIDTH:
            x, y = 0, y + 13
        shapes += [Stroke(x, y, x + 8, y, colour, 8), Text(x + 12, y + 3, series.name)]
        x += width
    return Panel(y + 12, shapes)


def _values(chart: Chart) -> list[float]:
    return [each for series in chart.series for each in series.values if each is not None] or [0]


def _ticks(values: list[float]) -> list[float]:
    """A few round numbers that enclose the values."""
    low, high = min(values), max(values)
    if math.isclose(low, high, rel_tol=1e-9, abs_tol=1e-30):
        margin = max(abs(low) / 10, 1)
        low, high = low - margin, high + margin
    rough = (high - low) / 5
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= rough)
    return [n * step for n in range(math.floor(low / step), math.ceil(high / step) + 1)]


def rounded(value: float) -> str:
    return number(round(value, 3)) if abs(value) >= 1 else f"{value:.4g}"


def _brief(tick: float) -> str:
    for size, suffix in (1e12, "T"), (1e9, "B"), (1e6, "M"):
        if abs(tick) >= size:
            return f"{tick / size:,.12g}{suffix}"
    return f"{tick:,.12g}"


def _width(text: str) -> int:
    return LETTER_WIDTH * cell_len(text) + 2 * sum(map(str.isupper, text))


def wrap(text: str, cells: int) -> list[str]:
    lines: list[str] = []
    for piece in (piece for word in text.split() for piece in chop_cells(word, cells)):
        if lines and cell_len(f"{lines[-1]} {piece}") <= cells:
            lines[-1] += f" {piece}"
        else:
            lines.append(piece)
    return lines or [""]
