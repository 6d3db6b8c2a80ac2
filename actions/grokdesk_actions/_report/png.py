"""A chart as a picture, from the same shapes that HTML and PDF draw."""

import io
import math
from collections.abc import Sequence

import uharfbuzz as hb
from PIL import Image, ImageDraw

from grokdesk import ActionError

from . import pie
from .charts import FONT_SIZE, INK, WIDTH, Panel, Stroke, panels
from .document import Chart
from .fonts import EM, han_form, missing
from .inline import Run
from .pdf_text import Line, Paragraph, width

SCALE = 4  # pixels to a point. It is halved at the end, which smooths the lines.
MARGIN = 12
TITLE_SIZE, TITLE_LEADING = 11, 15
ANCHORS = {"start": 0, "middle": 0.5, "end": 1}


def render(chart: Chart, as_pie: bool = False) -> bytes:
    """A whole chart, under its title."""
    words = [chart.title, *chart.labels, *(series.name for series in chart.series)]
    if absent := missing("".join(words)):
        raise ActionError(
            f"No font here can draw “{absent[:10]}”. Use other labels, or give a table instead."
        )
    if as_pie:
        key, slices = pie.layout(chart)
        return _picture([key], chart.title, slices)
    return _picture(panels(chart), chart.title)


def paint(panel: Panel, title: str = "") -> bytes:
    return _picture([panel], title)


def _picture(parts: Sequence[Panel], title: str, slices: Sequence[pie.Slice] = ()) -> bytes:
    heading = _lines(Run(title, ("strong",)), TITLE_SIZE, WIDTH) if title else []
    top: float = MARGIN + TITLE_LEADING * len(heading) + (4 if title else 0)
    height = top + sum(panel.height for panel in parts) + MARGIN
    image = Image.new("RGB", ((WIDTH + 2 * MARGIN) * SCALE, math.ceil(height) * SCALE), "white")
    draw = ImageDraw.Draw(image)
    for number, line in enumerate(heading):
        _write(image, line, MARGIN, MARGIN + TITLE_SIZE + number * TITLE_LEADING)
    circle = [n * SCALE for n in (MARGIN, top, MARGIN + pie.DIAMETER, top + pie.DIAMETER)]
    for each in slices:
        edge = "white" if len(slices) > 1 else None
        draw.pieslice(circle, each.start - 90, each.end - 90, each.colour, edge, 2)
    for panel in parts:
        for shape in panel.shapes:
            if isinstance(shape, Stroke):
                ends = MARGIN + shape.x1, top + shape.y1, MARGIN + shape.x2, top + shape.y2
                if ends[:2] != ends[2:]:
                    draw.line([n * SCALE for n in ends], shape.colour, round(shape.width * SCALE))
            else:
                line = _lines(Run(shape.text), FONT_SIZE, math.inf)[0]
                left = MARGIN + shape.x - width(line) * ANCHORS[shape.anchor]
                _write(image, line, left, top + shape.y)
        top += panel.height
    file = io.BytesIO()
    image.reduce(2).save(file, "PNG")
    return file.getvalue()


def _lines(run: Run, size: float, room: float) -> list[Line]:
    return Paragraph([run], size, han_form(run.text)).lines(room)


def _write(image: Image.Image, line: Line, x: float, y: float) -> None:
    raster = hb.RasterDraw()
    for span in line:
        unit = span.size / EM
        for cluster in span.clusters:
            for glyph, dx, dy in cluster.glyphs:
                at = (x + dx * unit) * SCALE, (y - dy * unit) * SCALE
                raster.transform = (unit * SCALE, 0, 0, -unit * SCALE, *at)
                raster.draw_glyph(cluster.font, glyph)
            x += cluster.advance * unit
    if (drawn := raster.render()) and (box := drawn.extents).width and box.height:
        mask = Image.frombytes("L", (box.width, box.height), drawn.buffer, "raw", "L", box.stride)
        image.paste(INK, (box.x_origin, box.y_origin), mask)
