import random
import re
from io import BytesIO

import bidi
import docx
import pypdfium2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pypdf import PdfReader

from grokdesk_actions._report import charts, fonts, html, pdf
from grokdesk_actions._report.document import Chart, Document, Series, Source
from grokdesk_actions._report.inline import Run
from grokdesk_actions._report.pdf_text import Paragraph, width

CHART = {
    "kind": "bar",
    "title": "Profit",
    "labels": ["North|East", "Юг"],
    "series": [{"name": "EUR", "values": [1200, -45.5]}],
}


def pages(content):
    return PdfReader(BytesIO(content)).pages


def text_of(content):
    return "\n".join(page.extract_text() for page in pages(content))


def document(content):
    return Document("Title", content, [], [], str)


async def test_each_format_has_the_text_the_chart_in_its_place_and_the_sources(ask):
    files = {}
    for format in "markdown", "html", "pdf":
        thread, _ = await ask(
            "create_report",
            title="Q3",
            content="Cafe\u0301 Ελλάδα\n\n[chart 1]\n\n Москва",
            format=format,
            charts=[CHART, CHART | {"kind": "line", "title": "Trend"}],
            sources=[{"title": "Filing", "url": "https://x.test/a"}],
        )
        files |= {file.name: file.content for file in thread.files}
    order = "Café Ελλάδα.*Profit.*Юг.*-45.5.*Москва.*Trend.*Filing.*https://x.test/a"
    for text in files["q3.md"].decode(), files["q3.html"].decode(), text_of(files["q3.pdf"]):
        assert re.search(order, text, re.DOTALL)
    assert b"| North\\|East | 1,200 |" in files["q3.md"]
    assert files["q3.html"].count(b"<svg") == 2


async def test_rendering_fetches_no_url_and_reads_no_file(ask, service, tmp_path):
    note = tmp_path / "note.txt"
    note.write_text("zucchini")
    tag = f'<img src="{service.url}"/>'
    content = (
        f'![a]({service.url}/a.png) ![b]({note.as_uri()}) ![c]({note}) {tag} <img src="{note}"/> '
        f"`{tag}` [d](javascript:x) [e]({note.as_uri()}) [f]() <script>x</script>\n\n|{tag}|\n|-|"
    )
    arguments = {"title": tag, "content": content, "charts": [CHART | {"title": tag}]}
    (page,) = (await ask("create_report", format="html", **arguments))[0].files
    (paper,) = (await ask("create_report", format="pdf", **arguments))[0].files

    assert service.seen == []
    markup = page.content.decode()
    assert "zucchini" not in markup + text_of(paper.content)
    assert "default-src 'none'" in markup
    assert not re.search("<(img|script)", markup)
    (sheet,) = pages(paper.content)
    assert not sheet.images
    links = [link["/A"]["/URI"] for link in sheet.annotations]
    assert links == re.findall('href="(.*?)"', markup) == [f"{service.url}/a.png"]


async def test_secrets_are_masked_before_a_pdf_hides_them(office, ask):
    secret = office.variables["CRM_TOKEN"] = "Marmalade_Sesame"
    await office.restart()
    series = [{"name": secret, "values": [1]}]
    thread, _ = await ask(
        "create_report",
        title=secret,
        content=f"{secret} Marmalade\\_Sesame",
        format="pdf",
        charts=[{"kind": "line", "title": secret, "labels": [secret], "series": series}],
        sources=[{"title": secret, "url": f"https://x.test/{secret}"}],
    )
    (file,) = thread.files
    assert file.name == "redacted.pdf"
    assert "[redacted]" in text_of(file.content)
    assert "Marmalade" not in text_of(file.content) + str(file.content)


async def test_bad_input_is_named_and_uploads_nothing(ask):
    for cause, arguments in {
        "nested too deeply": {"content": "> " * 200 + "lost"},
        "options.webhook is not set": {"deliver": True},
    }.items():
        thread, result = await ask("create_report", **{"title": "Q3", "content": "Up."} | arguments)
        assert cause in result
        assert thread.files == []


