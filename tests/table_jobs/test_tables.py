import csv
import io
import json
from datetime import date
from decimal import Decimal
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.styles import Font

from grokdesk.cells import as_text
from grokdesk.errors import TableError
from grokdesk.features.table_jobs.formats import Table, source, workbook

quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)
texts = st.text("aé0 ,;\t\"'\r\n=-{}<&\u2028😀", max_size=6)
grids = st.lists(st.tuples(texts, texts, texts), min_size=1, max_size=5)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tables")


def opened(folder, name, content, /, **options):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Table(folder / name, **options)


def written(folder, table, columns, values):
    table.write(folder / "out", columns, values)
    return (folder / "out").read_bytes()


def saved(book):
    book.save(content := io.BytesIO())
    return content.getvalue()


@quick
@given(grids, st.sampled_from(",;\t|"), st.sampled_from(["", "\ufeff"]))
def test_any_csv_comes_back_with_its_cells_and_the_new_ones(folder, grid, separator, bom):
    rows = [[str(n), a, b] for n, (a, b, _) in enumerate(grid)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL).writerows([list("nab"), *rows])
    table = opened(folder, "any.csv", bom + text.getvalue())
    assert [list(row.values()) for row in table.rows()] == rows
    out = written(folder, table, ["new"], [[new] for *_, new in grid]).decode()
    assert out.startswith(bom + '"n"')
    back = list(csv.reader(io.StringIO(out.removeprefix(bom), newline=""), delimiter=separator))
    assert back[1:] == [[*row, as_text(new)] for row, (*_, new) in zip(rows, grid, strict=True)]


@quick
@given(grids)
def test_any_json_lines_come_back_with_the_new_members(folder, grid):
    lines = [json.dumps({a: b}, ensure_ascii=False) for a, b, _ in grid]
    table = opened(folder, "any.jsonl", "\n".join(lines))
    out = written(folder, table, ["new"], [[new] for *_, new in grid])
    assert [json.loads(line) for line in out.split(b"\n")] == [{a: b, "new": c} for a, b, c in grid]


@quick
@given(st.lists(st.lists(st.sampled_from([*'=<&\r\n\0é "', "_x000D", "_"])).map("".join)))
def test_any_text_written_to_a_workbook_reads_back_the_same(folder, values):
    values = ["=1+1", *values]
    book = openpyxl.Workbook()
    for row in ["n", *range(len(values))]:
        book.active.append([row])
    out = written(folder, opened(folder, "any.xlsx", saved(book)), ["new"], [[v] for v in values])
    assert [row["new"] for row in opened(folder, "back.xlsx", out).rows()] == values


def test_an_untidy_csv_keeps_every_byte_and_its_decimal_comma(folder):
    text = '\ufeffUmsätze\r\n\r\nid;Preis;id\r\n007;1,50;"a\nb"\r\n;;\r\nid;Preis;id\r\n8;2,5'
    table = opened(folder, "upload", text, name="Untidy.CSV")
    assert list(table.rows()) == [
        {"id": "007", "Preis": "1,50", "id (2)": "a\nb"},
        {"id": "8", "Preis": "2,5", "id (2)": ""},
    ]
    assert "Line 3 is taken as the header" in table.notes[0]
    out = written(folder, table, ["preis", "=x"], [[Decimal("-1.5"), "=A1"], [None, True]])
    assert out.decode() == (
        "\ufeffUmsätze\r\n\r\nid;Preis;id;preis (2);'=x\r\n007;1,50;\"a\nb\";-1,5;'=A1\r\n;;\r\n"
        "id;Preis;id;preis (2);'=x\r\n8;2,5;;;TRUE"
    )


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("sep=;\na,b;c\n1,2;3\n", {"a,b": "1,2", "c": "3"}),
        ("name\nA;B\nC\nD\n", {"name": "A;B"}),
        ("a,b\n1,2,3\n4,5\n6,7\n", {"a": "1", "b": "2", "Column 3": "3"}),
        ("a,b\n\n1,2\n", {"a": "1", "b": "2"}),
        ("Sales,,\nBy:,Ana,\n,,\na,b,c\n1,2,3\n", {"a": "1", "b": "2", "c": "3"}),
    ],
)
def test_the_header_and_separator_are_found(folder, text, first):
    assert next(opened(folder, "a.csv", text).rows()) == first


def test_json_numbers_keep_their_spelling(folder):
    table = opened(folder, "a.jsonl", '{"a":1.10,"b":[1]}\r\n\r\n{"a":1E3,"c":null}')
    assert [list(row.values()) for row in table.rows()] == [["1.10", "[1]", ""], ["1E3", "", ""]]
    assert written(folder, table, ["a"], [[2], [date(2024, 1, 2)]]) == (
        b'{"a":1.10,"b":[1], "a (2)": 2}\r\n\r\n{"a":1E3,"c":null, "a (2)": "2024-01-02"}'
    )


def test_a_named_encoding_is_kept(folder):
    table = opened(folder, "a.csv", b"a\ncaf\xe9\n", encoding="cp1252")
    assert written(folder, table, ["b"], [["é✓"]]) == b"a,b\ncaf\xe9,\xe9\\u2713\n"


