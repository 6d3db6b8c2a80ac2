"""A PowerPoint deck as text, with its tables, charts' data, speaker notes and comments."""

from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from pptx import Presentation
from pptx.shapes.group import GroupShape

from grokdesk.documents.document import Document, left_out, not_text


def read_slides(file: BinaryIO) -> Document:
    with ZipFile(file) as archive:
        # A chart is read here, and is what brings most embedded files.
        parts = [part for part in archive.namelist() if "/charts/" not in part]
        has_charts = len(parts) < len(archive.namelist())
    missing = not_text(part for part in parts if not (has_charts and part.endswith(".xlsx")))
    lines = []
    for number, slide in enumerate(Presentation(file).slides, 1):
        hidden = " (hidden)" if slide.element.get("show") in ("0", "false") else ""
        lines += [f"## Slide {number}{hidden}", *_shapes(slide.shapes, missing)]
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        if notes is not None and notes.text.strip():
            lines.append(f"Speaker notes: {notes.text}")
        for link in slide.part.rels.values():
            if link.reltype.endswith("/hyperlink"):
                lines.append(f"Link: {link.target_ref}")
            elif link.reltype.endswith("/comments"):
                lines += _comments(link.target_part.blob)
        if slide.element.xpath(".//*[local-name()='AlternateContent']//p:spPr"):
            missing.append("equations and newer kinds of shape")
    return Document("\n".join(lines).replace("\v", "\n"), left_out(missing))


def _shapes(shapes: Iterable[Any], missing: list[str]) -> Iterator[str]:
    for shape in shapes:
        if isinstance(shape, GroupShape):
            yield from _shapes(shape.shapes, missing)
        elif shape.has_text_frame and shape.text_frame.text.strip():
            yield shape.text_frame.text
        elif getattr(shape, "has_table", False):
            yield from (_row(cell.text for cell in row.cells) for row in shape.table.rows)
        elif getattr(shape, "has_chart", False):
            try:
                yield from list(_chart(shape.chart))
            except (ValueError, NotImplementedError):  # a kind that python-pptx does not know
                missing.append("charts")


def _chart(chart: Any) -> Iterator[str]:
    yield f"Chart: {chart.chart_title.text_frame.text if chart.has_title else ''}"
    for plot in chart.plots:
        if not (categories := plot.categories.flattened_labels):
            raise ValueError("its points have no names")
        yield _row(["", *map(" ".join, categories)])
        yield from (_row([series.name, *series.values]) for series in plot.series)


def _row(cells: Iterable[object]) -> str:
    texts = ("" if cell is None else " ".join(str(cell).split()) for cell in cells)
    return "| " + " | ".join(text.replace("|", r"\|") for text in texts) + " |"


def _comments(xml: bytes) -> Iterator[str]:
    for node in fromstring(xml).iter():
        if node.tag.endswith(("}text", "}txBody")):  # the old form, and the new
            yield f"Comment: {''.join(node.itertext())}"
