"""Writes laid-out pages as a PDF file.

Glyphs are embedded as outlines, in Type 3 fonts. That works for variable fonts, and gives each
cluster its own text, so that a reader can search and copy any script.
"""

from collections.abc import Iterator
from io import BytesIO
from itertools import groupby
from typing import Any

import uharfbuzz as hb
from pydyf import PDF, Array, Dictionary, Stream, String

from .charts import WIDTH, Stroke
from .fonts import EM, Cluster
from .pdf_pages import ACCENT, MARGIN, PAGE_HEIGHT, PAGE_WIDTH, Page, Words
from .pdf_text import Span, width

LEFT = (PAGE_WIDTH - WIDTH) / 2
CODES = range(33, 133)  # of one font: a character map's section holds 100
BOX = (-EM, -EM, 4 * EM, 2 * EM)  # around any cluster


def write(title: str, pages: list[Page]) -> bytes:
    file = _File()
    for page in pages:
        file.add_page(page)
    file.embed_fonts()
    file.pdf.info["Title"] = String(title)
    file.pdf.write(output := BytesIO())
    return output.getvalue()


class _File:
    def __init__(self) -> None:
        self.pdf = PDF()
        self._fonts = Dictionary()
        self._resources = self._add(Dictionary({"Font": self._fonts}))
        self._numbers: dict[object, int] = {}
        self._clusters: list[Cluster] = []

    def add_page(self, page: Page) -> None:
        commands: list[str] = []
        links: list[Any] = []
        for offset, strip in page:
            top = PAGE_HEIGHT - MARGIN - offset
            for shape in strip.shapes:
                if isinstance(shape, Stroke):
                    commands.append(_stroke(shape, top))
                else:
                    commands += self._words(shape, top, links)
        entries = {
            "Type": "/Page",
            "Parent": self.pdf.pages.reference,
            "MediaBox": Array([0, 0, PAGE_WIDTH, PAGE_HEIGHT]),
            "Resources": self._resources,
            "Contents": self._add(Stream(commands, compress=True)),
        }
        self.pdf.add_page(Dictionary(entries | ({"Annots": Array(links)} if links else {})))

    def embed_fonts(self) -> None:
        for number, start in enumerate(range(0, len(self._clusters), len(CODES))):
            clusters = dict(zip(CODES, self._clusters[start : start + len(CODES)], strict=False))
            outlines = {
                f"g{code}": self._add(Stream(_outline(cluster), compress=True))
                for code, cluster in clusters.items()
            }
            names = Array([CODES[0], *(f"/{name}" for name in outlines)])
            font = {
                "Type": "/Font",
                "Subtype": "/Type3",
                "FontBBox": Array(BOX),
                "FontMatrix": Array([1 / EM, 0, 0, 1 / EM, 0, 0]),
                # Poppler guesses a font's size from its first width, taking it for half an em.
                "FirstChar": CODES[0] - 1,
                "LastChar": max(clusters),
                "Widths": Array([EM // 2, *(cluster.advance for cluster in clusters.values())]),
                "Encoding": Dictionary({"Differences": names}),
                "CharProcs": Dictionary(outlines),
                "ToUnicode": self._add(Stream(_character_map(clusters), compress=True)),
            }
            self._fonts[f"F{number}"] = self._add(Dictionary(font))

    def _words(self, words: Words, top: float, links: list[Any]) -> Iterator[str]:
        x, y = LEFT + words.x, top - words.y
        for (url, is_struck, size), same in groupby(words.line, _look):
            spans, colour = list(same), ACCENT if url else words.colour
            end = x + width(spans)
            yield f"BT {_rgb(colour)} rg {x:.2f} {y:.2f} Td"
            codes = (self._code(cluster) for span in spans for cluster in span.clusters)
            for font, run in groupby(codes, lambda code: code[0]):
                shown = "".join(text for _, text in run).replace("><", "")
                yield f"/F{font} {size:g} Tf [{shown}] TJ"
            yield "ET"
            if is_struck:
                middle = words.y - size * 0.3
                yield _stroke(Stroke(x - LEFT, middle, end - LEFT, middle, colour), top)
            if url:
                links.append(self._add(_link(url, (x, y - size / 4, end, y + size))))
            x = end

    def _code(self, cluster: Cluster) -> tuple[int, str]:
        """The number of a cluster's font, and its code there, followed by any kerning."""
        key = (cluster.text, id(cluster.font), cluster.glyphs)
        number = self._numbers.setdefault(key, len(self._clusters))
        if number == len(self._clusters):
            self._clusters.append(cluster)
        font, place = divmod(number, len(CODES))
        kerning = self._clusters[number].advance - cluster.advance
        return font, f"<{CODES[place]:02x}>{kerning or ''}"

    def _add(self, item: Any) -> Any:
        self.pdf.add_object(item)
        return item.reference


def _look(span: Span) -> tuple[str, bool, float]:
    return span.run.url, "s" in span.run.marks, span.size


def _link(url: str, box: tuple[float, ...]) -> Any:
    action = Dictionary({"S": "/URI", "URI": String(url)})
    place = {"Rect": Array(box), "Border": Array([0, 0, 0])}
    return Dictionary({"Type": "/Annot", "Subtype": "/Link", "A": action, **place})


def _stroke(line: Stroke, top: float) -> str:
    start = f"{LEFT + line.x1:.2f} {top - line.y1:.2f}"
    end = f"{LEFT + line.x2:.2f} {top - line.y2:.2f}"
    return f"{_rgb(line.colour)} RG {line.width:.2f} w {start} m {end} l S"


def _rgb(colour: str) -> str:
    return " ".join(f"{part / 255:.3f}" for part in bytes.fromhex(colour[1:]))


def _outline(cluster: Cluster) -> list[str]:
    path: list[str] = []
    points: list[float] = [0, 0]

    def tracer(operator: str) -> Any:
        def trace(*arguments: Any) -> None:
            *numbers, origin = arguments
            placed = [round(number + origin[n % 2]) for n, number in enumerate(numbers)]
            points.extend(placed)
            path.append(" ".join([*map(str, placed), operator]))

        return trace

    pen = hb.DrawFuncs()  # it turns quadratic curves into cubic ones
    pen.set_move_to_func(tracer("m"))
    pen.set_line_to_func(tracer("l"))
    pen.set_cubic_to_func(tracer("c"))
    pen.set_close_path_func(tracer("h"))
    for glyph, *origin in cluster.glyphs:
        cluster.font.draw_glyph(glyph, pen, origin)
    xs, ys = points[::2], points[1::2]
    size = f"{cluster.advance} 0 {min(xs)} {min(ys)} {max(xs)} {max(ys)} d1"
    return [size, *path, "f"] if path else [size]


def _character_map(clusters: dict[int, Cluster]) -> list[str]:
    return [
        "/CIDInit /ProcSet findresource begin 12 dict begin begincmap",
        "/CMapName /Adobe-Identity-UCS def /CMapType 2 def",
        "1 begincodespacerange <00> <ff> endcodespacerange",
        f"{len(clusters)} beginbfchar",
        *(f"<{code:02x}> <{it.text.encode('utf-16-be').hex()}>" for code, it in clusters.items()),
        "endbfchar",
        "endcmap CMapName currentdict /CMap defineresource pop end end",
    ]
