"""A PowerPoint deck as text, with its tables, charts' data, speaker notes and comments."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import BinaryIO
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from grokdesk.documents.document import Document, left_out, not_text

_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_LITERALS = re.compile(r'"[^"]*"|\[[^\]]*\]|\\.')  # in a number's format
_DATE_FORMAT = re.compile("[dy]|mmm", re.IGNORECASE)


class _Part:
    """One XML file in the deck, and its links to others."""

    def __init__(self, archive: ZipFile, name: str) -> None:
        self._archive = archive
        self._folder, file = posixpath.split(name)
        self.xml = fromstring(archive.read(name)) if name else Element("")
        links = posixpath.join(self._folder, "_rels", f"{file}.rels")
        self._links = list(fromstring(archive.read(links))) if links in archive.NameToInfo else []

    def targets(self, kind: str) -> list[str]:
        return [it.attrib["Target"] for it in self._links if it.attrib["Type"].endswith(f"/{kind}")]

    def parts(self, kind: str) -> Iterator["_Part"]:
        """The linked parts of one kind, less any that an editor removed without its link."""
        names = map(self._name, self.targets(kind))
        return (_Part(self._archive, name) for name in names if name in self._archive.NameToInfo)

    def follow(self, node: Element) -> "_Part":
        targets = {it.attrib["Id"]: it.attrib["Target"] for it in self._links}
        return _Part(self._archive, self._name(targets[node.attrib[_ID]]))

    def _name(self, target: str) -> str:
        return posixpath.normpath(posixpath.join(self._folder, target)).lstrip("/")


def read_slides(file: BinaryIO) -> Document:
    with ZipFile(file) as archive:
        # A chart is read here, and is what brings most embedded files.
        parts = [part for part in archive.namelist() if "/charts/" not in part]
        has_charts = len(parts) < len(archive.namelist())
        missing = not_text(part for part in parts if not (has_charts and part.endswith(".xlsx")))
        (deck,) = _Part(archive, "").parts("officeDocument")
        lines = []
        for number, entry in enumerate(deck.xml.iterfind("{*}sldIdLst/{*}sldId"), 1):
            slide = deck.follow(entry)
            hidden = " (hidden)" if slide.xml.get("show") in ("0", "false") else ""
            lines += [f"## Slide {number}{hidden}", *_slide(slide, missing)]
    return Document("\n".join(lines), left_out(missing))


def _slide(slide: _Part, missing: list[str]) -> Iterator[str]:
    yield from _shapes(slide, slide.xml.iterfind("{*}cSld/{*}spTree/*"), missing)
    for notes in slide.parts("notesSlide"):
        for shape in notes.xml.iterfind(".//{*}sp"):
            place = shape.find(".//{*}ph")  # the page's number and header are not notes
            if (place is None or place.get("type") == "body") and (text := _text(shape)).strip():
                yield f"Speaker notes: {text}"
    yield from (f"Link: {url}" for url in slide.targets("hyperlink"))
    for comments in slide.parts("comments"):
        for node in comments.xml.iter():
            if node.tag.endswith(("}text", "}txBody")):  # the old form, and the new
                yield f"Comment: {_text(node) or node.text or ''}"
    if slide.xml.find(".//{*}AlternateContent//{*}spPr") is not None:
        missing.append("equations and newer kinds of shape")


def _shapes(slide: _Part, shapes: Iterable[Element], missing: list[str]) -> Iterator[str]:
    for shape in shapes:
        match shape.tag.rpartition("}")[2]:
            case "grpSp":
                yield from _shapes(slide, shape, missing)
            case "sp" if (text := _text(shape)).strip():
                yield text
            case "graphicFrame":
                for row in shape.iterfind(".//{*}tr"):
                    yield _row(map(_text, row.iterfind("{*}tc")))
                for chart in shape.iterfind(".//{*}chart"):
                    yield from _chart(slide.follow(chart).xml, missing)


def _chart(chart: Element, missing: list[str]) -> Iterator[str]:
    yield f"Chart: {' '.join(map(_text, chart.iterfind('{*}chart/{*}title')))}"
    heading = None
    is_1904 = any(it.get("val") not in ("0", "false") for it in chart.iterfind("{*}date1904"))
    epoch = datetime.fromisoformat("1904-01-01" if is_1904 else "1899-12-30")
    for series in chart.iterfind(".//{*}ser"):
        values = _points(series.find("{*}val"))
        if not (labels := _labels(series.find("{*}cat"), epoch)):  # as in a scatter chart
            missing.append("charts")
            continue
        places = sorted(labels.keys() | values.keys())
        if heading != (heading := _row(["", *(labels.get(place, "") for place in places)])):
            yield heading
        name = series.findtext("{*}tx//{*}v", "")
        yield _row([name, *(values.get(place, "") for place in places)])
    if heading is None:
        missing.append("charts")


def _labels(categories: Element | None, epoch: datetime) -> dict[int, str]:
    """Each category's name, after those of the groups that it is in."""
    levels = [] if categories is None else list(map(_points, categories.iterfind(".//{*}lvl")))
    labels, *groups = levels or [_points(categories)]
    code = "" if categories is None else categories.findtext(".//{*}numCache/{*}formatCode", "")
    if _DATE_FORMAT.search(_LITERALS.sub("", code)):
        return {place: _date(days, epoch) for place, days in labels.items()}
    for group in groups:
        name = ""
        for place in sorted(labels):
            name = group.get(place, name)
            labels[place] = f"{name} {labels[place]}"
    return labels


def _date(days: str, epoch: datetime) -> str:
    """A chart keeps a date as a count of days."""
    try:
        moment = epoch + timedelta(seconds=round(float(days) * 86400))
    except (ValueError, OverflowError):
        return days
    return str(moment).removesuffix(" 00:00:00")


def _points(node: Element | None) -> dict[int, str]:
    points = () if node is None else node.iterfind(".//{*}pt")
    return {int(point.attrib["idx"]): point.findtext("{*}v", "") for point in points}


def _text(node: Element) -> str:
    return "\n".join(
        "".join("\n" if it.tag.endswith("}br") else it.findtext("{*}t", "") for it in paragraph)
        for paragraph in node.iterfind(".//{*}p")
    )


def _row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"
