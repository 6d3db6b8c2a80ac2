import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from grokdesk.documents import read_document
from grokdesk.documents.word_numbers import _spelled
from tests.samples import saved

LEVELS = [(7, "decimal", "%1."), (1, "decimal", "%1.%2"), (1, "lowerLetter", "(%3)")]
RESTART = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>'
CLAUSES, RESTARTED = 90, 91


def xml(tag, attributes, inside):
    return parse_xml(f"<w:{tag} {nsdecls('w')} {attributes}>{inside}</w:{tag}>")


def number(holder, key, depth):
    place = holder.get_or_add_pPr().get_or_add_numPr()
    place.get_or_add_numId().val, place.get_or_add_ilvl().val = key, depth


def test_a_contracts_clauses_have_the_numbers_that_word_shows():
    word = docx.Document()
    levels = "".join(
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="{start}"/><w:numFmt w:val="{kind}"/>'
        f'<w:lvlText w:val="{pattern}"/></w:lvl>'
        for depth, (start, kind, pattern) in enumerate(LEVELS)
    )
    numbering = word.part.numbering_part.element
    numbering.insert(0, xml("abstractNum", 'w:abstractNumId="90"', levels))
    for key, more in (CLAUSES, ""), (RESTARTED, RESTART):
        numbering.append(xml("num", f'w:numId="{key}"', f'<w:abstractNumId w:val="90"/>{more}'))
    number(word.styles["Heading 1"].element, CLAUSES, 0)

    def clause(text, depth, key=CLAUSES, style=None):
        number((paragraph := word.add_paragraph(text, style))._p, key, depth)
        return paragraph._p

    word.add_heading("Payment", 1)
    clause("Invoices", 1)
    clause("monthly", 2)
    clause("", 2).pPr.append(xml("rPr", "", '<w:del w:id="1"/>'))
    clause("", 2).pPr.append(xml("rPr", "", '<w:moveFrom w:id="2"/>'))
    clause("in euros", 2)
    word.add_paragraph("A remark.")
    clause("Interest", 1)
    clause("daily", 2)
    clause("Unnumbered", 0, key=0, style="Heading 1")
    word.add_heading("Term", 1)
    clause("Notice", 1)
    clause("Annex", 0, RESTARTED)
    clause("Prices", 0, RESTARTED)
    word.add_paragraph("Bullet", "List Bullet")

    lines = map(str.strip, read_document(saved(word), 1000).text.splitlines())

    assert list(filter(None, lines)) == [
        *["# 7. Payment", "7.1 Invoices", "(a) monthly", "(b) in euros", "A remark."],
        *["7.2 Interest", "(a) daily", "# Unnumbered", "# 8. Term", "8.1 Notice"],
        *["1. Annex", "2. Prices", "* Bullet"],
    ]


def test_a_figure_that_ends_a_clause_in_a_cell_is_kept():
    word = docx.Document()
    cell = word.add_table(1, 1).cell(0, 0)
    for text in "Pay 500.", "By 2031.", "Or else":
        cell.add_paragraph(text, "List Number")
    assert "1. Pay 500. 2. By 2031. 3. Or else" in read_document(saved(word), 1000).text


def test_a_level_that_never_restarts_counts_on():
    word = docx.Document()
    levels = "".join(
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="decimal"/>'
        f'<w:lvlRestart w:val="0"/><w:lvlText w:val="{pattern}"/></w:lvl>'
        for depth, pattern in enumerate(["Part %1", "Article %2"])
    )
    numbering = word.part.numbering_part.element
    numbering.insert(0, xml("abstractNum", 'w:abstractNumId="90"', levels))
    numbering.append(xml("num", f'w:numId="{CLAUSES}"', '<w:abstractNumId w:val="90"/>'))
    for depth in 0, 1, 0, 1:
        number(word.add_paragraph("x")._p, CLAUSES, depth)
    text = " ".join(read_document(saved(word), 1000).text.split())
    assert text == "Part 1 x Article 1 x Part 2 x Article 2 x"


@pytest.mark.parametrize(
    ("count", "kind", "text"),
    [
        (28, "lowerLetter", "bb"),
        (1994, "upperRoman", "MCMXCIV"),
        (3, "decimalZero", "03"),
        (10**9, "lowerRoman", "1000000000"),
    ],
)
def test_numbers_are_spelled_as_in_word(count, kind, text):
    assert _spelled(count, kind) == text