async def test_a_pdf_has_emoji_and_japanese_wherever_text_can_be(ask):
    series = [{"name": "円", "values": [1, 2]}]
    thread, _ = await ask(
        "create_report",
        title="報告 ✅",
        content="# 概要\n\n**売上** `東京🎉`\n\n|状態|\n|-|\n|❌|\n\n```\n大阪\n```",
        format="pdf",
        charts=[{"kind": "bar", "title": "利益", "labels": ["北海道", "🚀"], "series": series}],
    )
    assert text_of(thread.files[0].content).split()[:10] == (
        ["報告", "✅", "概要", "売上", "東京🎉", "状態", "❌", "大阪", "利益", "円"]
    )
    assert re.search("北海道.*🚀", text_of(thread.files[0].content), re.DOTALL)


@pytest.mark.parametrize(
    "word", ["简体", "한국어", "שלום", "مرحبا", "हिन्दी", "বাংলা", "தமிழ்", "ไทย", "አማርኛ", "⚠️≥✓"]
)
def test_a_pdf_has_a_font_for_each_script(word):
    report = document(word)
    (page,) = pypdfium2.PdfDocument(pdf.render(report))
    assert set(word) <= set(page.get_textpage().get_text_range())
    assert fonts.missing(word) == ""


@pytest.mark.parametrize("letter", ["བ", "&#3926;"])
async def test_a_character_with_no_font_makes_it_a_word_file_and_says_why(ask, letter):
    content = f"Before {letter} after \x07"
    thread, result = await ask("create_report", title="Q", content=content, format="pdf")
    (file,) = thread.files
    assert file.name == "q.docx"
    assert docx.Document(BytesIO(file.content)).paragraphs[1].text == "Before བ after \ufffd"
    assert "no font for some of its characters in a PDF: བ" in result


def test_pdf_commands_are_only_text():
    written = ") Tj ET endstream /F0 [<41>] % a"
    assert written in text_of(pdf.render(document(written)))


def test_mixed_directions_are_set_in_reading_order():
    (line,) = Paragraph([Run("אב 12 (one two) גד")], 10, "SC").lines(400)
    assert "".join(c.text for span in line for c in span.clusters) == "דג )one two( 12 בא"


def test_arabic_letters_are_joined():
    alone, joined = (fonts.shape(text, fonts.Style(), True)[0] for text in ("ب", "بب"))
    assert alone.glyphs != joined.glyphs


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.text("aW1 -(אب東。「😀\u0301\u200d\u202e\u2067\n", max_size=60), st.integers(60, 200))
def test_lines_fit_and_keep_every_character(text, room):
    lines = Paragraph([Run(text)], 10, "SC").lines(room)
    assert all(width(line) <= room for line in lines)
    shown = "".join(c.text for line in lines for span in line for c in span.clusters)
    assert sorted("".join(shown.split())) == sorted("".join(text.split()))


@pytest.mark.parametrize(
    "fault",
    [
        {"labels": ["a"]},
        {"labels": ["a", "b" * 81]},
        {"series": CHART["series"] * 7},
        {"series": [{"name": "EUR", "values": [1e300, -45.5]}]},
    ],
)
def test_a_chart_that_cannot_be_drawn_is_a_table_with_all_its_values(fault):
    report = Document("Title", "Up.", [Chart(**CHART | fault)], [], str)
    for text in report.markdown, html.render(report), text_of(pdf.render(report)):
        assert re.search("Up.*Not drawn as a chart.*-45.5", text, re.DOTALL)
    assert len(report.warnings) == 1


@pytest.mark.parametrize("table", ["|a|b|\n|-|-|\n|c|d|extra|", "> a|b\n> -|-\n> c|d|e|extra"])
def test_a_row_with_too_many_cells_keeps_them(table):
    report = document(table)
    assert "<td>extra</td>" in html.render(report)
    assert "extra" in text_of(pdf.render(report))


