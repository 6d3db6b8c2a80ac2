from io import BytesIO

import docx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from pypdf import PdfReader

from grokdesk_actions._markdown import inert
from grokdesk_actions._report.rendering import render

CONTENT = r"""Area | Notes
-|-
North | **Up**<br>Down<BR/>Flat<br />Use `<br>` \<br>

The <br> tag."""
CELL = "<td><strong>Up</strong><br>Down<br>Flat<br>Use <code>&lt;br&gt;</code> &lt;br&gt;</td>"
VIEWER = MarkdownIt("commonmark").enable("table")


def file(format):
    return render("T", CONTENT, [], [], format, str).file


def test_a_cell_has_real_lines_in_word():
    opened = docx.Document(BytesIO(file("docx")))
    assert opened.tables[0].cell(1, 1).text == "Up\nDown\nFlat\nUse <br> <br>"
    assert opened.paragraphs[-1].text == "The <br> tag."


def test_a_cell_has_real_lines_in_a_pdf():
    text = PdfReader(BytesIO(file("pdf"))).pages[0].extract_text()
    assert "Up\nDown\nFlat\n" in text
    assert text.count("<br>") == 3


@pytest.mark.parametrize("format", ["html", "markdown"])
def test_a_cell_has_real_lines_in_a_browser(format):
    page = file(format).decode()
    if format == "markdown":
        page = VIEWER.render(page).replace("<BR/>", "<br>").replace("<br />", "<br>")
    assert CELL in page
    assert "The &lt;br&gt; tag." in page


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.lists(st.sampled_from([*"|\n`\\ a", "<br>", "<img src=x>", "<br a>", "\n-|-\n", "> "])))
def test_a_break_lets_no_other_html_through(pieces):
    tokens = VIEWER.parse(inert("".join(pieces)))
    tokens += [child for token in tokens for child in token.children or ()]
    raw = {(token.type, token.content) for token in tokens if token.type.startswith("html")}
    assert raw <= {("html_inline", "<br>")}


def test_a_break_cannot_open_an_html_block_in_a_footnote():
    assert "\\<br>" in inert("x[^a|b]\n\n[^a|b]: <br>\n    <img src=x>")
