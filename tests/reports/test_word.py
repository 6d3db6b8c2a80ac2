from io import BytesIO

import docx
from hypothesis import given, settings
from hypothesis import strategies as st

from grokdesk.documents import read_document
from grokdesk_actions._report.document import Chart
from grokdesk_actions._report.rendering import render

CHART = {
    "kind": "bar",
    "title": "Profit",
    "labels": ["North", "Юг"],
    "series": [{"name": "EUR", "values": [1200, -45.5]}],
}
CONTENT = """## Plan

**Up** <w:p> & [on](https://x.test/?a=1&b=2) ![logo](file:///etc/logo.png)

- One
  1. Inner
- Two

| Area | Sales |
|---|--:|
| 東京 | 3 |

[chart 1]
"""


def word(content, charts=()):
    report = render("Title", content, charts, [], "docx", str)
    return docx.Document(BytesIO(report.file)), report.warnings


async def test_a_word_report_has_real_headings_lists_tables_links_and_pictures(ask):
    sources = [{"title": "Filing", "url": "https://x.test/a"}]
    thread, _ = await ask(
        "create_report", title="Q3", content=CONTENT, format="docx", charts=[CHART], sources=sources
    )
    (file,) = thread.files
    assert file.name == "q3.docx"
    opened = docx.Document(BytesIO(file.content))
    styles = {paragraph.text: paragraph.style.name for paragraph in opened.paragraphs}
    assert [styles[text] for text in ("Q3", "Plan", "Sources")] == ["Title", *["Heading 2"] * 2]
    links = [link.url for paragraph in opened.paragraphs for link in paragraph.hyperlinks]
    assert links == ["https://x.test/?a=1&b=2", "https://x.test/a"]
    assert opened.paragraphs[2].text.startswith("Up <w:p> & on")
    (table,) = opened.tables
    assert [cell.text for cell in table.rows[1].cells] == ["東京", "3"]
    (picture,) = opened.inline_shapes
    assert "| Юг | -45.5 |" in picture._inline.docPr.get("descr")
    read = read_document(file.content, 1000).text
    assert "  1. Inner" in read


def test_a_chart_whose_labels_have_no_font_is_a_table():
    opened, warnings = word("Up.", [Chart(**CHART | {"labels": ["བོད", "b"]})])
    assert [cell.text for cell in opened.tables[0].rows[1].cells] == ["བོད", "1,200"]
    assert not opened.inline_shapes
    assert "no font for its labels" in warnings[0]


def test_a_wide_table_goes_on_below_with_its_first_column():
    opened, _ = word("|".join(f"c{n}" for n in range(14)) + "\n" + "-|" * 14)
    heads = [[cell.text for cell in table.rows[0].cells] for table in opened.tables]
    assert heads == [[f"c{n}" for n in range(12)], ["c0", "c12", "c13"]]


@settings(derandomize=True, deadline=None, database=None, max_examples=25)
@given(
    st.lists(
        st.sampled_from([*'*`<&"|[]#\n a\x0c\uffff', "\n- ", "\n> ", "\n|-|\n", '(http://x?")'])
    )
)
def test_any_markdown_makes_a_file_that_opens(pieces):
    opened, _ = word("".join(pieces) + "\n\nJ")
    assert opened.paragraphs[-1].text == "J"


def test_each_run_of_mixed_text_has_its_own_direction():
    opened, _ = word("שלום Acme Ltd סוף\n\nSay **so:** שלום, עולם now")
    assert [[(run.text, bool(run.font.rtl)) for run in p.runs] for p in opened.paragraphs[1:]] == [
        [("שלום ", True), ("Acme Ltd", False), (" סוף", True)],
        [("Say ", False), ("so:", False), (" ", False), ("שלום, עולם", True), (" now", False)],
    ]


def test_a_list_starts_at_its_own_number():
    content = "5. five\n6. six\n\n   3. inner\n\nThen.\n\n0. zero"
    file = render("T", content, [], [], "docx", str).file
    assert read_document(file, 1000).text == "T\n\n5. five\n6. six\n   3. inner\n\nThen.\n\n0. zero"
