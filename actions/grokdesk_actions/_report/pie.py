"""Lays a pie out, with a key that gives each slice's value and share."""

from dataclasses import dataclass

from .charts import COLOURS, LEADING, Panel, Stroke, Text, rounded, wrap
from .document import Chart

DIAMETER = 190
KEY_LEFT, KEY_CHARACTERS = DIAMETER + 24, 46
WHITENESS = (0, 0.45, 0.75)  # the colours come round again, paler
MAX_SLICES = len(COLOURS) * len(WHITENESS)


@dataclass(frozen=True)
class Slice:
    start: float  # in degrees, clockwise from the top
    end: float
    colour: str


def why_no_pie(chart: Chart) -> str:
    """Why a pie would misstate these numbers, or "" if it would not."""
    values = chart.series[0].values
    if len(chart.series) > 1:
        return "a pie has only one series"
    if any(value is None or value < 0 for value in values) or not any(values):
        return "a pie cannot show a value that is unknown or below zero, or a total of zero"
    return f"a pie has up to {MAX_SLICES} slices" if len(values) > MAX_SLICES else ""


def layout(chart: Chart) -> tuple[Panel, list[Slice]]:
    """The key, and the slices that go to its left."""
    (series,) = chart.series
    values = [value or 0 for value in series.values]
    key, slices, angle = Panel(), [], 0.0
    _write(key, KEY_LEFT, series.name)
    for index, (label, value) in enumerate(zip(chart.labels, values, strict=True)):
        share, colour, middle = value / sum(values), _colour(index), key.height + 5
        key.shapes.append(Stroke(KEY_LEFT, middle, KEY_LEFT + 8, middle, colour, 8))
        _write(key, KEY_LEFT + 12, f"{label}: {rounded(value)} ({share:.1%})")
        if share:
            slices.append(Slice(angle, angle + 360 * share, colour))
            angle = slices[-1].end
    key.height = max(key.height, DIAMETER)
    return key, slices


def _write(key: Panel, x: float, text: str) -> None:
    for line in wrap(text, KEY_CHARACTERS):
        key.shapes.append(Text(x, key.height + 8, line))
        key.height += LEADING
    key.height += 3


def _colour(index: int) -> str:
    lap, place = divmod(index, len(COLOURS))
    parts = bytes.fromhex(COLOURS[place][1:])
    return "#" + bytes(round(part + (255 - part) * WHITENESS[lap]) for part in parts).hex()
