"""HTML as Markdown. Nothing that a page refers to is fetched."""

from bs4 import BeautifulSoup
from markdownify import MarkdownConverter

from grokdesk.documents.document import Document, left_out
from grokdesk.errors import FileUnreadable

MAX_CELLS_ADDED = 100_000  # a few bytes can describe a cell that spans every row

_NOT_TEXT = {
    "img": "pictures",
    "svg": "pictures",
    "video": "videos",
    "iframe": "embedded pages",
    "script": "scripts",
}


def read_html(html: str) -> Document:
    page = BeautifulSoup(html, "html.parser")
    missing = [thing for tag, thing in _NOT_TEXT.items() if page.find(tag)]
    title = page.select_one("title:not(svg title)")
    words = " ".join(title.text.split()) if title else ""
    return Document(as_markdown(page), left_out(missing), words)


def as_markdown(page: BeautifulSoup, kind: type[MarkdownConverter] = MarkdownConverter) -> str:
    for picture in page.select("img"):
        picture.replace_with(f"[picture: {picture['alt']}]" if picture.get("alt") else "[picture]")
    for box in page.select("input[type=checkbox]"):
        box.replace_with("[x] " if box.has_attr("checked") else "[ ] ")
    for item in page.select("li.checked"):  # a canvas's checklist
        item.insert(0, "[x] ")
    for title in page.select("title"):
        title.name = "p"
    _flatten_tables(page)
    converter = kind(
        heading_style="atx",
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
        sup_symbol="<sup>",  # or 10 squared would read as 102
        sub_symbol="<sub>",
    )
    return str(converter.convert_soup(page)).strip()


def _flatten_tables(page: BeautifulSoup) -> None:
    """Fill in for cells that span rows, and escape bars, so that Markdown keeps the columns."""
    for text in page.find_all(string=True):
        if "|" in text.text and text.find_parent(["td", "th"]):
            text.replace_with(text.text.replace("|", r"\|"))
    added = 0
    for table in page.select("table"):
        rows = [row for row in table.select("tr") if row.find_parent("table") is table]
        spans: dict[int, tuple[int, int]] = {}  # by first column: the last row, and the width
        for number, row in enumerate(rows):
            column = 0
            for cell in row.find_all(["td", "th"], recursive=False):
                while (span := spans.get(column)) and span[0] >= number:
                    cell.insert_before(page.new_tag("td", colspan=str(span[1])))
                    column += span[1]
                    if (added := added + 1) > MAX_CELLS_ADDED:
                        raise FileUnreadable("its tables have too many merged cells")
                width = _count(cell.get("colspan"))
                spans[column] = number + _count(cell.get("rowspan")) - 1, width
                column += width


def _count(attribute: object) -> int:
    return max(int(str(attribute)), 1) if str(attribute).isdecimal() else 1