def test_a_workbook_keeps_its_formulas_styles_and_other_sheets(folder):
    book = openpyxl.Workbook()
    sheet = book.active
    for row in ["Title"], [], ["zip", "day", "part", "sum"], [501, date(2024, 2, 1), 0.07, "=A4"]:
        sheet.append(row)
    sheet["A4"].number_format, sheet["C4"].number_format = "00000", "0%"
    sheet["A3"].font = Font(bold=True)
    book.create_sheet("Other").append(["kept"])
    table = opened(folder, "a.xlsx", saved(book))
    assert list(table.rows()) == [{"zip": "00501", "day": "2024-02-01", "part": "7%", "sum": ""}]
    assert [note.split()[0] for note in table.notes] == ["Sheet", "Row", "Formulas"]
    out = written(folder, table, ["=a", "b", "c", "d"], [["=1+1", 2.5, True, 10**17 + 1]])
    back = openpyxl.load_workbook(io.BytesIO(out), read_only=True)
    assert [(cell.value, cell.data_type) for cell in back.active[4][3:]] == [
        ("=A4", "f"),
        ("=1+1", "s"),
        (2.5, "n"),
        (True, "b"),
        ("100000000000000001", "s"),
    ]
    assert back.active["E3"].data_type == "s"
    assert back.active["A3"].font.bold
    assert back["Other"]["A1"].value == "kept"


@pytest.mark.parametrize(("before", "after"), [("A1:B2", "A1:D2"), ("A1:A2", "A1:A2")])
def test_a_filter_over_the_whole_table_takes_in_the_new_columns(folder, monkeypatch, before, after):
    monkeypatch.setattr(workbook, "CHUNK", 200)
    book = openpyxl.Workbook()
    for row in ["name", "size"], ["Acme", 3]:
        book.active.append(row)
    book.active.auto_filter.ref = before
    out = written(folder, opened(folder, "a.xlsx", saved(book)), ["a", "b"], [[1, 2]])
    assert openpyxl.load_workbook(io.BytesIO(out)).active.auto_filter.ref == after


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"a\ncaf\xe9\n", "--encoding"),
        ("a.csv", 'a,b\n1,2\n"3,4\n5,6\n', "Line 3 has a quoted cell"),
        ("a.csv", "a,b;c\n1,2;3\n", "separator could be"),
        ("a.csv", "a,b\n", "no data rows"),
        ("a.csv", "a," * 1001, "1,000 columns"),
        ("a.jsonl", '{"a":1}\n[1]\n', "Line 2 is not a JSON object"),
        ("a.csv", "{\\rtf1\\ansi\nname,city\nAcme,Bonn}", "really RTF"),
        ("a.xlsx", "a,b", "not a readable xlsx"),
        ("a.xls", "a,b", "Save it as one of"),
    ],
)
def test_bad_input_names_its_cause(folder, name, content, message):
    with pytest.raises(TableError, match=message):
        opened(folder, name, content)


def test_too_many_rows_and_too_much_inside_a_zip_are_refused(folder, monkeypatch):
    monkeypatch.setattr(source, "MAX_ROWS", 2)
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 1000)
    assert opened(folder, "a.csv", "a\n1\n2\n").count == 2
    with pytest.raises(TableError, match="more than 2 rows"):
        opened(folder, "a.csv", "a\n1\n2\n3\n")
    with ZipFile(folder / "big.xlsx", "w", ZIP_DEFLATED) as archive:
        archive.writestr("zeros", bytes(1001))
    with pytest.raises(TableError, match="too large once unpacked"):
        Table(folder / "big.xlsx")


@pytest.mark.parametrize("values", [[[1]], [[1], [2], [3]], [[1], [2, 3]]])
def test_results_that_do_not_match_the_rows_leave_the_target_alone(tmp_path, values):
    table = opened(tmp_path, "a.csv", "a\n1\n2\n")
    (tmp_path / "out").write_text("before")
    with pytest.raises(TableError, match=r"[Rr]esult"):
        written(tmp_path, table, ["b"], values)
    assert (tmp_path / "out").read_text() == "before"
    assert len(list(tmp_path.iterdir())) == 2


def test_a_table_behind_a_cover_sheet_and_a_margin_is_found_and_its_total_pointed_out(folder):
    book = openpyxl.Workbook()
    for line in "Report", "Exported today":
        book.active.append([line])
    sheet = book.create_sheet("Data")
    for row in [], [None, "a", "b"], [None, 1, 2], [None, None, 2]:
        sheet.append(row)
    table = opened(folder, "a.xlsx", saved(book))
    assert list(table.rows()) == [{"a": "1", "b": "2"}, {"a": "", "b": "2"}]
    assert table.notes[0].startswith('Sheet "Data"')
    assert table.notes[1].startswith("Row 4 is at least half empty")


def test_shared_strings_rich_text_and_prefixed_tags_are_read_and_extended(folder):
    link = '<Relationship Id="{0}" Type="x/{0}" Target="{0}.xml"/>'.format
    rows = "".join(f'<x:row><x:c t="s"><x:v>{n}</x:v></x:c></x:row>' for n in range(2))
    parts = {
        "_rels/.rels": f"<all>{link('officeDocument')}</all>",
        "_rels/officeDocument.xml.rels": f"<all>{link('sheet')}{link('sharedStrings')}</all>",
        "officeDocument.xml": '<b xmlns:r="r"><sheets><sheet name="S" r:id="sheet"/></sheets></b>',
        "sharedStrings.xml": "<sst><si><t>café</t></si>"
        "<si><r><t>東</t></r><r><t>京</t></r><rPh><t>トウキョウ</t></rPh></si></sst>",
        "sheet.xml": f'<x:sheetData xmlns:x="x">{rows}</x:sheetData>',
    }
    with ZipFile(folder / "shared.xlsx", "w") as archive:
        for name, xml in parts.items():
            archive.writestr(name, xml)
    out = written(folder, Table(folder / "shared.xlsx"), ["new"], [[1]])
    assert list(opened(folder, "back.xlsx", out).rows()) == [{"café": "東京", "new": "1"}]
    assert b'<x:c r="B2" t="n"><x:v>1</x:v></x:c></x:row>' in ZipFile(folder / "out").read(
        "sheet.xml"
    )
