import gzip
import io
import zipfile
from datetime import datetime

import docx
import openpyxl
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from openpyxl.comments import Comment
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from reportlab.lib.pdfencrypt import StandardEncryption

from grokdesk.documents import read_document
from grokdesk.errors import FileUnreadable
from tests.samples import pdf, saved


def picture(kind):
    Image.new("RGB", (2, 2)).save(content := io.BytesIO(), kind)
    return content.getvalue()


def zipped(parts):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, 1) as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return content.getvalue()


def old_office(stream):
    return b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(9000) + stream.encode("utf-16-le")


def test_word_gives_its_tables_comments_and_margins_and_names_the_rest():
    word = docx.Document()
    word.add_heading("Plan", 1)
    paragraph = word.add_paragraph("Launch_day is ")
    for tag, kind, day in ("del", "delText", "Tuesday"), ("ins", "t", "Friday"):
        run = f"<w:r><w:{kind}>{day}</w:{kind}></w:r>"
        paragraph._p.append(parse_xml(f'<w:{tag} {nsdecls("w")} w:id="1">{run}</w:{tag}>'))
    word.add_comment(paragraph.runs[0], "Legal disagrees")
    table = word.add_table(3, 2)
    table.cell(1, 0).merge(table.cell(2, 0)).text = "East"
    for row, column, text in (0, 0, "Area"), (0, 1, "Sales"), (1, 1, "1|2"), (2, 1, "3"):
        table.cell(row, column).text = text
    word.sections[0].header.paragraphs[0].text = "Draft\tonly"
    word.sections[0].footer.paragraphs[0].text = "Acme"
    word.add_picture(io.BytesIO(picture("PNG")))

    read = read_document(saved(word), 1000)

    assert "| Area | Sales |\n| --- | --- |\n| East | 1\\|2 |\n|  | 3 |" in read.text
    for words in "# Plan", "Launch_day is", "Friday", "Legal disagrees", "header: Draft only":
        assert words in read.text
    assert "Page footer: Acme" in read.text
    assert "Tuesday" not in read.text
    assert read.notes == ("Left out: pictures, text deleted by tracked changes.",)


def test_slides_give_their_groups_tables_charts_and_notes():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Q3"
    slide.element.set("show", "0")
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Grouped"
    slide.shapes.add_table(1, 2, 0, 0, 9, 9).table.cell(0, 1).text = "Cell"
    data = CategoryChartData()
    data.categories = ["East", "West"]
    data.add_series("Sales", [1.5, 2])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, data)
    slide.notes_slide.notes_text_frame.text = "Speak slowly"
    read = read_document(saved(deck), 1000)
    assert read.text.splitlines() == [
        *("## Slide 1 (hidden)", "Q3", "Grouped", "|  | Cell |", "Chart: "),
        *("|  | East | West |", "| Sales | 1.5 | 2 |", "Speaker notes: Speak slowly"),
    ]
    assert read.notes == ()


def test_a_workbook_gives_every_sheet_with_cells_in_their_columns():
    book = openpyxl.Workbook()
    book.active.append(["007", None, "a,b", 0, datetime.fromisoformat("2026-01-02")])
    book.create_sheet("Q2")["C5"] = "Zoë"
    text = read_document(saved(book), 1000).text
    assert text == '## Sheet: Sheet\n007,,"a,b",0,2026-01-02\n## Sheet: Q2\n,,Zoë\n'


def test_a_workbook_drops_nothing_in_silence():
    book = openpyxl.Workbook()
    for number in range(500):
        book.active.append([f"row {number}"])
    sheet = book.create_sheet("Summary")
    sheet.sheet_state = "hidden"
    sheet.append([0.15, "=A1*2", "site"])
    sheet["A1"].number_format, sheet["A1"].comment = "0%", Comment("A guess", "Ana")
    sheet["C1"].hyperlink = "https://example.com/a"
    read = read_document(saved(book), 400)
    assert len(read.text) <= 400
    assert read.text.endswith(
        '## Sheet: Summary (hidden)\n15%,"[=A1*2, not calculated]",site\n'
        "Comment on A1: A guess\nLink in C1: https://example.com/a\n"
    )
    formulas, cut = read.notes
    assert formulas.startswith('Sheet "Summary" has formulas with no saved result (1)')
    assert (
        cut == f'Sheet "Sheet" is too long, and is left out from row {read.text.count("row ") + 1}.'
    )


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ('"$"#,##0.00', "$1200.5"),
        ("#,##0 [$€-407]", "€1200.5"),
        ("[$CHF-807] 0", "1200.5 CHF"),
        ("[$-409]0.00_€", "1200.5"),
    ],
)
def test_an_amount_keeps_its_currency(code, shown):
    book = openpyxl.Workbook()
    book.active.cell(1, 1, 1200.5).number_format = code
    assert read_document(saved(book), 99).text.splitlines()[1] == shown


def test_a_pdf_names_its_pages_with_no_text_and_opens_if_only_restricted():
    read = read_document(pdf("One", "", encrypt=StandardEncryption("", "owner")), 1000)
    assert (read.text, read.notes) == ("## Page 1\nOne", ("Left out: pages with no text (2).",))
    assert read_document(pdf("One", "Two"), 2).notes == ("Left out: pages from 2 on.",)


def test_a_blank_line_or_a_comment_at_the_start_hides_no_format():
    assert read_document(b"\r\n" + pdf("One"), 99).text == "## Page 1\nOne"
    page = b"<!-- saved from url=(0014)about:internet -->\n<!DOCTYPE html><p>One</p>"
    assert read_document(page, 99).text.strip() == "One"


@pytest.mark.parametrize("text", ["BMW,Munich", "MZ;1", "ID3 tags", "\x1b[31mred\0", "%PDF is it"])
def test_text_that_starts_like_another_format_is_text(text):
    assert read_document(text.encode(), 99).text == text


@pytest.mark.parametrize(
    ("reason", "content"),
    [
        ("old doc format", lambda: old_office("WordDocument")),
        ("old xls format", lambda: old_office("Workbook")),
        ("password", lambda: old_office("EncryptedPackage")),
        ("password", lambda: pdf("Locked", encrypt="secret")),
        ("as in a scan", lambda: pdf("")),
        ("an archive", lambda: zipped({"a.txt": "a"})),
        ("an archive", lambda: gzip.compress(b"a")),
        ("OpenDocument", lambda: zipped({"content.xml": ""})),
        ("damaged", lambda: saved(openpyxl.Workbook())[:900]),
        ("damaged", lambda: zipped({"_rels/.rels": "", "word/document.xml": "<"})),
        ("damaged", lambda: b"%PDF-1.7 pages"),
        ("too big", lambda: zipped({"_rels/.rels": "", "xl/a.xml": bytes(51 * 2**20)})),
        ("too big", lambda: zipped({"_rels/.rels": "", "word/document.xml": bytes(16 * 2**20)})),
        ("WEBP picture", lambda: picture("WEBP")),
        ("BMP picture", lambda: picture("BMP")),
        ("sound or video", lambda: b"RIFF\0\0\0\0WAVEfmt "),
        ("not a kind of file", lambda: bytes(range(256))),
        ("not UTF-8", lambda: "Zoë".encode("cp1252")),
        ("not UTF-8", lambda: "Zoë".encode("utf-16")),
        ("not UTF-8", lambda: "name".encode("utf-16-le")),
    ],
)
def test_what_cannot_be_read_gets_its_true_reason(reason, content):
    with pytest.raises(FileUnreadable, match=reason):
        read_document(content(), 1000)