def test_a_source_that_is_no_web_page_is_listed_as_text():
    report = Document("Title", "Up.", [], [Source(title="Orders", url="file:///orders")], str)
    assert "<li>Orders file:///orders</li>" in html.render(report)


def test_a_very_long_paragraph_or_link_stays_on_the_page():
    file = pdf.render(document(f"{'Q' * 10_001} [b](https://x.test/{'Z' * 8_000})"))
    assert [text_of(file).count(letter) for letter in "QZ"] == [10_001, 8_000]
    assert not re.search("Q{70}|Z{100}", text_of(file))


def test_long_and_wide_things_lose_nothing_in_a_pdf():
    wide = "|".join(f"c{n}" for n in range(30)) + "\n" + "-|" * 30
    long = "Head|Note\n-|-\n" + "".join(f"r{n}|x\n" for n in range(210)) + f"tall|{'Q ' * 4000}"
    content = f"{'W' * 300}\n\n```\n{'Z' * 300}\n```\n\n{wide}\n\n{long}"
    file = pdf.render(document(content))
    text = text_of(file)
    assert [text.count(letter) for letter in "WZQ"] == [300, 300, 4000]
    assert not re.search("W{60}|Z{100}", text)
    assert set(re.findall(r"[cr]\d+", content)) <= set(text.split())
    assert len(pages(file)) > 2
    assert all("Head" in page.extract_text() for page in pages(file))


@settings(derandomize=True, deadline=None, database=None, max_examples=15)
@given(st.lists(st.sampled_from([*"*_`<>&|[]()!#\n a", "\n- ", "\n> ", "\n```", "(http://x)"])))
def test_any_markdown_renders_with_all_its_letters(pieces):
    report = document("".join(pieces) + "\n\nJ")
    assert "J" in text_of(pdf.render(report))
    assert "J" in html.render(report).partition("<body")[2]


@settings(derandomize=True, deadline=None, database=None, max_examples=30)
@given(
    st.sampled_from(["bar", "line"]),
    st.lists(st.none() | st.floats(-1e18, 1e18), min_size=1, max_size=4),
    st.sampled_from([1, 30]),
)
def test_any_numbers_are_charted_inside_their_panels(kind, values, repeats):
    values *= repeats
    labels = [f"Label {n}" for n in range(len(values))]
    chart = Chart(kind=kind, title="", labels=labels, series=[Series(name="a", values=values)])
    for panel in charts.panels(chart):
        assert panel.height < 620
        for line in (shape for shape in panel.shapes if isinstance(shape, charts.Stroke)):
            assert all(0 <= x <= charts.WIDTH for x in (line.x1, line.x2))
            assert all(0 <= y <= panel.height for y in (line.y1, line.y2))


async def test_the_model_hears_of_a_chart_that_was_not_drawn(ask):
    charts = [CHART | {"labels": ["a"]}, CHART]
    thread, result = await ask(
        "create_report", title="Q", content="Up.", format="pdf", charts=charts
    )
    assert result.count("is shown as a table") == 1
    assert "Юг" in text_of(thread.files[0].content)


async def test_a_pdf_with_too_many_cells_is_refused(ask):
    table = "|a|b|\n|-|-|\n" + "|1|2|\n" * 20_000
    thread, result = await ask("create_report", title="Stock", content=table, format="pdf")
    assert "up to 40,000 table cells" in result
    assert not thread.files


def test_mixed_directions_are_ordered_as_another_implementation_orders_them():
    rng, mirrors = random.Random(1), str.maketrans("()[]", ")(][")
    words = ["ab", "אב", "12%", "ג,", "(cd)", "(דה)", "[ef זח]", "(7)", "((ש) g)", "-"]
    for _ in range(200):
        text = " ".join(rng.choices(words, k=5))
        (line,) = Paragraph([Run(text)], 10, "").lines(float("inf"))
        shown = "".join(
            span.run.text[::-1].translate(mirrors) if span.level % 2 else span.run.text
            for span in line
        )
        assert shown == bidi.get_display(text), text
