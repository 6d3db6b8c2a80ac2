"""A report as an A4 PDF, in the fonts that are installed with the bot."""

from collections.abc import Iterable, Iterator

from markdown_it.tree import SyntaxTreeNode

from . import charts
from .charts import WIDTH, Stroke
from .document import Chart, Document
from .fonts import han_form
from .inline import Run, code_lines, is_right_to_left, plain, runs
from .pdf_file import write
from .pdf_pages import ACCENT, HEIGHT, INK, RULE, SHADE, Strip, Words, aligned, paginate
from .pdf_tables import tables
from .pdf_text import Paragraph

BODY_SIZE = 10
LEADING = 1.5
INDENT, DEEPEST_INDENT = 22, 154
HEADINGS = {"h1": 17, "h2": 14, "h3": 12}
SIDES = {"start": "left", "middle": "center", "end": "right"}


def render(document: Document) -> bytes:
    """Set a report, all of whose characters have a font."""
    layout = _Layout(han_form(document.markdown))
    strips = layout.heading([Run(document.title, ("strong",))], 22, 0)
    strips.append(Strip(10, [Stroke(0, 5, WIDTH, 5, ACCENT, 1.5)]))
    for block in document.blocks:
        strips += layout.figure(block) if isinstance(block, Chart) else layout.block(block, 0)
    pages = paginate(strips)
    for number, page in enumerate(pages, 1):
        page.append((HEIGHT, Strip(0, [layout.label(str(number), 9, "center", WIDTH / 2, 36)])))
    return write(document.title, pages)


class _Layout:
    def __init__(self, han: str) -> None:
        self.han = han

    def block(self, node: SyntaxTreeNode, indent: int) -> list[Strip]:
        deeper = min(indent + INDENT, DEEPEST_INDENT)
        match node.type:
            case "paragraph":
                return self.prose(runs(node), BODY_SIZE, indent, 3 if node.hidden else 8)
            case "heading":
                return self.heading(runs(node, ("strong",)), HEADINGS.get(node.tag, 10.5), indent)
            case "blockquote":
                return [strip for child in node.children for strip in self.block(child, deeper)]
            case "bullet_list" | "ordered_list":
                return list(self.items(node, deeper))
            case "table":
                return list(tables(node, indent, WIDTH - indent, self.han))
            case "fence" | "code_block":
                return self.code(node, indent)
        return [Strip(8, [Stroke(indent, 4, WIDTH, 4, RULE)], gap=8)]

    def prose(self, text: Iterable[Run], size: float, indent: int, gap: float) -> list[Strip]:
        paragraph, room = Paragraph(text, size, self.han), WIDTH - indent
        side, left = ("right", 0) if paragraph.rtl else ("left", indent)
        strips = [
            Strip(size * LEADING, [aligned(line, side, left, room, size * 1.1)])
            for line in paragraph.lines(room)
        ]
        strips[0].gap = gap
        if len(strips) > 1:  # no line is left alone on a page
            strips[0].keeps_next = strips[-2].keeps_next = True
        return strips

    def heading(self, text: Iterable[Run], size: float, indent: int) -> list[Strip]:
        strips = self.prose(text, size, indent, 14)
        for strip in strips:
            strip.keeps_next = True
        return strips

    def items(self, node: SyntaxTreeNode, indent: int) -> Iterator[Strip]:
        for count, item in enumerate(node.children, int(node.attrs.get("start", 1))):
            strips = [strip for child in item.children for strip in self.block(child, indent)]
            if not item.children or item.children[0].type != "paragraph":
                strips.insert(0, Strip(BODY_SIZE * LEADING, gap=3, keeps_next=bool(strips)))
            rtl = is_right_to_left(plain(item))
            mark = "•" if node.type == "bullet_list" else f".{count}" if rtl else f"{count}."
            side, x = ("left", WIDTH - indent + 5) if rtl else ("right", indent - 5)
            strips[0].shapes.insert(0, self.label(mark, BODY_SIZE, side, x, BODY_SIZE * 1.1))
            yield from strips

    def code(self, node: SyntaxTreeNode, indent: int) -> list[Strip]:
        text = Paragraph([Run("\n".join(code_lines(node)), ("code",))], BODY_SIZE, self.han)
        lines = text.lines(WIDTH - indent - 12)
        strips = [Strip(13, [Words(indent + 6, 9.5, line)]) for line in lines]
        strips = [Strip(4, gap=8, keeps_next=True), *strips, Strip(4)]
        strips[-2].keeps_next = True
        for strip in strips:
            middle = strip.height / 2  # a little taller, so that no seam shows
            strip.shapes.insert(0, Stroke(indent, middle, WIDTH, middle, SHADE, strip.height + 0.6))
        return strips

    def figure(self, chart: Chart) -> Iterator[Strip]:
        for panel in charts.panels(chart):
            yield from self.heading([Run(chart.title, ("strong",))], 10.5, 0)
            strip = Strip(panel.height, gap=4)
            for it in panel.shapes:
                strip.shapes.append(
                    it
                    if isinstance(it, Stroke)
                    else self.label(
                        it.text, charts.FONT_SIZE, SIDES[it.anchor], it.x, it.y, charts.INK
                    )
                )
            yield strip

    def label(
        self, text: str, size: float, side: str, x: float, y: float, colour: str = INK
    ) -> Words:
        (line,) = Paragraph([Run(text)], size, self.han).lines(float("inf"))
        return aligned(line, side, x, 0, y, colour)
