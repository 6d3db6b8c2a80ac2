"""The notes of Word and PowerPoint files, which the libraries that write them cannot all add."""

from datetime import date

import docx
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.opc.package import Part
from pptx.opc.packuri import PackURI

from grokdesk.documents import read_document
from tests.samples import saved

LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def annotated_word():
    word = docx.Document()
    paragraph = word.add_paragraph("Sales rose")
    word.add_comment(paragraph.runs[0], "Legal disagrees")
    word.add_table(1, 1).cell(0, 0).text = "East"
    for kind, text in ("footnote", "Before tax"), ("endnote", "Unaudited"):
        mark = f'<w:r {nsdecls("w")}><w:{kind}Reference w:id="2"/></w:r>'
        paragraph._p.append(parse_xml(mark))
        note = f'<w:{kind} w:id="2"><w:p><w:r><w:t>{text}</w:t></w:r></w:p></w:{kind}>'
        xml = f"<w:{kind}s {nsdecls('w')}>{note}</w:{kind}s>".encode()
        name = docx.opc.packuri.PackURI(f"/word/{kind}s.xml")
        word.part.relate_to(docx.opc.part.Part(name, "text/xml", xml), f"{LINKS}/{kind}s")
    return saved(word)


def annotated_deck():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Two\vlines"
    slide.shapes.title.text_frame.paragraphs[0].runs[0].hyperlink.address = "https://x.test/a"
    slide.shapes.add_table(1, 1, 0, 0, 9, 9).table.cell(0, 0).text = "West"
    slide.notes_slide.notes_text_frame.text = "Speak slowly"
    forms = {"old": "<text>Too long</text>", "new": "<txBody><p><r><t>Agreed</t></r></p></txBody>"}
    for name, comment in forms.items():
        xml = f'<cmLst xmlns="urn:p"><cm>{comment}</cm></cmLst>'.encode()
        part = Part(PackURI(f"/ppt/comments/{name}.xml"), "text/xml", deck.part.package, xml)
        slide.part.relate_to(part, f"{LINKS}/comments")
    return saved(deck)


async def test_attached_files_reach_the_model_with_their_tables_and_notes(dana, model):
    model.will_say("Read.")
    await dana.says("@Grok read", files={"a.docx": annotated_word(), "b.pptx": annotated_deck()})
    for words in (
        *("| East |", "Before tax", "Unaudited", "Legal disagrees", "Two\nlines", "| West |"),
        *("Speaker notes: Speak slowly", "Comment: Too long", "Comment: Agreed", "x.test/a"),
    ):
        assert words in model.requests[0].text


def test_slides_come_in_the_order_shown_and_charts_keep_their_gaps_and_groups():
    deck = pptx.Presentation()
    last, first = (deck.slides.add_slide(deck.slide_layouts[6]) for _ in range(2))
    deck.slides._sldIdLst.append(deck.slides._sldIdLst[0])
    bars, dots = CategoryChartData(), XyChartData()
    year = bars.add_category("2026")
    for quarter in "Q1", "Q2":
        year.add_sub_category(quarter)
    bars.add_series("Sales", [None, 7])
    dots.add_series("Dots").add_data_point(1, 2)
    first.shapes.add_chart(XL_CHART_TYPE.BAR_CLUSTERED, 0, 0, 9, 9, bars)
    last.shapes.add_chart(XL_CHART_TYPE.XY_SCATTER, 0, 0, 9, 9, dots)
    read = read_document(saved(deck), 1000)
    assert "|  | 2026 Q1 | 2026 Q2 |\n| Sales |  | 7 |\n## Slide 2" in read.text
    assert read.notes == ("Left out: charts.",)


@pytest.mark.parametrize(
    ("categories", "form", "heading"),
    [
        ([date(2026, 1, 1), date(2026, 2, 1)], "mmm-yy", "| 2026-01-01 | 2026-02-01 |"),
        ([7, 30], '0 "days"', "| 7 | 30 |"),
    ],
)
def test_a_charts_dates_are_read_as_dates(categories, form, heading):
    deck, data = pptx.Presentation(), CategoryChartData()
    data.categories = categories
    data.categories.number_format = form.replace('"', "&quot;")
    data.add_series("Sales", [1, 2])
    slide = deck.slides.add_slide(deck.slide_layouts[6])
    slide.shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 9, 9, data)
    assert heading in read_document(saved(deck), 1000).text
