"""The parts of a Word file around its text: styles, numbering, links and pictures."""

import re
from io import BytesIO
from xml.sax.saxutils import escape, quoteattr
from zipfile import ZIP_DEFLATED, ZipFile

SCHEMAS = "http://schemas.openxmlformats.org"
LINKS = f"{SCHEMAS}/officeDocument/2006/relationships"
NAMESPACES = (
    f'xmlns:w="{SCHEMAS}/wordprocessingml/2006/main" xmlns:r="{LINKS}" '
    f'xmlns:wp="{SCHEMAS}/drawingml/2006/wordprocessingDrawing" '
    f'xmlns:a="{SCHEMAS}/drawingml/2006/main" xmlns:pic="{SCHEMAS}/drawingml/2006/picture"'
)
INDENT = 440  # in twentieths of a point, as are all of Word's lengths
LEVELS = 9
SHADE = '<w:shd w:val="clear" w:color="auto" w:fill="F2F5F8"/>'
MONO = '<w:rFonts w:ascii="Consolas" w:hAnsi="Consolas"/>'
A4 = (
    '<w:sectPr><w:pgSz w:w="11906" w:h="16838"/><w:pgMar w:top="1440" w:right="1153" '
    'w:bottom="1440" w:left="1153" w:header="720" w:footer="720" w:gutter="0"/></w:sectPr>'
)


def _style(name: str, paragraph: str = "", text: str = "") -> str:
    return (
        f'<w:style w:type="paragraph" w:styleId="{name.title().replace(" ", "")}">'
        f'<w:name w:val="{name}"/><w:basedOn w:val="Normal"/><w:qFormat/>'
        f"<w:pPr>{paragraph}</w:pPr><w:rPr>{text}</w:rPr></w:style>"
    )


def _heading(name: str, size: int, more: str = "") -> str:
    return _style(
        name,
        f'<w:keepNext/><w:spacing w:before="280" w:after="120"/>{more}',
        f'<w:b/><w:bCs/><w:sz w:val="{2 * size}"/><w:szCs w:val="{2 * size}"/>',
    )


STYLES = (
    '<w:docDefaults><w:rPrDefault><w:rPr><w:rFonts w:ascii="Calibri" w:hAnsi="Calibri"/>'
    '<w:sz w:val="22"/><w:szCs w:val="22"/></w:rPr></w:rPrDefault>'
    '<w:pPrDefault><w:pPr><w:spacing w:after="140"/></w:pPr></w:pPrDefault></w:docDefaults>'
    '<w:style w:type="paragraph" w:default="1" w:styleId="Normal"><w:name w:val="Normal"/>'
    "</w:style>",
    _heading("Title", 24),
    *(
        _heading(f"heading {level + 1}", size, f'<w:outlineLvl w:val="{level}"/>')
        for level, size in enumerate((18, 15, 13, 11, 11, 11))
    ),
    _heading("caption", 11),
    _style("List Paragraph", '<w:spacing w:after="60"/>'),
    _style("Table Text", '<w:spacing w:before="50" w:after="50"/>', '<w:sz w:val="19"/>'),
    _style("Code", SHADE, f'{MONO}<w:sz w:val="18"/>'),
    '<w:style w:type="table" w:styleId="Table"><w:name w:val="Table"/><w:tblPr><w:tblBorders>'
    '<w:bottom w:val="single" w:sz="4" w:color="DDE2E8"/>'
    '<w:insideH w:val="single" w:sz="4" w:color="DDE2E8"/></w:tblBorders><w:tblCellMar>'
    '<w:left w:w="100" w:type="dxa"/><w:right w:w="100" w:type="dxa"/>'
    "</w:tblCellMar></w:tblPr></w:style>",
)
# Without this, Word opens the file in its compatibility mode.
SETTINGS = (
    '<w:compat><w:compatSetting w:name="compatibilityMode" '
    'w:uri="http://schemas.microsoft.com/office/word" w:val="15"/></w:compat>'
)


def xml_text(text: str) -> str:
    """Escape text, with a visible mark for each character that XML forbids."""
    forbidden = "[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"
    return escape(re.sub(forbidden, "\ufffd", text), {'"': "&quot;"})


class Package:
    def __init__(self) -> None:
        self._links = [(part, f"{part}.xml") for part in ("styles", "numbering", "settings")]
        self._pictures: dict[str, bytes] = {}
        self._lists: list[str] = []

    def add_link(self, target: str, kind: str = "hyperlink") -> int:
        self._links.append((kind, target))
        return len(self._links)

    def add_picture(self, png: bytes) -> int:
        name = f"media/chart{len(self._pictures) + 1}.png"
        self._pictures[f"word/{name}"] = png
        return self.add_link(name, "image")

    def add_list(self, start: int | None) -> int:
        """A list that counts from `start`, or has bullets."""
        levels = (
            f'<w:lvl w:ilvl="{level}"><w:start w:val="{start or 0}"/>'
            f'<w:numFmt w:val="{"bullet" if start is None else "decimal"}"/>'
            f'<w:lvlText w:val="{"•" if start is None else f"%{level + 1}."}"/>'
            f'<w:pPr><w:ind w:left="{INDENT * (level + 1)}" w:hanging="360"/></w:pPr></w:lvl>'
            for level in range(LEVELS)
        )
        self._lists.append("".join(levels))
        return len(self._lists)

    def save(self, body: str) -> bytes:
        numbering = [
            f'<w:abstractNum w:abstractNumId="{n}">{levels}</w:abstractNum>'
            for n, levels in enumerate(self._lists, 1)
        ] + [
            f'<w:num w:numId="{n}"><w:abstractNumId w:val="{n}"/></w:num>'
            for n in range(1, len(self._lists) + 1)
        ]
        parts = {
            "document": f"<w:body>{body}{A4}</w:body>",
            "styles": "".join(STYLES),
            "numbering": "".join(numbering),
            "settings": SETTINGS,
        }
        files = {
            "[Content_Types].xml": _content_types(list(parts)),
            "_rels/.rels": _relationships([("officeDocument", "word/document.xml")]),
            "word/_rels/document.xml.rels": _relationships(self._links),
            **{f"word/{n}.xml": f"<w:{n} {NAMESPACES}>{xml}</w:{n}>" for n, xml in parts.items()},
        }
        with ZipFile(output := BytesIO(), "w", ZIP_DEFLATED) as archive:
            for name, xml in files.items():
                archive.writestr(name, f'<?xml version="1.0" encoding="UTF-8"?>\n{xml}')
            for name, png in self._pictures.items():
                archive.writestr(name, png)
        return output.getvalue()


def _relationships(links: list[tuple[str, str]]) -> str:
    entries = "".join(
        f'<Relationship Id="rId{n}" Type="{LINKS}/{kind}" Target={quoteattr(target)} '
        + ('TargetMode="External"/>' if kind == "hyperlink" else "/>")
        for n, (kind, target) in enumerate(links, 1)
    )
    return f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{entries}</Relationships>'


def _content_types(parts: list[str]) -> str:
    prefix = "application/vnd.openxmlformats-"
    overrides = "".join(
        f'<Override PartName="/word/{part}.xml" ContentType="{prefix}officedocument.'
        f'wordprocessingml.{"document.main" if part == "document" else part}+xml"/>'
        for part in parts
    )
    return (
        f'<Types xmlns="{SCHEMAS}/package/2006/content-types">'
        f'<Default Extension="rels" ContentType="{prefix}package.relationships+xml"/>'
        f'<Default Extension="png" ContentType="image/png"/>{overrides}</Types>'
    )
