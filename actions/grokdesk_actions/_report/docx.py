"""A report as a Word document, with real headings, lists, tables and links."""

from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import groupby

from markdown_it.tree import SyntaxTreeNode
from PIL import Image

from . import fonts, png
from .charts import WIDTH, panels
from .direction import levels
from .document import Chart, Document, as_table
from .docx_package import INDENT, LEVELS, MONO, SCHEMAS, SHADE, Package, xml_text
from .inline import Run, alignment, code_lines, is_right_to_left, plain, runs, table_rows

MAX_COLUMNS = 12  # a wider table goes on below, with its first column
EMU_PER_POINT = 12_700
# In the order that Word's schema demands.
MARKS = {"code": MONO, "strong": "<w:b/><w:bCs/>", "em": "<w:i/><w:iCs/>", "s": "<w:strike/>"}
LINK = '<w:color w:val="0063A0"/><w:u w:val="single"/>'
RULE = '<w:pBdr><w:bottom w:val="single" w:sz="4" w:color="DDE2E8"/></w:pBdr>'
GAP = '<w:p><w:pPr><w:spacing w:after="0"/></w:pPr></w:p>'  # or Word joins two tables


def render(document: Document) -> bytes:
    writer = _Writer()
    body = [writer.paragraph([Run(document.title)], "Title")]
    for block in document.blocks:
        if not isinstance(block, Chart):
            body += writer.block(block, 0)
        elif fonts.missing("".join([*block.labels, *(series.name for series in block.series)])):
            document.warnings.append(
                f"The chart {block.title!r} is shown as a table: I have no font for its labels."
            )
            body += (xml for node in document.parse(as_table(block)) for xml in writer.block(node))
        else:
            body += writer.figure(block)
    return writer.package.save("".join(body))


class _Writer:
    def __init__(self) -> None:
        self.package = Package()

    def block(self, node: SyntaxTreeNode, depth: int = 0) -> Iterator[str]:
        match node.type:
            case "paragraph":
                yield self.paragraph(runs(node), "Normal", depth)
            case "heading":
                yield self.paragraph(runs(node), f"Heading{node.tag[1]}", depth)
            case "blockquote":
                for child in node.children:
                    yield from self.block(child, depth + 1)
            case "bullet_list" | "ordered_list":
                yield from self.items(node, depth)
            case "table":
                rows = table_rows(node)
                for start in range(1, max(len(rows[0]), 2), MAX_COLUMNS - 1):
                    yield self.table([[r[0], *r[start : start + MAX_COLUMNS - 1]] for r in rows])
            case "fence" | "code_block":
                yield self.paragraph([Run("\n".join(code_lines(node)))], "Code", depth)
            case "hr":
                yield f"<w:p><w:pPr>{RULE}</w:pPr></w:p>"

    def items(self, node: SyntaxTreeNode, depth: int) -> Iterator[str]:
        start = int(node.attrs.get("start", 1)) if node.type == "ordered_list" else None
        bullet = (
            f'<w:numPr><w:ilvl w:val="{min(depth, LEVELS - 1)}"/>'
            f'<w:numId w:val="{self.package.add_list(start)}"/></w:numPr>'
        )
        for item in node.children:
            rest = list(item.children)
            first = runs(rest.pop(0)) if rest and rest[0].type == "paragraph" else ()
            yield self.paragraph(first, "ListParagraph", bullet=bullet)
            for child in rest:
                yield from self.block(child, depth + 1)

    def table(self, rows: list[list[SyntaxTreeNode]]) -> str:
        wishes = [
            min(max(len(plain(cell)) for cell in column), 40) + 4
            for column in zip(*rows, strict=True)
        ]
        widths = [20 * WIDTH * wish // sum(wishes) for wish in wishes]
        grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
        xml = [
            '<w:tbl><w:tblPr><w:tblStyle w:val="Table"/><w:tblW w:w="5000" w:type="pct"/>'
            f"</w:tblPr><w:tblGrid>{grid}</w:tblGrid>"
        ]
        for row in rows:
            is_head = row is rows[0]
            xml.append("<w:tr><w:trPr><w:tblHeader/></w:trPr>" if is_head else "<w:tr>")
            for cell, width in zip(row, widths, strict=True):
                text = runs(cell, ("strong",) if is_head else ())
                xml += (
                    f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/>{SHADE * is_head}</w:tcPr>',
                    self.paragraph(text, "TableText", side=alignment(cell)),
                    "</w:tc>",
                )
            xml.append("</w:tr>")
        return f"{''.join(xml)}</w:tbl>{GAP}"

    def figure(self, chart: Chart) -> Iterator[str]:
        for panel in panels(chart):
            picture = png.paint(panel)
            across, down = Image.open(BytesIO(picture)).size
            number, width = self.package.add_picture(picture), WIDTH * EMU_PER_POINT
            size = f'cx="{width}" cy="{width * down // across}"'
            name = f'id="{number}" name="Chart {number}" descr="{xml_text(as_table(chart))}"'
            yield self.paragraph([Run(chart.title)], "Caption")
            yield (
                '<w:p><w:r><w:drawing><wp:inline distT="0" distB="0" distL="0" distR="0">'
                f"<wp:extent {size}/><wp:docPr {name}/>"
                f'<a:graphic><a:graphicData uri="{SCHEMAS}/drawingml/2006/picture"><pic:pic>'
                f"<pic:nvPicPr><pic:cNvPr {name}/><pic:cNvPicPr/></pic:nvPicPr>"
                f'<pic:blipFill><a:blip r:embed="rId{number}"/><a:stretch><a:fillRect/></a:stretch>'
                f'</pic:blipFill><pic:spPr><a:xfrm><a:off x="0" y="0"/><a:ext {size}/></a:xfrm>'
                '<a:prstGeom prst="rect"/></pic:spPr></pic:pic></a:graphicData></a:graphic>'
                "</wp:inline></w:drawing></w:r></w:p>"
            )

    def paragraph(
        self, text: Iterable[Run], style: str, depth: int = 0, bullet: str = "", side: str = ""
    ) -> str:
        text = list(text)
        whole = "".join(run.text for run in text)
        rtl = is_right_to_left(whole)
        directions = (level % 2 == 1 for level in levels(whole, rtl))
        body = "".join(self.run(run, directions) for run in text if run.text)
        settings = (
            f'<w:pStyle w:val="{style}"/>{bullet}',
            "<w:bidi/>" if rtl else "",
            f'<w:ind w:left="{INDENT * min(depth, LEVELS)}"/>' if depth else "",
            f'<w:jc w:val="{side}"/>' if side else "",
        )
        return f"<w:p><w:pPr>{''.join(settings)}</w:pPr>{body}</w:p>"

    def run(self, run: Run, directions: Iterator[bool]) -> str:
        """Word gives a whole run one direction, so mixed text is split into several."""
        look = "".join(xml for mark, xml in MARKS.items() if mark in run.marks)
        look += LINK if run.url else ""
        xml = ""
        for rtl, letters in groupby(run.text, lambda _: next(directions)):
            lines = map(xml_text, "".join(letters).split("\n"))
            words = "<w:br/>".join(f'<w:t xml:space="preserve">{it}</w:t>' for it in lines)
            xml += f"<w:r><w:rPr>{look}{'<w:rtl/>' * rtl}</w:rPr>{words}</w:r>"
        if not run.url:
            return xml
        return f'<w:hyperlink r:id="rId{self.package.add_link(run.url)}">{xml}</w:hyperlink>'
